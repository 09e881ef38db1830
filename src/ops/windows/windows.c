// The family's argument checks and CPU kernels.
#include "cpu/device.h"
#include "engines/reduce/cpu/fold.h"
#include "engines/window/cpu/window.h"
#include "ops/describe.h"
#include "ops/windows/kernels.h"

static oar_status check_image(const oar_tensor *x, const char *data_format) {
    if (strcmp(data_format, "NCHW") != 0 && strcmp(data_format, "NHWC") != 0)
        return oar_fail(OAR_BAD_VALUE, "data_format is '%s'; expected NCHW or NHWC", data_format);
    const int rows = oar_row_axis(data_format);
    if (x->rank != 4 || x->shape[rows] == 0 || x->shape[rows + 1] == 0)
        return oar_fail(OAR_BAD_VALUE,
                        "x has shape %s; it must be %s, with a height and a width above 0",
                        oar_format_shape(x).text, data_format);
    return OAR_OK;
}

static oar_status check_sizes(const char *name, const oar_arg *sizes, int64_t least,
                              bool takes_four) {
    if (sizes->count != 1 && sizes->count != 2 && !(takes_four && sizes->count == 4))
        return oar_fail(OAR_BAD_VALUE, "%s has %d items; expected %s", name, sizes->count,
                        takes_four ? "1, 2 or 4" : "1 or 2");
    for (int i = 0; i < sizes->count; i++)
        OAR_TRY(oar_check_range(name, sizes->integers[i], least, INT32_MAX));
    return OAR_OK;
}

static oar_status check_padding_algorithm(const oar_pooling *p) {
    const char *name = p->padding_algorithm;
    const bool valid = strcmp(name, "VALID") == 0;
    if (!valid && strcmp(name, "SAME") != 0 && strcmp(name, "EXPLICIT") != 0)
        return oar_fail(OAR_BAD_VALUE,
                        "padding_algorithm is '%s'; expected EXPLICIT, SAME or VALID", name);
    return valid && p->ceil_mode
               ? oar_fail(OAR_BAD_VALUE, "ceil_mode cannot be set with VALID padding")
               : OAR_OK;
}

static oar_status check_sliding(const oar_pooling *p) {
    OAR_TRY(check_image(p->x, p->data_format));
    OAR_TRY(check_sizes("kernel_size", p->kernel_size, 1, false));
    OAR_TRY(check_sizes("stride", p->stride, 1, false));
    OAR_TRY(check_sizes("padding", p->padding, 0, true));
    OAR_TRY(check_padding_algorithm(p));
    for (int side = 0; side < 2; side++) {
        const int64_t kernel = oar_side_size(p->kernel_size, side);
        const int64_t before = oar_pooling_padding(p, side, false),
                      after = oar_pooling_padding(p, side, true);
        if (oar_max_i64(before, after) >= kernel)
            return oar_fail(OAR_BAD_VALUE,
                            "padding is %" PRId64
                            "; it must be less than the kernel_size of %" PRId64,
                            oar_max_i64(before, after), kernel);
        if (oar_sliding_axis(p, side).outputs == 0)
            return oar_fail(
                OAR_BAD_VALUE,
                "kernel_size is %" PRId64 ", but the %s of x is %" PRId64 " with its padding",
                kernel, side ? "width" : "height", before + oar_pooled_pixels(p, side) + after);
    }
    const oar_arg *divisor = p->divisor_override;
    if (divisor && divisor->kind == OAR_ARG_FLOAT && !(divisor->real < 0 || divisor->real > 0))
        return oar_fail(OAR_BAD_VALUE, "divisor_override is %g, which cannot divide",
                        divisor->real);
    return OAR_OK;
}

// The bounds of a window are found from the product of the two sizes.
static oar_status check_adaptive(const char *name, const oar_pooling *p) {
    for (int side = 0; side < 2; side++)
        OAR_TRY(oar_check_range(name, p->output_size[side], 0,
                                INT64_MAX / 4 / oar_max_i64(oar_pooled_pixels(p, side), 1)));
    return OAR_OK;
}

