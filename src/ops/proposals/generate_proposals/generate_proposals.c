#include "args.h"
#include "cpu/device.h"
#include "engines/rank/cpu/engine.h"
#include "engines/suppress/cpu/nms_engine.h"
#include "engines/suppress/cpu/rows.h"
#include "ops/describe.h"
#include "simd.h"

static oar_status check_per_anchor(const char *name, const oar_tensor *tensor,
                                   const oar_tensor *scores) {
    const int64_t *shape = scores->shape;
    return tensor->rank == 2
               ? oar_check_shape(name, tensor, OAR_SHAPE(oar_tensor_extent(scores, 1, 4), 4))
               : oar_check_shape(name, tensor, OAR_SHAPE(shape[2], shape[3], shape[1], 4));
}

oar_status oar_generate_proposals_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_generate_proposals_args *args = (const void *)list;
    const oar_tensor *scores = args->scores.tensor;
    const int64_t *shape = scores->shape;
    OAR_TRY(
        oar_check_shape("scores", scores,
                        OAR_SHAPE(OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_range("the number of anchors per cell", shape[1], 0, OAR_NMS_MOST));
    OAR_TRY(oar_check_range("the number of scores per image", oar_tensor_extent(scores, 1, 4), 0,
                            OAR_NMS_MOST));
    OAR_TRY(oar_check_shape("bbox_deltas", args->bbox_deltas.tensor,
                            OAR_SHAPE(shape[0], 4 * shape[1], shape[2], shape[3])));
    OAR_TRY(oar_check_shape("img_size", args->img_size.tensor, OAR_SHAPE(shape[0], 2)));
    OAR_TRY(check_per_anchor("anchors", args->anchors.tensor, scores));
    OAR_TRY(check_per_anchor("variances", args->variances.tensor, scores));
    OAR_TRY(oar_check_not_nan("nms_thresh", args->nms_thresh.real));
    OAR_TRY(oar_check_not_nan("min_size", args->min_size.real));
    OAR_TRY(oar_check_not_negative("eta", args->eta.real));
    const int64_t rows = shape[0] * oar_proposal_plan_of(args).rule.limit;
    oar_tensor_set_shape(&outputs[0], scores->dtype, OAR_SHAPE(rows, 4));
    oar_tensor_set_shape(&outputs[1], scores->dtype, OAR_SHAPE(rows, 1));
    oar_tensor_set_shape(&outputs[2], OAR_I32, OAR_SHAPE(shape[0]));
    return OAR_OK;
}

enum { SELECTED_PER_GRAIN = 512 };

typedef struct job {
    const oar_call *call;
    const oar_generate_proposals_args *args;
    oar_proposal_plan plan;
    const char *scores; // [N, H, W, A], so that the lower candidate wins a tie
    bool ranked;        // the one image's candidates are in the scratch already
    char *scratch;
    size_t scratch_bytes; // per worker
} job;

typedef struct scratch {
    int64_t *candidates, *kept;
    char *boxes, *engine;
    size_t bytes;
} scratch;

static scratch scratch_in(const job *j, char *block) {
    const oar_proposal_plan *plan = &j->plan;
    const size_t selected = (size_t)plan->selected,
                 for_nms = oar_nms_scratch(&plan->rule, plan->selected);
    const size_t for_ranking =
        j->ranked ? 0 : oar_best_scratch(plan->anchors * plan->plane, plan->selected);
    scratch s = {0};
    s.candidates = oar_carve(block, &s.bytes, selected * sizeof(int64_t));
    s.kept = oar_carve(block, &s.bytes, (size_t)plan->rule.limit * sizeof(int64_t));
    s.boxes = oar_carve(block, &s.bytes, selected * 4 * (size_t)oar_dtype_size(plan->rule.dtype));
    s.engine = oar_carve(block, &s.bytes, for_nms > for_ranking ? for_nms : for_ranking);
    return s;
}

static oar_scores scores_of(const job *j, int64_t image) {
    const oar_dtype dtype = j->args->scores.tensor->dtype;
    const int64_t count = j->plan.anchors * j->plan.plane;
    return (oar_scores){j->scores + image * count * oar_dtype_size(dtype), dtype, count, 1};
}

// Writes the image's rows at the place that they would have if every earlier image were full.
static void propose(const job *j, int64_t image, const scratch *s) {
    const oar_proposal_plan *plan = &j->plan;
    const oar_scores scores = scores_of(j, image);
    if (!j->ranked)
        oar_best(j->call, &scores, plan->selected, s->candidates, s->engine);

    const int64_t box_bytes = 4 * oar_dtype_size(plan->rule.dtype);
    const oar_boxes boxes = {s->boxes, 4};
    oar_nms_run nms;
    oar_nms_begin(&nms, j->call, plan->rule, plan->selected, s->kept, s->engine);
    for (int64_t decoded = 0, stayed = 0, step;
         (step = oar_min_i64(oar_nms_appetite(&nms), plan->selected - decoded)) > 0;
         decoded += step) {
        const int64_t fresh = OAR_SIMD_SELECT(j->call, oar_decode_proposals)(
            j->args, image, s->candidates + decoded, step, s->boxes + stayed * box_bytes,
            s->candidates + stayed);
        oar_nms_offer(&nms, &boxes, NULL, stayed, fresh);
        stayed += fresh;
    }

    void *rois = oar_tensor_data(j->args->rpn_rois.output),
         *probs = oar_tensor_data(j->args->rpn_roi_probs.output);
    for (int64_t i = 0, row = image * plan->rule.limit; i < nms.kept_count; i++, row++) {
        oar_store_computed_box(rois, scores.dtype, 4 * row, s->boxes, s->kept[i]);
        oar_store_computed(probs, scores.dtype, row,
                           oar_load_f64(scores.data, scores.dtype, s->candidates[s->kept[i]]));
    }
    ((int32_t *)oar_tensor_data(j->args->rpn_rois_num.output))[image] = (int32_t)nms.kept_count;
}

static void propose_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const scratch s = scratch_in(j, j->scratch + (size_t)worker * j->scratch_bytes);
    for (int64_t image = begin; image < end; image++)
        propose(j, image, &s);
}

