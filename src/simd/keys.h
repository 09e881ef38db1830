// The keys of key.h on vectors. Pass a constant dtype where speed matters.
#pragma once

#include "math/key.h"
#include "simd/vec.h"

// Each lane is an element of at most 4 bytes, zero-extended. Its key is as wide as the element.
VEC_INLINE vu32 v_key32(vu32 bits, oar_dtype dtype) {
    uint32_t sign = 0x8000;
    int32_t infinity;
    switch (dtype) {
    case OAR_BOOL: return (vu32)v_min_i32((vi32)bits, v_splat_i32(1));
    case OAR_I8: return bits ^ 0x80;
    case OAR_I16: return bits ^ 0x8000;
    case OAR_I32: return bits ^ 0x80000000;
    case OAR_F16: infinity = 0x7C00; break;
    case OAR_BF16: infinity = 0x7F80; break;
    case OAR_F32: sign = 0x80000000, infinity = 0x7F800000; break;
    default: return bits;
    }
    const vu32 size = bits & (sign - 1);
    const vi32 key =
        v_select_i32(v_eq_i32((vi32)size, (vi32)bits), (vi32)(sign + size), (vi32)(sign - size));
    return (vu32)v_select_i32(v_lt_i32(v_splat_i32(infinity), (vi32)size),
                              v_splat_i32((int32_t)(sign | (sign - 1))), key);
}

// Each lane is an element of 8 bytes.
VEC_INLINE vu64 v_key64(vu64 bits, oar_dtype dtype) {
    const uint64_t sign = (uint64_t)1 << 63;
    if (dtype != OAR_F64)
        return dtype == OAR_I64 ? bits ^ sign : bits;
    const vu64 size = bits & (sign - 1);
    const vi64 key =
        v_select_i64(v_eq_i64((vi64)size, (vi64)bits), (vi64)(sign + size), (vi64)(sign - size));
    return (vu64)v_select_i64(v_lt_i64(v_splat_i64((int64_t)0x7FF << 52), (vi64)size),
                              v_splat_i64(-1), key);
}
