// What a descriptor's flags give an operator whose kernel knows nothing of them.
#include "toys.h"

#include <string.h>

enum { WEIGHTS, X, Y, OUT, PARAMS };
enum { OPERAND = OAR_PARAM_SHAPES | OAR_PARAM_PROMOTED | OAR_PARAM_IN_PLACE };

static const oar_param params[] = {
    {"weights", OAR_ARG_TENSOR, OAR_PARAM_WIDENED, OAR_DTYPES_INDEX},
    {"x", OAR_ARG_TENSOR, OPERAND | OAR_PARAM_KEY, OAR_DTYPES_FLOAT},
    {"y", OAR_ARG_TENSOR, OPERAND, OAR_DTYPES_FLOAT},
    {"out", OAR_ARG_OUTPUT},
};
static const double offset = 100;
static const oar_op mirror_op = {"mirror", "", params, PARAMS, 1, NULL, &offset};

// out = weights[0] * x reversed + y[0] + offset, which would go wrong in place.
static oar_status mirror(const oar_call *call) {
    EXPECT(call->op == &mirror_op && call->dtype == OAR_F64);
    EXPECT(call->args[WEIGHTS].tensor->dtype == OAR_I32 && call->args[Y].tensor->dtype == OAR_F64);
    const int32_t weight = *(const int32_t *)oar_tensor_data(call->args[WEIGHTS].tensor);
    const double *x = oar_tensor_data(call->args[X].tensor);
    const double *y = oar_tensor_data(call->args[Y].tensor);
    double *out = oar_tensor_data(call->args[OUT].output);
    for (int64_t i = 0, count = oar_tensor_count(call->args[X].tensor); i < count; i++)
        out[i] = weight * x[count - 1 - i] + y[0] + *(const double *)call->op->data;
    return OAR_OK;
}

static void register_mirror(void) {
    static const oar_kernel kernels[] = {{"mirror", "mirror", mirror, OAR_DTYPE(OAR_F64)}, {0}};
    static const oar_op *const ops[] = {&mirror_op, NULL};
    oar_plugin *plugin = toy_plugin("mirrors", "cpu", kernels);
    plugin->ops = ops;
    plugin->op_size = sizeof(oar_op);
    EXPECT_OK(toy_register(plugin));
}

TEST(inputs_are_converted_and_an_output_may_be_an_input) {
    register_mirror();
    double values[] = {1, 2, 3};
    oar_tensor x = VIEW(values, OAR_F64, 3);
    const oar_tensor weights = VIEW((uint8_t[]){2}, OAR_U8, 1),
                     y = VIEW((int16_t[]){-7}, OAR_I16, 1);
    const oar_arg args[] = {oar_arg_tensor(&weights), oar_arg_tensor(&x), oar_arg_tensor(&y),
                            oar_arg_output(&x)};
    toy_heap heap = {0};
    EXPECT_OK(oar_op_call(&mirror_op, &(oar_context){.allocator = toy_allocator(&heap)}, args));
    EXPECT(values[0] == 99 && values[1] == 97 && values[2] == 95);

    for (int failing = 1, calls = heap.calls; failing <= calls; failing++) {
        heap = (toy_heap){.failing_call = failing};
        EXPECT_ERROR(
            oar_op_call(&mirror_op, &(oar_context){.allocator = toy_allocator(&heap)}, args),
            OAR_NO_MEMORY, "mirror");
        EXPECT(heap.live == 0 && values[0] == 99);
    }
}

TEST(shapes_broadcast_and_the_key_is_the_common_dtype) {
    register_mirror();
    const oar_tensor weights = VIEW(NULL, OAR_I64, 9), x = VIEW(NULL, OAR_F16, 4, 1, 0);
    oar_tensor y = VIEW(NULL, OAR_BF16, 5, 1), out;
    const oar_arg args[] = {oar_arg_tensor(&weights), oar_arg_tensor(&x), oar_arg_tensor(&y),
                            oar_arg_absent()};
    EXPECT_OK(oar_op_infer(&mirror_op, args, &out));
    EXPECT(out.dtype == OAR_F32 && out.rank == 3);
    EXPECT(memcmp(out.shape, (int64_t[]){4, 5, 0}, 3 * sizeof(int64_t)) == 0);

    oar_selection selection;
    EXPECT_ERROR(oar_op_select(&mirror_op, NULL, args, &selection), OAR_NO_KERNEL, "float32");
    y = VIEW(NULL, OAR_F64, 5, 2);
    EXPECT_ERROR(oar_op_infer(&mirror_op, args, &out), OAR_BAD_VALUE, "x has shape [4, 1, 0]",
                 "y has [5, 2]");
}

TEST(a_route_is_forced_by_its_name) {
    float rows[4][3] = {{0}}, bias[3] = {1, 2, 3};
    oar_tensor x = VIEW(rows, OAR_F32, 4, 3), y = VIEW(bias, OAR_F32, 3);
    const oar_named_arg args[] = {
        {"x", oar_arg_tensor(&x)}, {"y", oar_arg_tensor(&y)}, {"out", oar_arg_output(&x)}};
    const char *const lists[][2] = {{"", "-map.runs,"},
                                    {"-map,+map.runs", "+map.runs,"},
                                    {"+map.run,+map.runs2", "-map.runs,"}};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        EXPECT_OK(oar_routes_force(lists[i][0]));
        EXPECT_OK(oar_call_by_name(NULL, "add", args, 3));
        EXPECT_TEXT(oar_routes_met(), lists[i][1]);
    }
    EXPECT(rows[3][2] == 9);
    EXPECT_ERROR(oar_routes_force("+map.runs,copy"), OAR_BAD_VALUE, "'copy' must begin with");
}
