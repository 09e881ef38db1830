// What the OpenCL plug-in's files share.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>

#include "core/kernel.h"
#include "protocol.h"

enum { MAX_DEVICES = 64, CACHED_BUFFERS = 32 };

typedef struct cached_buffer {
    cl_mem buffer;
    cl_command_queue queue; // where it was last used, and so where it may be used next
    size_t bytes;
} cached_buffer;

typedef struct opencl_device {
    cl_device_id id;
    cl_ulong global_bytes;
    size_t group_size; // of every launch: a power of two
    cl_uint compute_units;
    bool has_f64;

    pthread_mutex_t lock; // for all below. A kernel's arguments belong to the kernel object.
    cl_context context;   // NULL until first use
    cl_command_queue queue;
    struct fault_record *records; // of the queues
    struct fault_copy *copies;    // on their way to the host or not yet reported, oldest first
    struct built_program *programs;
    cached_buffer cache[CACHED_BUFFERS]; // oldest first
    int cached;
} opencl_device;

extern const oar_host *host;
extern const oar_device opencl_callbacks;

opencl_device *opencl_device_at(int32_t index);
// A driver's threads do not survive fork, so a child would wait for them for ever.
bool opencl_forked(void);
// For a device that is in use already.
cl_command_queue opencl_queue(int32_t index, void *stream);
oar_status opencl_check(cl_int error, const char *doing);

// The queue's fault record, for a kernel that is queued before the device's lock is released.
oar_status opencl_fault_record(opencl_device *device, cl_command_queue queue, cl_mem *buffer);
// Queues a copy to the host of what the queue's kernels may have recorded.
oar_status opencl_fetch_faults(opencl_device *device, cl_command_queue queue);
// The same, for a queue's last time. What it finds is printed when the process ends.
void opencl_fault_record_drop(opencl_device *device, cl_command_queue queue);
// The error for the first of the queue's faults that have reached the host. It drops them all.
oar_status opencl_report_fault(int32_t index, cl_command_queue queue);

// Creating a buffer takes longer than most kernels, so released ones are kept for a while.
oar_status opencl_buffer_take(opencl_device *device, cl_command_queue queue, size_t bytes,
                              cl_mem *buffer);
void opencl_buffer_give_back(opencl_device *device, cl_command_queue queue, cl_mem buffer);
// Frees those kept for `queue`, or for NULL all.
void opencl_buffers_drop(opencl_device *device, cl_command_queue queue);

oar_status opencl_relayout(const oar_call *call, const oar_tensor *source,
                           const oar_tensor *target);

extern const oar_kernel opencl_flip_kernels[], opencl_search_kernels[], opencl_yolo_kernels[],
    opencl_collect_kernels[];
