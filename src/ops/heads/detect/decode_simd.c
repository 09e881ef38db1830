// Decoding candidates' boxes, one in each lane.
#include "elements.h"
#include "simd.h"
#include "simd/box_vectors.h"

#define LANE_TEMPLATE "ops/heads/detect/coding_tmpl.h"
#include "simd/for_vectors.h"

VEC_INLINE void gather_as(int width, const char *at, int64_t step, int channels, uint32_t *lane) {
    for (int i = 0; i < channels; i += 4)
#pragma GCC unroll 4
        for (int k = i; k < i + 4; k++, at += step)
            lane[k * LANES32] = (uint32_t)signed_at(at, width) & UINT32_MAX >> (32 - 8 * width);
}

// Writes the bits of a cell's channels to one lane of as many vectors: as f32, if they are wide.
static void gather(const oar_field *field, const char *at, int channels, uint32_t *lane) {
    if (oar_is_wide(field->dtype)) {
        for (int i = 0; i < channels; i++)
            lane[i * LANES32] = oar_f32_bits(oar_wide_value(field, at + i * field->channel));
        return;
    }
    switch (width_of(field->dtype)) {
    case 1: gather_as(1, at, field->channel, channels, lane); break;
    case 2: gather_as(2, at, field->channel, channels, lane); break;
    default: gather_as(4, at, field->channel, channels, lane); break;
    }
}

// Turns the chosen lanes' bits into values.
static void convert(oar_field field, m32 lanes, int count, vf32 *channels) {
    for (int i = 0; field.dtype != OAR_F32 && !oar_is_wide(field.dtype) && i < count; i++)
        channels[i] =
            v_select_f32(lanes, as_real(&field, field.dtype, (vu32)channels[i]), channels[i]);
}

static void decode_lanes(const oar_detect_plan *plan, int64_t image, const uint64_t *candidates,
                         int count, oar_box_f32 *boxes, vf32 *restrict channels) {
    const int bins = plan->box.bins;
    v_site_f32 sites = {0};
    int32_t levels[LANES32] = {0};
    uint32_t levels_met = 0;
    if (count < LANES32)
        memset(channels, 0, 4 * (size_t)bins * sizeof *channels);
    for (int lane = 0; lane < count; lane++) {
        const oar_cell cell = oar_cell_at(plan, oar_candidate_cell(plan, candidates[lane]));
        const oar_field *field = &cell.level->box;
        gather(field, oar_field_at(field, image, cell), 4 * bins, (uint32_t *)channels + lane);
        levels[lane] = (int32_t)(cell.level - plan->levels);
        levels_met |= 1U << levels[lane];
        const float *anchor = plan->anchor_sizes[cell.level->first_anchor + cell.anchor];
        ((float *)&sites.column)[lane] = (float)cell.column;
        ((float *)&sites.row)[lane] = (float)cell.row;
        ((float *)&sites.stride)[lane] = cell.level->stride;
        ((float *)&sites.anchor_width)[lane] = anchor[0];
        ((float *)&sites.anchor_height)[lane] = anchor[1];
    }
    for (; levels_met; levels_met &= levels_met - 1) {
        const int level = __builtin_ctz(levels_met);
        convert(plan->levels[level].box, v_eq_i32((vi32)v_load(levels), v_splat_i32(level)),
                4 * bins, channels);
    }
    for (int side = 0; bins > 1 && side < 4; side++)
        channels[side] = v_mean_bin_f32(channels + side * bins, bins);
    const v_box_f32 box = v_decode_box_f32(&plan->box, channels, sites);
    for (int lane = 0; lane < count; lane++)
        boxes[lane] = (oar_box_f32){box.x1[lane], box.y1[lane], box.x2[lane], box.y2[lane]};
}

void OAR_SIMD_NAME(oar_detect_decode)(const oar_detect_plan *plan, int64_t image,
                                      const uint64_t *candidates, int64_t count, oar_box_f32 *boxes,
                                      void *scratch) {
    for (int64_t i = 0; i < count; i += LANES32)
        decode_lanes(plan, image, candidates + i, (int)oar_min_i64(count - i, LANES32), boxes + i,
                     scratch);
}
