#include "engines/normalize/cpu/job.h"
#include "engines/normalize/summary.h"
#include "simd/floats.h"
#include "simd/lanes.h"
#include "simd/log.h"
#include "simd/pieces.h"
#include "simd/transpose_lanes.h"

enum {
    BUNDLE = OAR_NORM_BUNDLE,
    BLOCK_BUNDLES = 32 // so many are added plainly
};
#define BUNDLE_LANES ((int64_t)BUNDLE * LANE_COUNT)
#define LANE_DTYPE (sizeof(LANE_SCALAR) == 4 ? OAR_F32 : OAR_F64)
// Applies the macro `use` to a constant that equals `dtype`, so that its loop has no choice to
// make.
#define FOR_DTYPE(dtype, use)                                                                      \
    (sizeof(LANE_SCALAR) == 8 || (dtype) == OAR_F32 ? use(LANE_DTYPE)                              \
     : (dtype) == OAR_F16                           ? use(OAR_F16)                                 \
                                                    : use(OAR_BF16))
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

// Between a strip of the tensor and a tile's buffer.
typedef enum movement { MOVE_IN, MOVE_SCALED, MOVE_MAPPED } movement;

// Where a tile lies in the tensor.
typedef struct region {
    int64_t slab, slabs, part, step, steps, column, columns;
} region;

static region region_of(const oar_norm_job *job, int64_t tile) {
    const int64_t band = tile / job->strips, slab = band / job->part_count * job->tile_slabs;
    const int64_t part = band % job->part_count, step = part * job->tile_steps;
    const int64_t column = tile % job->strips * job->tile_columns;
    return (region){job->first_slab + slab,
                    oar_min_i64(job->tile_slabs, job->slabs - slab),
                    part,
                    step,
                    oar_min_i64(job->tile_steps, job->n.length - step),
                    column,
                    oar_min_i64(job->tile_columns, job->n.width - column)};
}

// Memory that is asked for while a tile is computed, so that neither waits for the other: the
// next tile's x and result. It is numbers, as it may lie outside the tensors.
typedef struct ahead {
    uintptr_t x, out, step;
} ahead;

VEC_INLINE ahead ahead_by(ahead a, int64_t bytes) {
    return (ahead){a.x + (uintptr_t)bytes, a.out + (uintptr_t)bytes, a.step};
}

VEC_INLINE void fetch(ahead *a, bool with_out) {
    EACH(line, BUNDLE * VEC_BYTES / 64) {
        __builtin_prefetch((const char *)a->x + line * 64, 0, 2);
        if (with_out)
            __builtin_prefetch((const char *)a->out + line * 64, 0, 2);
    }
    *a = ahead_by(*a, (int64_t)a->step);
}

#define LANE_TEMPLATE "engines/normalize/cpu/table_tmpl.h"
#include "simd/for_vectors.h"

#define LANE_TEMPLATE "engines/normalize/cpu/tiles_tmpl.h"
#include "simd/for_vectors.h"

const oar_norm_loops OAR_SIMD_NAME(oar_norm_loops_f32) = {v_tiles_f32, v_merge_parts_f32,
                                                          v_settle_f32, LANES32};
const oar_norm_loops OAR_SIMD_NAME(oar_norm_loops_f64) = {v_tiles_f64, v_merge_parts_f64,
                                                          v_settle_f64, LANES64};
