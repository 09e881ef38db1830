// Vectors of keys that are KEY_BITS wide, under one set of names for both widths. These keys are
// signed (the top bit of key.h's is flipped), since AVX2 compares no others.
#pragma once

#include "simd/keys.h"

#define LANES (VEC_BYTES * 8 / KEY_BITS)
#define KEY_MIN (-KEY_MAX - 1)
#define FOR_WIDTH(name) OAR_PASTE(name, KEY_SUFFIX)

#if KEY_BITS == 32
#define FOR_KEYS(name) name##_keys32
#define KEY_SUFFIX i32
#define KEY_MAX INT32_MAX
#define KEY_DTYPE OAR_I32
#define v_bits v_bits_m32
typedef int32_t key;
typedef uint32_t ukey;
typedef vi32 vkey;
typedef vu32 vukey;
typedef m32 vmask;

// Runs `statement` with `constant` equal to `dtype`, and known to the compiler.
#define WITH_DTYPE(dtype, constant, statement)                                                     \
    switch (dtype) {                                                                               \
        DTYPE_CASE(case OAR_I8, OAR_I8, constant, statement)                                       \
        DTYPE_CASE(case OAR_I16, OAR_I16, constant, statement)                                     \
        DTYPE_CASE(case OAR_U16, OAR_U16, constant, statement)                                     \
        DTYPE_CASE(case OAR_I32, OAR_I32, constant, statement)                                     \
        DTYPE_CASE(case OAR_U32, OAR_U32, constant, statement)                                     \
        DTYPE_CASE(case OAR_F16, OAR_F16, constant, statement)                                     \
        DTYPE_CASE(case OAR_BF16, OAR_BF16, constant, statement)                                   \
        DTYPE_CASE(case OAR_F32, OAR_F32, constant, statement)                                     \
        DTYPE_CASE(default, OAR_U8, constant, statement)                                           \
    }

VEC_INLINE vkey v_keys_of_bits(vukey bits, oar_dtype dtype) {
    return (vkey)(v_key32(bits, dtype) ^ 0x80000000);
}

VEC_INLINE vukey v_load_bits(const void *from, int size) {
    if (size == 1)
        return v_load_u8_as_u32(from);
    if (size == 4)
        return (vukey)v_load(from);
    vhalves halves;
    memcpy(&halves, from, sizeof halves);
    return v_widen_halves(halves);
}
#else
#define FOR_KEYS(name) name##_keys64
#define KEY_SUFFIX i64
#define KEY_MAX INT64_MAX
#define KEY_DTYPE OAR_I64
#define v_bits v_bits_m64
typedef int64_t key;
typedef uint64_t ukey;
typedef vi64 vkey;
typedef vu64 vukey;
typedef m64 vmask;

#define WITH_DTYPE(dtype, constant, statement)                                                     \
    switch (dtype) {                                                                               \
        DTYPE_CASE(case OAR_I64, OAR_I64, constant, statement)                                     \
        DTYPE_CASE(case OAR_U64, OAR_U64, constant, statement)                                     \
        DTYPE_CASE(default, OAR_F64, constant, statement)                                          \
    }

VEC_INLINE vkey v_keys_of_bits(vukey bits, oar_dtype dtype) {
    return (vkey)(v_key64(bits, dtype) ^ (ukey)1 << 63);
}

VEC_INLINE vukey v_load_bits(const void *from, int size) { return (vukey)v_load(from); }
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): a label, a name and a statement
#define DTYPE_CASE(label, value, constant, statement)                                              \
    label : {                                                                                      \
        const oar_dtype constant = value;                                                          \
        statement;                                                                                 \
        break;                                                                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define v_splat FOR_WIDTH(v_splat)
#define v_iota FOR_WIDTH(v_iota)
#define v_lt FOR_WIDTH(v_lt)
#define v_eq FOR_WIDTH(v_eq)
#define v_min FOR_WIDTH(v_min)
#define v_max FOR_WIDTH(v_max)
#define v_select FOR_WIDTH(v_select)
#define v_lookup FOR_WIDTH(v_lookup)
#define v_increment FOR_WIDTH(v_increment)

VEC_INLINE vkey v_load_keys(const void *from, oar_dtype dtype) {
    return v_keys_of_bits(v_load_bits(from, oar_dtype_size(dtype)), dtype);
}

// The keys of `count` elements, below LANES, and then `padding`.
VEC_INLINE vkey v_load_some_keys(const void *from, oar_dtype dtype, int count, key padding) {
    const vu8 part = v_load_part(from, count * oar_dtype_size(dtype));
    return v_select(v_lt(v_iota(), v_splat(count)), v_load_keys(&part, dtype), v_splat(padding));
}