static void close_gaps(const oar_call *call, const oar_tensor *rows, const oar_tensor *counts,
                       int64_t per_image) {
    const int64_t row_bytes = rows->shape[1] * oar_dtype_size(rows->dtype);
    char *data = oar_tensor_data(rows);
    int64_t total = 0;
    for (int64_t image = 0; image < counts->shape[0]; image++) {
        const int64_t count = ((const int32_t *)oar_tensor_data(counts))[image];
        if (total != image * per_image)
            memmove(data + total * row_bytes, data + image * per_image * row_bytes,
                    (size_t)(count * row_bytes));
        total += count;
    }
    oar_pad_rows(call, rows, total, 0);
}

static oar_status put_anchors_last(const oar_call *call, const oar_tensor *scores,
                                   const char **data) {
    static const int axes[] = {0, 2, 3, 1};
    oar_tensor view = *scores;
    for (int i = 0; i < 4; i++) {
        view.shape[i] = scores->shape[axes[i]];
        view.strides[i] = scores->strides[axes[i]];
    }
    *data = oar_tensor_data(scores);
    if (oar_tensor_is_dense(&view))
        return OAR_OK;
    OAR_WORKSPACE(call, *data, oar_tensor_bytes(scores));
    const oar_tensor dense = oar_tensor_view(*data, view.dtype, 4, view.shape);
    return oar_cpu_relayout(call, &view, &dense);
}

static oar_status run(const oar_call *call) {
    const oar_generate_proposals_args *args = (const void *)call->args;
    const oar_tensor *counts = args->rpn_rois_num.output;
    const int64_t images = counts->shape[0];
    job j = {call, args, oar_proposal_plan_of(args), .ranked = images == 1};
    if (j.plan.selected == 0) {
        memset(oar_tensor_data(counts), 0, (size_t)oar_tensor_bytes(counts));
        return OAR_OK;
    }
    j.plan.rule.dtype = oar_computed_dtype(j.plan.rule.dtype);
    OAR_TRY(put_anchors_last(call, args->scores.tensor, &j.scores));
    j.scratch_bytes = scratch_in(&j, NULL).bytes;
    OAR_WORKSPACE(call, j.scratch, j.scratch_bytes * (size_t)oar_min_i64(call->threads, images));
    if (j.ranked) {
        const oar_scores scores = scores_of(&j, 0);
        int64_t found;
        OAR_TRY(oar_best_threaded(call, &scores, j.plan.selected,
                                  scratch_in(&j, j.scratch).candidates, &found));
    }
    const int64_t work = j.plan.selected + j.plan.anchors * j.plan.plane / 64;
    oar_parallel_for(call, images, oar_ceil_div(SELECTED_PER_GRAIN, work), propose_range, &j);
    close_gaps(call, args->rpn_rois.output, counts, j.plan.rule.limit);
    close_gaps(call, args->rpn_roi_probs.output, counts, j.plan.rule.limit);
    return OAR_OK;
}

const oar_kernel oar_generate_proposals_cpu_kernels[] = {
    {"generate_proposals", "generate_proposals_simd", run, OAR_DTYPES_FLOAT,
     .strided = OAR_STRIDED(oar_generate_proposals_args, scores)},
    {0},
};
