#include "args.h"
#include "ops/suppression/suppression_ref.h"

static oar_box_f64 clip(const oar_box_clip_args *args, int64_t i, int64_t image) {
    const oar_box_f64 box = oar_ref_load_box(args->input.tensor, i);
    const void *info = oar_tensor_data(args->im_info.tensor);
    const oar_dtype dtype = args->im_info.tensor->dtype;
    if (args->input.tensor->dtype == OAR_F64)
        return oar_clamp_box_f64(box, oar_last_pixel_f64(info, dtype, image, 1),
                                 oar_last_pixel_f64(info, dtype, image, 0));
    return oar_clamp_box_f64(box, oar_last_pixel_f32(info, dtype, image, 1),
                             oar_last_pixel_f32(info, dtype, image, 0));
}

oar_status oar_box_clip_ref(const oar_call *call) {
    const oar_box_clip_args *args = (const void *)call->args;
    const oar_tensor *input = args->input.tensor;
    const oar_counts counts = oar_clip_counts(args);
    int64_t used;
    OAR_TRY(oar_counts_check(call, &counts, &used));
    oar_ref_fill(args->out.output, 0);
    const int64_t images = args->im_info.tensor->shape[0];
    const int64_t per_row = oar_tensor_extent(input, 1, input->rank - 1);
    for (int64_t image = 0, i = 0; image < images; image++) {
        const int64_t rows = args->rois_num.tensor ? oar_count_at(&counts, image) : used / images;
        for (const int64_t end = i + rows * per_row; i < end; i++)
            oar_ref_store_box(args->out.output, 4 * i, clip(args, i, image));
    }
    return OAR_OK;
}
