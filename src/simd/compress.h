// Packing chosen lanes together.
#pragma once

#include "simd/partition_table.h"
#include "simd/vec.h"

// The lanes whose bits are set in `lanes`, in their order from lane 0 on. The rest are unspecified.
#if VEC_BYTES == 64
VEC_INLINE vf32 v_compress_f32(vf32 v, uint32_t lanes) {
    return _mm512_mask_compress_ps(v, (m32)lanes, v);
}
VEC_INLINE vf64 v_compress_f64(vf64 v, uint32_t lanes) {
    return _mm512_mask_compress_pd(v, (m64)lanes, v);
}
#else
// Four bits for each lane: the lane that it takes.
VEC_INLINE vf32 v_take_lanes(vf32 v, uint32_t sources) {
    const vu32 lanes = (vu32)v_splat_i32((int32_t)sources) >> (vu32)(4 * v_iota_i32());
    return (vf32)v_permute_i32((vi32)v, (vi32)lanes);
}

VEC_INLINE vf32 v_compress_f32(vf32 v, uint32_t lanes) {
    return v_take_lanes(v, v_partition_orders[lanes]); // pext is microcoded before Zen 3
}

VEC_INLINE vf64 v_compress_f64(vf64 v, uint32_t lanes) {
    static const uint8_t doubled[16] = {0x00, 0x03, 0x0C, 0x0F, 0x30, 0x33, 0x3C, 0x3F,
                                        0xC0, 0xC3, 0xCC, 0xCF, 0xF0, 0xF3, 0xFC, 0xFF};
    return (vf64)v_compress_f32((vf32)v, doubled[lanes]);
}
#endif
