#include "toys.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const oar_host *toy_host;
oar_kernel_fn toy_probe_hook;

static oar_status infer_magnify(const oar_arg *args, oar_tensor *outputs) {
    const oar_tensor *x = args[0].tensor;
    oar_tensor_set_shape(outputs, x->dtype, x->rank, x->shape);
    return OAR_OK;
}

static const oar_param magnify_params[] = {
    {.name = "x", .kind = OAR_ARG_TENSOR, .dtypes = OAR_DTYPE(OAR_F32) | OAR_DTYPE(OAR_F64)},
    {.name = "factor",
     .kind = OAR_ARG_FLOAT,
     .flags = OAR_PARAM_OPTIONAL,
     .preset = {.kind = OAR_ARG_FLOAT, .real = 2}},
    {.name = "out", .kind = OAR_ARG_OUTPUT},
};
const oar_op toy_magnify_op = {"magnify", "Multiplies.", magnify_params, 3, 1, infer_magnify};

typedef struct magnify_job {
    const oar_arg *args;
    const double *values;
} magnify_job;

static void magnify_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const magnify_job *job = opaque;
    const oar_tensor *out = job->args[2].output;
    for (int64_t i = begin; i < end; i++) {
        double product = job->values[i] * job->args[1].real;
        if (out->dtype == OAR_F32)
            ((float *)oar_tensor_data(out))[i] = (float)product;
        else
            ((double *)oar_tensor_data(out))[i] = product;
    }
}

oar_status toy_magnify_kernel(const oar_call *call) {
    const oar_tensor *x = call->args[0].tensor;
    EXPECT(oar_tensor_is_dense(x) && oar_tensor_is_dense(call->args[2].output));
    int64_t count = oar_tensor_count(x);
    double *values = call->host->workspace(call, (size_t)count * sizeof *values);
    if (!values)
        return OAR_NO_MEMORY;
    for (int64_t i = 0; i < count; i++) {
        const void *data = oar_tensor_data(x);
        values[i] = x->dtype == OAR_F32 ? ((const float *)data)[i] : ((const double *)data)[i];
        if (isnan(values[i]))
            return call->host->fail(OAR_BAD_INDEX, "x[%d] is NaN", (int)i);
    }
    call->host->parallel_for(call, count, 16, magnify_range, &(magnify_job){call->args, values});
    return OAR_OK;
}

oar_status toy_magnify(const oar_context *context, const oar_tensor *x, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_absent(), oar_arg_output(out)};
    return oar_op_call(&toy_magnify_op, context, args);
}

static oar_status infer_probe(const oar_arg *args, oar_tensor *outputs) {
    if (args[COUNT].integer < 0)
        return toy_host->fail(OAR_BAD_VALUE, "count is %d", (int)args[COUNT].integer);
    infer_magnify(args, outputs);
    oar_tensor_set_shape(&outputs[1], OAR_I32, 1, &args[COUNT].integer);
    return OAR_OK;
}

static const oar_param probe_params[] = {
    {.name = "xs", .kind = OAR_ARG_TENSORS, .dtypes = OAR_DTYPES_ALL},
    {"mask", OAR_ARG_TENSOR, OAR_PARAM_OPTIONAL, .dtypes = OAR_DTYPE(OAR_BOOL)},
    {"flag", OAR_ARG_BOOL, OAR_PARAM_OPTIONAL, .preset = {.kind = OAR_ARG_BOOL}},
    {"count", OAR_ARG_INT, OAR_PARAM_OPTIONAL, .preset = {.kind = OAR_ARG_INT, .integer = 7}},
    {"real", OAR_ARG_FLOAT, OAR_PARAM_OPTIONAL, .preset = {.kind = OAR_ARG_FLOAT, .real = 0.5}},
    {"dtype", OAR_ARG_DTYPE, .flags = OAR_PARAM_OPTIONAL},
    {"text", OAR_ARG_TEXT, .flags = OAR_PARAM_OPTIONAL},
    {"ints", OAR_ARG_INTS, .flags = OAR_PARAM_OPTIONAL},
    {"floats", OAR_ARG_FLOATS, .flags = OAR_PARAM_OPTIONAL},
    {.name = "first", .kind = OAR_ARG_OUTPUT},
    {.name = "second", .kind = OAR_ARG_OUTPUT},
};
const oar_op toy_probe_op = {"probe", "Shows its call.", probe_params, PROBE_PARAMS,
                             2,       infer_probe};

static oar_status probe_kernel(const oar_call *call) {
    return toy_probe_hook ? toy_probe_hook(call) : OAR_OK;
}

void toys_register(void) {
    static const oar_kernel kernels[] = {
        {.op = "magnify", .name = "plain", .run = toy_magnify_kernel, .dtypes = OAR_DTYPES_FLOAT},
        {.op = "probe", .name = "hook", .run = probe_kernel, .dtypes = OAR_DTYPES_ALL},
        {0}};
    static const oar_op *const ops[] = {&toy_magnify_op, &toy_probe_op, NULL};
    oar_plugin *plugin = toy_plugin("toys", "cpu", kernels);
    plugin->ops = ops;
    EXPECT_OK(toy_register(plugin));
}

oar_plugin *toy_plugin(const char *name, const char *kind, const oar_kernel *kernels) {
    static struct {
        oar_plugin plugin;
        const oar_kernel *tables[2];
    } made[64];
    static int count;
    EXPECT(count < COUNT_OF(made));
    made[count].tables[0] = kernels;
    made[count].plugin = (oar_plugin){.size = sizeof(oar_plugin),
                                      .interface_version = OAR_PLUGIN_INTERFACE,
                                      .name = name,
                                      .device_kind = kind,
                                      .kernels = made[count].tables,
                                      .kernel_size = sizeof(oar_kernel)};
    return &made[count++].plugin;
}

// The library tells linked-in plug-ins apart by their entry functions.
static const oar_plugin *offered[5];

static const oar_plugin *offer(const oar_host *host, int slot) {
    toy_host = host;
    return offered[slot];
}

static const oar_plugin *entry_0(const oar_host *host) { return offer(host, 0); }
static const oar_plugin *entry_1(const oar_host *host) { return offer(host, 1); }
static const oar_plugin *entry_2(const oar_host *host) { return offer(host, 2); }
static const oar_plugin *entry_3(const oar_host *host) { return offer(host, 3); }
static const oar_plugin *entry_4(const oar_host *host) { return offer(host, 4); }

oar_status toy_register(const oar_plugin *plugin) {
    const oar_plugin *(*const entries[])(const oar_host *) = {entry_0, entry_1, entry_2, entry_3,
                                                              entry_4};
    static int used;
    EXPECT(used < COUNT_OF(entries));
    offered[used] = plugin;
    oar_status status = oar_plugin_register(entries[used]);
    used += status == OAR_OK; // a rejected entry is read afresh
    return status;
}

static void *heap_allocate(void *user, size_t bytes) {
    toy_heap *heap = user;
    void *memory = NULL;
    if (++heap->calls == heap->failing_call || posix_memalign(&memory, 64, bytes + 16) != 0)
        return NULL;
    heap->live++;
    return (char *)memory + 16;
}

static void heap_release(void *user, void *memory) {
    ((toy_heap *)user)->live--;
    free((char *)memory - 16);
}

oar_allocator toy_allocator(toy_heap *heap) {
    return (oar_allocator){heap_allocate, heap_release, heap};
}
