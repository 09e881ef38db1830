#include "simd.h"

#include "math/scalar.h"
#include "ops/roi/lanes.h"

// A position is kept as the bits of a float lane, so that one mask selects it with its value.
typedef int32_t v_index_f32;
typedef int64_t v_index_f64;
VEC_INLINE vf32 v_position_f32(int64_t at) { return (vf32)v_splat_i32((int32_t)at); }
VEC_INLINE vf64 v_position_f64(int64_t at) { return (vf64)v_splat_i64(at); }
VEC_INLINE vf32 v_advance_f32(vf32 at, int64_t by) { return (vf32)((vi32)at + (int32_t)by); }
VEC_INLINE vf64 v_advance_f64(vf64 at, int64_t by) { return (vf64)((vi64)at + by); }

enum { SEARCHES = VEC_BYTES == 64 ? OAR_ROI_BAND : 4 }; // as many as the registers hold
enum { AT_ONCE = 4 };                                   // channels whose sums are updated together

// An integer that orders as the value does. NaN is the greatest, and the zeros are equal.
VEC_INLINE int64_t order_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int64_t size = bits & INT64_MAX;
    return value != value ? INT64_MAX : bits < 0 ? -size : size;
}

#define LANE_TEMPLATE "ops/roi/roi_pool_grad/winners_tmpl.h"
#include "simd/for_vectors.h"

void OAR_SIMD_NAME(oar_roi_add_to_winners)(const oar_roi_search *search) {
    (search->window.dtype == OAR_F64 ? v_add_to_winners_f64 : v_add_to_winners_f32)(search);
}
