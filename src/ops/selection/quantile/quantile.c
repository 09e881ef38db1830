// The argument checks and CPU kernels of median and quantile.
#include <stdatomic.h>

#include "cpu/device.h"
#include "engines/rank/cpu/kernels.h"
#include "engines/rank/cpu/ranking.h"
#include "engines/reduce/cpu/reduce.h"
#include "ops/describe.h"
#include "ops/selection/quantile/args.h"
#include "ops/selection/quantile/simd.h"

enum { SCAN_GRAIN = 131072, ROW_GRAIN = 8192 };

oar_status oar_median_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_median_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    if (oar_median_is_element(args)) {
        if (!oar_is_float(x->dtype) && oar_tensor_count(x) == 0 && oar_tensor_count(outputs) > 0)
            return oar_fail(OAR_BAD_VALUE, "x of shape %s has no elements to choose among",
                            oar_format_shape(x).text);
        return OAR_OK;
    }
    if (strcmp(args->mode.text, "avg") != 0)
        return oar_fail(OAR_BAD_VALUE, "mode is '%s'; it must be 'avg' or 'min'", args->mode.text);
    outputs[0].dtype = x->dtype == OAR_F64 ? OAR_F64 : OAR_F32;
    oar_tensor_set_shape(&outputs[1], OAR_I64, OAR_SHAPE(0));
    return OAR_OK;
}

oar_status oar_quantile_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_quantile_args *args = (const void *)list;
    if (args->q.count == 0)
        return oar_fail(OAR_BAD_VALUE, "q is empty");
    for (const double *q = args->q.reals; q < args->q.reals + args->q.count; q++)
        if (!(*q >= 0 && *q <= 1))
            return oar_fail(OAR_BAD_VALUE, "q has %g; it must be in [0, 1]", *q);
    if (oar_interpolation_named(args->interpolation.text) == OAR_INTERPOLATIONS)
        return oar_fail(OAR_BAD_VALUE,
                        "interpolation is '%s'; it must be 'linear', 'lower', 'higher', "
                        "'midpoint' or 'nearest'",
                        args->interpolation.text);
    const oar_tensor one = outputs[0];
    const int stacked = args->q.count > 1;
    if (one.rank + stacked > OAR_MAX_RANK)
        return oar_fail(OAR_BAD_VALUE, "q has %d values, which would give the result over %d axes",
                        args->q.count, OAR_MAX_RANK);
    int64_t shape[OAR_MAX_RANK] = {args->q.count};
    memcpy(shape + stacked, one.shape, (size_t)one.rank * sizeof *shape);
    oar_tensor_set_shape(&outputs[0], oar_is_float(one.dtype) ? one.dtype : OAR_F32,
                         one.rank + stacked, shape);
    return OAR_OK;
}

// One result for each row, from some of its ranks.
typedef struct blending {
    const char *ranked; // [outer, ranks, inner]
    int64_t ranks, inner;
    oar_spot spot; // among those ranks
    oar_dtype dtype, out_dtype;
    char *out;
} blending;

static inline __attribute__((always_inline)) void
blend(const blending b, oar_dtype dtype, oar_dtype out_dtype, int64_t begin, int64_t end) {
    const int64_t next = b.spot.share > 0 ? b.inner : 0;
    int64_t across = begin % b.inner;
    int64_t at = (begin / b.inner * b.ranks + b.spot.rank) * b.inner + across;
    for (int64_t row = begin; row < end; row++, at++) {
        oar_store_f64(b.out, out_dtype, row,
                      oar_between(oar_load_f64(b.ranked, dtype, at),
                                  oar_load_f64(b.ranked, dtype, at + next), b.spot.share));
        if (++across == b.inner)
            across = 0, at += (b.ranks - 1) * b.inner;
    }
}

static void blend_rows(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const blending *b = shared;
    if (b->dtype == OAR_F32)
        blend(*b, OAR_F32, OAR_F32, begin, end);
    else
        blend(*b, b->dtype, b->out_dtype, begin, end);
}

// A sort costs about as much as so many selections.
static int32_t selections_per_sort(int64_t length) {
    return length <= OAR_TILE_LENGTH ? 1 : length < 8192 ? 2 : 10;
}

