#include "ops/roi/lanes.h"
#include "ops/roi/pixels.h"

#define LANE_TEMPLATE "ops/roi/pixels_tmpl.h"
#include "simd/for_vectors.h"

VEC_INLINE void move_window(bool storing, const oar_roi_window *window, void *vectors) {
    switch (window->dtype) {
    case OAR_F16: v_move_window_f32(storing, OAR_F16, window, vectors); break;
    case OAR_BF16: v_move_window_f32(storing, OAR_BF16, window, vectors); break;
    case OAR_F32: v_move_window_f32(storing, OAR_F32, window, vectors); break;
    default: v_move_window_f64(storing, OAR_F64, window, vectors); break;
    }
}

void OAR_SIMD_NAME(oar_roi_load_window)(const oar_roi_window *window, void *vectors) {
    move_window(false, window, vectors);
}

void OAR_SIMD_NAME(oar_roi_store_window)(const oar_roi_window *window, void *vectors) {
    move_window(true, window, vectors);
}

void OAR_SIMD_NAME(oar_roi_stream)(char *to, const char *from, int64_t bytes) {
    enum { LINE = 64 };
    const int64_t begin = oar_min_i64((int64_t)(-(uintptr_t)to % LINE), bytes);
    const int64_t end = bytes - (bytes - begin) % LINE;
    memcpy(to, from, (size_t)begin);
    memcpy(to + end, from + end, (size_t)(bytes - end));
    for (int64_t at = begin; at < end; at += VEC_BYTES)
        v_stream(to + at, v_load(from + at));
}

void OAR_SIMD_NAME(oar_roi_end_streams)(void) { v_stream_fence(); }
