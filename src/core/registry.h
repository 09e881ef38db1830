// The registry: operators, device kinds and kernels. Entries are only ever added, under the lock,
// and published with release stores, so calls read them without it.
#pragma once

#include <oarlock/device.h>
#include <oarlock/plugin.h>
#include <stdatomic.h>

enum { OAR_HOST_KIND = 0, OAR_MAX_KINDS = 32, OAR_MAX_OPS = 1024 };

typedef struct oar_kind {
    oar_device device; // the plug-in's, widened to today's size
    const char *plugin;
    _Atomic int32_t count; // -1 until the device is asked
    char *why_none;
} oar_kind;

typedef struct oar_kernel_entry {
    oar_kernel row;
    const char *plugin;
    // Falling priority; at one priority, dense before strided.
    struct oar_kernel_entry *_Atomic next;
} oar_kernel_entry;

typedef struct oar_op_entry {
    const oar_op *op;     // as its plug-in has it, by which callers name it
    oar_op widened;       // the same at today's size, which the core reads
    uint32_t param_flags; // of all its parameters together
    int key;              // the position of the input whose dtype selects the kernel
    const char *plugin;
    oar_kernel_entry *_Atomic kernels[OAR_MAX_KINDS];
    _Atomic int64_t fallbacks;
    _Atomic uint32_t warned_kinds;
} oar_op_entry;

// Recursive, since loading one plug-in may load another.
void oar_registry_lock(void);
void oar_registry_unlock(void);

// With the lock held: adds all that `plugin` brings, or nothing.
oar_status oar_registry_add(const oar_plugin *plugin);

// NULL, or -1, for what is not registered.
oar_op_entry *oar_registry_entry(const oar_op *op);
oar_op_entry *oar_registry_entry_at(int32_t position);
oar_op_entry *oar_registry_entry_named(const char *name);
oar_kind *oar_registry_kind(int32_t kind);
int32_t oar_registry_kind_named(const char *name);

static inline bool oar_kind_has_handles(const oar_kind *kind) {
    return kind->device.flags & OAR_DEVICE_HANDLES;
}
