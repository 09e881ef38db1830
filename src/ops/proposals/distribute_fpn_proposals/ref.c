#include "args.h"

static int32_t level_of(const oar_fpn_levels *levels, const oar_tensor *rois, int64_t row) {
    double box[4];
    for (int i = 0; i < 4; i++)
        box[i] = oar_load_f64(oar_tensor_data(rois), rois->dtype, 4 * row + i);
    if (rois->dtype == OAR_F64)
        return (int32_t)oar_fpn_level_f64(levels, box[2] - box[0], box[3] - box[1]);
    return (int32_t)oar_fpn_level_f32(levels, (float)box[2] - (float)box[0],
                                      (float)box[3] - (float)box[1]);
}

static void clear(const oar_tensor *tensor) {
    if (oar_tensor_count(tensor) > 0)
        memset(oar_tensor_data(tensor), 0, (size_t)oar_tensor_bytes(tensor));
}

oar_status oar_distribute_fpn_proposals_ref(const oar_call *call) {
    const oar_distribute_fpn_proposals_args *args = (const void *)call->args;
    const oar_tensor *rois = args->fpn_rois.tensor;
    const oar_counts counts = oar_fpn_counts(args);
    const size_t box_bytes = 4 * (size_t)oar_dtype_size(rois->dtype);
    char *out = oar_tensor_data(args->multi_rois.output);
    int32_t *restore = oar_tensor_data(args->restore_index.output);
    int32_t *per_level = oar_tensor_data(args->rois_num_per_level.output);
    oar_fpn_levels levels;
    int64_t used, joined = 0;
    oar_fpn_levels_set(&levels, args);
    OAR_TRY(oar_counts_check(call, &counts, &used));
    clear(args->multi_rois.output);
    clear(args->restore_index.output);
    clear(args->rois_num_per_level.output);
    for (int32_t level = 0; level < levels.count; level++) {
        int64_t row = 0, place = level * counts.rows;
        for (int64_t image = 0; image < counts.images; image++) {
            for (int64_t end = row + oar_count_at(&counts, image); row < end; row++) {
                if (level_of(&levels, rois, row) != level)
                    continue;
                memcpy(out + place * box_bytes, (char *)oar_tensor_data(rois) + row * box_bytes,
                       box_bytes);
                restore[row] = (int32_t)(counts.padded ? place : joined);
                per_level[level * counts.images + image]++;
                place++;
                joined++;
            }
        }
    }
    return OAR_OK;
}
