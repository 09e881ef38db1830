#include "args.h"
#include "engines/suppress/cpu/rows.h"
#include "ops/describe.h"
#include "simd.h"

static oar_status check_length(const char *name, const oar_arg *list, int32_t length) {
    if (list->count == length)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s has %d values; it needs %d", name, list->count, length);
}

static oar_status check_positive(const char *name, const oar_arg *list, bool or_zero) {
    for (int32_t i = 0; i < list->count; i++) {
        const double value = list->reals[i];
        if (!isfinite(value) || value < 0 || (value == 0 && !or_zero))
            return oar_fail(OAR_BAD_VALUE, "%s[%d] is %g; it must be finite and %s 0", name, i,
                            value, or_zero ? "at least" : "above");
    }
    return OAR_OK;
}

static oar_status check_lists(const oar_prior_box_args *args) {
    OAR_TRY(oar_check_range("the length of min_sizes", args->min_sizes.count, 1, INT32_MAX));
    if (args->max_sizes.count > 0)
        OAR_TRY(check_length("max_sizes", &args->max_sizes, args->min_sizes.count));
    OAR_TRY(oar_check_range("the length of aspect_ratios", args->aspect_ratios.count, 0,
                            OAR_PRIOR_MOST_RATIOS));
    OAR_TRY(check_length("variance", &args->variance, 4));
    OAR_TRY(check_length("steps", &args->steps, 2));
    OAR_TRY(check_positive("min_sizes", &args->min_sizes, false));
    OAR_TRY(check_positive("max_sizes", &args->max_sizes, false));
    for (int32_t i = 0; i < args->max_sizes.count; i++)
        if (args->max_sizes.reals[i] <= args->min_sizes.reals[i])
            return oar_fail(OAR_BAD_VALUE,
                            "max_sizes[%d] is %g; it must be above min_sizes[%d], %g", i,
                            args->max_sizes.reals[i], i, args->min_sizes.reals[i]);
    OAR_TRY(check_positive("aspect_ratios", &args->aspect_ratios, false));
    return check_positive("steps", &args->steps, true);
}

oar_status oar_prior_box_infer(const oar_arg *list, oar_tensor *outputs) {
    static const int64_t any[] = {OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT};
    const oar_prior_box_args *args = (const void *)list;
    const oar_tensor *input = args->input.tensor, *image = args->image.tensor;
    OAR_TRY(oar_check_shape("input", input, 4, any));
    OAR_TRY(oar_check_shape("image", image, 4, any));
    OAR_TRY(oar_check_map_sides("input", input));
    OAR_TRY(oar_check_range("the height of image", image->shape[2], 1, INT64_MAX));
    OAR_TRY(oar_check_range("the width of image", image->shape[3], 1, INT64_MAX));
    OAR_TRY(check_lists(args));
    if (!isfinite(args->offset.real))
        return oar_fail(OAR_BAD_VALUE, "offset is %g; it must be finite", args->offset.real);
    oar_prior_ratios ratios;
    oar_prior_list_ratios(args, &ratios);
    const int64_t priors = (int64_t)ratios.count * args->min_sizes.count + args->max_sizes.count;
    for (int i = 0; i < 2; i++)
        oar_tensor_set_shape(&outputs[i], input->dtype,
                             OAR_SHAPE(input->shape[2], input->shape[3], priors, 4));
    return OAR_OK;
}

enum { BOXES_PER_GRAIN = 16384 };

static oar_status run(const oar_call *call) {
    const oar_prior_box_args *args = (const void *)call->args;
    const oar_dtype computed = oar_computed_dtype(args->box.output->dtype);
    const int64_t priors = args->box.output->shape[2], entries = priors + OAR_PRIOR_OVERHANG;
    const int64_t table_bytes = entries * oar_dtype_size(computed);
    oar_prior_job job = {args};
    oar_prior_frame(args, job.frame);
    OAR_WORKSPACE(call, job.widths, 3 * table_bytes);
    job.heights = job.widths + table_bytes;
    job.cells = job.heights + table_bytes;
    oar_prior_ratios ratios;
    oar_prior_list_ratios(args, &ratios);
    for (int64_t prior = 0; prior < priors; prior++) {
        const oar_prior_size size = oar_prior_size_at(args, &ratios, prior);
        for (int64_t i = prior, cell = 0; i < entries; i += priors, cell++) {
            oar_store_computed(job.widths, computed, i, size.width);
            oar_store_computed(job.heights, computed, i, size.height);
            oar_store_computed(job.cells, computed, i, (double)cell);
        }
    }
    oar_parallel_for(call, oar_tensor_count(args->box.output) / 4, BOXES_PER_GRAIN,
                     OAR_SIMD_SELECT(call, oar_place_priors), &job);
    return OAR_OK;
}

const oar_kernel oar_prior_box_cpu_kernels[] = {
    {"prior_box", "prior_box_simd", run, OAR_DTYPES_FLOAT, .strided = OAR_PRIOR_STRIDED},
    {0},
};
