// Turns a query of any real dtype into a bound on the keys of the table's dtype, so that every
// search counts the keys below a bound, whatever the side and the two dtypes.
#pragma once

#include "math/half.h"
#include "math/key.h"

// The elements that go before the query are those whose key is below `key`; with `inclusive`, also
// those whose key equals it.
typedef struct oar_bound {
    uint64_t key;
    bool inclusive;
} oar_bound;

// A query's exact value, high + low. Only a 64-bit integer needs `low`, for its last 11 bits.
typedef struct oar_exact {
    double high, low;
} oar_exact;

// `bits` is the element, zero-extended.
OAR_SHARED oar_exact oar_exact_of(uint64_t bits, oar_dtype dtype) {
    const uint32_t low_bits = (uint32_t)bits & 0x7FF;
    oar_exact x = {0, 0};
    switch (dtype) {
    case OAR_I8: x.high = (int8_t)bits; break;
    case OAR_I16: x.high = (int16_t)bits; break;
    case OAR_I32: x.high = (int32_t)bits; break;
    case OAR_I64: x.high = (double)(int64_t)(bits - low_bits), x.low = (int32_t)low_bits; break;
    case OAR_U64: x.high = (double)(bits - low_bits), x.low = (int32_t)low_bits; break;
    case OAR_F16: x.high = oar_f16_to_f32((uint16_t)bits); break;
    case OAR_BF16: x.high = oar_bf16_to_f32((uint16_t)bits); break;
    case OAR_F32: x.high = oar_f32_from_bits((uint32_t)bits); break;
    case OAR_F64: x.high = oar_f64_from_bits(bits); break;
    default: x.high = (uint32_t)bits; break;
    }
    return x;
}

// `key` is that of a value next to the query, which exceeds it by `excess` (NaN counts as 0).
OAR_SHARED oar_bound oar_bound_beside(uint64_t key, double excess, bool right) {
    const oar_bound bound = {key, (bool)((excess > 0) | (right & !(excess < 0)))};
    return bound;
}

OAR_SHARED oar_bound oar_bound_in_floats(oar_exact x, oar_dtype table, bool right) {
    const double sum = x.high + x.low;
    if (table == OAR_F64)
        return oar_bound_beside(oar_key64(oar_f64_bits(sum), table), x.high - sum + x.low, right);
    float near = (float)sum;
    uint32_t bits = oar_f32_bits(near);
    if (table != OAR_F32) {
        bits = table == OAR_F16 ? oar_f32_to_f16(near) : oar_f32_to_bf16(near);
        near = table == OAR_F16 ? oar_f16_to_f32((uint16_t)bits) : oar_bf16_to_f32((uint16_t)bits);
    }
    return oar_bound_beside(oar_key32(bits, table), x.high - near + x.low, right);
}

// An integer's key is its distance from the dtype's least value.
OAR_SHARED oar_bound oar_bound_in_narrow_integers(oar_exact x, double least, double most,
                                                  bool right) {
    const double sum = x.high + x.low, capped = sum < most ? sum : most;
    const uint32_t key = (uint32_t)((capped > least ? capped : least) - least);
    return oar_bound_beside(key, sum == sum ? sum - (key + least) : 1, right);
}

OAR_SHARED oar_bound oar_bound_in_wide_integers(oar_exact x, oar_dtype table, bool right) {
    const double least = table == OAR_I64 ? -0x1p63 : 0;
    const bool under = x.high < least, over = !(x.high < least + 0x1p64);
    const double high = (under | over) ? least : x.high;
    const uint64_t whole = table == OAR_I64 ? (uint64_t)(int64_t)high : (uint64_t)high;
    const double truncated = table == OAR_I64 ? (double)(int64_t)whole : (double)whole;
    const uint64_t key = oar_key64(whole + (uint64_t)(int32_t)(under ? 0 : x.low), table);
    return oar_bound_beside(over ? ~(uint64_t)0 : key, over ? 1 : x.high - truncated, right);
}

// Where the two dtypes are the same, this gives the query's own key, inclusive if `right`.
OAR_SHARED oar_bound oar_bound_of(oar_exact x, oar_dtype table, bool right) {
    switch (table) {
    case OAR_I8: return oar_bound_in_narrow_integers(x, -0x1p7, 0x1p7 - 1, right);
    case OAR_U8: return oar_bound_in_narrow_integers(x, 0, 0x1p8 - 1, right);
    case OAR_I16: return oar_bound_in_narrow_integers(x, -0x1p15, 0x1p15 - 1, right);
    case OAR_U16: return oar_bound_in_narrow_integers(x, 0, 0x1p16 - 1, right);
    case OAR_I32: return oar_bound_in_narrow_integers(x, -0x1p31, 0x1p31 - 1, right);
    case OAR_U32: return oar_bound_in_narrow_integers(x, 0, 0x1p32 - 1, right);
    case OAR_I64:
    case OAR_U64: return oar_bound_in_wide_integers(x, table, right);
    default: return oar_bound_in_floats(x, table, right);
    }
}