static oar_status blend_ranks(const oar_call *call, const oar_quantiles *job, oar_ranking ranking) {
    const oar_dtype dtype = ranking.x->dtype, out_dtype = job->out->dtype;
    const int64_t rows = ranking.outer * ranking.inner;
    const bool sorts =
        oar_route(call, "quantile.sort", job->count > selections_per_sort(ranking.length));
    char *ranked;
    OAR_WORKSPACE(call, ranked, rows * (sorts ? ranking.length : 2) * oar_dtype_size(dtype));
    ranking.values = ranked;
    if (sorts)
        OAR_TRY(oar_ranking_run(call, &ranking));
    else
        OAR_WORKSPACE(call, ranking.indices, 2 * rows);
    for (int32_t nth = 0; nth < job->count; nth++) {
        oar_spot spot = oar_spot_of(job, nth, ranking.length);
        if (!sorts) {
            ranking.first = spot.rank;
            ranking.count = 1 + (spot.share > 0);
            OAR_TRY(oar_ranking_run(call, &ranking));
            spot.rank = 0;
        }
        char *out = (char *)oar_tensor_data(job->out) + nth * rows * oar_dtype_size(out_dtype);
        oar_parallel_for(
            call, rows, ROW_GRAIN, blend_rows,
            &(blending){ranked, ranking.count, ranking.inner, spot, dtype, out_dtype, out});
    }
    return OAR_OK;
}

typedef struct nan_search {
    oar_has_nan_fn *has_nan;
    const oar_tensor *x;
    _Atomic bool found;
} nan_search;

static void seek_nans(void *shared, int64_t begin, int64_t end, int32_t worker) {
    nan_search *s = shared;
    const char *elements = (const char *)s->x->data + begin * oar_dtype_size(s->x->dtype);
    if (s->has_nan(elements, s->x->dtype, end - begin))
        s->found = true;
}

// A row's first NaN replaces its results. NaN is the greatest value, so argmax finds it.
static oar_status spread_nans(const oar_call *call, const oar_quantiles *job, const oar_tensor *x) {
    nan_search search = {OAR_SIMD_SELECT(call, oar_has_nan), x, false};
    if (oar_is_float(x->dtype))
        oar_parallel_for(call, oar_tensor_count(x), SCAN_GRAIN, seek_nans, &search);
    if (!search.found)
        return OAR_OK;
    const int64_t length = x->shape[1], inner = x->shape[2], rows = x->shape[0] * inner;
    int64_t *places;
    OAR_WORKSPACE(call, places, rows);
    const oar_tensor greatest = oar_tensor_view(places, OAR_I64, OAR_SHAPE(x->shape[0], inner));
    OAR_TRY(oar_extreme_cpu(call, &(oar_reduction){x, &greatest, 1 << 1}));
    const int size = oar_dtype_size(x->dtype);
    char *out = oar_tensor_data(job->out);
    for (int64_t row = 0; row < rows; row++) {
        const int64_t at = (row / inner * length + places[row]) * inner + row % inner;
        if (!isnan(oar_load_f64(x->data, x->dtype, at)))
            continue;
        for (int32_t nth = 0; nth < job->count; nth++)
            oar_store_f64(out, job->out->dtype, nth * rows + row, NAN);
        if (job->indices) {
            oar_set_element(out, size, row, oar_element_bits(x->data, size, at));
            job->indices[row] = places[row];
        }
    }
    return OAR_OK;
}

static oar_status run(const oar_call *call, oar_quantiles job) {
    oar_tensor x;
    OAR_TRY(oar_quantile_rows(call, oar_cpu_relayout, &job, &x));
    oar_ranking ranking = oar_ranking_of(&x, 1, false, NULL, NULL);
    if (ranking.length == 0) {
        for (int64_t i = 0, count = oar_tensor_count(job.out); i < count; i++) {
            oar_store_f64(oar_tensor_data(job.out), job.out->dtype, i, NAN);
            if (job.indices)
                job.indices[i] = 0;
        }
        return OAR_OK;
    }
    if (job.indices) {
        ranking.first = oar_spot_of(&job, 0, ranking.length).rank;
        ranking.count = 1;
        ranking.values = oar_tensor_data(job.out);
        ranking.indices = job.indices;
    }
    OAR_TRY(job.indices ? oar_ranking_run(call, &ranking) : blend_ranks(call, &job, ranking));
    return spread_nans(call, &job, &x);
}

static oar_status run_median(const oar_call *call) { return run(call, oar_median_quantiles(call)); }

const oar_kernel oar_median_cpu_kernels[] = {
    {"median", "median_simd", run_median, OAR_DTYPES_REAL, OAR_STRIDED(oar_median_args, x)},
    {0},
};

static oar_status run_quantile(const oar_call *call) {
    return run(call, oar_quantile_quantiles(call));
}

const oar_kernel oar_quantile_cpu_kernels[] = {
    {"quantile", "quantile_simd", run_quantile, OAR_DTYPES_REAL, OAR_STRIDED(oar_quantile_args, x)},
    {0},
};
