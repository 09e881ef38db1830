// The argument checks and CPU kernels of bincount and histogram.
#include <math.h>

#include "ops/describe.h"
#include "ops/selection/bins/tally.h"

static oar_status check_weights(const char *name, const oar_tensor *weights, const oar_tensor *x) {
    return weights ? oar_check_shape(name, weights, x->rank, x->shape) : OAR_OK;
}

oar_status oar_bincount_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_bincount_args *args = (const void *)list;
    const oar_tensor *weights = args->weights.tensor;
    OAR_TRY(oar_check_shape("x", args->x.tensor, OAR_SHAPE(OAR_ANY_EXTENT)));
    OAR_TRY(check_weights("weights", weights, args->x.tensor));
    OAR_TRY(oar_check_range("minlength", args->minlength.integer, 0, OAR_MOST_BINS));
    oar_tensor_set_shape(&outputs[0], weights ? oar_weight_dtype(weights->dtype) : OAR_I64,
                         OAR_SHAPE(args->minlength.integer));
    oar_tensor_set_shape(&outputs[1], OAR_I64, OAR_SHAPE(1));
    return OAR_OK;
}

oar_status oar_histogram_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_histogram_args *args = (const void *)list;
    const double low = args->min.real, high = args->max.real;
    OAR_TRY(oar_check_range("bins", args->bins.integer, 1, OAR_MOST_BINS));
    if (!isfinite(low) || !isfinite(high) || low > high)
        return oar_fail(OAR_BAD_VALUE, "min is %g and max is %g; they must be finite and in order",
                        low, high);
    OAR_TRY(check_weights("weight", args->weight.tensor, args->input.tensor));
    const bool real = args->weight.tensor || args->density.integer;
    oar_tensor_set_shape(&outputs[0], real ? OAR_F32 : OAR_I64, OAR_SHAPE(args->bins.integer));
    return OAR_OK;
}

static double value_of(const oar_binning *b, oar_bin bin) {
    return b->weights ? bin.sum : (double)bin.count;
}

static oar_status fill_bins(const oar_call *call, const oar_binning *b, oar_tally *tally) {
    tally->bins = b->out->dtype == OAR_F32 ? NULL : oar_tensor_data(b->out);
    OAR_TRY(oar_take_tally(call, b, tally));
    if (b->out->dtype != OAR_F32)
        return OAR_OK;
    double total = 0;
    for (int64_t i = 0; b->density && i < b->bins; i++)
        total += value_of(b, tally->bins[i]);
    float *out = oar_tensor_data(b->out);
    for (int64_t i = 0; i < b->bins; i++) {
        const double own = value_of(b, tally->bins[i]);
        out[i] = (float)(b->density ? oar_density(own, total, &tally->edges) : own);
    }
    return OAR_OK;
}

static oar_status run_bincount(const oar_call *call) {
    const oar_binning b = oar_bincount_binning(call);
    oar_tally tally = {.origin = 0};
    OAR_TRY(fill_bins(call, &b, &tally));
    *b.length = oar_bincount_length(b.count, tally.top);
    return OAR_OK;
}

const oar_kernel oar_bincount_cpu_kernels[] = {
    {"bincount", "bincount_simd", run_bincount, OAR_BINCOUNT_DTYPES},
    {0},
};

static oar_status run_histogram(const oar_call *call) {
    const oar_binning b = oar_histogram_binning(call);
    oar_extent extent = {.low = b.low, .high = b.high};
    if (b.low == b.high)
        OAR_TRY(oar_find_extent(call, &b, &extent));
    oar_tally tally = {oar_edges_of(extent.low, extent.high, b.bins, b.carrier)};
    return fill_bins(call, &b, &tally);
}

const oar_kernel oar_histogram_cpu_kernels[] = {
    {"histogram", "histogram_simd", run_histogram, OAR_DTYPES_ORDERED},
    {0},
};
