// The family's argument checks and CPU kernels.
#include "engines/map/cpu/map.h"
#include "engines/normalize/cpu/normalize.h"
#include "ops/describe.h"
#include "ops/norms/args.h"

oar_status oar_softmax_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_softmax_args *args = (const void *)list;
    if (!(OAR_DTYPE(outputs->dtype) & OAR_DTYPES_FLOAT))
        return oar_fail(OAR_BAD_TYPE, "%s %s; expected %s",
                        args->dtype.kind == OAR_ARG_DTYPE ? "dtype is"
                                                          : "without dtype, x has dtype",
                        oar_dtype_name(outputs->dtype), oar_format_dtypes(OAR_DTYPES_FLOAT).text);
    return oar_check_distinct_axes("axis", &args->axis, args->x.tensor->rank, true);
}

// A weight or a bias has the shape of the `rank` extents, or is flat.
static oar_status check_factors(const char *name, const oar_tensor *factors, const char *x_name,
                                const oar_tensor *x, int first, int rank) {
    if (!factors)
        return OAR_OK;
    if (factors->dtype != oar_norm_lane(x->dtype))
        OAR_TRY(oar_check_dtype_as(name, factors, x_name, x));
    if (factors->rank == 1 && factors->shape[0] == oar_tensor_extent(x, first, first + rank))
        return OAR_OK;
    return oar_check_shape(name, factors, rank, x->shape + first);
}

static oar_status check_normalized_shape(const oar_arg *shape, const char *x_name,
                                         const oar_tensor *x) {
    OAR_TRY(oar_check_range("the length of normalized_shape", shape->count, 1, OAR_MAX_RANK));
    bool fits = shape->count <= x->rank;
    for (int i = 0; fits && i < shape->count; i++)
        fits = shape->integers[i] == x->shape[x->rank - shape->count + i];
    return fits ? OAR_OK
                : oar_fail(OAR_BAD_VALUE,
                           "normalized_shape is %s, but %s has shape %s, which does not end in it",
                           oar_format_ints(shape->integers, shape->count).text, x_name,
                           oar_format_shape(x).text);
}

oar_status oar_layer_norm_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_layer_norm_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const int rank = args->normalized_shape.count;
    OAR_TRY(check_normalized_shape(&args->normalized_shape, "x", x));
    OAR_TRY(check_factors("weight", args->weight.tensor, "x", x, x->rank - rank, rank));
    OAR_TRY(check_factors("bias", args->bias.tensor, "x", x, x->rank - rank, rank));
    return oar_check_not_negative("epsilon", args->epsilon.real);
}

oar_status oar_rms_norm_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_rms_norm_args *args = (const void *)list;
    const oar_tensor *x = args->input.tensor;
    const int rank = args->normalized_shape.count;
    OAR_TRY(check_normalized_shape(&args->normalized_shape, "input", x));
    OAR_TRY(check_factors("weight", args->weight.tensor, "input", x, x->rank - rank, rank));
    oar_tensor_set_shape(&outputs[1], oar_norm_lane(x->dtype), x->rank - rank, x->shape);
    return oar_check_not_negative("eps", args->eps.real);
}

static oar_status check_data_format(const char *format) {
    static const char formats[][6] = {"NCL", "NCHW", "NCDHW", "NLC", "NHWC", "NDHWC"};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (strcmp(format, formats[i]) == 0)
            return OAR_OK;
    return oar_fail(OAR_BAD_VALUE,
                    "data_format is '%s'; expected NCL, NCHW, NCDHW, NLC, NHWC or NDHWC", format);
}

oar_status oar_group_norm_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_group_norm_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const int64_t groups = args->num_groups.integer;
    OAR_TRY(check_data_format(args->data_format.text));
    if (x->rank < 2)
        return oar_fail(OAR_BAD_VALUE, "x has shape %s; it needs axes for items and channels",
                        oar_format_shape(x).text);
    const int axis = oar_group_norm_channel_axis(args);
    OAR_TRY(oar_check_range("num_groups", groups, 1, INT64_MAX));
    if (x->shape[axis] % groups != 0)
        return oar_fail(OAR_BAD_VALUE,
                        "num_groups is %" PRId64 ", which does not divide the %" PRId64
                        " channels of x",
                        groups, x->shape[axis]);
    OAR_TRY(check_factors("weight", args->weight.tensor, "x", x, axis, 1));
    OAR_TRY(check_factors("bias", args->bias.tensor, "x", x, axis, 1));
    return oar_check_not_negative("epsilon", args->epsilon.real);
}

static oar_status run(const oar_call *call, oar_normalization n) {
    const oar_tensor *x = call->args->tensor;
    if (n.length == 0) { // only `scales` has elements, and the mean of nothing is NaN
        if (n.scales)
            memset(n.scales, 0xFF, (size_t)(n.slabs * oar_dtype_size(oar_norm_lane(n.dtype))));
        return OAR_OK;
    }
    if (x->dtype != n.dtype) {
        const oar_tensor cast = oar_tensor_view(n.out, n.dtype, x->rank, x->shape);
        OAR_TRY(oar_map_convert_cpu(call, x, &cast));
    }
    return oar_normalize_cpu(call, &n);
}

#define KERNELS(name, dtypes)                                                                      \
    static oar_status run_##name(const oar_call *call) {                                           \
        return run(call, oar_##name##_request(call->args));                                        \
    }                                                                                              \
    const oar_kernel oar_##name##_cpu_kernels[] = {                                                \
        {#name, #name "_simd", run_##name, dtypes, .flags = OAR_KERNEL_IN_PLACE}, {0}};
OAR_EACH_NORM(KERNELS)
