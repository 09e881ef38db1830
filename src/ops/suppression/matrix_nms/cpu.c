#include "ops/suppression/args.h"
#include "simd.h"

static oar_status run(const oar_call *call) {
    const oar_matrix_nms_args *args = (const void *)call->args;
    const oar_classwise problem = oar_matrix_nms_problem(args);
    const oar_dtype dtype = problem.bboxes->dtype;
    const oar_matrix_settings settings = {dtype,
                                          problem.variant,
                                          args->use_gaussian.integer,
                                          oar_as_computed(dtype, args->gaussian_sigma.real),
                                          oar_as_computed(dtype, args->post_threshold.real),
                                          problem.per_image};
    const int64_t slots = OAR_MATRIX_COLUMNS * oar_matrix_pitch(problem.per_class);
    const oar_classwise_method method = {OAR_SIMD_SELECT(call, oar_matrix_decay), &settings,
                                         (size_t)slots * (dtype == OAR_F64 ? 8 : 4), true,
                                         settings.post_threshold};
    return oar_classwise_run(call, &problem, &method, args->out.output, args->index.output,
                             args->rois_num.output);
}

const oar_kernel oar_matrix_nms_cpu_kernels[] = {
    {"matrix_nms", "matrix_nms_simd", run, OAR_DTYPES_FLOAT},
    {0},
};
