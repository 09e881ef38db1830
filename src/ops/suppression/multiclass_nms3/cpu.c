#include "engines/suppress/cpu/classwise.h"
#include "math/scalar.h"
#include "ops/suppression/args.h"

static int64_t suppress(const oar_call *call, const void *rule, const oar_boxes *boxes,
                        int64_t *indices, void *scores, int64_t count, void *scratch) {
    oar_nms_run nms;
    oar_nms_begin(&nms, call, *(const oar_nms_rule *)rule, count, indices, scratch);
    oar_nms_offer(&nms, boxes, indices, 0, count);
    return nms.kept_count;
}

static bool counts_add_up(const oar_tensor *counts, int64_t rows, bool padded) {
    for (int64_t image = 0; image < counts->shape[0]; image++) {
        const int64_t count = oar_load_index(oar_tensor_data(counts), counts->dtype, image);
        if (count < 0 || count > rows)
            return false;
        rows -= count;
    }
    return padded || rows == 0;
}

static oar_status run(const oar_call *call) {
    const oar_multiclass_nms3_args *args = (const void *)call->args;
    const oar_classwise problem = oar_multiclass_problem(args);
    if (problem.rois_num && !counts_add_up(problem.rois_num, problem.boxes, args->padded.integer))
        return call->host->fail(OAR_BAD_VALUE,
                                OAR_MULTICLASS_BAD_COUNTS_FORMAT(args->padded.integer),
                                (long long)problem.boxes);
    const oar_nms_rule rule = oar_multiclass_rule(args, &problem);
    const oar_classwise_method method = {suppress, &rule,
                                         oar_nms_scratch(&rule, problem.per_class)};
    return oar_classwise_run(call, &problem, &method, args->out.output, args->index.output,
                             args->nms_rois_num.output);
}

const oar_kernel oar_multiclass_nms3_cpu_kernels[] = {
    {"multiclass_nms3", "multiclass_nms3_simd", run, OAR_DTYPES_FLOAT},
    {0},
};
