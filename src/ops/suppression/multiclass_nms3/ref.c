#include "args.h"
#include "ops/suppression/suppression_ref.h"

static int64_t boxes_of(const oar_classwise *problem, int64_t image) {
    const oar_tensor *counts = problem->rois_num;
    return counts ? oar_load_index(oar_tensor_data(counts), counts->dtype, image) : problem->boxes;
}

static bool counts_add_up(const oar_classwise *problem, bool padded) {
    int64_t left = problem->boxes;
    for (int64_t image = 0; image < problem->images; image++) {
        const int64_t count = boxes_of(problem, image);
        if (count < 0 || count > left)
            return false;
        left -= count;
    }
    return padded || left == 0;
}

oar_status oar_multiclass_nms3_ref(const oar_call *call) {
    const oar_multiclass_nms3_args *args = (const void *)call->args;
    const oar_classwise problem = oar_multiclass_problem(args);
    if (problem.by_rows && !counts_add_up(&problem, args->padded.integer))
        return call->host->fail(OAR_BAD_VALUE,
                                OAR_MULTICLASS_BAD_COUNTS_FORMAT(args->padded.integer),
                                (long long)problem.boxes);
    oar_ref_box *boxes;
    OAR_WORKSPACE(call, boxes, problem.classes * problem.boxes);
    oar_nms_rule rule = oar_multiclass_rule(args, &problem);
    rule.limit = INT64_MAX;
    oar_ref_fill(args->out.output, 0);
    oar_ref_fill(args->index.output, -1);

    for (int64_t image = 0, first = 0, row = 0; image < problem.images; image++) {
        const int64_t count = boxes_of(&problem, image);
        int64_t kept = 0;
        for (int64_t label = 0; label < problem.classes; label++) {
            const int64_t found =
                oar_ref_class_candidates(&problem, image, first, count, label, boxes + kept);
            kept += oar_ref_suppress(boxes + kept, found, rule);
        }
        oar_ref_sort_by_score(boxes, kept);
        kept = oar_min_i64(kept, problem.per_image);
        for (int64_t i = 0; i < kept && problem.by_rows; i++)
            boxes[i].order = boxes[i].index;
        oar_ref_sort_by_label(boxes, kept);
        oar_ref_write_rows(boxes, kept, args->out.output, args->index.output, row);
        ((int32_t *)oar_tensor_data(args->nms_rois_num.output))[image] = (int32_t)kept;
        first += count;
        row += kept;
    }
    return OAR_OK;
}
