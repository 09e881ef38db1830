// What the core needs from the layers linked with it, and all that it knows of them.
#pragma once

#include <oarlock/plugin.h>

// The host device, which becomes kind 0, with the library's operators and their kernels for it.
const oar_plugin *oar_builtin_plugin(void);

// The operator (x, dtype, out) that converts inputs.
const oar_op *oar_builtin_converter(void);

void oar_parallel_run(const oar_executor *executor, int32_t threads, int64_t count, int64_t grain,
                      oar_range_fn body, void *job);
