// Floats to integers, for the usual values: those that an int32 holds.
#include "simd.h"
#include "simd/integers.h"

enum { VECTORS = 4, STEP = VECTORS * LANES32 };

VEC_INLINE vi32 truncate_vector(const char *source, oar_dtype from, int64_t i) {
    if (from == OAR_F64)
        return v_truncate_f64((vf64)v_load(source + i * 8),
                              (vf64)v_load(source + i * 8 + VEC_BYTES));
    return v_truncate_f32(v_load_as_f32(source + i * (from == OAR_F32 ? 4 : 2), from, LANES32));
}

VEC_INLINE void store_integers(char *target, int size, bool is_signed, const vi32 v[VECTORS]) {
    if (size == 1)
        v_store(target, v_saturate_to_8(v, is_signed));
    for (int k = 0; size == 2 && k < VECTORS / 2; k++)
        v_store(target + k * VEC_BYTES, v_saturate_to_16(v + 2 * k, is_signed));
    for (int k = 0; size >= 4 && k < VECTORS; k++) {
        const vi32 x = is_signed ? v[k] : v_max_i32(v[k], (vi32){0});
        if (size == 4) {
            v_store(target + k * VEC_BYTES, (vu8)x);
        } else {
            v_store(target + 2 * k * VEC_BYTES, (vu8)v_widen_i32(x, false));
            v_store(target + (2 * k + 1) * VEC_BYTES, (vu8)v_widen_i32(x, true));
        }
    }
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

int64_t OAR_SIMD_NAME(oar_cast_truncate)(const oar_cast_plan *plan, const char *source,
                                         char *target, int64_t count) {
    if (count < STEP)
        return 0;
    switch (plan->from) {
    case OAR_F16: return truncate_from(plan, source, OAR_F16, target, count);
    case OAR_BF16: return truncate_from(plan, source, OAR_BF16, target, count);
    case OAR_F32: return truncate_from(plan, source, OAR_F32, target, count);
    default: return truncate_from(plan, source, OAR_F64, target, count);
    }
}
