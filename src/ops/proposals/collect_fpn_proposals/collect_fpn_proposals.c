// Selects the best of all levels' scores side by side, then groups them by image with a counting
// sort, which keeps their order.
#include "engines/rank/cpu/engine.h"
#include "engines/suppress/suppression.h"
#include "math/scalar.h"
#include "ops/describe.h"
#include "ops/proposals/args.h"

static oar_status check_level(const oar_collect_fpn_proposals_args *args, int level) {
    const oar_tensor *rois = &args->multi_rois.tensor[level];
    const oar_tensor *scores = &args->multi_scores.tensor[level];
    const oar_tensor *counts = &args->multi_rois_num.tensor[level];
    const oar_tensor *first_counts = args->multi_rois_num.tensor;
    OAR_TRY(oar_check_shape("multi_rois", rois, OAR_SHAPE(OAR_ANY_EXTENT, 4)));
    OAR_TRY(oar_check_shape("multi_scores", scores, scores->rank == 2 ? 2 : 1,
                            (int64_t[]){rois->shape[0], 1}));
    OAR_TRY(oar_check_shape("multi_rois_num", counts,
                            OAR_SHAPE(level ? first_counts->shape[0] : OAR_ANY_EXTENT)));
    if (counts->shape[0] == 0 && rois->shape[0] > 0 && !args->padded.integer)
        return oar_fail(OAR_BAD_VALUE, "multi_rois has %" PRId64 " rows, but there are no images",
                        rois->shape[0]);
    return OAR_OK;
}

oar_status oar_collect_fpn_proposals_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_collect_fpn_proposals_args *args = (const void *)list;
    const int levels = args->multi_rois.count;
    if (args->multi_scores.count != levels || args->multi_rois_num.count != levels)
        return oar_fail(OAR_BAD_VALUE,
                        "multi_rois has %d levels, multi_scores %d and multi_rois_num %d", levels,
                        args->multi_scores.count, args->multi_rois_num.count);
    const int64_t limit = args->post_nms_top_n.integer;
    OAR_TRY(oar_check_range("post_nms_top_n", limit, -1, INT64_MAX));
    int64_t rows = 0;
    for (int level = 0; level < levels; level++) {
        const oar_status status = check_level(args, level);
        if (status != OAR_OK)
            return oar_fail(status, "at level %d, %s", level, oar_last_error());
        rows += args->multi_rois.tensor[level].shape[0];
        OAR_TRY(oar_check_range("the number of rows in multi_rois", rows, 0, INT32_MAX));
    }
    const int64_t images = args->multi_rois_num.tensor->shape[0];
    OAR_TRY(oar_check_range("the number of counts in multi_rois_num",
                            oar_min_i64(images, INT64_C(1) << 31) * levels, 0, INT32_MAX));
    oar_tensor_set_shape(&outputs[0], args->multi_rois.tensor->dtype,
                         OAR_SHAPE(oar_limited(rows, limit), 4));
    oar_tensor_set_shape(&outputs[1], OAR_I32, OAR_SHAPE(images));
    return OAR_OK;
}

enum { STRIP = 64, SCORES_GRAIN = 65536, BOXES_GRAIN = 8192 };

// The rows of one image in one level, never empty. Positions count through all levels.
typedef struct segment {
    int32_t begin, end, image;
    const char *boxes, *scores;
} segment;

typedef struct job {
    int64_t size, total;
    segment *segments;
    int32_t *strips; // the segment of every STRIP-th position
    char *scores;
    const char **sources; // of the output's rows
    char *out;
} job;

static oar_status list_segments(const oar_call *call, job *j) {
    const oar_collect_fpn_proposals_args *args = (const void *)call->args;
    const bool padded = args->padded.integer;
    int32_t count = 0;
    for (int level = 0; level < args->multi_rois.count; level++) {
        const oar_tensor *rois = &args->multi_rois.tensor[level];
        const oar_tensor *counts = &args->multi_rois_num.tensor[level];
        const char *boxes = oar_tensor_data(rois);
        const char *scores = oar_tensor_data(&args->multi_scores.tensor[level]);
        int64_t row = 0, image = 0;
        for (; image < counts->shape[0]; image++) {
            const int64_t rows = oar_load_index(oar_tensor_data(counts), counts->dtype, image);
            if (rows < 0 || rows > rois->shape[0] - row)
                break;
            if (rows == 0)
                continue;
            const int64_t end = j->total + rows;
            for (int64_t strip = oar_ceil_div(j->total, STRIP); strip * STRIP < end; strip++)
                j->strips[strip] = count;
            j->segments[count++] = (segment){(int32_t)j->total, (int32_t)end, (int32_t)image,
                                             boxes + row * 4 * j->size, scores + row * j->size};
            j->total = end;
            row += rows;
        }
        if (image < counts->shape[0] || (row < rois->shape[0] && !padded))
            return call->host->fail(OAR_BAD_VALUE, OAR_COLLECT_BAD_COUNTS_FORMAT(padded),
                                    (long long)level, (long long)rois->shape[0]);
    }
    return OAR_OK;
}