static void describe_result(const oar_pooling *p, oar_dtype dtype, oar_tensor *result) {
    int64_t shape[4];
    memcpy(shape, p->x->shape, sizeof shape);
    for (int side = 0; side < 2; side++)
        shape[oar_row_axis(p->data_format) + side] = oar_pooling_axis(p, side).outputs;
    oar_tensor_set_shape(result, dtype, 4, shape);
}

static oar_status infer_sliding(oar_pooling p, oar_tensor *result) {
    OAR_TRY(check_sliding(&p));
    describe_result(&p, p.x->dtype, result);
    return OAR_OK;
}

oar_status oar_max_pool2d_infer(const oar_arg *list, oar_tensor *outputs) {
    return infer_sliding(oar_max_pool2d_pooling(list), outputs);
}

oar_status oar_max_pool2d_with_index_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_pooling p = oar_max_pool2d_pooling(list);
    OAR_TRY(infer_sliding(p, outputs));
    if (oar_pooled_pixels(&p, 0) > INT32_MAX / oar_pooled_pixels(&p, 1))
        return oar_fail(OAR_BAD_VALUE,
                        "x has shape %s, but an int32 mask can number only %d pixels",
                        oar_format_shape(p.x).text, INT32_MAX);
    describe_result(&p, OAR_I32, &outputs[1]);
    return OAR_OK;
}

oar_status oar_avg_pool2d_infer(const oar_arg *list, oar_tensor *outputs) {
    return infer_sliding(oar_avg_pool2d_pooling(list), outputs);
}

oar_status oar_adaptive_avg_pool2d_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_adaptive_avg_pool2d_args *args = (const void *)list;
    OAR_TRY(check_image(args->x.tensor, args->data_format.text));
    OAR_TRY(check_sizes("output_size", &args->output_size, 0, false));
    const oar_pooling p = oar_adaptive_avg_pool2d_pooling(list);
    OAR_TRY(check_adaptive("output_size", &p));
    describe_result(&p, p.x->dtype, outputs);
    return OAR_OK;
}

static oar_status check_gradient(const oar_pooling *p, const oar_tensor *out_grad) {
    oar_tensor result;
    describe_result(p, p->x->dtype, &result);
    OAR_TRY(oar_check_dtype_as("out_grad", out_grad, "x", p->x));
    return oar_check_shape("out_grad", out_grad, 4, result.shape);
}

oar_status oar_avg_pool2d_grad_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_pooling p = oar_avg_pool2d_grad_pooling(list);
    OAR_TRY(check_sliding(&p));
    return check_gradient(&p, ((const oar_avg_pool2d_grad_args *)list)->out_grad.tensor);
}

oar_status oar_adaptive_avg_pool2d_grad_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_adaptive_avg_pool2d_grad_args *args = (const void *)list;
    OAR_TRY(check_image(args->x.tensor, args->data_format.text));
    if (args->out_grad.tensor->rank != 4)
        return oar_fail(OAR_BAD_VALUE, "out_grad has shape %s; it must be %s",
                        oar_format_shape(args->out_grad.tensor).text, args->data_format.text);
    const oar_pooling p = oar_adaptive_avg_pool2d_grad_pooling(list);
    OAR_TRY(check_adaptive("a side of out_grad", &p));
    return check_gradient(&p, args->out_grad.tensor);
}

#define KERNELS(name, kernel, like)                                                                \
    static oar_status run_##name(const oar_call *call) {                                           \
        return kernel(call, oar_##like##_pooling(call->args),                                      \
                      (oar_pooling_engines){oar_windows_cpu, oar_fold_cpu, oar_cpu_relayout});     \
    }                                                                                              \
    const oar_kernel oar_##name##_cpu_kernels[] = {                                                \
        {#name, #name "_simd", run_##name, OAR_DTYPES_FLOAT, OAR_STRIDED(oar_##name##_args, x)},   \
        {0}};
OAR_EACH_POOLING(KERNELS)
