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

#define LANE_TEMPLATE "engines/window/cpu/rows_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_window_rows_f32)(void *job, int64_t begin, int64_t end, int32_t worker) {
    v_window_rows_f32(job, begin, end, worker);
}

void OAR_SIMD_NAME(oar_window_rows_f64)(void *job, int64_t begin, int64_t end, int32_t worker) {
    v_window_rows_f64(job, begin, end, worker);
}
