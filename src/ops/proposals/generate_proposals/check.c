#include <math.h>

#include "args.h"
#include "math/scalar.h"
#include "ops/suppression/check.h"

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

enum { STRIDE = 8, MOST_SELECTED = 4000 }; // the reference takes quadratic time

static oar_tensor *between(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape, double low,
                           double high) {
    oar_tensor *tensor = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ZERO);
    for (int64_t i = 0; i < oar_tensor_count(tensor); i++)
        oar_store_f64(oar_tensor_data(tensor), dtype, i, oar_case_real(c, low, high));
    return tensor;
}

// shape: H, W, A, 4.
static oar_tensor *anchor_grid(oar_case *c, oar_dtype dtype, const int64_t *shape) {
    oar_tensor *anchors = oar_case_tensor(c, dtype, 4, shape, OAR_FILL_ZERO);
    for (int64_t i = 0; i < oar_tensor_count(anchors) / 4; i++) {
        const int64_t a = i % shape[2], cell = i / shape[2], row = cell / shape[1];
        const double x = STRIDE * (double)(cell % shape[1]), y = STRIDE * (double)row;
        const double half = (double)(4 * STRIDE << (a / 3 % 4)), ratio = pow(2, (a % 3 - 1) / 2.0);
        const double corners[] = {x - half * ratio, y - half / ratio, x + half * ratio,
                                  y + half / ratio};
        for (int k = 0; k < 4; k++)
            oar_store_f64(oar_tensor_data(anchors), dtype, 4 * i + k, corners[k]);
    }
    return anchors;
}

// shape: N, A, H, W.
static void set_level(oar_case *c, oar_dtype dtype, const int64_t *shape, oar_scoring scoring) {
    const int64_t deltas[] = {shape[0], 4 * shape[1], shape[2], shape[3]};
    const int64_t anchors[] = {shape[2], shape[3], shape[1], 4};
    oar_tensor *sizes = oar_case_tensor(c, OAR_F32, 2, (int64_t[]){shape[0], 2}, OAR_FILL_ZERO);
    for (int64_t i = 0; i < 2 * shape[0]; i++)
        oar_store_f64(oar_tensor_data(sizes), OAR_F32, i,
                      (double)(STRIDE * shape[2 + i % 2]) * oar_case_real(c, 0.8, 1));
    oar_case_set(c, "scores", oar_arg_tensor(oar_case_scores(c, dtype, 4, shape, scoring)));
    oar_case_set(c, "bbox_deltas", oar_arg_tensor(between(c, dtype, 4, deltas, -0.3, 0.3)));
    oar_case_set(c, "img_size", oar_arg_tensor(sizes));
    oar_case_set(c, "anchors", oar_arg_tensor(anchor_grid(c, dtype, anchors)));
    oar_case_set(c, "variances", oar_arg_tensor(between(c, dtype, 4, anchors, 0.5, 1)));
}

static void draw_odd_inputs(oar_case *c, oar_dtype dtype, const int64_t *shape) {
    const int64_t deltas[] = {shape[0], 4 * shape[1], shape[2], shape[3]}, sizes[] = {shape[0], 2};
    const int64_t anchors[] = {shape[1] * shape[2] * shape[3], 4};
    if (oar_case_chance(c, 0.25))
        oar_case_set(c, "bbox_deltas",
                     oar_arg_tensor(oar_case_tensor(c, dtype, 4, deltas, OAR_FILL_ANY)));
    if (oar_case_chance(c, 0.25))
        oar_case_set(c, "anchors",
                     oar_arg_tensor(oar_case_boxes(c, dtype, 2, anchors, oar_case_scene(c))));
    if (oar_case_chance(c, 0.15))
        oar_case_set(c, "img_size", oar_arg_tensor(between(c, OAR_I32, 2, sizes, 0, 900)));
    else if (oar_case_chance(c, 0.05))
        oar_case_set(c, "img_size",
                     oar_arg_tensor(oar_case_tensor(c, dtype, 2, sizes, OAR_FILL_EDGES)));
}

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[4];
    shape[0] = oar_case_extent(c, oar_case_chance(c, 0.9) ? 3 : 40);
    shape[1] = oar_case_extent(c, oar_case_chance(c, 0.7) ? 3 : 15);
    oar_case_shape(c, 2, oar_case_budget(c) / (4 * shape[0] * shape[1] + 1) + 1, shape + 2);
    set_level(c, dtype, shape, oar_case_scoring(c));
    draw_odd_inputs(c, dtype, shape);
    const int64_t candidates = shape[1] * shape[2] * shape[3];
    const int64_t most = oar_min_i64(candidates, MOST_SELECTED / (shape[0] / 4 + 1));
    const int64_t before = oar_case_limit(c, most);
    oar_case_set(c, "pre_nms_top_n", oar_arg_int(before <= 0 && most < candidates ? most : before));
    oar_case_set(c, "post_nms_top_n", oar_arg_int(oar_case_limit(c, most)));
    oar_case_set(c, "nms_thresh", oar_arg_float(oar_case_iou_threshold(c)));
    oar_case_set(c, "min_size",
                 oar_arg_float(oar_case_chance(c, 0.7) ? 0.1 : oar_case_real(c, 0, 70)));
    oar_case_set(c, "eta", oar_arg_float(oar_case_eta(c)));
    oar_case_set(c, "pixel_offset", oar_arg_bool(oar_case_chance(c, 0.5)));
}

// sizes: N, A, H, W, pre_nms_top_n, post_nms_top_n.
static void build(oar_case *c, const int64_t *sizes) {
    set_level(c, OAR_F32, sizes, OAR_SCORING_UNIFORM);
    oar_case_set(c, "pre_nms_top_n", oar_arg_int(sizes[4]));
    oar_case_set(c, "post_nms_top_n", oar_arg_int(sizes[5]));
    oar_case_set(c, "nms_thresh", oar_arg_float(0.7));
}

static const oar_workload workloads[] = {
    {"1x3x13x21, 1000 to 1000", build, {1, 3, 13, 21, 1000, 1000}},
    {"1x9x38x50, 6000 to 300", build, {1, 9, 38, 50, 6000, 300}},
    {"4x3x25x42, 1000 to 300", build, {4, 3, 25, 42, 1000, 300}},
    {"1x3x200x336, 1000 to 1000", build, {1, 3, 200, 336, 1000, 1000}},
    {"1x15x50x84, 6000 to 1000", build, {1, 15, 50, 84, 6000, 1000}},
    {"2x15x50x84, 12000 to 2000", build, {2, 15, 50, 84, 12000, 2000}},
    {"8x3x200x336, 2000 to 2000", build, {8, 3, 200, 336, 2000, 2000}},
    {0},
};

// A tolerance below one ulp asks for equal values, but lets the bits of a NaN differ.
const oar_cases oar_generate_proposals_cases = {draw, .ulps = 0.25, .workloads = workloads};
