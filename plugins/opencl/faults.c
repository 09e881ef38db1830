// What kernels find wrong in device memory. OpenCL leaves a buffer undefined if several queues
// write it, so each queue has its own record. The queue copies that to the host wherever its work
// can be waited for, which costs the calls in between nothing.
#include <stdio.h>
#include <stdlib.h>

#include "ops/proposals/collect_fpn_proposals/args.h"
#include "engines/index/bounds.h"
#include "runtime.h"

typedef struct fault_record {
    struct fault_record *next;
    cl_command_queue queue;
    cl_mem buffer;
    bool is_unread; // a kernel has been given it since the last copy
} fault_record;

typedef struct fault_copy {
    struct fault_copy *next;
    cl_event done;
    opencl_fault fault;
} fault_copy;

// The link to the queue's record, or the list's end.
static fault_record **record_of(opencl_device *device, cl_command_queue queue) {
    fault_record **link = &device->records;
    while (*link && (*link)->queue != queue)
        link = &(*link)->next;
    return link;
}

oar_status opencl_fault_record(opencl_device *device, cl_command_queue queue, cl_mem *buffer) {
    fault_record **link = record_of(device, queue);
    if (!*link) {
        opencl_fault none = {0};
        cl_int error = CL_OUT_OF_HOST_MEMORY;
        fault_record *fresh = malloc(sizeof *fresh);
        if (fresh)
            *buffer =
                clCreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof none, &none, &error);
        if (!fresh || error != CL_SUCCESS) {
            free(fresh);
            return opencl_check(error, "creating a fault record");
        }
        clRetainCommandQueue(queue);
        *fresh = (fault_record){NULL, queue, *buffer};
        *link = fresh;
    }
    (*link)->is_unread = true;
    *buffer = (*link)->buffer;
    return OAR_OK;
}

// Keeps the first fault of the copies that have ended, and frees those. Returns the list's end.
static fault_copy **collect_copies(opencl_device *device) {
    fault_copy **link = &device->copies;
    for (fault_copy *copy; (copy = *link);) {
        cl_int state = CL_QUEUED;
        clGetEventInfo(copy->done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        if (state > CL_COMPLETE) {
            link = &copy->next;
            continue;
        }
        if (state == CL_COMPLETE && device->fault.kind == OPENCL_NO_FAULT)
            device->fault = copy->fault;
        *link = copy->next;
        clReleaseEvent(copy->done);
        free(copy);
    }
    return link;
}

static cl_int copy_and_clear(opencl_device *device, fault_record *record) {
    static const cl_int zero = 0;
    fault_copy *copy = calloc(1, sizeof *copy);
    if (!copy)
        return CL_OUT_OF_HOST_MEMORY;
    const cl_int error =
        clEnqueueReadBuffer(record->queue, record->buffer, CL_FALSE, 0, sizeof copy->fault,
                            &copy->fault, 0, NULL, &copy->done);
    if (error != CL_SUCCESS) {
        free(copy);
        return error;
    }
    *collect_copies(device) = copy;
    record->is_unread = false;
    return clEnqueueFillBuffer(record->queue, record->buffer, &zero, sizeof zero, 0,
                               sizeof(opencl_fault), 0, NULL, NULL);
}

oar_status opencl_fetch_faults(opencl_device *device, cl_command_queue queue) {
    pthread_mutex_lock(&device->lock);
    fault_record *record = *record_of(device, queue);
    const cl_int error = record && record->is_unread ? copy_and_clear(device, record) : CL_SUCCESS;
    pthread_mutex_unlock(&device->lock);
    return opencl_check(error, "copying a fault record");
}

void opencl_fault_record_drop(opencl_device *device, cl_command_queue queue) {
    pthread_mutex_lock(&device->lock);
    fault_record **link = record_of(device, queue), *record = *link;
    if (record) {
        if (record->is_unread)
            copy_and_clear(device, record);
        *link = record->next;
        clReleaseMemObject(record->buffer);
        clReleaseCommandQueue(queue);
        free(record);
    }
    pthread_mutex_unlock(&device->lock);
}

oar_status opencl_report_fault(int32_t index) {
    opencl_device *device = opencl_device_at(index);
    pthread_mutex_lock(&device->lock);
    collect_copies(device);
    const opencl_fault fault = device->fault;
    device->fault.kind = OPENCL_NO_FAULT;
    pthread_mutex_unlock(&device->lock);
    if (fault.kind == OPENCL_NO_FAULT)
        return OAR_OK;

    const bool sorter = fault.kind == OPENCL_BAD_SORTER;
    char what[256];
    snprintf(what, sizeof what,
             sorter ? OAR_BAD_INDEX_MESSAGE("sorter")
                    : OAR_COLLECT_BAD_COUNTS_FORMAT(fault.kind == OPENCL_BAD_PADDED_COUNTS),
             (long long)fault.values[0], (long long)fault.values[1]);
    return host->fail(sorter ? OAR_BAD_INDEX : OAR_BAD_VALUE,
                      "an earlier %s on opencl:%d failed: %s",
                      sorter ? "searchsorted" : "collect_fpn_proposals", index, what);
}
