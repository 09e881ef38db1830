#include "ops/suppression/check.h"
#include "ops/suppression/args.h"

static double iou(const oar_classwise *problem, oar_box_f64 a, oar_box_f64 b) {
    const oar_iou_variant variant = problem->variant;
    if (problem->bboxes->dtype == OAR_F64)
        return oar_iou_f64(a, oar_area_f64(a, variant), b, oar_area_f64(b, variant), variant);
    const oar_box_f32 p = oar_ref_narrow(a), q = oar_ref_narrow(b);
    return oar_iou_f32(p, oar_area_f32(p, variant), q, oar_area_f32(q, variant), variant);
}

// worst[i] becomes the greatest IoU of box i with a better one.
static void decay(const oar_matrix_nms_args *args, const oar_classwise *problem, oar_ref_box *boxes,
                  int64_t count, double *worst) {
    const bool wide = problem->bboxes->dtype == OAR_F64, gaussian = args->use_gaussian.integer;
    const double sigma = args->gaussian_sigma.real;
    for (int64_t i = 0; i < count; i++) {
        double least = gaussian ? 0 : 1;
        worst[i] = 0;
        for (int64_t j = 0; j < i; j++) {
            const double overlap = iou(problem, boxes[j].box, boxes[i].box);
            const double penalty = wide
                                       ? oar_penalty_f64(overlap, worst[j], gaussian)
                                       : oar_penalty_f32((float)overlap, (float)worst[j], gaussian);
            worst[i] = oar_max_f64(overlap, worst[i]);
            least = oar_min_f64(penalty, least);
        }
        boxes[i].score =
            wide ? boxes[i].score * oar_decay_f64(least, gaussian, sigma)
                 : (float)boxes[i].score * oar_decay_f32((float)least, gaussian, (float)sigma);
    }
}

oar_status oar_matrix_nms_ref(const oar_call *call) {
    const oar_matrix_nms_args *args = (const void *)call->args;
    const oar_classwise problem = oar_matrix_nms_problem(args);
    const double post_threshold = oar_as_computed(problem.bboxes->dtype, args->post_threshold.real);
    oar_ref_box *boxes;
    double *worst;
    OAR_WORKSPACE(call, boxes, problem.classes * problem.boxes);
    OAR_WORKSPACE(call, worst, problem.boxes);
    oar_ref_fill(args->out.output, 0);
    oar_ref_fill(args->index.output, -1);

    for (int64_t image = 0, row = 0; image < problem.images; image++) {
        int64_t kept = 0;
        for (int64_t label = 0; label < problem.classes; label++) {
            oar_ref_box *candidates = boxes + kept;
            const int64_t found = oar_ref_class_candidates(&problem, image, image * problem.boxes,
                                                           problem.boxes, label, candidates);
            decay(args, &problem, candidates, found, worst);
            for (int64_t i = 0; i < found; i++)
                if (candidates[i].score > post_threshold)
                    boxes[kept++] = candidates[i];
        }
        oar_ref_sort_by_score(boxes, kept);
        kept = oar_min_i64(kept, problem.per_image);
        oar_ref_write_rows(boxes, kept, args->out.output, args->index.output, row);
        ((int32_t *)oar_tensor_data(args->rois_num.output))[image] = (int32_t)kept;
        row += kept;
    }
    return OAR_OK;
}

enum { MOST_BOXES = 2200 };

static void draw(oar_case *c, oar_dtype dtype) {
    static const double thresholds[] = {-1, 0, 0, 0.01, 0.25, 0.5};
    oar_case_draw_classwise(c, dtype, MOST_BOXES);
    oar_case_set(c, "post_threshold", oar_arg_float(thresholds[oar_case_int(c, 0, 5)]));
    oar_case_set(c, "use_gaussian", oar_arg_bool(oar_case_chance(c, 0.5)));
    oar_case_set(c, "gaussian_sigma", oar_arg_float(0.5 * (double)oar_case_int(c, 0, 8)));
}

// sizes[7]: whether the decay is Gaussian.
static void build(oar_case *c, const int64_t *sizes) {
    oar_case_build_classwise(c, sizes);
    oar_case_set(c, "post_threshold", oar_arg_float(0.01));
    oar_case_set(c, "use_gaussian", oar_arg_bool(sizes[7]));
}

static const oar_workload workloads[] = {
    {"1x1x500 uniform", build, {OAR_F32, 1, 1, 500, OAR_SCORING_UNIFORM, 500, 100, true}},
    {"1x80x8400 uniform", build, {OAR_F32, 1, 80, 8400, OAR_SCORING_UNIFORM, 400, 100}},
    {"1x80x8400, all rows", build, {OAR_F32, 1, 80, 8400, OAR_SCORING_UNIFORM, 1000, -1}},
    {"1x80x22743 sparse", build, {OAR_F32, 1, 80, 22743, OAR_SCORING_SPARSE, -1, 100}},
    {"8x80x22743 sparse", build, {OAR_F32, 8, 80, 22743, OAR_SCORING_SPARSE, -1, 100, true}},
    {0},
};

// A tolerance below one ulp asks for equal values, but lets the bits of a NaN differ.
const oar_cases oar_matrix_nms_cases = {draw, .ulps = 0.25, .workloads = workloads};
