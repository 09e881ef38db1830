// The scan engine combines each element with all those before it along an axis. This is its plan,
// which both devices share. It leaves them dense tensors of shape [slabs, length, width], to scan
// along the middle axis.
//
// Values are added or multiplied in lanes: the result's dtype, or f32 for halves. The order in
// which they meet follows from the plan alone, and so not from threads, timing or addresses.
#pragma once

#include "engines/copy/plan.h"
#include "engines/iterate/iterate.h"

enum { OAR_SCAN_FLATTENED = -1 };

#define OAR_SCAN_RESULT_DTYPES (OAR_DTYPES_FLOAT | (OAR_DTYPE(OAR_F16) - OAR_DTYPE(OAR_I32)))

typedef struct oar_scan {
    const oar_tensor *x;   // of any real dtype or bool; it is first cast to the dtype of `out`
    const oar_tensor *out; // of one of OAR_SCAN_RESULT_DTYPES; it may be `x`
    int axis;              // or OAR_SCAN_FLATTENED, for which `out` has one axis
    bool multiplies;
} oar_scan;

typedef struct oar_scan_plan {
    int64_t slabs, length, width;
    oar_tensor x, out; // dense, with their axes in the order of the result's memory
    oar_tensor result; // in the same order; if it has gaps, `out` is workspace
} oar_scan_plan;

static inline oar_dtype oar_scan_lane(oar_dtype result) {
    return result == OAR_F16 || result == OAR_BF16 ? OAR_F32 : result;
}

static inline oar_status oar_scan_start(const oar_call *call, oar_relayout_fn *relayout,
                                        const oar_scan *scan, oar_scan_plan *plan) {
    enum { OUT, X, SCANNED }; // the last operand only marks the axis, wherever that is moved
    const oar_tensor *x = scan->x;
    const bool flattened = scan->axis == OAR_SCAN_FLATTENED || x->rank == 0;
    oar_tensor out = *scan->out;
    if (flattened) {
        oar_tensor_set_shape(&out, out.dtype, x->rank, x->shape);
        for (int axis = 0; axis < x->rank; axis++)
            out.strides[axis] *= oar_tensor_count(x) > 1 ? scan->out->strides[0] : 1;
    }
    oar_iteration it;
    oar_iteration_begin(&it, x->rank, x->shape);
    oar_iteration_add(&it, &out);
    oar_iteration_add(&it, x);
    oar_iteration_add(&it, NULL);
    if (!flattened) {
        it.axes[x->rank - 1 - scan->axis].strides[SCANNED] = 1;
        oar_iteration_sort(&it, OUT);
    }
    oar_iteration_merge(&it);

    plan->length = flattened ? oar_tensor_count(x) : x->shape[scan->axis];
    plan->width = 1;
    for (int a = 0; !flattened && a < it.rank && !it.axes[a].strides[SCANNED]; a++)
        plan->width *= it.axes[a].extent;
    plan->slabs = oar_tensor_count(x) / (plan->length * plan->width);
    plan->x = oar_iteration_view(call, &it, X, it.rank, x->dtype);
    plan->result = oar_iteration_view(call, &it, OUT, it.rank, out.dtype);

    char *memory = it.data[OUT];
    if (!oar_tensor_is_dense(&plan->result))
        OAR_WORKSPACE(call, memory, oar_tensor_bytes(&out));
    plan->out = oar_dense_like(&plan->result, memory);
    if (oar_tensor_is_dense(&plan->x))
        return OAR_OK;
    if (x->dtype != out.dtype)
        return oar_make_dense(call, relayout, &plan->x, &plan->x);
    OAR_TRY(relayout(call, &plan->x, &plan->out));
    plan->x = plan->out;
    return OAR_OK;
}

static inline oar_status oar_scan_finish(const oar_call *call, oar_relayout_fn *relayout,
                                         const oar_scan_plan *plan) {
    return oar_tensor_is_dense(&plan->result) ? OAR_OK : relayout(call, &plan->out, &plan->result);
}
