#include <math.h>

#include "engines/window/cpu/job.h"
#include "simd/items.h"
#include "simd/lanes.h"
#include "simd/transpose_lanes.h"

typedef struct tap_list {
    const char *first;
    oar_dtype dtype;
    int64_t count, apart; // in bytes
} tap_list;

VEC_INLINE tap_list taps_as(tap_list taps, oar_dtype dtype) {
    taps.dtype = dtype;
    return taps;
}

// In a template, calls `use(takes_max, taps)` with the flag and the dtype as constants.
#define FOR_TAPS(use, takes_max, taps)                                                             \
    ((takes_max) ? FOR_DTYPE(use, true, taps) : FOR_DTYPE(use, false, taps))
#define FOR_DTYPE(use, takes_max, taps)                                                            \
    (sizeof(LANE_SCALAR) == 8   ? use(takes_max, taps_as(taps, OAR_F64))                           \
     : (taps).dtype == OAR_F16  ? use(takes_max, taps_as(taps, OAR_F16))                           \
     : (taps).dtype == OAR_BF16 ? use(takes_max, taps_as(taps, OAR_BF16))                          \
                                : use(takes_max, taps_as(taps, OAR_F32)))

VEC_INLINE void prefetch_after(const char *place, int64_t bytes) {
    __builtin_prefetch((const void *)((uintptr_t)place + (uintptr_t)bytes));
}

// An output row.
typedef struct row_cursor {
    int64_t plane, row;
} row_cursor;

VEC_INLINE void next_row(row_cursor *at, const oar_windows *w) {
    if (++at->row == w->rows.outputs)
        *at = (row_cursor){at->plane + 1, 0};
}

// Those that an output row takes.
VEC_INLINE tap_list input_rows(const oar_window_job *job, row_cursor at) {
    const oar_windows *w = &job->w;
    const oar_window_side *row = &job->rows[at.row];
    const int64_t bytes = w->columns.inputs * w->channels * oar_dtype_size(w->dtype);
    const char *first = (const char *)w->x + (at.plane * w->rows.inputs + row->begin) * bytes;
    return (tap_list){first, w->dtype, row->length, bytes};
}

#define LANE_TEMPLATE "engines/window/cpu/rows_tmpl.h"
#include "simd/for_vectors.h"

const oar_window_loops OAR_SIMD_NAME(oar_window_loops_f32) = {v_window_rows_f32,
                                                              v_window_planes_f32};
const oar_window_loops OAR_SIMD_NAME(oar_window_loops_f64) = {v_window_rows_f64,
                                                              v_window_planes_f64};
