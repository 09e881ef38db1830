#include <math.h>

#include "engines/window/cpu/job.h"
#include "simd/items.h"
#include "simd/lanes.h"

// An output row.
typedef struct row_cursor {
    int64_t plane, row;
} row_cursor;

VEC_INLINE void next_row(row_cursor *at, const oar_windows *w) {
    if (++at->row == w->rows.outputs)
        *at = (row_cursor){at->plane + 1, 0};
}

VEC_INLINE const char *input_row(const oar_windows *w, int64_t plane, int64_t row) {
    return (const char *)w->x + (plane * w->rows.inputs + row) * w->columns.inputs * w->channels *
                                    oar_dtype_size(w->dtype);
}

#define LANE_TEMPLATE "engines/window/cpu/rows_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_window_rows_f32)(void *job, int64_t begin, int64_t end, int32_t worker) {
    v_window_rows_f32(job, begin, end, worker);
}

void OAR_SIMD_NAME(oar_window_rows_f64)(void *job, int64_t begin, int64_t end, int32_t worker) {
    v_window_rows_f64(job, begin, end, worker);
}
