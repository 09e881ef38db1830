#include "gpu/runtime.cuh"

#include "ops/search/args.h"

static oar_status run_searchsorted(const oar_call *call) {
    const oar_search search = oar_searchsorted_problem(call);
    return oar_search_gpu(call, &search);
}

OAR_GPU_KERNELS(searchsorted) = {
    {"searchsorted", "searchsorted_gpu", run_searchsorted, OAR_DTYPES_REAL},
    {"searchsorted", "searchsorted_gpu_strided", run_searchsorted, OAR_DTYPES_REAL,
     OAR_STRIDED(oar_searchsorted_args, sorted_sequence), 0, oar_searchsorted_in_place},
    {},
};

static oar_status run_bucketize(const oar_call *call) {
    const oar_search search = oar_bucketize_problem(call);
    return oar_search_gpu(call, &search);
}

OAR_GPU_KERNELS(bucketize) = {
    {"bucketize", "bucketize_gpu", run_bucketize, OAR_DTYPES_REAL,
     OAR_STRIDED(oar_bucketize_args, sorted_sequence)},
    {},
};
