// The family's kernels, for the device whose engine is given.
#pragma once

#include "ops/windows/args.h"

typedef oar_status oar_windows_fn(const oar_call *call, const oar_windows *request);

static inline oar_status oar_pool(const oar_call *call, oar_pooling p, oar_windows_fn *engine) {
    const oar_arg *outputs = call->args + call->op->param_count - call->op->output_count;
    oar_windows w =
        oar_pooling_windows(&p, oar_tensor_data(p.x), oar_tensor_data(outputs[0].output));
    if (call->op->output_count > 1)
        w.mask = (int32_t *)oar_tensor_data(outputs[1].output);
    return engine(call, &w);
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
static inline oar_status oar_unpool(const oar_call *call, oar_pooling p, oar_windows_fn *engine) {
    const oar_tensor *out_grad = call->args[1].tensor,
                     *x_grad = call->args[call->op->param_count - 1].output;
    char *shares;
    OAR_WORKSPACE(call, shares, oar_tensor_bytes(out_grad));
    const oar_windows pooling = oar_pooling_windows(&p, oar_tensor_data(out_grad), shares);
    oar_windows w = pooling;
    w.rows = oar_dividing_axis(pooling.rows);
    w.columns = oar_dividing_axis(pooling.columns);
    OAR_TRY(engine(call, &w));
    w.x = shares;
    w.out = oar_tensor_data(x_grad);
    w.rows = oar_transposed_axis(pooling.rows);
    w.columns = oar_transposed_axis(pooling.columns);
    w.divisor = 1;
    return engine(call, &w);
}

// Applies `use` to each operator's name, its kernel, what describes its windows, and the inputs
// that may have any strides.
// clang-format off
#define OAR_EACH_POOLING(use) \
    use(max_pool2d, oar_pool, oar_max_pool2d_pooling, 0) \
    use(max_pool2d_with_index, oar_pool, oar_max_pool2d_pooling, 0) \
    use(avg_pool2d, oar_pool, oar_avg_pool2d_pooling, 0) \
    use(adaptive_avg_pool2d, oar_pool, oar_adaptive_avg_pool2d_pooling, 0) \
    use(avg_pool2d_grad, oar_unpool, oar_avg_pool2d_grad_pooling, OAR_STRIDED(oar_avg_pool2d_grad_args, x)) \
    use(adaptive_avg_pool2d_grad, oar_unpool, oar_adaptive_avg_pool2d_grad_pooling, \
        OAR_STRIDED(oar_adaptive_avg_pool2d_grad_args, x))
// clang-format on
