// Comparing lanes of any width. `type` is a constant: OAR_I8, OAR_I16, OAR_I32, OAR_I64, OAR_F32 or
// OAR_F64. With `nans`, floats compare as everywhere in the library: NaN is the greatest, and equal
// to itself. Without, which is quicker, neither side may be NaN.
#pragma once

#include <oarlock/tensor.h>

#include "simd/vec.h"

VEC_INLINE bool v_is_float(oar_dtype type) { return type == OAR_F32 || type == OAR_F64; }

#if VEC_BYTES == 64

VEC_INLINE m32 v_before_f32(vf32 a, vf32 b, bool nans) {
    return nans ? _mm512_mask_cmp_ps_mask(v_eq_f32(a, a), a, b, _CMP_NGE_UQ) : v_lt_f32(a, b);
}
VEC_INLINE m64 v_before_f64(vf64 a, vf64 b, bool nans) {
    return nans ? _mm512_mask_cmp_pd_mask(v_eq_f64(a, a), a, b, _CMP_NGE_UQ) : v_lt_f64(a, b);
}
VEC_INLINE m32 v_before_32(vu8 a, vu8 b, oar_dtype type, bool nans) {
    return type == OAR_F32 ? v_before_f32((vf32)a, (vf32)b, nans) : v_lt_i32((vi32)a, (vi32)b);
}
VEC_INLINE m64 v_before_64(vu8 a, vu8 b, oar_dtype type, bool nans) {
    return type == OAR_F64 ? v_before_f64((vf64)a, (vf64)b, nans) : v_lt_i64((vi64)a, (vi64)b);
}

// a < b ? yes : no
VEC_INLINE vu8 v_select_less(vu8 a, vu8 b, oar_dtype type, bool nans, vu8 yes, vu8 no) {
    const __m512i x = (__m512i)a, y = (__m512i)b;
    switch (oar_dtype_size(type)) {
    case 1:
        return (vu8)_mm512_mask_blend_epi8(_mm512_cmplt_epi8_mask(x, y), (__m512i)no, (__m512i)yes);
    case 2:
        return (vu8)_mm512_mask_blend_epi16(_mm512_cmplt_epi16_mask(x, y), (__m512i)no,
                                            (__m512i)yes);
    case 4: return (vu8)v_select_i32(v_before_32(a, b, type, nans), (vi32)yes, (vi32)no);
    default: return (vu8)v_select_i64(v_before_64(a, b, type, nans), (vi64)yes, (vi64)no);
    }
}

// Bit i says whether a < b in lane i.
VEC_INLINE uint64_t v_less_bits(vu8 a, vu8 b, oar_dtype type, bool nans) {
    switch (oar_dtype_size(type)) {
    case 1: return _mm512_cmplt_epi8_mask((__m512i)a, (__m512i)b);
    case 2: return _mm512_cmplt_epi16_mask((__m512i)a, (__m512i)b);
    case 4: return v_before_32(a, b, type, nans);
    default: return v_before_64(a, b, type, nans);
    }
}

// Sets all bits of the lanes of `flags` in which `a` or `b` is NaN.
VEC_INLINE vu8 v_flag_nans(vu8 flags, vu8 a, vu8 b, oar_dtype type) {
    if (type == OAR_F32)
        return (vu8)v_select_i32(_mm512_cmpunord_ps_mask((vf32)a, (vf32)b), v_splat_i32(-1),
                                 (vi32)flags);
    return (vu8)v_select_i64(_mm512_cmpunord_pd_mask((vf64)a, (vf64)b), v_splat_i64(-1),
                             (vi64)flags);
}

#else

VEC_INLINE vu8 v_before(vu8 a, vu8 b, oar_dtype type, bool nans) {
    switch (type) {
    case OAR_I8: return (vu8)((vi8)a < (vi8)b);
    case OAR_I16: return (vu8)((vi16)a < (vi16)b);
    case OAR_I32: return (vu8)v_lt_i32((vi32)a, (vi32)b);
    case OAR_I64: return (vu8)v_lt_i64((vi64)a, (vi64)b);
    case OAR_F32:
        return (vu8)(nans ? ~v_le_f32((vf32)b, (vf32)a) & v_eq_f32((vf32)a, (vf32)a)
                          : v_lt_f32((vf32)a, (vf32)b));
    default:
        return (vu8)(nans ? ~v_le_f64((vf64)b, (vf64)a) & v_eq_f64((vf64)a, (vf64)a)
                          : v_lt_f64((vf64)a, (vf64)b));
    }
}

VEC_INLINE vu8 v_select_less(vu8 a, vu8 b, oar_dtype type, bool nans, vu8 yes, vu8 no) {
    const vu8 less = v_before(a, b, type, nans);
#if VEC_BYTES == 32
    if (oar_dtype_size(type) < 4)
        return (vu8)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)less);
