#pragma once

#include "engines/suppress/suppression.h"
#include "math/decode.h"
#include "ops/proposals/args.h"

// Per image. Candidate (y * W + x) * A + a has that row of `anchors` and `variances`, and the lower
// candidate goes first among equal scores.
typedef struct oar_proposal_plan {
    int64_t anchors, plane; // A, and H * W
    int64_t selected;       // the candidates that are decoded
    oar_nms_rule rule;      // its limit is the most rows; without NMS its threshold is 1
} oar_proposal_plan;

static inline oar_proposal_plan oar_proposal_plan_of(const oar_generate_proposals_args *args) {
    const oar_tensor *scores = args->scores.tensor;
    const int64_t before = args->pre_nms_top_n.integer, after = args->post_nms_top_n.integer;
    const bool suppresses = oar_as_computed(scores->dtype, args->nms_thresh.real) > 0;
    oar_proposal_plan plan;
    plan.anchors = scores->shape[1];
    plan.plane = oar_tensor_extent(scores, 2, 4);
    plan.selected = oar_limited(oar_tensor_extent(scores, 1, 4), before > 0 ? before : -1);
    // Every proposal has an area, so the plain IoU serves, without a test for empty boxes.
    plan.rule =
        oar_nms_rule_of(scores->dtype, args->pixel_offset.integer ? OAR_IOU_PIXELS : OAR_IOU_PLAIN,
                        suppresses ? args->nms_thresh.real : 1, suppresses ? args->eta.real : 1,
                        oar_limited(plan.selected, after > 0 ? after : -1));
    return plan;
}
