// Building kernels at first use, and queueing them.
#pragma once

#include "runtime.h"

// Each is a file of kernels/ with the shared formulas that it needs, embedded by the build.
extern const char opencl_copy_source[], opencl_search_same_source[], opencl_search_mixed_source[],
    opencl_yolo_source[], opencl_collect_source[];

typedef struct opencl_args {
    int count;
    bool with_fault; // the queue's fault record follows the others
    struct {
        size_t size;
        _Alignas(8) char value[8];
        const void *large; // instead of `value`
    } items[64];
} opencl_args;

void opencl_add_long(opencl_args *args, int64_t value);
void opencl_add_buffer(opencl_args *args, const void *buffer);
// A buffer and an offset in bytes: TENSOR(name) in a kernel. An absent tensor is a NULL buffer.
void opencl_add_tensor(opencl_args *args, const oar_tensor *tensor);
// `value` must last until the launch.
void opencl_add_struct(opencl_args *args, const void *value, size_t size);

typedef struct opencl_kernel {
    const char *source;
    char options[96]; // each set of options is built apart
    const char *name;
} opencl_kernel;

// Queues `rows` rows of enough work-groups for `items` work-items. With no items it does nothing.
oar_status opencl_launch(const oar_call *call, const opencl_kernel *kernel, int64_t items,
                         int64_t rows, const opencl_args *args);
