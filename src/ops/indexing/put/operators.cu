// The GPU kernels of the operators that scatter. They take fewer than 2^31 indices along the axis,
// as a slot holds a position there.
#include "gpu/kernel.cuh"

#include "problems.h"

static oar_status run_put_along_axis(const oar_call *call) {
    const oar_scatter s = oar_put_along_axis_problem(&gpu::args<oar_put_along_axis_args>(call));
    return oar_scatter_gpu(call, &s);
}

static bool accepts_put_along_axis(int32_t, const oar_arg *list) {
    const auto &args = *reinterpret_cast<const oar_put_along_axis_args *>(list);
    const oar_tensor *indices = args.indices.tensor;
    return indices->shape[oar_wrap_axis(args.axis.integer, indices->rank)] <= INT32_MAX;
}

OAR_GPU_KERNELS(put_along_axis) = {
    {"put_along_axis", "put_along_axis_gpu", run_put_along_axis, OAR_DTYPES_ALL,
     OAR_PUT_ALONG_AXIS_STRIDED, 0, accepts_put_along_axis, OAR_KERNEL_IN_PLACE},
    {},
};

static oar_status run_index_add(const oar_call *call) {
    return oar_run_index_add(call, oar_scatter_gpu);
}

static bool accepts_index_add(int32_t, const oar_arg *list) {
    return reinterpret_cast<const oar_index_add_args *>(list)->index.tensor->shape[0] <= INT32_MAX;
}

OAR_GPU_KERNELS(index_add) = {
    {"index_add", "index_add_gpu", run_index_add, OAR_DTYPES_REAL, OAR_INDEX_ADD_STRIDED, 0,
     accepts_index_add, OAR_KERNEL_IN_PLACE},
    {},
};

static oar_status run_scatter_nd_add(const oar_call *call) {
    return oar_run_scatter_nd_add(call, gpu::relayout, oar_flatten_gpu, oar_scatter_gpu);
}

static bool accepts_scatter_nd_add(int32_t, const oar_arg *list) {
    const oar_tensor *index = reinterpret_cast<const oar_scatter_nd_add_args *>(list)->index.tensor;
    return oar_tensor_extent(index, 0, index->rank - 1) <= INT32_MAX;
}

OAR_GPU_KERNELS(scatter_nd_add) = {
    {"scatter_nd_add", "scatter_nd_add_gpu", run_scatter_nd_add, OAR_DTYPES_REAL,
     OAR_SCATTER_ND_ADD_STRIDED, 0, accepts_scatter_nd_add, OAR_KERNEL_IN_PLACE},
    {},
};
