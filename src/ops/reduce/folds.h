// Each operator as folds, for every device: oar_NAME_by_folds(call, run) gets the device's engine.
#pragma once

#include <math.h>

#include "ops/reduce/args.h"

static inline oar_status oar_run_fold(const oar_call *call, oar_fold_fn *run, oar_fold fold) {
    return run(call, oar_reduction_of(call, false), &fold);
}

// Folds `axes` of r->x into workspace, which then takes its place.
static inline oar_status oar_fold_first(const oar_call *call, oar_fold_fn *run, oar_fold fold,
                                        uint32_t axes, oar_dtype dtype, oar_reduction *r,
                                        oar_tensor *partial) {
    *partial = *r->x;
    partial->dtype = dtype;
    for (int axis = 0; axis < partial->rank; axis++)
        partial->shape[axis] = axes >> axis & 1 ? 1 : partial->shape[axis];
    const int64_t bytes = oar_tensor_bytes(partial);
    char *memory;
    OAR_WORKSPACE(call, memory, oar_max_i64(bytes, 1));
    *partial = oar_dense_like(partial, memory);
    const oar_reduction first = {r->x, partial, axes};
    r->x = partial;
    return bytes ? run(call, first, &fold) : OAR_OK;
}

static inline oar_dtype oar_x_dtype(const oar_call *call) { return call->args[0].tensor->dtype; }

static inline oar_status oar_sum_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_run_fold(call, run, oar_fold_of(OAR_FOLD_SUM));
}

// Narrow integers are added exactly, which also spares a converted copy of them.
static inline oar_status oar_mean_by_folds(const oar_call *call, oar_fold_fn *run) {
    oar_reduction r = oar_reduction_of(call, false);
    const int64_t count = oar_reduced_count(r.x, r.axes);
    oar_fold fold = oar_fold_of(OAR_FOLD_SUM);
    oar_tensor sums;
    if (r.x->dtype < OAR_I64 && r.out->dtype >= OAR_F32 && count <= INT32_MAX)
        OAR_TRY(oar_fold_first(call, run, fold, r.axes, OAR_I64, &r, &sums));
    fold.divisor = (double)count;
    return run(call, r, &fold);
}

static inline oar_status oar_prod_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_run_fold(call, run, oar_fold_of(OAR_FOLD_PRODUCT));
}

static inline oar_status oar_any_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_run_fold(call, run, oar_fold_truth(oar_x_dtype(call), false));
}

static inline oar_status oar_all_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_run_fold(call, run, oar_fold_truth(oar_x_dtype(call), true));
}

static inline oar_status oar_max_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_run_fold(call, run, oar_fold_bound(oar_x_dtype(call), false, false));
}

static inline oar_status oar_min_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_run_fold(call, run, oar_fold_bound(oar_x_dtype(call), true, false));
}

static inline oar_status oar_count_nonzero_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_run_fold(call, run, oar_fold_count(oar_x_dtype(call)));
}

// Wide integers are taken in f64, as f32 would round away the differences between large ones.
static inline oar_status oar_spread_by_folds(const oar_call *call, oar_fold_fn *run,
                                             double correction, bool root) {
    oar_reduction r = oar_reduction_of(call, false);
    const double count = (double)oar_reduced_count(r.x, r.axes);
    const oar_fold fold = {OAR_FOLD_DEVIATIONS, root,
                           count > 0 && count > correction ? count - correction : 0};
    if (r.x->dtype < OAR_I32 || r.x->dtype > OAR_U64)
        return run(call, r, &fold);
    oar_tensor spreads;
    OAR_TRY(oar_fold_first(call, run, fold, r.axes, OAR_F64, &r, &spreads));
    const oar_fold cast = oar_fold_of(OAR_FOLD_SUM);
    return run(call, r, &cast);
}

static inline oar_status oar_var_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_spread_by_folds(call, run, oar_var_correction((const oar_var_args *)call->args),
                               false);
}

static inline oar_status oar_std_by_folds(const oar_call *call, oar_fold_fn *run) {
    const oar_std_args *args = (const oar_std_args *)call->args;
    return oar_spread_by_folds(call, run, (double)args->unbiased.integer, true);
}

static inline oar_status oar_logsumexp_by_folds(const oar_call *call, oar_fold_fn *run) {
    return oar_run_fold(call, run, oar_fold_of(OAR_FOLD_LOG_SUM_EXP));
}

// Beyond these limits no result changes any more, and the order times a logarithm could leave f32.
static inline double oar_usable_order(double p) {
    return p == 0 ? p : copysign(fabs(p) > 0x1p64 ? (double)INFINITY : fmax(fabs(p), 0x1p-64), p);
}

static inline oar_status oar_norm_by_folds(const oar_call *call, oar_fold_fn *run) {
    const oar_norm_args *args = (const oar_norm_args *)call->args;
    oar_reduction r = oar_reduction_of(call, false);
    const oar_dtype dtype = r.out->dtype;
    const double p = args->p.kind == OAR_ARG_ABSENT ? 2 : oar_usable_order(args->p.real);
    const bool of_matrix = oar_is_matrix_norm(args), is_bound = of_matrix || isinf(p);
    oar_fold fold = oar_fold_of(OAR_FOLD_MAGNITUDES);
    oar_tensor cast, partial;
    if (of_matrix) {
        const int summed = oar_wrap_axis(args->axis.integers[isinf(p) ? 1 : 0], r.x->rank);
        OAR_TRY(oar_fold_first(call, run, fold, 1U << summed, dtype, &r, &partial));
    } else if ((is_bound || p == 0) &&
               r.x->dtype != dtype) { // these read bits, and convert nothing
        OAR_TRY(oar_fold_first(call, run, fold, 0, dtype, &r, &cast));
    }
    if (is_bound) {
        fold = oar_fold_bound(dtype, p < 0, true);
    } else if (p == 0) {
        OAR_TRY(oar_fold_first(call, run, oar_fold_count(dtype), r.axes, OAR_I64, &r, &partial));
    } else if (p != 1) {
        fold.kind = p == 2 ? OAR_FOLD_SQUARES : OAR_FOLD_POWERS;
        fold.root = p == 2;
        fold.p = p;
    }
    return run(call, r, &fold);
}
