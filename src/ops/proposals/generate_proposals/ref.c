#include "args.h"
#include "ops/suppression/suppression_ref.h"

static double load(oar_arg input, int64_t i) {
    return oar_load_f64(oar_tensor_data(input.tensor), input.tensor->dtype, i);
}

// False if the proposal is dropped.
static bool decode(const oar_generate_proposals_args *args, const oar_proposal_plan *plan,
                   int64_t image, int64_t candidate, oar_box_f64 *box) {
    const int64_t channel = 4 * (image * plan->anchors + candidate % plan->anchors);
    double d[4], v[4];
    for (int i = 0; i < 4; i++) {
        d[i] = load(args->bbox_deltas, (channel + i) * plan->plane + candidate / plan->anchors);
        v[i] = load(args->variances, 4 * candidate + i);
    }
    const oar_box_f64 anchor = oar_ref_load_box(args->anchors.tensor, candidate);
    const double height = load(args->img_size, 2 * image),
                 width = load(args->img_size, 2 * image + 1);
    const float offset = (float)args->pixel_offset.integer;
    if (plan->rule.dtype == OAR_F64) {
        *box = oar_decode_deltas_f64(anchor, (oar_xywh_f64){d[0], d[1], d[2], d[3]},
                                     (oar_xywh_f64){v[0], v[1], v[2], v[3]}, offset,
                                     OAR_PROPOSAL_MAX_LOG_GROWTH);
        *box = oar_clamp_box_f64(*box, width - offset, height - offset);
        return oar_proposal_fits_f64(*box, offset, args->min_size.real, width, height);
    }
    oar_box_f32 narrow = oar_decode_deltas_f32(
        oar_ref_narrow(anchor), (oar_xywh_f32){d[0], d[1], d[2], d[3]},
        (oar_xywh_f32){v[0], v[1], v[2], v[3]}, offset, (float)OAR_PROPOSAL_MAX_LOG_GROWTH);
    narrow = oar_clamp_box_f32(narrow, (float)width - offset, (float)height - offset);
    *box = oar_ref_widen(narrow);
    return oar_proposal_fits_f32(narrow, offset, (float)args->min_size.real, (float)width,
                                 (float)height);
}

oar_status oar_generate_proposals_ref(const oar_call *call) {
    const oar_generate_proposals_args *args = (const void *)call->args;
    const oar_proposal_plan plan = oar_proposal_plan_of(args);
    const int64_t candidates = plan.anchors * plan.plane;
    const oar_tensor *probs = args->rpn_roi_probs.output;
    oar_ref_box *boxes;
    OAR_WORKSPACE(call, boxes, candidates);
    oar_ref_fill(args->rpn_rois.output, 0);
    oar_ref_fill(probs, 0);

    for (int64_t image = 0, row = 0; image < args->scores.tensor->shape[0]; image++) {
        for (int64_t i = 0; i < candidates; i++) {
            const int64_t at =
                image * candidates + i % plan.anchors * plan.plane + i / plan.anchors;
            boxes[i] = (oar_ref_box){.score = load(args->scores, at), .index = i, .order = i};
        }
        oar_ref_sort_by_score(boxes, candidates);
        int64_t kept = 0;
        for (int64_t i = 0; i < plan.selected; i++)
            if (decode(args, &plan, image, boxes[i].index, &boxes[i].box))
                boxes[kept++] = boxes[i];
        kept = oar_ref_suppress(boxes, kept, plan.rule);
        for (int64_t i = 0; i < kept; i++, row++) {
            oar_ref_store_box(args->rpn_rois.output, 4 * row, boxes[i].box);
            oar_store_f64(oar_tensor_data(probs), probs->dtype, row, boxes[i].score);
        }
        ((int32_t *)oar_tensor_data(args->rpn_rois_num.output))[image] = (int32_t)kept;
    }
    return OAR_OK;
}
