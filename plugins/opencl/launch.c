#include "launch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct built_program {
    opencl_kernel key;
    cl_program program; // shared by all kernels of one source and options
    cl_kernel kernel;
    struct built_program *next;
} built_program;

static void add_small(opencl_args *args, const void *value, size_t size) {
    opencl_add_struct(args, NULL, size);
    memcpy(args->items[args->count - 1].value, value, size);
}

void opencl_add_struct(opencl_args *args, const void *value, size_t size) {
    args->items[args->count].size = size;
    args->items[args->count++].large = value;
}

void opencl_add_long(opencl_args *args, int64_t value) { add_small(args, &value, sizeof value); }

void opencl_add_buffer(opencl_args *args, const void *buffer) {
    add_small(args, &buffer, sizeof buffer);
}

void opencl_add_tensor(opencl_args *args, const oar_tensor *tensor) {
    const bool present = tensor && oar_tensor_count(tensor) > 0;
    opencl_add_buffer(args, present ? tensor->data : NULL);
    opencl_add_long(args, present ? tensor->offset : 0);
}

static oar_status fail_with_log(const opencl_device *device, cl_program program, const char *name) {
    size_t size = 0;
    clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    host->fail(OAR_DEVICE_FAILED, "OpenCL could not build %s: %s", name, log ? log : "");
    free(log);
    return OAR_DEVICE_FAILED;
}

static oar_status build(const opencl_device *device, const opencl_kernel *key,
                        cl_program *program) {
    char options[sizeof key->options + 32];
    snprintf(options, sizeof options, "-w -DGROUP=%zu %s", device->group_size, key->options);
    const char *source = key->source;
    cl_int error = CL_SUCCESS;
    *program = clCreateProgramWithSource(device->context, 1, &source, NULL, &error);
    OAR_TRY(opencl_check(error, "creating a program"));
    if (clBuildProgram(*program, 1, &device->id, options, NULL, NULL) == CL_SUCCESS)
        return OAR_OK;
    fail_with_log(device, *program, key->name);
    clReleaseProgram(*program);
    return OAR_DEVICE_FAILED;
}

static oar_status find_kernel(opencl_device *device, const opencl_kernel *key, cl_kernel *kernel) {
    cl_program program = NULL;
    for (const built_program *built = device->programs; built; built = built->next) {
        if (built->key.source != key->source || strcmp(built->key.options, key->options) != 0)
            continue;
        program = built->program;
        *kernel = built->kernel;
        if (strcmp(built->key.name, key->name) == 0)
            return OAR_OK;
    }
    if (program)
        clRetainProgram(program);
    else
        OAR_TRY(build(device, key, &program));
    cl_int error = CL_OUT_OF_HOST_MEMORY;
    built_program *fresh = malloc(sizeof *fresh);
    if (fresh)
        *kernel = clCreateKernel(program, key->name, &error);
    if (!fresh || error != CL_SUCCESS) {
        free(fresh);
        clReleaseProgram(program);
        return opencl_check(error, "creating a kernel");
    }
    *fresh = (built_program){*key, program, *kernel, device->programs};
    device->programs = fresh;
    return OAR_OK;
}

static oar_status enqueue(const oar_call *call, const opencl_kernel *key, const size_t *global,
                          const size_t *local, const opencl_args *args) {
    cl_kernel kernel = NULL;
    opencl_device *device = opencl_device_at(call->place.index);
    cl_command_queue queue = opencl_queue(call->place.index, call->stream);
    OAR_TRY(find_kernel(device, key, &kernel));
    for (int i = 0; i < args->count; i++) {
        const void *value = args->items[i].large ? args->items[i].large : args->items[i].value;
        OAR_TRY(opencl_check(clSetKernelArg(kernel, (cl_uint)i, args->items[i].size, value),
                             "setting a kernel's argument"));
    }
    if (args->with_fault) {
        cl_mem record = NULL;
        OAR_TRY(opencl_fault_record(device, queue, &record));
        OAR_TRY(opencl_check(clSetKernelArg(kernel, (cl_uint)args->count, sizeof(cl_mem), &record),
                             "setting a kernel's argument"));
    }
    return opencl_check(
        clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL),
        "queueing a kernel");
}

oar_status opencl_launch(const oar_call *call, const opencl_kernel *kernel, int64_t items,
                         int64_t rows, const opencl_args *args) {
    if (items == 0 || rows == 0)
        return OAR_OK;
    opencl_device *device = opencl_device_at(call->place.index);
    const size_t local[] = {device->group_size, 1};
    const size_t global[] = {(size_t)oar_round_up(items, (int64_t)local[0]), (size_t)rows};
    pthread_mutex_lock(&device->lock);
    const oar_status status = enqueue(call, kernel, global, local, args);
    pthread_mutex_unlock(&device->lock);
    return status;
}
