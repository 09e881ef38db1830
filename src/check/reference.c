#include "check/reference.h"
#include "check/block.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OAR_OPERATOR(name, ...)                                                                    \
    oar_status oar_##name##_ref(const oar_call *call);                                             \
    extern const oar_cases oar_##name##_cases;
#include "ops/operators.def"
#undef OAR_OPERATOR

static const struct {
    const char *op;
    oar_kernel_fn run;
    const oar_cases *cases;
} references[] = {
#define OAR_OPERATOR(name, ...) {#name, oar_##name##_ref, &oar_##name##_cases},
#include "ops/operators.def"
#undef OAR_OPERATOR
};

enum { REFERENCE_COUNT = sizeof references / sizeof *references };

static const oar_host *host;
static oar_place reference_place;

const oar_cases *oar_reference_cases(const oar_op *op) {
    for (int i = 0; i < REFERENCE_COUNT; i++)
        if (strcmp(references[i].op, op->name) == 0)
            return references[i].cases;
    return NULL;
}

static oar_status count_devices(int32_t *count) {
    *count = 1;
    return OAR_OK;
}

static oar_status describe(int32_t index, char *text, size_t capacity) {
    snprintf(text, capacity, "naive kernels on host memory, device %d", index);
    return OAR_OK;
}

static oar_status allocate(int32_t index, void *stream, size_t bytes, void **memory) {
    if (posix_memalign(memory, OAR_GUARD_BYTES, bytes) != 0)
        return host->fail(OAR_NO_MEMORY, "no memory for %zu bytes", bytes);
    memset(*memory, OAR_REFERENCE_POISON, bytes);
    return OAR_OK;
}

static void release(int32_t index, void *stream, void *memory) { free(memory); }

static oar_status copy_bytes(int32_t index, void *stream, const oar_copy *copy) {
    memcpy((char *)copy->target + copy->target_offset,
           (const char *)copy->source + copy->source_offset, copy->bytes);
    return OAR_OK;
}

static const oar_plugin *entry(const oar_host *given) {
    static oar_kernel kernels[REFERENCE_COUNT + 1];
    static const oar_kernel *const tables[] = {kernels, NULL};
    static const oar_device device = {.size = sizeof device,
                                      .kind = "reference",
                                      .count = count_devices,
                                      .describe = describe,
                                      .allocate = allocate,
                                      .release = release,
                                      .copy = copy_bytes};
    static const oar_plugin plugin = {.size = sizeof plugin,
                                      .interface_version = OAR_PLUGIN_INTERFACE,
                                      .name = "reference",
                                      .device = &device,
                                      .kernels = tables,
                                      .kernel_size = sizeof(oar_kernel)};
    host = given;
    for (int i = 0; i < REFERENCE_COUNT; i++)
        kernels[i] = (oar_kernel){.op = references[i].op,
                                  .name = "reference",
                                  .run = references[i].run,
                                  .dtypes = OAR_DTYPES_ALL,
                                  .flags = references[i].cases->converts ? OAR_KERNEL_CONVERTS : 0};
    return &plugin;
}

oar_status oar_reference_register(void) {
    oar_status status = oar_plugin_register(entry);
    return status == OAR_OK ? oar_place_parse("reference", &reference_place) : status;
}

static oar_status keep_status(oar_case *c, oar_status status) {
    snprintf(c->error, sizeof c->error, "%s", status == OAR_OK ? "" : oar_last_error());
    return c->status = status;
}

bool oar_reference_run(oar_case *c) {
    if (keep_status(c, oar_op_infer(c->op, c->args, c->expected)) != OAR_OK)
        return false;
    oar_arg args[OAR_MAX_PARAMS];
    int32_t first_output = c->op->param_count - c->op->output_count;
    for (int32_t i = 0; i < first_output; i++) {
        args[i] = c->args[i];
        int32_t count = oar_arg_tensor_count(&args[i]);
        if (count == 0)
            continue;
        oar_tensor *moved = oar_case_memory(c, (size_t)count * sizeof *moved);
        for (int32_t item = 0; item < count; item++) {
            moved[item] = args[i].tensor[item];
            moved[item].place = reference_place;
        }
        args[i].tensor = moved;
    }
    for (int32_t i = 0; i < c->op->output_count; i++) {
        oar_tensor *output = &c->expected[i];
        output->place = reference_place;
        output->data = oar_case_memory(c, (size_t)oar_tensor_bytes(output));
        memset(output->data, OAR_REFERENCE_POISON, (size_t)oar_tensor_bytes(output));
        args[first_output + i] = oar_arg_output(output);
    }
    oar_context context = {.place = reference_place, .fallback = OAR_FALLBACK_ERROR};
    if (keep_status(c, oar_op_call(c->op, &context, args)) != OAR_OK) {
        // What a reference that fails does not write is undefined: NaN, or -1.
        for (int32_t i = 0; i < c->op->output_count; i++)
            memset(c->expected[i].data, 0xFF, (size_t)oar_tensor_bytes(&c->expected[i]));
        oar_op_call(c->op, &context, args);
    }
    return c->status != OAR_NO_MEMORY && c->status != OAR_NO_KERNEL;
}
