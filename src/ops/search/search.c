// The family's argument checks and CPU kernels.
#include "ops/describe.h"
#include "ops/search/args.h"

static oar_status set_search_shape(const oar_tensor *table, const oar_tensor *values,
                                   bool out_int32, oar_tensor *out) {
    const int64_t length = table->shape[table->rank - 1];
    if (out_int32 && length > INT32_MAX)
        return oar_fail(OAR_BAD_VALUE,
                        "out_int32 cannot hold positions in a sorted_sequence of length %" PRId64,
                        length);
    oar_tensor_set_shape(out, out_int32 ? OAR_I32 : OAR_I64, values->rank, values->shape);
    return OAR_OK;
}

static oar_status check_side(const char *side, bool right) {
    const bool left = strcmp(side, "left") == 0;
    if (!left && strcmp(side, "right") != 0)
        return oar_fail(OAR_BAD_VALUE, "side is '%s'; it must be 'left' or 'right'", side);
    return left && right ? oar_fail(OAR_BAD_VALUE, "side is 'left', but right is true") : OAR_OK;
}

oar_status oar_searchsorted_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_searchsorted_args *args = (const void *)list;
    const oar_tensor *table = args->sorted_sequence.tensor, *values = args->values.tensor;
    if (table->rank == 0)
        return oar_fail(OAR_BAD_VALUE, "sorted_sequence has rank 0; it needs an axis to search");
    if (table->rank > 1) {
        int64_t shape[OAR_MAX_RANK];
        memcpy(shape, table->shape, sizeof shape);
        shape[table->rank - 1] = OAR_ANY_EXTENT;
        OAR_TRY(oar_check_shape("values", values, table->rank, shape));
    }
    if (args->sorter.tensor)
        OAR_TRY(oar_check_shape("sorter", args->sorter.tensor, table->rank, table->shape));
    if (args->side.kind == OAR_ARG_TEXT)
        OAR_TRY(check_side(args->side.text, args->right.integer));
    return set_search_shape(table, values, args->out_int32.integer, &outputs[0]);
}

static oar_status run_searchsorted(const oar_call *call) {
    const oar_search search = oar_searchsorted_problem(call);
    return oar_search_cpu(call, &search);
}

const oar_kernel oar_searchsorted_cpu_kernels[] = {
    {"searchsorted", "searchsorted_simd", run_searchsorted, OAR_DTYPES_REAL},
    {"searchsorted", "searchsorted_simd_strided", run_searchsorted, OAR_DTYPES_REAL,
     OAR_STRIDED(oar_searchsorted_args, sorted_sequence), 0, oar_searchsorted_in_place},
    {0},
};

oar_status oar_bucketize_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_bucketize_args *args = (const void *)list;
    const oar_tensor *table = args->sorted_sequence.tensor;
    OAR_TRY(oar_check_shape("sorted_sequence", table, OAR_SHAPE(OAR_ANY_EXTENT)));
    return set_search_shape(table, args->x.tensor, args->out_int32.integer, &outputs[0]);
}

static oar_status run_bucketize(const oar_call *call) {
    const oar_search search = oar_bucketize_problem(call);
    return oar_search_cpu(call, &search);
}

const oar_kernel oar_bucketize_cpu_kernels[] = {
    {"bucketize", "bucketize_simd", run_bucketize, OAR_DTYPES_REAL,
     OAR_STRIDED(oar_bucketize_args, sorted_sequence)},
    {0},
};
