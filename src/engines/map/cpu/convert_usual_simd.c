// Shortcuts for the usual values, which are not NaN and fit an int32.
#include "engines/map/cpu/convert.h"
#include "simd/widths.h"

enum { VECTORS = 4, STEP = VECTORS * LANES32 };

VEC_INLINE vi32 truncate_vector(const char *source, oar_dtype from, int64_t i) {
    if (from == OAR_F64)
        return v_truncate_f64((vf64)v_load(source + i * 8),
                              (vf64)v_load(source + i * 8 + VEC_BYTES));
    return v_truncate_f32(v_load_as_f32(source + i * (from == OAR_F32 ? 4 : 2), from, LANES32));
}

VEC_INLINE void store_wide(char *target, oar_dtype to, int64_t i, vi32 v) {
    if (to == OAR_U32)
        v_store(target + 4 * i, (vu8)v);
    for (int high = 0; to != OAR_U32 && high < 2; high++)
        v_store(target + 8 * i + high * VEC_BYTES,
                to == OAR_F64 ? (vu8)v_widen_to_f64(v, high) : (vu8)v_widen_i32(v, high));
}

VEC_INLINE void store_integers(char *target, int size, bool is_signed, const vi32 v[VECTORS]) {
    if (size == 1)
        v_store(target, v_saturate_to_8(v, is_signed));
    for (int k = 0; size == 2 && k < VECTORS / 2; k++)
        v_store(target + k * VEC_BYTES, v_saturate_to_16(v + 2 * k, is_signed));
    for (int k = 0; size >= 4 && k < VECTORS; k++)
        store_wide(target, size == 4 ? OAR_U32 : OAR_U64, k * LANES32,
                   is_signed ? v[k] : v_max_i32(v[k], (vi32){0}));
}

// The last step is moved back to fit.
VEC_INLINE int64_t truncate_as(const char *source, oar_dtype from, char *target, int size,
                               bool is_signed, int64_t count) {
    for (int64_t done = 0; done < count; done += STEP) {
        const int64_t at = oar_min_i64(done, count - STEP);
        vi32 v[VECTORS];
#pragma GCC unroll 4
        for (int k = 0; k < VECTORS; k++)
            v[k] = truncate_vector(source, from, at + k * LANES32);
        const vi32 least = v_min_i32(v_min_i32(v[0], v[1]), v_min_i32(v[2], v[3]));
        if (v_bits_m32(v_eq_i32(least, v_splat_i32(INT32_MIN))))
            return done;
        store_integers(target + at * size, size, is_signed, v);
    }
    return count;
}

VEC_INLINE int64_t truncate_to(const char *source, oar_dtype from, char *target, int size,
                               bool is_signed, int64_t count) {
    return is_signed ? truncate_as(source, from, target, size, true, count)
                     : truncate_as(source, from, target, size, false, count);
}

VEC_INLINE int64_t truncate_from(const oar_cast_plan *plan, const char *source, oar_dtype from,
                                 char *target, int64_t count) {
    const bool is_signed = plan->range.least < 0;
    switch (oar_dtype_size(plan->to)) {
    case 1: return truncate_to(source, from, target, 1, is_signed, count);
    case 2: return truncate_to(source, from, target, 2, is_signed, count);
    case 4: return truncate_to(source, from, target, 4, is_signed, count);
    default: return truncate_to(source, from, target, 8, is_signed, count);
    }
}

VEC_INLINE vi32 load_narrow(const char *source, oar_dtype from, int64_t i) {
    switch (from) {
    case OAR_BOOL:
        return v_min_i32((vi32)v_load_u8_as_u32((const uint8_t *)source + i), v_splat_i32(1));
    case OAR_U8: return (vi32)v_load_u8_as_u32((const uint8_t *)source + i);
    case OAR_I8: return v_load_signed(source + i, 1);
    case OAR_I16: return v_load_signed(source + 2 * i, 2);
    default: return v_load_signed(source + 2 * i, 2) & 0xFFFF;
    }
}

// To U32, U64 or F64.
VEC_INLINE void widen_as(const char *source, oar_dtype from, char *target, oar_dtype to,
                         int64_t count) {
    const int64_t last = count - LANES32;
#pragma GCC unroll 4
    for (int64_t at = 0; at < last; at += LANES32)
        store_wide(target, to, at, load_narrow(source, from, at));
    store_wide(target, to, last, load_narrow(source, from, last));
}

VEC_INLINE int64_t widen_from(const oar_cast_plan *plan, const char *source, oar_dtype from,
                              char *target, int64_t count) {
    switch (plan->to) {
    case OAR_U32: widen_as(source, from, target, OAR_U32, count); return count;
    case OAR_U64: widen_as(source, from, target, OAR_U64, count); return count;
    default: widen_as(source, from, target, OAR_F64, count); return count;
    }
}

