#include "mock_device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

mock_state mock;

// A handle is an odd number, so using it as an address faults, and adding to it is noticed.
static struct block {
    char *bytes;
    size_t size;
    int32_t index;
} blocks[256];

static char *resolve(int32_t index, const void *handle, int64_t offset, size_t bytes) {
    uintptr_t number = (uintptr_t)handle;
    EXPECT(number % 2 == 1 && number / 2 < (uintptr_t)COUNT_OF(blocks));
    const struct block *block = &blocks[number / 2];
    EXPECT(block->bytes && block->index == index);
    EXPECT(offset >= 0 && (size_t)offset + bytes <= block->size);
    return block->bytes + offset;
}

static bool step_fails(int32_t index, void *stream) {
    mock.last_index = index;
    mock.last_stream = stream;
    return ++mock.steps == mock.failing_step;
}

static oar_status count(int32_t *devices) {
    *devices = 2;
    return OAR_OK;
}

static oar_status describe(int32_t index, char *text, size_t capacity) {
    snprintf(text, capacity, "mock number %d", index);
    return OAR_OK;
}

static oar_status allocate(int32_t index, void *stream, size_t bytes, void **memory) {
    EXPECT(bytes > 0);
    if (step_fails(index, stream))
        return toy_host->fail(OAR_NO_MEMORY, "injected: out of memory");
    int number = 0;
    while (blocks[number].bytes)
        EXPECT(++number < COUNT_OF(blocks));
    blocks[number] = (struct block){calloc(1, bytes), bytes, index};
    mock.live++;
    *memory = (void *)(uintptr_t)(2 * number + 1);
    return OAR_OK;
}

static void release(int32_t index, void *stream, void *memory) {
    free(resolve(index, memory, 0, 0));
    blocks[(uintptr_t)memory / 2].bytes = NULL;
    mock.live--;
}

static oar_status copy(int32_t index, void *stream, const oar_copy *job) {
    if (step_fails(index, stream))
        return toy_host->fail(OAR_DEVICE_FAILED, "injected: the copy failed");
    const char *source = job->direction == OAR_HOST_TO_DEVICE
                             ? (const char *)job->source + job->source_offset
                             : resolve(index, job->source, job->source_offset, job->bytes);
    char *target = job->direction == OAR_DEVICE_TO_HOST
                       ? (char *)job->target + job->target_offset
                       : resolve(index, job->target, job->target_offset, job->bytes);
    memcpy(target, source, job->bytes);
    return OAR_OK;
}

static oar_status copy_async(int32_t index, void *stream, const oar_copy *job) {
    mock.async_copies++;
    return copy(index, stream, job);
}

static oar_status launch(const oar_call *call, oar_kernel_fn kernel) {
    mock.launches++;
    return kernel(call);
}

static oar_status synchronize(int32_t index, void *stream) {
    mock.synchronizations++;
    mock.last_stream = stream;
    return OAR_OK;
}

static oar_status stream_create(int32_t index, void **stream) {
    mock.streams++;
    *stream = &mock.streams;
    return OAR_OK;
}

static void stream_destroy(int32_t index, void *stream) { mock.streams -= stream == &mock.streams; }

static oar_status event_record(int32_t index, void *stream, void **event) {
    mock.events++;
    mock.last_stream = stream;
    *event = &mock.events;
    return OAR_OK;
}

static oar_status event_wait(int32_t index, void *stream, void *event) {
    mock.waits += event == &mock.events;
    mock.last_stream = stream;
    return OAR_OK;
}

static void event_destroy(int32_t index, void *event) { mock.events -= event == &mock.events; }

const oar_device mock_device = {
    .size = sizeof(oar_device),
    .kind = "mock",
    .count = count,
    .describe = describe,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .flags = OAR_DEVICE_HANDLES,
    .dlpack_type = 1234,
    .launch = launch,
    .synchronize = synchronize,
    .copy_async = copy_async,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .event_record = event_record,
    .event_wait = event_wait,
    .event_destroy = event_destroy,
};

static oar_status magnify(const oar_call *call) {
    const oar_tensor *x = call->args[0].tensor, *out = call->args[2].output;
    EXPECT(oar_tensor_is_dense(x) && oar_tensor_is_dense(out));
    size_t bytes = (size_t)oar_tensor_bytes(x);
    void *handle = call->host->workspace(call, bytes);
    if (!handle)
        return OAR_NO_MEMORY;
    int32_t index = call->place.index;
    float *copied = (float *)resolve(index, handle, 0, bytes);
    memcpy(copied, resolve(index, x->data, x->offset, bytes), bytes);
    float *to = (float *)resolve(index, out->data, out->offset, bytes);
    for (int64_t i = 0; i < oar_tensor_count(x); i++)
        to[i] = copied[i] * (float)call->args[1].real;
    mock.kernel_runs++;
    mock.last_stream = call->stream;
    return OAR_OK;
}

void mock_register(void) {
    static const oar_kernel kernels[] = {
        {.op = "magnify", .name = "on handles", .run = magnify, .dtypes = OAR_DTYPE(OAR_F32)}, {0}};
    toys_register();
    oar_plugin *plugin = toy_plugin("mocks", NULL, kernels);
    plugin->device = &mock_device;
    EXPECT_OK(toy_register(plugin));
}

oar_context mock_context(int32_t index) {
    oar_context context = {0};
    EXPECT_OK(oar_place_parse(index ? "mock:1" : "mock:0", &context.place));
    return context;
}

oar_tensor mock_upload(const oar_context *context, const oar_tensor *host) {
    oar_tensor tensor;
    EXPECT_OK(oar_tensor_create(context, host->dtype, host->rank, host->shape, &tensor));
    EXPECT_OK(oar_tensor_copy(context, host, &tensor));
    return tensor;
}
