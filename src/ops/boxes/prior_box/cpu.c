#include "engines/suppress/cpu/rows.h"
#include "simd.h"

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
