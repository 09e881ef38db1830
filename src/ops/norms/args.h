// What the family's kernels share on every device: each operator as a request to the engine.
#pragma once

#include "engines/normalize/normalize.h"

#define OAR_FAMILY "ops/norms/operators.def"
#include "ops/structs.h"

// Applies `use` to each operator's name and dtypes.
#define OAR_EACH_NORM(use)                                                                         \
    use(softmax, OAR_DTYPES_REAL) use(log_softmax, OAR_DTYPES_REAL)                                \
        use(layer_norm, OAR_DTYPES_FLOAT) use(group_norm, OAR_DTYPES_FLOAT)                        \
            use(rms_norm, OAR_DTYPES_FLOAT)

// Along axes [first, last) of `x`, which has the dtype of `out` by the time that it is read.
static inline oar_normalization oar_normalization_over(oar_norm_kind kind, const oar_tensor *x,
                                                       const oar_tensor *out, int first, int last) {
    const oar_normalization n = {kind,
                                 out->dtype,
                                 oar_tensor_data(x->dtype == out->dtype ? x : out),
                                 oar_tensor_data(out),
                                 NULL,
                                 oar_tensor_extent(x, 0, first),
                                 oar_tensor_extent(x, first, last),
                                 oar_tensor_extent(x, last, x->rank),
                                 1,
                                 0,
                                 {NULL, NULL, 1, oar_tensor_extent(x, first, last)}};
    return n;
}

static inline oar_normalization oar_any_softmax_request(oar_norm_kind kind, const oar_arg *list) {
    const oar_softmax_args *args = (const oar_softmax_args *)list; // log_softmax has the same
    const oar_tensor *x = args->x.tensor;
    const int axis = x->rank ? oar_wrap_axis(args->axis.integer, x->rank) : 0;
    return oar_normalization_over(kind, x, args->out.output, axis, axis + (x->rank > 0));
}

static inline oar_normalization oar_softmax_request(const oar_arg *list) {
    return oar_any_softmax_request(OAR_NORM_SOFTMAX, list);
}

static inline oar_normalization oar_log_softmax_request(const oar_arg *list) {
    return oar_any_softmax_request(OAR_NORM_LOG_SOFTMAX, list);
}

static inline oar_normalization oar_layer_norm_request(const oar_arg *list) {
    const oar_layer_norm_args *args = (const oar_layer_norm_args *)list;
    const oar_tensor *x = args->x.tensor;
    oar_normalization n = oar_normalization_over(OAR_NORM_STANDARD, x, args->out.output,
                                                 x->rank - args->normalized_shape.count, x->rank);
    n.epsilon = args->epsilon.real;
    n.affine.weight = args->weight.tensor;
    n.affine.bias = args->bias.tensor;
    return n;
}

static inline oar_normalization oar_rms_norm_request(const oar_arg *list) {
    const oar_rms_norm_args *args = (const oar_rms_norm_args *)list;
    const oar_tensor *x = args->input.tensor;
    oar_normalization n = oar_normalization_over(OAR_NORM_RMS, x, args->out.output,
                                                 x->rank - args->normalized_shape.count, x->rank);
    n.scales = oar_tensor_data(args->invvar.output);
    n.epsilon = args->eps.real;
    n.affine.weight = args->weight.tensor;
    return n;
}

static inline int oar_group_norm_channel_axis(const oar_group_norm_args *args) {
    return args->data_format.text[1] == 'C' ? 1 : args->x.tensor->rank - 1;
}

static inline oar_normalization oar_group_norm_request(const oar_arg *list) {
    const oar_group_norm_args *args = (const oar_group_norm_args *)list;
    const oar_tensor *x = args->x.tensor;
    const int axis = oar_group_norm_channel_axis(args);
    const int64_t channels = x->shape[axis], groups = args->num_groups.integer;
    oar_normalization n =
        oar_normalization_over(OAR_NORM_STANDARD, x, args->out.output, 1, x->rank);
    const int64_t pixels = n.length / channels;
    const oar_affine affine = {args->weight.tensor, args->bias.tensor, 1, channels};
    n.epsilon = args->epsilon.real;
    n.affine = affine;
    if (axis == 1 || pixels == 1 || channels == 1) { // each group is one run of memory
        n.slabs *= groups;
        n.length /= groups;
        n.affine.run = pixels;
    } else {
        n.length = pixels;
        n.width = channels;
        n.pool = channels / groups;
    }
    return n;
}
