// The family's argument checks and CPU kernels.
#include "engines/rank/cpu/ranking.h"
#include "engines/rank/ranking.h"
#include "ops/describe.h"
#include "ops/order/args.h"

static oar_status check_row_axis(const oar_tensor *x, int64_t axis) {
    if (x->rank == 0 && (axis == 0 || axis == -1))
        return OAR_OK;
    return oar_check_axis("axis", axis, x->rank);
}

static oar_status check_k(const oar_tensor *x, int64_t axis, int64_t k, int64_t least) {
    OAR_TRY(check_row_axis(x, axis));
    OAR_TRY(oar_check_range("k", k, least, INT64_MAX));
    if (k <= oar_row_length(x, axis))
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE,
                    "k is %" PRId64 ", but x has only %" PRId64 " elements along axis %" PRId64, k,
                    oar_row_length(x, axis), axis);
}

// Of argsort too, which has the same parameters.
oar_status oar_sort_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_sort_args *args = (const void *)list;
    return check_row_axis(args->x.tensor, args->axis.integer);
}

static oar_status run_sort(const oar_call *call) {
    const oar_ranking ranking = oar_sort_ranking(call);
    return oar_ranking_run(call, &ranking);
}

const oar_kernel oar_sort_cpu_kernels[] = {
    {"sort", "sort_simd", run_sort, OAR_DTYPES_ORDERED, .strided = OAR_STRIDED(oar_sort_args, x)},
    {0},
};

static oar_status run_argsort(const oar_call *call) {
    const oar_ranking ranking = oar_argsort_ranking(call);
    return oar_ranking_run(call, &ranking);
}

const oar_kernel oar_argsort_cpu_kernels[] = {
    {"argsort", "argsort_simd", run_argsort, OAR_DTYPES_ORDERED,
     .strided = OAR_STRIDED(oar_argsort_args, x)},
    {0},
};

oar_status oar_topk_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_topk_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    // A result of rank 0 cannot be empty.
    OAR_TRY(check_k(x, args->axis.integer, args->k.integer, x->rank == 0));
    int64_t shape[OAR_MAX_RANK];
    memcpy(shape, x->shape, sizeof shape);
    if (x->rank > 0)
        shape[oar_wrap_axis(args->axis.integer, x->rank)] = args->k.integer;
    oar_tensor_set_shape(&outputs[0], x->dtype, x->rank, shape);
    oar_tensor_set_shape(&outputs[1], OAR_I64, x->rank, shape);
    return OAR_OK;
}

static oar_status run_topk(const oar_call *call) {
    const oar_ranking ranking = oar_topk_ranking(call);
    return oar_ranking_run(call, &ranking);
}

const oar_kernel oar_topk_cpu_kernels[] = {
    {"topk", "topk_simd", run_topk, OAR_DTYPES_ORDERED, .strided = OAR_STRIDED(oar_topk_args, x)},
    {0},
};

oar_status oar_kthvalue_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_kthvalue_args *args = (const void *)list;
    return check_k(args->x.tensor, args->axis.integer, args->k.integer, 1);
}

static oar_status run_kthvalue(const oar_call *call) {
    const oar_ranking ranking = oar_kthvalue_ranking(call);
    return oar_ranking_run(call, &ranking);
}

const oar_kernel oar_kthvalue_cpu_kernels[] = {
    {"kthvalue", "kthvalue_simd", run_kthvalue, OAR_DTYPES_ORDERED,
     .strided = OAR_STRIDED(oar_kthvalue_args, x)},
    {0},
};
