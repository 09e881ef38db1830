// The family's argument checks and CPU kernels.
#include "engines/compact/cpu/compact.h"
#include "ops/describe.h"
#include "ops/selection/args.h"

oar_status oar_nonzero_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_nonzero_args *args = (const void *)list;
    const int64_t count = oar_tensor_count(args->x.tensor);
    const int64_t limit = args->limit.kind == OAR_ARG_ABSENT ? count : args->limit.integer;
    OAR_TRY(oar_check_range("limit", limit, 0, INT64_MAX));
    const int64_t capacity = oar_min_i64(limit, count);
    oar_tensor_set_shape(&outputs[0], OAR_I64, OAR_SHAPE(capacity, args->x.tensor->rank));
    oar_tensor_set_shape(&outputs[1], OAR_I64, OAR_SHAPE(1));
    return OAR_OK;
}

static inline __attribute__((always_inline)) void
unravel(const oar_compact_batch *batch, const oar_unraveller *restrict u, bool small, int rank) {
    int64_t *restrict row = u->indices + batch->row * rank;
    for (int64_t i = 0, count = batch->count, first = batch->first; i < count; i++, row += rank) {
        int64_t position = first + batch->offsets[i];
        for (int axis = rank - 1; axis > 0; axis--)
            row[axis] = oar_unravel_axis(u, small, axis, &position);
        row[0] = position;
    }
}

static void write_indices(const oar_compact_batch *batch, const void *user) {
    const oar_unraveller *u = user;
    switch (u->small || u->rank < 2 ? u->rank : OAR_MAX_RANK) {
    case 0: break;
    case 1: unravel(batch, u, true, 1); break;
    case 2: unravel(batch, u, true, 2); break;
    case 3: unravel(batch, u, true, 3); break;
    default: unravel(batch, u, u->small, u->rank); break;
    }
}

static void pad_indices(int64_t begin, int64_t end, const void *user) {
    const oar_unraveller *u = user;
    for (int64_t at = begin * u->rank, last = end * u->rank; at < last; at++)
        u->indices[at] = -1;
}

static oar_status run_nonzero(const oar_call *call) {
    const oar_compaction compaction = oar_nonzero_compaction((const void *)call->args);
    const oar_unraveller unraveller = oar_unraveller_of(call);
    return oar_compact_cpu(call, &compaction,
                           &(oar_compact_writer){write_indices, pad_indices, &unraveller});
}

const oar_kernel oar_nonzero_cpu_kernels[] = {
    {"nonzero", "nonzero_simd", run_nonzero, OAR_DTYPES_ALL, OAR_STRIDED(oar_nonzero_args, x)},
    {0},
};
