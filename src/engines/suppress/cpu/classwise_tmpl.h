// Most of a detector's scores fail the threshold, so this scan is most of the time of its NMS.

// Appends those that pass of `count` scores, up to a vector, from `at` on.
LANE_FUNCTION int64_t LANE(pack_vector)(oar_scores scores, oar_dtype dtype, int64_t at, int count,
                                        LANE_SCALAR *values, int32_t *indices, int64_t found) {
    const LANE_REAL vector = LANE(elements)(scores.data, dtype, at, count);
    const LANE_REAL threshold = LANE(splat)((LANE_SCALAR)scores.threshold);
    const uint32_t lanes = LANE_BITS(LANE(lt)(threshold, vector)) & LANE(first_lanes)(count);
    LANE(put)(values + found, LANE(compress)(vector, lanes));
    v_store(indices + found, (vu8)v_compress_f32((vf32)(v_iota_i32() + (int32_t)at), lanes));
    return found + __builtin_popcount(lanes);
}

LANE_FUNCTION int64_t LANE(pack_passing)(oar_scores scores, oar_dtype dtype, LANE_SCALAR *values,
                                         int32_t *indices) {
    enum { STEP = 4 * LANE_COUNT };
    const int size = oar_dtype_size(dtype);
    const LANE_SCALAR threshold = (LANE_SCALAR)scores.threshold;
    int64_t found = 0, at = 0;
    while (at + STEP <= scores.count) {
        // Listing the steps that hold a candidate leaves the scan no branch to mispredict.
        int32_t steps[BLOCK / STEP];
        int step_count = 0;
        for (const int64_t end = oar_min_i64(at + BLOCK, scores.count); at + STEP <= end;
             at += STEP) {
            for (int line = 0; line < STEP * size; line += LINE)
                __builtin_prefetch(
                    (void *)((uintptr_t)scores.data + at * size + line + PREFETCH_BYTES));
            LANE_REAL best = LANE(splat)(threshold);
#pragma GCC unroll 4
            for (int i = 0; i < STEP; i += LANE_COUNT)
                best = LANE(max)(LANE(elements)(scores.data, dtype, at + i, LANE_COUNT), best);
            steps[step_count] = (int32_t)at;
            step_count += LANE_BITS(LANE(lt)(LANE(splat)(threshold), best)) != 0;
        }
        for (int step = 0; step < step_count; step++)
            for (int i = 0; i < STEP; i += LANE_COUNT)
                found = LANE(pack_vector)(scores, dtype, steps[step] + i, LANE_COUNT, values,
                                          indices, found);
    }
    for (; at < scores.count; at += LANE_COUNT)
        found =
            LANE(pack_vector)(scores, dtype, at, (int)oar_min_i64(scores.count - at, LANE_COUNT),
                              values, indices, found);
    return found;
}

LANE_FUNCTION void LANE(mark_passing)(oar_scores scores, oar_dtype dtype, int classes,
                                      oar_marks *marks) {
    const LANE_REAL threshold = LANE(splat)((LANE_SCALAR)scores.threshold);
    const uint32_t all_classes = UINT32_MAX >> (OAR_MARKED_CLASSES - classes);
    oar_marks made = {marks->rows, marks->classes};
    for (int64_t row = 0; row < scores.count; row++) {
        uint32_t passing = 0;
        for (int k = 0; k < classes; k += LANE_COUNT) {
            const LANE_REAL vector = LANE(elements)(scores.data, dtype, row * scores.stride + k,
                                                    LANE(lanes_for)(classes - k));
            passing |= LANE_BITS(LANE(lt)(threshold, vector)) << k;
        }
        made.rows[made.count] = (int32_t)row;
        made.classes[made.count] = passing;
        made.count += (passing & all_classes) != 0;
    }
    *marks = made;
}

// Packs the class that is `bit` of the marks. Scores are tested again, as the threshold may have
// risen since the marking.
static int64_t LANE(pack_marked)(oar_scores scores, oar_marks marks, int bit, LANE_SCALAR *values,
                                 int32_t *indices) {
    int64_t found = 0;
    for (int64_t at = 0; at < marks.count; at += LANES32) {
        // The shift makes the class's bit the sign.
        const vi32 in_sign = (vi32)((vu32)v_load(marks.classes + at) << (31 - bit));
        uint32_t lanes =
            v_bits_m32(v_lt_i32(in_sign, (vi32){0})) & v_first_lanes_f32(marks.count - at);
        for (; lanes; lanes &= lanes - 1) {
            indices[found] = marks.rows[at + __builtin_ctz(lanes)];
            values[found] =
                LANE(element)(scores.data, scores.dtype, indices[found] * scores.stride);
            found += values[found] > (LANE_SCALAR)scores.threshold;
        }
    }
    return found;
}
