// A roll joins each row from its two halves, in a dense x.
//
// Routes:
//   roll.parts  the parts of a strided x are copied straight to their places
//   roll.fold   on the CPU, a few short rows that roll are joined as one
//   roll.blend  on a GPU, rows that roll by no whole number of words are blended from two loads
#pragma once

#include "engines/copy/plan.h"
#include "ops/movement/args.h"

// Index i of the result is index (i + start) mod extent of x.
typedef struct oar_roll_axis {
    int64_t extent, start;
} oar_roll_axis;

// A dense roll, innermost axis first. That one counts bytes. An axis that does not roll is merged
// into the one outside it, so only the last may have a `start` of 0.
typedef struct oar_roll_plan {
    int rank;
    oar_roll_axis axes[OAR_MAX_RANK + 1];
} oar_roll_plan;

static inline int64_t oar_roll_start(int64_t start, int64_t shift, int64_t extent) {
    start -= shift > -extent && shift < extent ? shift : shift % extent;
    return start < 0 ? start + extent : start >= extent ? start - extent : start;
}

// x must have elements, here and below. `starts` must be zeros.
static inline void oar_roll_starts(const oar_roll_args *args, int64_t *starts) {
    const oar_tensor *x = args->x.tensor;
    for (int32_t i = 0; i < args->axis.count; i++) {
        const int axis = oar_wrap_axis(args->axis.integers[i], x->rank);
        starts[axis] = oar_roll_start(starts[axis], args->shifts.integers[i], x->shape[axis]);
    }
}

static inline void oar_roll_plan_make(oar_roll_plan *plan, const oar_roll_args *args) {
    const oar_tensor *x = args->x.tensor;
    int64_t inner = oar_element_bytes(x->dtype);
    plan->rank = 0;
    if (args->axis.count == 0 || x->rank < 1) {
        const int64_t count = oar_tensor_count(x);
        const oar_roll_axis flat = {count * inner,
                                    oar_roll_start(0, args->shifts.integers[0], count) * inner};
        plan->axes[plan->rank++] = flat;
        return;
    }
    int64_t starts[OAR_MAX_RANK] = {0};
    oar_roll_starts(args, starts);
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        const oar_roll_axis merged = {x->shape[axis] * inner, starts[axis] * inner};
        const bool ends =
            merged.start > 0 || (axis == 0 && merged.extent > 1) || (axis == 0 && plan->rank == 0);
        if (ends)
            plan->axes[plan->rank++] = merged;
        inner = ends ? 1 : merged.extent;
    }
}

// Each rolled axis cuts x in two. Copies the part that has the second half of axis i where bit i
// of `halves` is set.
static inline oar_status oar_roll_part(const oar_call *call, oar_relayout_fn *relayout,
                                       const int64_t *starts, uint32_t halves) {
    const oar_roll_args *args = (const oar_roll_args *)call->args;
    oar_tensor from = *args->x.tensor, to = *args->out.output;
    const int64_t size = oar_element_bytes(from.dtype);
    for (int a = 0; a < from.rank; a++) {
        const int64_t wrap = from.shape[a] - starts[a];
        const bool second = halves >> a & 1;
        from.offset += second ? 0 : starts[a] * from.strides[a] * size;
        to.offset += second ? wrap * to.strides[a] * size : 0;
        from.shape[a] = to.shape[a] = second ? starts[a] : wrap;
    }
    return relayout(call, &from, &to);
}

// A strided x goes to its place in up to `most_parts` copies, if their rows are long. Otherwise
// `roll_dense` gets a dense copy.
static inline oar_status
oar_roll_strided(const oar_call *call, oar_relayout_fn *relayout, int most_parts,
                 oar_status (*roll_dense)(const oar_call *, const char *)) {
    enum { LONG_ROW_BYTES = 256 }; // the halves of shorter rows would share their lines
    const oar_roll_args *args = (const oar_roll_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    int64_t starts[OAR_MAX_RANK] = {0}, row = 0;
    oar_roll_starts(args, starts);
    uint32_t rolled = 0;
    for (int a = 0; a < x->rank; a++) {
        rolled |= (uint32_t)(starts[a] > 0) << a;
        row = starts[a] > 0 ? oar_tensor_extent(x, a, x->rank) * oar_element_bytes(x->dtype) : row;
    }
    const int parts = 1 << __builtin_popcount(rolled);
    if (args->axis.count == 0 ||
        !oar_route(call, "roll.parts", row >= LONG_ROW_BYTES && parts <= most_parts)) {
        oar_tensor dense;
        OAR_TRY(oar_make_dense(call, relayout, x, &dense));
        return roll_dense(call, (const char *)dense.data);
    }
    // Every subset of the rolled axes, counting down.
    for (uint32_t halves = rolled; halves > 0; halves = (halves - 1) & rolled)
        OAR_TRY(oar_roll_part(call, relayout, starts, halves));
    return oar_roll_part(call, relayout, starts, 0);
}
