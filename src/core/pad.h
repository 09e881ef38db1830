// Pads: fixed blocks for what would be a local variable, were a thread's stack not so small. Each
// thread keeps those that it has used until it ends, so taking one is a few instructions.
#pragma once

enum { OAR_PAD_BYTES = 65536 };

// Uninitialised and aligned to a page. NULL if the system has no more memory.
void *oar_pad_take(void);
// Takes the address of the pointer, which may be NULL.
void oar_pad_return(void *pointer);

// Declares `name` as a pointer to a `type` that lasts until the end of the enclosing block, or
// NULL. NOLINTBEGIN(bugprone-macro-parentheses): a type and a name
#define OAR_ON_PAD(type, name)                                                                     \
    _Static_assert(sizeof(type) <= OAR_PAD_BYTES, #type " does not fit a pad");                    \
    __attribute__((cleanup(oar_pad_return))) type *name = oar_pad_take()
// NOLINTEND(bugprone-macro-parentheses)