static inline const segment *segment_at(const job *j, int64_t position) {
    const segment *s = j->segments + j->strips[(uint64_t)position / STRIP];
    while (s->end <= position)
        s++;
    return s;
}

static void join_scores(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (const segment *s = segment_at(j, begin); begin < end; begin = s++->end)
        memcpy(j->scores + begin * j->size, s->scores + (begin - s->begin) * j->size,
               (size_t)((oar_min_i64(s->end, end) - begin) * j->size));
}

static inline void copy_boxes_of(const job *j, int64_t begin, int64_t end, size_t bytes) {
    const char *const *sources = j->sources;
    char *out = j->out;
    for (int64_t i = begin; i < end; i++)
        memcpy(out + i * bytes, sources[i], bytes);
}

static void copy_boxes(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    switch (j->size) {
    case 2: copy_boxes_of(j, begin, end, 8); break;
    case 4: copy_boxes_of(j, begin, end, 16); break;
    default: copy_boxes_of(j, begin, end, 32); break;
    }
}

// Fills `sources` and `per_image` from the `kept` positions of `best`.
static void group_by_image(job j, const int64_t *best, int64_t kept, int32_t *per_image,
                           int64_t images) {
    memset(per_image, 0, (size_t)images * sizeof *per_image);
    if (images > 1) {
        for (int64_t i = 0; i < kept; i++)
            per_image[segment_at(&j, best[i])->image]++;
    }
    for (int32_t image = 0, place = 0; image < images; image++) {
        place += per_image[image];
        per_image[image] = place - per_image[image];
    }
    for (int64_t i = 0; i < kept; i++) {
        const segment *s = segment_at(&j, best[i]);
        j.sources[per_image[s->image]++] = s->boxes + (best[i] - s->begin) * 4 * j.size;
    }
    for (int64_t image = images - 1; image > 0; image--)
        per_image[image] -= per_image[image - 1];
}

static oar_status run(const oar_call *call) {
    const oar_collect_fpn_proposals_args *args = (const void *)call->args;
    const oar_tensor *out = args->rois.output, *out_counts = args->rois_num.output;
    const int64_t images = out_counts->shape[0], wanted = out->shape[0];
    int64_t rows = 0;
    for (int level = 0; level < args->multi_rois.count; level++)
        rows += args->multi_rois.tensor[level].shape[0];

    job j = {oar_dtype_size(out->dtype), .out = oar_tensor_data(out)};
    int64_t *best, kept = 0;
    OAR_WORKSPACE(call, j.segments, oar_min_i64(rows, images * args->multi_rois.count));
    OAR_WORKSPACE(call, j.strips, oar_ceil_div(rows, STRIP));
    OAR_TRY(list_segments(call, &j));
    OAR_WORKSPACE(call, j.scores, j.total * j.size);
    OAR_WORKSPACE(call, j.sources, wanted);
    OAR_WORKSPACE(call, best, wanted);

    oar_parallel_for(call, j.total, SCORES_GRAIN, join_scores, &j);
    const oar_scores scores = {j.scores, out->dtype, j.total, 1};
    OAR_TRY(oar_best_threaded(call, &scores, wanted, best, &kept));
    if (images > 0)
        group_by_image(j, best, kept, oar_tensor_data(out_counts), images);
    oar_parallel_for(call, kept, BOXES_GRAIN, copy_boxes, &j);
    if (kept < wanted)
        memset(j.out + kept * 4 * j.size, 0, (size_t)((wanted - kept) * 4 * j.size));
    return OAR_OK;
}

const oar_kernel oar_collect_fpn_proposals_cpu_kernels[] = {
    {"collect_fpn_proposals", "collect_fpn_proposals_select", run, OAR_DTYPES_FLOAT},
    {0},
};
