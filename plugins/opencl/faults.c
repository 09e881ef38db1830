// What kernels find wrong in device memory. OpenCL leaves a buffer undefined if several queues
// write it, so each queue has its own record. The queue copies that to the host when it is
// waited for, which costs the calls in between nothing.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "engines/index/bounds.h"
#include "ops/proposals/args.h"
#include "runtime.h"

typedef struct fault_record {
    struct fault_record *next;
    cl_command_queue queue;
    cl_mem buffer;
    bool is_unread; // a kernel has been given it since the last copy
} fault_record;

typedef struct fault_copy {
    struct fault_copy *next;
    cl_command_queue queue; // NULL once that is destroyed
    cl_event done;          // NULL once the fault is here
    opencl_fault fault;
} fault_copy;

static void print_uncollected(void);

static void print_at_exit(void) { atexit(print_uncollected); }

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
        // As late as this, so that it runs before the handlers of the driver and its compiler.
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, print_at_exit);
    }
    (*link)->is_unread = true;
    *buffer = (*link)->buffer;
    return OAR_OK;
}

// Frees the copies that have ended without a fault. Returns the list's end.
static fault_copy **collect_copies(opencl_device *device) {
    fault_copy **link = &device->copies;
    for (fault_copy *copy; (copy = *link);) {
        cl_int state = CL_COMPLETE;
        if (copy->done)
            clGetEventInfo(copy->done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state,
                           NULL);
        if (copy->done && state <= CL_COMPLETE) {
            clReleaseEvent(copy->done);
            copy->done = NULL;
        }
        if (copy->done || (state == CL_COMPLETE && copy->fault.kind != OPENCL_NO_FAULT)) {
            link = &copy->next;
            continue;
        }
        *link = copy->next;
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
    copy->queue = record->queue;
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
        for (fault_copy *copy = device->copies; copy; copy = copy->next)
            copy->queue = copy->queue == queue ? NULL : copy->queue;
        *link = record->next;
        clReleaseMemObject(record->buffer);
        clReleaseCommandQueue(queue);
        free(record);
    }
    pthread_mutex_unlock(&device->lock);
}

typedef struct fault_message {
    char text[320];
} fault_message;

static fault_message describe(int32_t index, const opencl_fault *fault) {
    const bool sorter = fault->kind == OPENCL_BAD_SORTER;
    fault_message message;
    const int length =
        snprintf(message.text, sizeof message.text, "an earlier %s on opencl:%d failed: ",
                 sorter ? "searchsorted" : "collect_fpn_proposals", index);
    snprintf(message.text + length, sizeof message.text - (size_t)length,
             sorter ? OAR_BAD_INDEX_MESSAGE("sorter")
                    : OAR_COLLECT_BAD_COUNTS_FORMAT(fault->kind == OPENCL_BAD_PADDED_COUNTS),
             (long long)fault->values[0], (long long)fault->values[1]);
    return message;
}

oar_status opencl_report_fault(int32_t index, cl_command_queue queue) {
    opencl_device *device = opencl_device_at(index);
    opencl_fault first = {.kind = OPENCL_NO_FAULT};
    pthread_mutex_lock(&device->lock);
    collect_copies(device);
    for (fault_copy **link = &device->copies, *copy; (copy = *link);) {
        if (copy->queue != queue || copy->done) {
            link = &copy->next;
            continue;
        }
        first = first.kind == OPENCL_NO_FAULT ? copy->fault : first;
        *link = copy->next;
        free(copy);
    }
    pthread_mutex_unlock(&device->lock);
    if (first.kind == OPENCL_NO_FAULT)
        return OAR_OK;
    return host->fail(first.kind == OPENCL_BAD_SORTER ? OAR_BAD_INDEX : OAR_BAD_VALUE, "%s",
                      describe(index, &first).text);
}

static bool copies_have_ended(opencl_device *device) {
    collect_copies(device);
    const fault_copy *copy = device->copies;
    while (copy && !copy->done)
        copy = copy->next;
    return !copy;
}

// A queue may be held by an event that never comes, so the wait has a limit.
static void print_uncollected(void) {
    int milliseconds_left = 2000;
    for (int32_t index = 0; index < MAX_DEVICES && !opencl_forked(); index++) {
        opencl_device *device = opencl_device_at(index);
        if (!device->context)
            continue;
        pthread_mutex_lock(&device->lock);
        for (fault_record *record = device->records; record; record = record->next)
            if (record->is_unread && copy_and_clear(device, record) == CL_SUCCESS)
                clFlush(record->queue);
        while (!copies_have_ended(device) && milliseconds_left-- > 0)
            usleep(1000);
        for (const fault_copy *copy = device->copies; copy; copy = copy->next)
            if (!copy->done)
                fprintf(stderr, "oarlock: an error was never collected: %s\n",
                        describe(index, &copy->fault).text);
        pthread_mutex_unlock(&device->lock);
    }
}
