// Vectors of words, for the templates of this folder. WORD_BITS is 32 or 64.
#pragma once

#include "engines/rank/cpu/kernels.h"
#include "simd/keys.h"
#include "simd/partition.h"
#include "simd/transpose_lanes.h"
#include "simd/zip.h"

#if WORD_BITS == 32
typedef int32_t word;
typedef uint32_t uword;
typedef vi32 vword;
typedef vu32 vuword;
typedef m32 vmask;
#define WORD(name) v_##name##_i32
#define WORD_MIN INT32_MIN
#define WORD_MAX INT32_MAX
#define MASK_BITS v_bits_m32
#else
typedef int64_t word;
typedef uint64_t uword;
typedef vi64 vword;
typedef vu64 vuword;
typedef m64 vmask;
#define WORD(name) v_##name##_i64
#define WORD_MIN INT64_MIN
#define WORD_MAX INT64_MAX
#define MASK_BITS v_bits_m64
#endif

#include "engines/rank/cpu/shuffles_tmpl.h"

VEC_INLINE vword splat(word x) { return WORD(splat)(x); }

VEC_INLINE vword lesser(vword a, vword b) { return WORD(min)(a, b); }
VEC_INLINE vword greater(vword a, vword b) { return WORD(max)(a, b); }
VEC_INLINE vmask less(vword a, vword b) { return WORD(lt)(a, b); }
VEC_INLINE vmask equal(vword a, vword b) { return WORD(eq)(a, b); }
VEC_INLINE vword choose(vmask m, vword yes, vword no) { return WORD(select)(m, yes, no); }
VEC_INLINE word low_bits(int count) { return (word)(((uword)1 << count) - 1); }

VEC_INLINE void exchange(vword *low, vword *high) {
    const vword a = *low, b = *high;
#if VEC_BYTES < WORD_BITS // AVX2 has no minimum of 64-bit lanes, and SSE2 none of either width
    const vword difference = (a ^ b) & less(b, a);
    *low = a ^ difference;
    *high = b ^ difference;
#else
    *low = lesser(a, b);
    // On Intel's AVX-512 only one port compares 64-bit lanes, and it also does all shuffles.
    *high = VEC_BYTES == 64 && WORD_BITS == 64 ? a ^ b ^ *low : greater(a, b);
#endif
}

VEC_INLINE void transpose_lanes(vword v[LANES]) {
#if WORD_BITS == 32
    v_transpose_lanes_f32((vf32 *)v);
#else
    v_transpose_lanes_f64((vf64 *)v);
#endif
}

// Lane i is lane (i - by) mod LANES.
VEC_INLINE vword rotate(vword v, int64_t by) {
    return (vword)v_permute_i32((vi32)v, v_iota_i32() - (int32_t)by * (WORD_SIZE / 4));
}
