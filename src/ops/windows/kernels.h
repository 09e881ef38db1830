// The family's kernels, for the device whose engine is given.
#pragma once

#include "engines/reduce/fold.h"
#include "ops/windows/args.h"

typedef struct oar_pooling_engines {
    oar_status (*windows)(const oar_call *call, const oar_windows *request);
    oar_fold_fn *fold;
    oar_relayout_fn *relayout;
} oar_pooling_engines;

// The axes of which one window takes all, if the other axis is kept as it is; or else 0.
static inline uint32_t oar_axes_pooled_whole(const oar_windows *w, int row_axis) {
    uint32_t axes = 0;
    for (int side = 0; side < 2; side++) {
        const oar_window_axis *axis = side ? &w->columns : &w->rows;
        const oar_intervals *counted = &axis->counted;
        if (axis->outputs == 1 && oar_interval_length(&axis->taken, 0) == axis->inputs)
            axes |= 1U << (row_axis + side);
        else if (counted->step != 1 || counted->end - counted->begin != 1 || counted->divisor != 1)
            return 0;
    }
    return axes;
}

// Global pooling is a reduction.
static inline oar_status oar_pool_whole(const oar_call *call, const oar_windows *w,
                                        oar_reduction reduction, oar_fold_fn *run) {
    oar_fold fold =
        w->takes_max ? oar_fold_bound(w->dtype, false, false) : oar_fold_of(OAR_FOLD_SUM);
    if (!w->takes_max)
        fold.divisor = w->divisor != 0 ? w->divisor
                                       : (double)oar_interval_length(&w->rows.counted, 0) *
                                             (double)oar_interval_length(&w->columns.counted, 0);
    return run(call, reduction, &fold);
}

// A view of an image in the other data format.
static inline oar_tensor oar_in_other_format(const oar_tensor *image, int row_axis) {
    oar_tensor view = *image;
    for (int axis = 1; axis < 4; axis++) {
        const int from = (axis + 2 - row_axis) % 3 + 1;
        view.shape[axis] = image->shape[from];
        view.strides[axis] = image->strides[from];
    }
    return view;
}

// `x` is dense in the other format, and is pooled as it lies. The smaller results are transposed.
static inline oar_status oar_pool_transposed(const oar_call *call, oar_windows w,
                                             const oar_tensor *x, int row_axis,
                                             oar_pooling_engines engines) {
    const int count = call->op->output_count;
    oar_tensor targets[2], results[2] = {};
    for (int i = 0; i < count; i++) {
        targets[i] =
            oar_in_other_format(call->args[call->op->param_count - count + i].output, row_axis);
        char *memory;
        OAR_WORKSPACE(call, memory, oar_tensor_bytes(&targets[i]));
        results[i] = oar_dense_like(&targets[i], memory);
    }
    w.planes = oar_tensor_extent(x, 0, 3 - row_axis);
    w.channels = oar_tensor_extent(x, 5 - row_axis, 4);
    w.out = results[0].data;
    w.mask = (int32_t *)results[1].data;
    OAR_TRY(engines.windows(call, &w));
    for (int i = 0; i < count; i++)
        OAR_TRY(engines.relayout(call, &results[i], &targets[i]));
    return OAR_OK;
}

static inline oar_status oar_pool(const oar_call *call, oar_pooling p,
                                  oar_pooling_engines engines) {
    const oar_arg *outputs = call->args + call->op->param_count - call->op->output_count;
    const int row_axis = oar_row_axis(p.data_format);
    oar_windows w =
        oar_pooling_windows(&p, oar_tensor_data(p.x), oar_tensor_data(outputs[0].output));
    if (call->op->output_count > 1)
        w.mask = (int32_t *)oar_tensor_data(outputs[1].output);
    const oar_reduction whole = {p.x, outputs[0].output, oar_axes_pooled_whole(&w, row_axis),
                                 false};
    if (whole.axes && !w.mask && oar_route(call, "window.whole", true))
        return oar_pool_whole(call, &w, whole, engines.fold);
    if (!oar_tensor_is_dense(p.x)) {
        oar_tensor x = oar_in_other_format(p.x, row_axis);
        if (oar_tensor_is_dense(&x) && oar_route(call, "window.transpose_last", true))
            return oar_pool_transposed(call, w, &x, row_axis, engines);
        OAR_TRY(oar_make_dense(call, engines.relayout, p.x, &x));
        w.x = x.data;
    }
    return engines.windows(call, &w);
}

// Each output is a window of its own, which is divided as before.
static inline oar_window_axis oar_dividing_axis(oar_window_axis pooling) {
    const oar_intervals own = {1, 0, 1, 1, 0, pooling.outputs};
    const oar_window_axis axis = {pooling.outputs, pooling.outputs, own, pooling.counted};
    return axis;
}

// Each input takes the windows that took it: those whose interval ends after it, and does not
// begin after it.
static inline oar_window_axis oar_transposed_axis(oar_window_axis pooling) {
    const oar_intervals t = pooling.taken;
    const oar_intervals takers = {
        t.divisor,      t.divisor - t.end + t.step - 1, t.divisor - t.begin + t.step - 1, t.step, 0,
        pooling.outputs};
    const oar_window_axis axis = {pooling.outputs, pooling.inputs, takers, takers};
    return axis;
}

// The gradient of a mean. Each pixel gathers its shares, so the order of the sum is fixed.
static inline oar_status oar_unpool(const oar_call *call, oar_pooling p,
                                    oar_pooling_engines engines) {
    const oar_tensor *out_grad = call->args[1].tensor,
                     *x_grad = call->args[call->op->param_count - 1].output;
    if (oar_tensor_count(out_grad) == 0) { // with no windows, each pixel gets an empty sum
        const int64_t shape[] = {oar_tensor_count(x_grad), 0};
        oar_tensor none = *x_grad;
        oar_tensor_set_shape(&none, x_grad->dtype, 2, shape);
        const oar_reduction rows = {&none, x_grad, 2, false};
        const oar_fold sum = oar_fold_of(OAR_FOLD_SUM);
        return engines.fold(call, rows, &sum);
    }
    char *shares;
    OAR_WORKSPACE(call, shares, oar_tensor_bytes(out_grad));
    const oar_windows pooling = oar_pooling_windows(&p, oar_tensor_data(out_grad), shares);
    oar_windows w = pooling;
    w.rows = oar_dividing_axis(pooling.rows);
    w.columns = oar_dividing_axis(pooling.columns);
    OAR_TRY(engines.windows(call, &w));
    w.x = shares;
    w.out = oar_tensor_data(x_grad);
    w.rows = oar_transposed_axis(pooling.rows);
    w.columns = oar_transposed_axis(pooling.columns);
    w.divisor = 1;
    return engines.windows(call, &w);
}

// Applies `use` to each operator's name, its kernel, and the operator whose arguments it reads.
// clang-format off
#define OAR_EACH_POOLING(use) \
    use(max_pool2d, oar_pool, max_pool2d) \
    use(max_pool2d_with_index, oar_pool, max_pool2d) \
    use(avg_pool2d, oar_pool, avg_pool2d) \
    use(adaptive_avg_pool2d, oar_pool, adaptive_avg_pool2d) \
    use(avg_pool2d_grad, oar_unpool, avg_pool2d_grad) \
    use(adaptive_avg_pool2d_grad, oar_unpool, adaptive_avg_pool2d_grad)
// clang-format on
