// What full and arange make of their arguments, on every device.
#pragma once

#include "engines/copy/plan.h"
#include "ops/movement/args.h"
#include "ops/number.h"

// The one element at `data`, in the shape of `out`.
static inline oar_tensor oar_spread(const void *data, oar_dtype dtype, const oar_tensor *out) {
    oar_tensor view = oar_tensor_view(data, dtype, out->rank, out->shape);
    memset(view.strides, 0, sizeof view.strides);
    return view;
}

// Element i is start + i * step. A float is computed in f64 and rounded once, and integers are
// exact.
typedef struct oar_series {
    void *out;
    int64_t count;
    oar_dtype dtype;
    uint64_t start, step;
    double real_start, real_step;
} oar_series;

// The bounds of a call, which may have left out its start.
static inline oar_arg oar_arange_start(const oar_arange_args *args) {
    return args->end.kind == OAR_ARG_ABSENT ? oar_arg_int(0) : args->start;
}

static inline oar_arg oar_arange_end(const oar_arange_args *args) {
    return args->end.kind == OAR_ARG_ABSENT ? args->start : args->end;
}

static inline oar_series oar_series_of(const oar_arange_args *args) {
    const oar_tensor *out = args->out.output;
    const oar_arg start = oar_arange_start(args);
    oar_series s = {oar_tensor_data(out), out->shape[0],           out->dtype, 0, 0,
                    oar_real_of(&start),  oar_real_of(&args->step)};
    if (out->dtype < OAR_F16) {
        s.start = oar_element_of(&start, OAR_I64).words[0];
        s.step = oar_element_of(&args->step, OAR_I64).words[0];
    }
    return s;
}
