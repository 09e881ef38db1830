// The argument checks and CPU kernels of nonzero and masked_select.
#include "cpu/device.h"
#include "ops/describe.h"
#include "ops/selection/simd.h"

static oar_status capacity_of(const oar_tensor *x, const oar_arg *limit, int64_t *capacity) {
    *capacity = oar_tensor_count(x);
    if (limit->kind == OAR_ARG_ABSENT)
        return OAR_OK;
    *capacity = oar_min_i64(limit->integer, *capacity);
    return oar_check_range("limit", limit->integer, 0, INT64_MAX);
}

oar_status oar_nonzero_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_nonzero_args *args = (const void *)list;
    int64_t capacity;
    OAR_TRY(capacity_of(args->x.tensor, &args->limit, &capacity));
    oar_tensor_set_shape(&outputs[0], OAR_I64, OAR_SHAPE(capacity, args->x.tensor->rank));
    oar_tensor_set_shape(&outputs[1], OAR_I64, OAR_SHAPE(1));
    return OAR_OK;
}

static void pad_indices(int64_t begin, int64_t end, const void *user) {
    const oar_unraveller *u = user;
    for (int64_t at = begin * u->rank, last = end * u->rank; at < last; at++)
        u->indices[at] = -1;
}

static oar_status run_nonzero(const oar_call *call) {
    const oar_compaction compaction = oar_nonzero_compaction((const void *)call->args);
    const oar_unraveller unraveller = oar_unraveller_of(call);
    return oar_compact_cpu(
        call, &compaction,
        &(oar_compact_writer){OAR_SIMD_SELECT(call, oar_unravel), pad_indices, &unraveller});
}

const oar_kernel oar_nonzero_cpu_kernels[] = {
    {"nonzero", "nonzero_simd", run_nonzero, OAR_DTYPES_ALL, OAR_STRIDED(oar_nonzero_args, x)},
    {0},
};

// The shape rules have left the shape that the inputs broadcast to.
oar_status oar_masked_select_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_masked_select_args *args = (const void *)list;
    oar_span span;
    OAR_TRY(oar_view_measure("x broadcast with mask", &outputs[0], &span));
    int64_t capacity;
    OAR_TRY(capacity_of(&outputs[0], &args->limit, &capacity));
    oar_tensor_set_shape(&outputs[0], args->x.tensor->dtype, OAR_SHAPE(capacity));
    oar_tensor_set_shape(&outputs[1], OAR_I64, OAR_SHAPE(1));
    return OAR_OK;
}

static oar_status run_masked_select(const oar_call *call) {
    const oar_masked_select_args *args = (const void *)call->args;
    oar_masking m;
    OAR_TRY(oar_masking_make(call, oar_cpu_relayout, &m));
    const oar_picking picking = {oar_tensor_data(&m.x), oar_tensor_data(args->values.output),
                                 oar_dtype_size(m.x.dtype)};
    return oar_compact_cpu(call, &m.compaction,
                           &(oar_compact_writer){OAR_SIMD_SELECT(call, oar_pick), oar_pad_elements,
                                                 &picking, oar_picking_crowd(&picking)});
}

const oar_kernel oar_masked_select_cpu_kernels[] = {
    {"masked_select", "masked_select_simd", run_masked_select, OAR_DTYPES_ALL,
     OAR_MASKED_SELECT_STRIDED},
    {0},
};
