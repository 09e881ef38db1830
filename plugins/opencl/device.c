// Every OpenCL device of every platform as one kind. Memory is a cl_mem, a stream an in-order
// cl_command_queue, and an event a cl_event.
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "runtime.h"

enum { MAX_PLATFORMS = 16 };

static opencl_device devices[MAX_DEVICES];
static pid_t starter;

opencl_device *opencl_device_at(int32_t index) { return &devices[index]; }

cl_command_queue opencl_queue(int32_t index, void *stream) {
    return stream ? stream : devices[index].queue;
}

oar_status opencl_check(cl_int error, const char *doing) {
    if (error == CL_SUCCESS)
        return OAR_OK;
    const bool memory = error == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                        error == CL_OUT_OF_HOST_MEMORY || error == CL_INVALID_BUFFER_SIZE;
    return host->fail(memory ? OAR_NO_MEMORY : OAR_DEVICE_FAILED, "OpenCL %s while %s (error %d)",
                      memory ? "ran out of memory" : "failed", doing, error);
}

static bool read_limits(cl_device_id id, opencl_device *device) {
    size_t largest_group = 0;
    cl_device_fp_config f64 = 0;
    cl_bool compiles = CL_FALSE;
    device->id = id;
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(cl_uint), &device->compute_units, NULL);
    clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof(cl_ulong), &device->global_bytes, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof largest_group, &largest_group, NULL);
    clGetDeviceInfo(id, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof f64, &f64, NULL);
    clGetDeviceInfo(id, CL_DEVICE_COMPILER_AVAILABLE, sizeof compiles, &compiles, NULL);
    char version[1024] = ""; // "OpenCL <major>.<minor> <the vendor's words>"
    clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL);
    if (strverscmp(version, "OpenCL 1.2") < 0)
        return false;
    device->has_f64 = f64 != 0;
    for (device->group_size = 256; device->group_size > largest_group;)
        device->group_size /= 2;
    return compiles && device->group_size > 0 && pthread_mutex_init(&device->lock, NULL) == 0;
}

static oar_status count(int32_t *found) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    starter = getpid();
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS ||
        platform_count == 0)
        return host->fail(OAR_NOT_FOUND, "no OpenCL driver is installed");
    *found = 0;
    for (cl_uint p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id ids[MAX_DEVICES];
        cl_uint id_count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &id_count) !=
            CL_SUCCESS)
            continue;
        for (cl_uint i = 0; i < id_count && i < MAX_DEVICES && *found < MAX_DEVICES; i++)
            *found += read_limits(ids[i], &devices[*found]);
    }
    return *found ? OAR_OK : host->fail(OAR_NOT_FOUND, "no OpenCL driver has a usable device");
}

static oar_status describe(int32_t index, char *text, size_t capacity) {
    char name[1024] = "";
    OAR_TRY(
        opencl_check(clGetDeviceInfo(devices[index].id, CL_DEVICE_NAME, sizeof name, name, NULL),
                     "reading the device's name"));
    snprintf(text, capacity, "%s, %u compute units", name, devices[index].compute_units);
    return OAR_OK;
}

static oar_status create_context(opencl_device *device) {
    cl_int error = CL_SUCCESS;
    cl_context context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &error);
    OAR_TRY(opencl_check(error, "creating a context"));
    device->queue = clCreateCommandQueue(context, device->id, 0, &error);
    if (error == CL_SUCCESS)
        device->context = context;
    else
        clReleaseContext(context);
    return opencl_check(error, "setting up the device");
}

bool opencl_forked(void) { return getpid() != starter; }

static oar_status enter(int32_t index) {
    if (opencl_forked())
        return host->fail(OAR_DEVICE_FAILED, "OpenCL was started before this process was forked");
    opencl_device *device = &devices[index];
    pthread_mutex_lock(&device->lock);
    const oar_status status = device->context ? OAR_OK : create_context(device);
    pthread_mutex_unlock(&device->lock);
    return status;
}

static oar_status allocate(int32_t index, void *stream, size_t bytes, void **memory) {
    OAR_TRY(enter(index));
    return opencl_buffer_take(&devices[index], opencl_queue(index, stream), bytes,
                              (cl_mem *)memory);
}