// To F32 or F64.
VEC_INLINE int64_t float_small_integers(const char *source, char *target, oar_dtype to,
                                        int64_t count) {
    for (int64_t done = 0; done < count; done += LANES32) {
        const int64_t at = oar_min_i64(done, count - LANES32);
        const vu64 low = (vu64)v_load(source + 8 * at),
                   high = (vu64)v_load(source + 8 * at + VEC_BYTES);
        const vu64 beyond = ((low + (1U << 31)) | (high + (1U << 31))) >> 32;
        if (v_bits_m64(v_not_m64(v_eq_i64((vi64)beyond, (vi64){0}))))
            return done;
        const vi32 v = (vi32)v_even_items((vu8)low, (vu8)high, 4);
        if (to == OAR_F32)
            v_store(target + 4 * at, (vu8) __builtin_convertvector(v, vf32));
        else
            store_wide(target, OAR_F64, at, v);
    }
    return count;
}

// To F16 or BF16.
VEC_INLINE int64_t halve_small_integers(const char *source, char *target, oar_dtype to,
                                        int64_t count) {
    for (int64_t done = 0; done < count; done += 2 * LANES32) {
        const int64_t at = oar_min_i64(done, count - 2 * LANES32);
        const vu32 v[2] = {(vu32)v_load(source + 4 * at),
                           (vu32)v_load(source + 4 * at + VEC_BYTES)};
        const vu32 inexact = ((v[0] + (1U << 24)) | (v[1] + (1U << 24))) >> 25;
        if (v_bits_m32(v_lt_i32((vi32){0}, (vi32)inexact)))
            return done;
        vi32 rounded[2];
        for (int k = 0; k < 2; k++) {
            const vf32 x = __builtin_convertvector((vi32)v[k], vf32);
            if (to == OAR_F16)
                v_store_from_f32(target + 2 * (at + k * LANES32), OAR_F16, LANES32, x);
            rounded[k] = (vi32)(((vu32)x + 0x7FFF + ((vu32)x >> 16 & 1)) >> 16);
        }
        if (to == OAR_BF16)
            v_store(target + 2 * at, v_saturate_to_16(rounded, false));
    }
    return count;
}

VEC_INLINE int64_t double_numbers(const char *source, oar_dtype from, char *target, int64_t count) {
    for (int64_t done = 0; done < count; done += LANES32) {
        const int64_t at = oar_min_i64(done, count - LANES32);
        const vf32 x = v_load_as_f32(source + at * (from == OAR_F32 ? 4 : 2), from, LANES32);
        if (v_bits_m32(v_not_m32(v_eq_f32(x, x))))
            return done;
        v_store(target + 8 * at, (vu8)v_widen_f32(x, false));
        v_store(target + 8 * at + VEC_BYTES, (vu8)v_widen_f32(x, true));
    }
    return count;
}

VEC_INLINE int64_t convert_floats(const oar_cast_plan *plan, const char *source, oar_dtype from,
                                  char *target, int64_t count) {
    return plan->to == OAR_F64 ? double_numbers(source, from, target, count)
                               : truncate_from(plan, source, from, target, count);
}

int64_t OAR_SIMD_NAME(oar_cast_usual)(const oar_cast_plan *plan, const char *source, char *target,
                                      int64_t count) {
    switch (count < STEP ? OAR_DTYPE_NONE : plan->from) {
    case OAR_BOOL: return widen_from(plan, source, OAR_BOOL, target, count);
    case OAR_I8: return widen_from(plan, source, OAR_I8, target, count);
    case OAR_U8: return widen_from(plan, source, OAR_U8, target, count);
    case OAR_I16: return widen_from(plan, source, OAR_I16, target, count);
    case OAR_U16: return widen_from(plan, source, OAR_U16, target, count);
    case OAR_I32:
        return plan->to == OAR_F16 ? halve_small_integers(source, target, OAR_F16, count)
                                   : halve_small_integers(source, target, OAR_BF16, count);
    case OAR_I64:
        return plan->to == OAR_F32 ? float_small_integers(source, target, OAR_F32, count)
                                   : float_small_integers(source, target, OAR_F64, count);
    case OAR_F16: return convert_floats(plan, source, OAR_F16, target, count);
    case OAR_BF16: return convert_floats(plan, source, OAR_BF16, target, count);
    case OAR_F32: return convert_floats(plan, source, OAR_F32, target, count);
    case OAR_F64: return truncate_from(plan, source, OAR_F64, target, count);
    default: return 0;
    }
}