#endif
    return oar_dtype_size(type) == 8 ? (vu8)v_select_i64((m64)less, (vi64)yes, (vi64)no)
                                     : (vu8)v_select_i32((m32)less, (vi32)yes, (vi32)no);
}

VEC_INLINE uint64_t v_less_bits(vu8 a, vu8 b, oar_dtype type, bool nans) {
    const vu8 less = v_before(a, b, type, nans);
    const int size = oar_dtype_size(type);
    if (size >= 4)
        return size == 4 ? v_bits_m32((m32)less) : v_bits_m64((m64)less);
#if VEC_BYTES == 32
    if (size == 1)
        return (uint32_t)_mm256_movemask_epi8((__m256i)less);
    return (uint32_t)_mm_movemask_epi8(_mm_packs_epi16(_mm256_castsi256_si128((__m256i)less),
                                                       _mm256_extracti128_si256((__m256i)less, 1)));
#else
    // Each lane keeps a bit of its own, and a product adds them up at the top.
    const vu64 bits = (vu64)less & (size == 1 ? 0x8040201008040201 : 0x0008000400020001);
    const uint64_t ones = size == 1 ? 0x0101010101010101 : 0x0001000100010001;
    const int top = 64 - 8 * size;
    return bits[0] * ones >> top | bits[1] * ones >> top << 8 / size;
#endif
}

VEC_INLINE vu8 v_flag_nans(vu8 flags, vu8 a, vu8 b, oar_dtype type) {
#if VEC_BYTES == 32
    return flags | (type == OAR_F32 ? (vu8)_mm256_cmp_ps((vf32)a, (vf32)b, _CMP_UNORD_Q)
                                    : (vu8)_mm256_cmp_pd((vf64)a, (vf64)b, _CMP_UNORD_Q));
#else
    return flags |
           ~(type == OAR_F32 ? (vu8)(v_eq_f32((vf32)a, (vf32)a) & v_eq_f32((vf32)b, (vf32)b))
                             : (vu8)(v_eq_f64((vf64)a, (vf64)a) & v_eq_f64((vf64)b, (vf64)b)));
#endif
}

#endif

// `no` where the float `x` is NaN.
VEC_INLINE vu8 v_select_number(vu8 x, oar_dtype type, vu8 yes, vu8 no) {
    return type == OAR_F32 ? (vu8)v_select_i32(v_eq_f32((vf32)x, (vf32)x), (vi32)yes, (vi32)no)
                           : (vu8)v_select_i64(v_eq_f64((vf64)x, (vf64)x), (vi64)yes, (vi64)no);
}

// In a chain of these or of v_lesser_of, pass the result so far as `a`: it waits for less.
VEC_INLINE vu8 v_greater_of(vu8 a, vu8 b, oar_dtype type, bool nans) {
    if (v_is_float(type)) {
        const vu8 greater =
            type == OAR_F32 ? (vu8)v_max_f32((vf32)b, (vf32)a) : (vu8)v_max_f64((vf64)b, (vf64)a);
        return nans ? v_select_number(b, type, greater, b) : greater;
    }
    switch (type) {
#if VEC_BYTES == 64
    case OAR_I8: return (vu8)_mm512_max_epi8((__m512i)a, (__m512i)b);
    case OAR_I16: return (vu8)_mm512_max_epi16((__m512i)a, (__m512i)b);
#elif VEC_BYTES == 32
    case OAR_I8: return (vu8)_mm256_max_epi8((__m256i)a, (__m256i)b);
    case OAR_I16: return (vu8)_mm256_max_epi16((__m256i)a, (__m256i)b);
#endif
    case OAR_I32: return (vu8)v_max_i32((vi32)a, (vi32)b);
    case OAR_I64: return (vu8)v_max_i64((vi64)a, (vi64)b);
    default: return v_select_less(a, b, type, nans, b, a);
    }
}

// Of floats and of OAR_I16.
VEC_INLINE vu8 v_lesser_of(vu8 a, vu8 b, oar_dtype type, bool nans) {
    if (type == OAR_I16) {
#if VEC_BYTES == 64
        return (vu8)_mm512_min_epi16((__m512i)a, (__m512i)b);
#elif VEC_BYTES == 32
        return (vu8)_mm256_min_epi16((__m256i)a, (__m256i)b);
#else
        return v_select_less(a, b, type, false, a, b);
#endif
    }
    const vu8 lesser =
        type == OAR_F32 ? (vu8)v_min_f32((vf32)a, (vf32)b) : (vu8)v_min_f64((vf64)a, (vf64)b);
    return nans ? v_select_number(b, type, lesser, a) : lesser;
}
