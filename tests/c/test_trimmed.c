// A trimmed call gives the rows of a padded one and touches no others, in every operator.
#include "each_case.h"
#include "mock_device.h"

#include <string.h>

enum { POISON = 0xA5 };

static oar_context context;
static oar_case *current;
static int64_t spared_bytes;

static oar_tensor on_host_like(const oar_tensor *like) {
    return *oar_case_tensor(current, like->dtype, like->rank, like->shape, OAR_FILL_ZERO);
}

static oar_status create_poisoned(void *user, int32_t position, oar_tensor *output) {
    const oar_tensor poison = on_host_like(output);
    memset(oar_tensor_data(&poison), POISON, (size_t)oar_tensor_bytes(&poison));
    *output = mock_upload(&context, &poison);
    return OAR_OK;
}

// Leaves host copies of the outputs in `results`.
static oar_status run(__typeof__(oar_op_call) *call, oar_tensor *results) {
    const oar_op *op = current->op;
    const int inputs = op->param_count - op->output_count;
    oar_tensor tensors[OAR_MAX_PARAMS] = {0};
    oar_arg args[OAR_MAX_PARAMS];
    for (int i = 0; i < op->param_count; i++) {
        args[i] = i < inputs ? current->args[i] : oar_arg_output(&tensors[i]);
        if (args[i].kind == OAR_ARG_TENSOR) {
            tensors[i] = mock_upload(&context, args[i].tensor);
            args[i].tensor = &tensors[i];
        }
    }
    oar_status status = call(op, &context, args);
    if (status == OAR_OK)
        status = oar_synchronize(&context);
    for (int i = 0; status == OAR_OK && i < op->output_count; i++) {
        results[i] = on_host_like(&tensors[inputs + i]);
        EXPECT_OK(oar_tensor_copy(&context, &tensors[inputs + i], &results[i]));
    }
    for (int i = 0; i < op->param_count; i++)
        oar_tensor_free(&context, &tensors[i]);
    return status;
}

static int64_t bytes_in_use(const oar_param *params, const oar_tensor *results, int i) {
    if (!params[i].counted_by || oar_tensor_count(&results[i]) == 0)
        return oar_tensor_bytes(&results[i]);
    int counter = 0;
    while (strcmp(params[counter].name, params[i].counted_by) != 0)
        counter++;
    int64_t rows = 0;
    for (int64_t k = 0; k < oar_tensor_count(&results[counter]); k++)
        rows += ((const int32_t *)oar_tensor_data(&results[counter]))[k];
    return oar_tensor_bytes(&results[i]) / results[i].shape[0] * rows;
}

static void compare(oar_case *c) {
    const test_site site = {__FILE__, __LINE__, c->op->name};
    const oar_param *params = c->op->params + c->op->param_count - c->op->output_count;
    oar_tensor padded[OAR_MAX_OUTPUTS] = {0}, trimmed[OAR_MAX_OUTPUTS] = {0};
    current = c;
    // A device's largest cases take seconds.
    if (!params[0].counted_by || (context.place.kind != 0 && c->budget > 1 << 14) ||
        run(oar_op_call, padded) != OAR_OK)
        return;
    EXPECT_OK(run(oar_op_call_trimmed, trimmed));
    // Its CPU kernel writes each image's rows apart, and then closes the gaps.
    const bool may_spill = strcmp(c->op->name, "generate_proposals") == 0;
    for (int i = 0; i < c->op->output_count; i++) {
        const int64_t used = bytes_in_use(params, padded, i);
        const unsigned char *bytes = oar_tensor_data(&trimmed[i]);
        test_expect(site, memcmp(bytes, oar_tensor_data(&padded[i]), (size_t)used) == 0);
        int64_t touched = 0;
        for (int64_t at = used; at < oar_tensor_bytes(&trimmed[i]); at++, spared_bytes++)
            touched += bytes[at] != POISON;
        test_expect(site, touched <= (may_spill ? used : 0));
    }
}

static void compare_on(oar_place place) {
    context = (oar_context){.place = place, .outputs = {create_poisoned}};
    for_each_case(compare);
    EXPECT(spared_bytes > 0);
}

TEST(on_the_cpu) { compare_on((oar_place){0}); }

TEST(on_a_gpu) {
    oar_place place;
    if (oar_place_parse("cuda", &place) != OAR_OK)
        test_skip("there is no CUDA device");
    compare_on(place);
}

TEST(on_a_device_that_falls_back) {
    mock_register();
    compare_on(mock_context(0).place);
}

TEST(on_the_gpu_simulator) {
    oar_place place;
    if (oar_plugin_load(TEST_BUILD_DIR "/../../simulator/oarlock-sim.so") != OAR_OK)
        test_skip("the simulator is not built");
    EXPECT_OK(oar_place_parse("sim", &place));
    compare_on(place);
}
