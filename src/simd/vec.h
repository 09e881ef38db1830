// The vectors of the instruction set being compiled. Arithmetic, bit operations and casts (which
// keep the bits) are the compiler's; baseline.h documents what each per-ISA header adds.
//
// Only SIMD sources include this, and only the headers of this folder use intrinsics.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "math/half.h"
#include "simd/dispatch.h"

#ifndef VEC_BYTES
#error "simd/vec.h is for files named *simd.c, which are built once per instruction set"
#endif

#define LANES32 (VEC_BYTES / 4)
#define LANES64 (VEC_BYTES / 8)
#define VEC_INLINE static inline __attribute__((always_inline))

typedef float vf32 __attribute__((vector_size(VEC_BYTES)));
typedef double vf64 __attribute__((vector_size(VEC_BYTES)));
typedef int8_t vi8 __attribute__((vector_size(VEC_BYTES)));
typedef uint8_t vu8 __attribute__((vector_size(VEC_BYTES)));
typedef int16_t vi16 __attribute__((vector_size(VEC_BYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VEC_BYTES)));
typedef int32_t vi32 __attribute__((vector_size(VEC_BYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VEC_BYTES)));
typedef int64_t vi64 __attribute__((vector_size(VEC_BYTES)));
typedef uint64_t vu64 __attribute__((vector_size(VEC_BYTES)));
// LANES32 16-bit values: half a vector.
typedef uint16_t vhalves __attribute__((vector_size(VEC_BYTES / 2)));

// Loads and stores need no alignment. Cast to and from the lanes' type.
VEC_INLINE vu8 v_load(const void *from) {
    vu8 v;
    memcpy(&v, from, sizeof v);
    return v;
}
VEC_INLINE void v_store(void *to, vu8 v) { memcpy(to, &v, sizeof v); }

VEC_INLINE vi32 v_splat_i32(int32_t x) { return x + (vi32){0}; }
VEC_INLINE vi64 v_splat_i64(int64_t x) { return x + (vi64){0}; }
VEC_INLINE vf32 v_splat_f32(float x) { return x - (vf32){0}; } // minus keeps the sign of -0
VEC_INLINE vf64 v_splat_f64(double x) { return x - (vf64){0}; }

// 0, 1, 2, ...
VEC_INLINE vi32 v_iota_i32(void) {
    static const int32_t lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (vi32)v_load(lanes);
}
VEC_INLINE vi64 v_iota_i64(void) {
    static const int64_t lanes[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    return (vi64)v_load(lanes);
}

#if VEC_BYTES == 64
#include "simd/avx512.h"
#elif VEC_BYTES == 32
#include "simd/avx2.h"
#else
#include "simd/baseline.h"
#endif

VEC_INLINE vf32 v_select_f32(m32 m, vf32 yes, vf32 no) {
    return (vf32)v_select_i32(m, (vi32)yes, (vi32)no);
}
VEC_INLINE vf64 v_select_f64(m64 m, vf64 yes, vf64 no) {
    return (vf64)v_select_i64(m, (vi64)yes, (vi64)no);
}

VEC_INLINE vf32 v_from_bf16(vhalves h) { return (vf32)(v_widen_halves(h) << 16); }

VEC_INLINE vhalves v_to_bf16(vf32 x) {
    const vu32 bits = (vu32)x;
    const vu32 rounded = bits + 0x7FFF + ((bits >> 16) & 1), quiet = bits | 0x400000;
    return v_narrow_halves((vu32)v_select_i32(v_eq_f32(x, x), (vi32)rounded, (vi32)quiet) >> 16);
}

// `count` (up to LANES32) elements of f16, bf16 or f32, as f32. Other lanes are 0. Pass constants
// where speed matters.
VEC_INLINE vf32 v_load_as_f32(const void *from, oar_dtype dtype, int count) {
    if (dtype == OAR_F32)
        return (vf32)(count == LANES32 ? v_load(from) : v_load_part(from, count * 4));
    vhalves h;
    if (count == LANES32) {
        memcpy(&h, from, sizeof h);
    } else {
        const vu8 part = v_load_part(from, count * 2);
        memcpy(&h, &part, sizeof h);
    }
    return dtype == OAR_F16 ? v_from_f16(h) : v_from_bf16(h);
}

VEC_INLINE void v_store_from_f32(void *to, oar_dtype dtype, int count, vf32 x) {
    if (dtype == OAR_F32) {
        count == LANES32 ? v_store(to, (vu8)x) : v_store_part(to, count * 4, (vu8)x);
        return;
    }
    const vhalves h = dtype == OAR_F16 ? v_to_f16(x) : v_to_bf16(x);
    if (count == LANES32) {
        memcpy(to, &h, sizeof h);
    } else {
        vu8 part = {0};
        memcpy(&part, &h, sizeof h);
        v_store_part(to, count * 2, part);
    }
}
