#include <math.h>
#include <stdlib.h>

#include "args.h"
#include "math/scalar.h"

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