static void release(int32_t index, void *stream, void *memory) {
    if (!opencl_forked())
        opencl_buffer_give_back(&devices[index], opencl_queue(index, stream), memory);
}

static oar_status synchronize(int32_t index, void *stream) {
    OAR_TRY(enter(index));
    cl_command_queue queue = opencl_queue(index, stream);
    OAR_TRY(opencl_fetch_faults(&devices[index], queue));
    OAR_TRY(opencl_check(clFinish(queue), "waiting for the queue"));
    return opencl_report_fault(index, queue);
}

static oar_status enqueue_copy(int32_t index, void *stream, const oar_copy *job, cl_bool wait) {
    OAR_TRY(enter(index));
    cl_command_queue queue = opencl_queue(index, stream);
    const size_t from = (size_t)job->source_offset, to = (size_t)job->target_offset;
    cl_int error;
    if (job->direction == OAR_HOST_TO_DEVICE)
        error = clEnqueueWriteBuffer(queue, job->target, wait, to, job->bytes,
                                     (const char *)job->source + job->source_offset, 0, NULL, NULL);
    else if (job->direction == OAR_DEVICE_TO_HOST)
        error = clEnqueueReadBuffer(queue, (cl_mem)job->source, wait, from, job->bytes,
                                    (char *)job->target + job->target_offset, 0, NULL, NULL);
    else
        error = clEnqueueCopyBuffer(queue, (cl_mem)job->source, job->target, from, to, job->bytes,
                                    0, NULL, NULL);
    return opencl_check(error, "copying");
}

static oar_status copy_async(int32_t index, void *stream, const oar_copy *job) {
    return enqueue_copy(index, stream, job, CL_FALSE);
}

static oar_status copy(int32_t index, void *stream, const oar_copy *job) {
    OAR_TRY(enqueue_copy(index, stream, job, CL_TRUE));
    // A blocking write need not have reached the device, where another queue may look next.
    if (job->direction == OAR_HOST_TO_DEVICE)
        return opencl_check(clFinish(opencl_queue(index, stream)), "copying");
    return job->direction == OAR_DEVICE_TO_HOST ? synchronize(index, stream) : OAR_OK;
}

static oar_status launch(const oar_call *call, oar_kernel_fn kernel) {
    OAR_TRY(enter(call->place.index));
    return kernel(call);
}

static oar_status stream_create(int32_t index, void **stream) {
    OAR_TRY(enter(index));
    cl_int error = CL_SUCCESS;
    *stream = clCreateCommandQueue(devices[index].context, devices[index].id, 0, &error);
    return opencl_check(error, "creating a queue");
}

static void stream_destroy(int32_t index, void *stream) {
    if (opencl_forked())
        return;
    opencl_fault_record_drop(&devices[index], stream);
    opencl_buffers_drop(&devices[index], stream);
    clReleaseCommandQueue(stream);
}

static oar_status event_record(int32_t index, void *stream, void **event) {
    OAR_TRY(enter(index));
    cl_command_queue queue = opencl_queue(index, stream);
    OAR_TRY(opencl_check(clEnqueueMarkerWithWaitList(queue, 0, NULL, (cl_event *)event),
                         "recording an event"));
    clFlush(queue); // another queue may only wait for what has been submitted
    return OAR_OK;
}

static oar_status event_wait(int32_t index, void *stream, void *event) {
    OAR_TRY(enter(index));
    cl_event marker = event;
    return opencl_check(clEnqueueBarrierWithWaitList(opencl_queue(index, stream), 1, &marker, NULL),
                        "waiting for an event");
}

static void event_destroy(int32_t index, void *event) {
    if (!opencl_forked())
        clReleaseEvent(event);
}

const oar_device opencl_callbacks = {
    .size = sizeof(oar_device),
    .kind = "opencl",
    .count = count,
    .describe = describe,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .flags = OAR_DEVICE_HANDLES,
    .relayout = opencl_relayout,
    .launch = launch,
    .synchronize = synchronize,
    .copy_async = copy_async,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_record = event_record,
    .event_wait = event_wait,
    .event_destroy = event_destroy,
};
