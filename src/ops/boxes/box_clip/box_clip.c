#include "args.h"
#include "ops/describe.h"
#include "ops/roi/snapshot_cpu.h"
#include "simd.h"

oar_status oar_box_clip_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_box_clip_args *args = (const void *)list;
    const oar_tensor *input = args->input.tensor, *im_info = args->im_info.tensor;
    if (input->rank < 2 || input->shape[input->rank - 1] != 4)
        return oar_fail(OAR_BAD_VALUE, "input must have shape [R, ..., 4], not %s",
                        oar_format_shape(input).text);
    OAR_TRY(oar_check_shape("im_info", im_info, OAR_SHAPE(OAR_ANY_EXTENT, 3)));
    const int64_t images = im_info->shape[0], rows = input->shape[0];
    if (args->rois_num.tensor) {
        OAR_TRY(oar_check_shape("rois_num", args->rois_num.tensor, OAR_SHAPE(images)));
        OAR_TRY(oar_check_range("the number of rows of input", rows, 0, INT32_MAX));
        OAR_TRY(oar_check_range("the number of images", images, rows > 0 && !args->padded.integer,
                                INT32_MAX));
    } else if (images != 1 && images != rows) {
        return oar_fail(OAR_BAD_VALUE,
                        "im_info has %" PRId64 " rows; without rois_num it needs 1, or the %" PRId64
                        " of input",
                        images, rows);
    }
    return OAR_OK;
}

// Starting an image takes as long as IMAGE_COST bytes.
enum { BYTES_PER_GRAIN = 1 << 18, IMAGE_COST = 1024 };

typedef struct job {
    const oar_box_clip_args *args;
    oar_clip_fn *clip;
    int64_t images;
    int64_t *ends;     // each image's boxes end there; NULL without counts
    int64_t per_image; // boxes, without counts
} job;

static int64_t end_of(const job *j, int64_t image) {
    return j->ends ? j->ends[image] : (image + 1) * j->per_image;
}

static void clip_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    int64_t image = 0;
    for (int64_t last = j->images - 1; image < last;) {
        const int64_t middle = (image + last) / 2;
        if (end_of(j, middle) > begin)
            last = middle;
        else
            image = middle + 1;
    }
    for (; begin < end; image++) {
        const int64_t stop = oar_min_i64(end, end_of(j, image));
        j->clip(j->args, image, begin, stop);
        begin = stop;
    }
}

static oar_status run(const oar_call *call) {
    const oar_box_clip_args *args = (const void *)call->args;
    const oar_tensor *out = args->out.output;
    const int64_t boxes = oar_tensor_count(out) / 4, per_row = boxes / out->shape[0];
    const int64_t box_bytes = 4 * (int64_t)oar_dtype_size(out->dtype);
    oar_counts counts = oar_clip_counts(args);
    int64_t used;
    OAR_TRY(oar_counts_snapshot(call, &counts));
    OAR_TRY(oar_counts_check(call, &counts, &used));
    used *= per_row;
    job j = {args, OAR_SIMD_SELECT(call, oar_clip_boxes), args->im_info.tensor->shape[0]};
    if (args->rois_num.tensor) {
        OAR_WORKSPACE(call, j.ends, j.images + 1);
        for (int64_t image = 0, end = 0; image < j.images; image++)
            j.ends[image] = end += oar_count_at(&counts, image) * per_row;
    } else {
        j.per_image = boxes / j.images;
    }
    const int64_t cost = box_bytes + j.images * IMAGE_COST / (used + 1);
    oar_parallel_for(call, used, oar_round_up(BYTES_PER_GRAIN / cost + 1, 8), clip_range, &j);
    memset((char *)oar_tensor_data(out) + used * box_bytes, 0,
           (size_t)((boxes - used) * box_bytes));
    return OAR_OK;
}

const oar_kernel oar_box_clip_cpu_kernels[] = {
    {"box_clip", "box_clip_simd", run, OAR_DTYPES_FLOAT},
    {0},
};
