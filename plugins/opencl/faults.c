// What kernels find wrong in device memory. OpenCL leaves a buffer undefined if several queues
// write it, so each call has records of its own, which its queue copies to the host.
#include <stdio.h>
#include <stdlib.h>

#include "ops/detection/collect_fpn_proposals/args.h"
#include "ops/indexing/bounds.h"
#include "runtime.h"

typedef struct fault_watch {
    struct fault_watch *next;
    cl_event copied;
    int64_t count;
    opencl_fault records[];
} fault_watch;

// Under the device's lock. Keeps the first fault of the copies that have ended, and frees those.
// Unless `thorough` it stops at one that has not, so that a long queue costs a call nothing.
static void collect_copies(opencl_device *device, bool thorough) {
    fault_watch **link = &device->watches;
    for (fault_watch *watch; (watch = *link);) {
        cl_int state = CL_QUEUED;
        clGetEventInfo(watch->copied, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                       NULL);
        if (state > CL_COMPLETE) {
            if (!thorough)
                return;
            link = &watch->next;
            continue;
        }
        for (int64_t i = 0; state == CL_COMPLETE && i < watch->count; i++)
            if (device->fault.kind == OPENCL_NO_FAULT)
                device->fault = watch->records[i];
        *link = watch->next;
        clReleaseEvent(watch->copied);
        free(watch);
    }
    device->watches_end = link;
}

oar_status opencl_watch_faults(const oar_call *call, opencl_fault *records, int64_t count) {
    const size_t bytes = (size_t)count * sizeof *records;
    fault_watch *watch = malloc(sizeof *watch + bytes);
    const cl_int error =
        !watch ? CL_OUT_OF_HOST_MEMORY
               : clEnqueueReadBuffer(opencl_queue(call->place.index, call->stream), (cl_mem)records,
                                     CL_FALSE, 0, bytes, watch->records, 0, NULL, &watch->copied);
    if (error != CL_SUCCESS) {
        free(watch);
        return opencl_check(error, "copying a fault record");
    }
    watch->next = NULL;
    watch->count = count;
    opencl_device *device = opencl_device_at(call->place.index);
    pthread_mutex_lock(&device->lock);
    collect_copies(device, false);
    *device->watches_end = watch;
    device->watches_end = &watch->next;
    pthread_mutex_unlock(&device->lock);
    return OAR_OK;
}

oar_status opencl_report_fault(int32_t index) {
    opencl_device *device = opencl_device_at(index);
    pthread_mutex_lock(&device->lock);
    collect_copies(device, true);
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
