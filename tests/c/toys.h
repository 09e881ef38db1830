// Small operators, kernels and allocators, with which the core is tested apart from real ones.
#pragma once

#include "test.h"

// magnify(x, factor=2.0) -> out, for float32 and float64. Its dense CPU kernel goes through
// workspace and the parallel loop, and refuses a NaN in `x` with OAR_BAD_INDEX.
extern const oar_op toy_magnify_op;
oar_status toy_magnify_kernel(const oar_call *call);
oar_status toy_magnify(const oar_context *context, const oar_tensor *x, oar_tensor *out);

// probe(xs, mask=None, flag=False, count=7, real=0.5, dtype=None, text=None, ints=None,
// floats=None) -> first, second. `first` is shaped like xs[0] and `second` is int32 [count]. Its
// CPU kernel hands the call to `toy_probe_hook`.
enum { XS, MASK, FLAG, COUNT, REAL, DTYPE, TEXT, INTS, FLOATS, FIRST, SECOND, PROBE_PARAMS };
extern const oar_op toy_probe_op;
extern oar_kernel_fn toy_probe_hook;

void toys_register(void);

// A plug-in of one table of kernels, for `kind`. It stays valid for good, and may be edited.
oar_plugin *toy_plugin(const char *name, const char *kind, const oar_kernel *kernels);
// Registers `plugin` under an entry function of its own, and keeps the host in `toy_host`.
oar_status toy_register(const oar_plugin *plugin);
extern const oar_host *toy_host;

// Counts its blocks, which are aligned to 16 bytes and no further, and fails on request.
typedef struct toy_heap {
    int calls, live;
    int failing_call; // counted from 1
} toy_heap;

oar_allocator toy_allocator(toy_heap *heap);
