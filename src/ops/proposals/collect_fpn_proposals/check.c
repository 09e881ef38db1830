#include <math.h>
#include <stdlib.h>

#include "check/case.h"
#include "math/scalar.h"
#include "ops/proposals/args.h"

typedef struct proposal {
    double score;
    int64_t position, image;
    const char *box;
} proposal;

static int by_rank(const void *left, const void *right) {
    const proposal *a = left, *b = right;
    if (!isnan(a->score) != !isnan(b->score))
        return isnan(a->score) ? -1 : 1;
    if (a->score > b->score || a->score < b->score)
        return a->score > b->score ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static int by_image_then_rank(const void *left, const void *right) {
    const proposal *a = left, *b = right;
    return a->image != b->image ? (a->image < b->image ? -1 : 1) : by_rank(a, b);
}

oar_status oar_collect_fpn_proposals_ref(const oar_call *call) {
    const oar_collect_fpn_proposals_args *args = (const void *)call->args;
    const oar_tensor *out = args->rois.output, *out_counts = args->rois_num.output;
    const int64_t box_bytes = 4 * oar_dtype_size(out->dtype);
    int64_t capacity = 1, found = 0;
    for (int level = 0; level < args->multi_rois.count; level++)
        capacity += args->multi_rois.tensor[level].shape[0];
    proposal *all;
    OAR_WORKSPACE(call, all, capacity);

    for (int level = 0; level < args->multi_rois.count; level++) {
        const oar_tensor *rois = &args->multi_rois.tensor[level];
        const oar_tensor *counts = &args->multi_rois_num.tensor[level];
        const void *scores = oar_tensor_data(&args->multi_scores.tensor[level]);
        int64_t row = 0;
        bool fits = true;
        for (int64_t image = 0; fits && image < counts->shape[0]; image++) {
            const int64_t count = oar_load_index(oar_tensor_data(counts), counts->dtype, image);
            fits = count >= 0 && count <= rois->shape[0] - row;
            for (int64_t i = 0; fits && i < count; i++, row++, found++)
                all[found] = (proposal){oar_load_f64(scores, rois->dtype, row), found, image,
                                        (const char *)oar_tensor_data(rois) + row * box_bytes};
        }
        if (!fits || (row < rois->shape[0] && !args->padded.integer))
            return call->host->fail(OAR_BAD_VALUE,
                                    OAR_COLLECT_BAD_COUNTS_FORMAT(args->padded.integer),
                                    (long long)level, (long long)rois->shape[0]);
    }

    const int64_t kept = oar_min_i64(found, out->shape[0]);
    qsort(all, found, sizeof *all, by_rank);
    qsort(all, kept, sizeof *all, by_image_then_rank);
    char *boxes = oar_tensor_data(out);
    int32_t *per_image = oar_tensor_data(out_counts);
    for (int64_t i = 0; i < out->shape[0] * box_bytes; i++)
        boxes[i] = i < kept * box_bytes ? all[i / box_bytes].box[i % box_bytes] : 0;
    for (int64_t image = 0; image < out_counts->shape[0]; image++)
        per_image[image] = 0;
    for (int64_t i = 0; i < kept; i++)
        per_image[all[i].image]++;
    return OAR_OK;
}

typedef struct pyramid {
    oar_tensor *rois, *scores, *counts;
} pyramid;

static pyramid set_pyramid(oar_case *c, int32_t levels) {
    oar_tensor *all = oar_case_memory(c, sizeof *all * 3 * levels);
    const pyramid p = {all, all + levels, all + 2 * levels};
    oar_case_set(c, "multi_rois", oar_arg_tensors(p.rois, levels));
    oar_case_set(c, "multi_scores", oar_arg_tensors(p.scores, levels));
    oar_case_set(c, "multi_rois_num", oar_arg_tensors(p.counts, levels));
    return p;
}

static void add_to_count(const oar_tensor *counts, int64_t image, int64_t more) {
    void *data = oar_tensor_data(counts);
    oar_store_f64(data, counts->dtype, image,
                  (double)(oar_load_index(data, counts->dtype, image) + more));
}

// Shares `rows` among the images, of which some get none.
static void share_rows(oar_case *c, const oar_tensor *counts, int64_t rows) {
    const int64_t images = counts->shape[0];
    while (rows > 0) {
        const int64_t share = oar_case_int(c, 1, oar_min_i64(rows, 2 * rows / images + 2));
        add_to_count(counts, oar_case_int(c, 0, images - 1), share);
        rows -= share;
    }
}

static void spoil_counts(oar_case *c, const oar_tensor *counts, int64_t rows) {
    const int64_t image = oar_case_int(c, 0, counts->shape[0] - 1);
    switch (oar_case_int(c, 0, 2)) {
    case 0: add_to_count(counts, image, oar_case_chance(c, 0.5) ? 1 : -1); break;
    case 1: // a negative count in a sum that is right
        add_to_count(counts, image, -rows - 1);
        add_to_count(counts, 0, rows + 1);
        break;
    default: // a sum that is right in 32 bits
        add_to_count(counts, image, counts->dtype == OAR_I64 ? INT64_C(1) << 32 : 1 << 30);
    }
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int32_t levels = (int32_t)oar_case_int(c, 1, oar_case_chance(c, 0.1) ? 150 : 6);
    const int64_t images = 1 + oar_case_extent(c, oar_case_chance(c, 0.15) ? 3000 : 16);
    const oar_dtype count_dtype = oar_case_dtype(c, OAR_DTYPES_INDEX);
    const bool padded = oar_case_chance(c, 0.4), full = oar_case_chance(c, 0.5);
    const oar_fill fill = oar_case_chance(c, 0.3) ? OAR_FILL_TIES : OAR_FILL_ANY;
    const int64_t most = oar_case_budget(c) / 2 / levels + 1;
    const pyramid p = set_pyramid(c, levels);
    int64_t total = 0;
    for (int level = 0; level < levels; level++) {
        const int64_t rows = full ? oar_case_int(c, 0, most) : oar_case_extent(c, most);
        p.rois[level] = *oar_case_tensor(c, dtype, 2, (int64_t[]){rows, 4}, OAR_FILL_BITS);
        p.scores[level] =
            *oar_case_tensor(c, dtype, (int)oar_case_int(c, 1, 2), (int64_t[]){rows, 1}, fill);
        p.counts[level] = *oar_case_tensor(c, count_dtype, 1, &images, OAR_FILL_ZERO);
        share_rows(c, &p.counts[level], padded ? oar_case_int(c, 0, rows) : rows);
        total += rows;
    }
    if (oar_case_chance(c, 0.1)) {
        const int64_t level = oar_case_int(c, 0, levels - 1);
        spoil_counts(c, &p.counts[level], p.rois[level].shape[0]);
    }
    oar_case_set(c, "post_nms_top_n",
                 oar_arg_int(oar_case_chance(c, 0.5) ? oar_case_int(c, 0, total + total / 4)
                                                     : oar_case_extent(c, total + 2)));
    oar_case_set(c, "padded", oar_arg_bool(padded));
}

// sizes: images, rows per image and level, post_nms_top_n.
static void build(oar_case *c, const int64_t *sizes) {
    enum { LEVELS = 5 };
    const int64_t images = sizes[0], rows = images * sizes[1];
    const pyramid p = set_pyramid(c, LEVELS);
    for (int level = 0; level < LEVELS; level++) {
        p.rois[level] = *oar_case_tensor(c, OAR_F32, 2, (int64_t[]){rows, 4}, OAR_FILL_USUAL);
        p.scores[level] = *oar_case_tensor(c, OAR_F32, 1, &rows, OAR_FILL_UNIT);
        p.counts[level] = *oar_case_tensor(c, OAR_I32, 1, &images, OAR_FILL_ZERO);
        for (int64_t image = 0; image < images; image++)
            add_to_count(&p.counts[level], image, sizes[1]);
    }
    oar_case_set(c, "post_nms_top_n", oar_arg_int(sizes[2]));
}

static const oar_workload workloads[] = {
    {"1 image, 5x1000, keep 1000", build, {1, 1000, 1000}},
    {"2 images, 5x2000, keep 2000", build, {2, 2000, 2000}},
    {"16 images, 5x2000, keep 16000", build, {16, 2000, 16000}},
    {0},
};

const oar_cases oar_collect_fpn_proposals_cases = {draw, .workloads = workloads};
