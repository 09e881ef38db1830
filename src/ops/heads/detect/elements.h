// A field's elements in vectors, whatever its dtype.
#pragma once

#include "ops/heads/detect/plan.h"
#include "simd/vec.h"

// The bytes of an element. A wide dtype (see oar_is_wide) gets 2, which never equals its stride, so
// no caller takes its elements for a vector.
VEC_INLINE int width_of(oar_dtype dtype) {
    return dtype == OAR_F32 ? 4 : dtype == OAR_I8 || dtype == OAR_U8 ? 1 : 2;
}

VEC_INLINE int32_t signed_at(const char *at, int width) {
    return width == 1   ? *(const int8_t *)at
           : width == 2 ? *(const int16_t *)at
                        : *(const int32_t *)at;
}

// LANES32 elements, zero-extended.
VEC_INLINE vu32 load_widened(const char *at, int width) {
    if (width == 1)
        return v_load_u8_as_u32((const uint8_t *)at);
    if (width == 4)
        return (vu32)v_load(at);
    vhalves halves;
    memcpy(&halves, at, sizeof halves);
    return v_widen_halves(halves);
}

// `bits` are zero-extended. `dtype` is the field's: pass a constant where speed matters.
VEC_INLINE vf32 as_real(const oar_field *field, oar_dtype dtype, vu32 bits) {
    switch (dtype) {
    case OAR_F32: return (vf32)bits;
    case OAR_F16: return v_from_f16(v_narrow_halves(bits));
    case OAR_BF16: return (vf32)(bits << 16);
    case OAR_I8: bits = (vu32)((vi32)(bits << 24) >> 24); break;
    case OAR_I16: bits = (vu32)((vi32)(bits << 16) >> 16); break;
    default: break;
    }
    return (__builtin_convertvector((vi32)bits, vf32) - field->zero_point) * field->scale;
}
