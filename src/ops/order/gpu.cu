#include "engines/rank/gpu/engine.cuh"

#include "ops/order/args.h"

static oar_status run_sort(const oar_call *call) {
    return gpu::rank::run(call, oar_sort_ranking(call));
}

// Of argsort too, which has the same parameters.
static bool can_sort(int32_t, const oar_arg *list) {
    const auto *args = reinterpret_cast<const oar_sort_args *>(list);
    return gpu::rank::can_rank(args->x.tensor, args->axis.integer);
}

OAR_GPU_KERNELS(sort) = {
    {"sort", "sort_gpu", run_sort, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_sort_args, x), 0, can_sort},
    {},
};

static oar_status run_argsort(const oar_call *call) {
    return gpu::rank::run(call, oar_argsort_ranking(call));
}

OAR_GPU_KERNELS(argsort) = {
    {"argsort", "argsort_gpu", run_argsort, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_argsort_args, x), 0,
     can_sort},
    {},
};

static oar_status run_topk(const oar_call *call) {
    return gpu::rank::run(call, oar_topk_ranking(call));
}

static bool can_take_top(int32_t, const oar_arg *list) {
    const auto *args = reinterpret_cast<const oar_topk_args *>(list);
    return gpu::rank::can_rank(args->x.tensor, args->axis.integer);
}

OAR_GPU_KERNELS(topk) = {
    {"topk", "topk_gpu", run_topk, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_topk_args, x), 0,
     can_take_top},
    {},
};

static oar_status run_kthvalue(const oar_call *call) {
    return gpu::rank::run(call, oar_kthvalue_ranking(call));
}

OAR_GPU_KERNELS(kthvalue) = {
    {"kthvalue", "kthvalue_gpu", run_kthvalue, OAR_DTYPES_ORDERED,
     OAR_STRIDED(oar_kthvalue_args, x)},
    {},
};
