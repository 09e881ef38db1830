// Plain loops over the shared formulas, for the compiler to vectorise. It cannot do so for f16,
// so halves go by the vector layer.
#include "engines/map/cpu/convert.h"

#include "engines/copy/cpu/simd.h"
#include "math/cast.h"
#include "simd/vec.h"

enum { BATCH = 512, UNUSUAL_RUN = 4 * BATCH, ALIGNED_FROM = 4 * BATCH };

VEC_INLINE void load_each(const void *restrict source, oar_dtype from, void *restrict carried,
                          oar_dtype carrier, int64_t count, bool for_bool) {
    for (int64_t i = 0; i < count; i++) {
        switch (carrier) {
        case OAR_F32: ((float *)carried)[i] = oar_cast_load_f32(source, from, i, for_bool); break;
        case OAR_F64: ((double *)carried)[i] = oar_cast_load_f64(source, from, i, for_bool); break;
        case OAR_I32: ((int32_t *)carried)[i] = oar_cast_load_i32(source, from, i, for_bool); break;
        default: ((int64_t *)carried)[i] = oar_cast_load_i64(source, from, i, for_bool); break;
        }
    }
}

VEC_INLINE void load_narrow(const void *source, oar_dtype from, void *carried, oar_dtype carrier,
                            int64_t count) {
    carrier == OAR_F32 ? load_each(source, from, carried, OAR_F32, count, false)
                       : load_each(source, from, carried, OAR_I32, count, false);
}

// Of u8, f16, bf16 or f32.
VEC_INLINE vf32 load_floats(const void *source, oar_dtype from, int64_t i) {
    return from == OAR_U8
               ? __builtin_convertvector((vi32)v_load_u8_as_u32((const uint8_t *)source + i), vf32)
               : v_load_as_f32((const char *)source + i * (from == OAR_F32 ? 4 : 2), from, LANES32);
}

// To f16, bf16 or f32.
VEC_INLINE void convert_floats(const void *source, oar_dtype from, void *target, oar_dtype to,
                               int64_t count) {
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + LANES32 <= count; i += LANES32) {
        const vf32 x = load_floats(source, from, i);
        vu32 bits = (vu32)x;
        if (to == OAR_BF16 && from != OAR_U8) // which holds any byte
            bits += 0x7FFF + (bits >> 16 & 1);
        if (from != OAR_U8)
            bits = (vu32)v_select_i32(v_eq_f32(x, x), (vi32)bits, v_splat_i32(INT32_MAX));
        if (to == OAR_F32) {
            v_store((float *)target + i, (vu8)bits);
        } else {
            const vhalves h = to == OAR_F16 ? v_to_f16((vf32)bits) : v_narrow_halves(bits >> 16);
            memcpy((uint16_t *)target + i, &h, sizeof h);
        }
    }
    for (; i < count; i++)
        oar_cast_store_f32(target, to, (oar_cast_range){0}, i,
                           oar_cast_load_f32(source, from, i, false));
}

static void convert_to_half(const void *source, oar_dtype from, void *target, oar_dtype to,
                            int64_t count) {
    switch (from) {
    case OAR_F16: convert_floats(source, OAR_F16, target, OAR_BF16, count); break;
    case OAR_BF16: convert_floats(source, OAR_BF16, target, OAR_F16, count); break;
    case OAR_U8:
        to == OAR_F16 ? convert_floats(source, OAR_U8, target, OAR_F16, count)
                      : convert_floats(source, OAR_U8, target, OAR_BF16, count);
        break;
    default:
        to == OAR_F16 ? convert_floats(source, OAR_F32, target, OAR_F16, count)
                      : convert_floats(source, OAR_F32, target, OAR_BF16, count);
    }
}

static __attribute__((noinline)) void load(const oar_cast_plan *plan, const void *source,
                                           void *carried, int64_t count) {
    const bool for_bool = plan->to == OAR_BOOL;
    switch (plan->from) {
    case OAR_BOOL: load_narrow(source, OAR_BOOL, carried, plan->carrier, count); break;
    case OAR_I8: load_narrow(source, OAR_I8, carried, plan->carrier, count); break;
    case OAR_U8: load_narrow(source, OAR_U8, carried, plan->carrier, count); break;
    case OAR_I16: load_narrow(source, OAR_I16, carried, plan->carrier, count); break;
    case OAR_U16: load_narrow(source, OAR_U16, carried, plan->carrier, count); break;
    case OAR_U32: load_each(source, OAR_U32, carried, OAR_I64, count, false); break;
    case OAR_F16: convert_floats(source, OAR_F16, carried, OAR_F32, count); break;
    case OAR_BF16: load_each(source, OAR_BF16, carried, OAR_F32, count, false); break;
    case OAR_C64: load_each(source, OAR_C64, carried, OAR_F32, count, for_bool); break;
    default: load_each(source, OAR_C128, carried, OAR_F64, count, for_bool); break;
    }
}

VEC_INLINE void store_each(const void *restrict carried, oar_dtype carrier, void *restrict target,
                           oar_dtype to, oar_cast_range range, int64_t count) {
    // Only AVX-512 converts vectors to int64. One by one, a test is cheaper than the formula.
    const bool tests = VEC_BYTES < 64 && to == OAR_I64 && carrier >= OAR_F32;
    for (int64_t i = 0; i < count; i++) {
        const double x = !tests               ? 0
                         : carrier == OAR_F32 ? ((const float *)carried)[i]
                                              : ((const double *)carried)[i];
        if (tests && __builtin_expect(fabs(x) < 0x1p63, 1)) {
            ((int64_t *)target)[i] = (int64_t)x;
            continue;
        }
        switch (carrier) {
        case OAR_F32: oar_cast_store_f32(target, to, range, i, ((const float *)carried)[i]); break;
        case OAR_F64: oar_cast_store_f64(target, to, range, i, ((const double *)carried)[i]); break;
        case OAR_I32:
            oar_cast_store_i32(target, to, range, i, ((const int32_t *)carried)[i]);
            break;
        case OAR_I64:
            oar_cast_store_i64(target, to, range, i, ((const int64_t *)carried)[i]);
            break;
        default: oar_cast_store_u64(target, to, range, i, ((const uint64_t *)carried)[i]); break;
        }
    }
}

// False unless all the integers are small, so that a float holds them.
VEC_INLINE bool to_exact_floats(const uint64_t *restrict integers, bool is_signed,
                                float *restrict floats, int64_t count) {
    uint64_t bits = 0;
    for (int64_t i = 0; i < count; i++) {
        bits |= integers[i] + (is_signed ? 1 << 23 : 0);
        floats[i] = (float)(int32_t)integers[i];
    }
    return bits >> 24 == 0;
}

VEC_INLINE void store_half(const void *carried, oar_dtype carrier, void *target, oar_dtype to,
                           int64_t count) {
    float near[BATCH];
    const bool exact =
        carrier == OAR_F32 || ((carrier == OAR_I64 || carrier == OAR_U64) &&
                               to_exact_floats(carried, carrier == OAR_I64, near, count));
    for (int64_t i = 0; !exact && i < count; i++)
        near[i] = carrier == OAR_F64   ? oar_cast_for_half_f64(((const double *)carried)[i])
                  : carrier == OAR_I32 ? oar_cast_for_half_i32(((const int32_t *)carried)[i])
                  : carrier == OAR_I64 ? oar_cast_for_half_i64(((const int64_t *)carried)[i])
                                       : oar_cast_for_half_u64(((const uint64_t *)carried)[i]);
    convert_to_half(carrier == OAR_F32 ? carried : near, OAR_F32, target, to, count);
}

VEC_INLINE void store_from(const void *carried, oar_dtype carrier, void *target,
                           const oar_cast_plan *plan, int64_t count) {
    const oar_cast_range range = plan->range;
    switch (plan->to) {
    case OAR_BOOL: store_each(carried, carrier, target, OAR_BOOL, range, count); break;
    case OAR_U8: store_each(carried, carrier, target, OAR_U8, range, count); break;
    case OAR_U16: store_each(carried, carrier, target, OAR_U16, range, count); break;
    case OAR_I32: store_each(carried, carrier, target, OAR_I32, range, count); break;
    case OAR_U32: store_each(carried, carrier, target, OAR_U32, range, count); break;
    case OAR_I64: store_each(carried, carrier, target, OAR_I64, range, count); break;
    case OAR_U64: store_each(carried, carrier, target, OAR_U64, range, count); break;
    case OAR_F32: store_each(carried, carrier, target, OAR_F32, range, count); break;
    case OAR_F64: store_each(carried, carrier, target, OAR_F64, range, count); break;
    case OAR_C64: store_each(carried, carrier, target, OAR_C64, range, count); break;
    case OAR_C128: store_each(carried, carrier, target, OAR_C128, range, count); break;
    default: store_half(carried, carrier, target, plan->to, count); break;
    }
}

static __attribute__((noinline)) void store(const oar_cast_plan *plan, const void *carried,
                                            void *target, int64_t count) {
    switch (plan->carrier) {
    case OAR_F32: store_from(carried, OAR_F32, target, plan, count); break;
    case OAR_F64: store_from(carried, OAR_F64, target, plan, count); break;
    case OAR_I32: store_from(carried, OAR_I32, target, plan, count); break;
    case OAR_I64: store_from(carried, OAR_I64, target, plan, count); break;
    default: store_from(carried, OAR_U64, target, plan, count); break;
    }
}

VEC_INLINE void convert_each(const void *restrict source, oar_dtype from, void *restrict target,
                             oar_dtype to, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        oar_cast_store_i32(target, to, (oar_cast_range){0}, i,
                           oar_cast_load_i32(source, from, i, false));
}

VEC_INLINE void test_halves(const uint16_t *restrict halves, uint8_t *restrict bools,
                            int64_t count) {
    for (int64_t i = 0; i < count; i++)
        bools[i] = (halves[i] & 0x7FFF) != 0;
}

// Between narrow integers the compiler keeps to narrow lanes, if the carrier is never stored.
static void convert_narrow(const void *source, oar_dtype from, void *target, oar_dtype to,
                           int64_t count) {
    if (from >= OAR_F16)
        test_halves(source, target, count);
    else if (oar_dtype_size(from) == 2)
        to == OAR_BOOL ? convert_each(source, OAR_U16, target, OAR_BOOL, count)
                       : convert_each(source, OAR_U16, target, OAR_U8, count);
    else if (to != OAR_U16)
        convert_each(source, OAR_U8, target, OAR_BOOL, count);
    else if (from == OAR_BOOL)
        convert_each(source, OAR_BOOL, target, OAR_U16, count);
    else
        from == OAR_I8 ? convert_each(source, OAR_I8, target, OAR_U16, count)
                       : convert_each(source, OAR_U8, target, OAR_U16, count);
}

// False for the pairs of dtypes that need a buffer.
static bool convert_directly(const oar_cast_plan *plan, const void *source, void *target,
                             int64_t count) {
    const oar_dtype from = plan->from, to = plan->to;
    const bool to_half = to == OAR_F16 || to == OAR_BF16;
    // A store to the carrier's own dtype changes nothing but NaNs, which f16's load has seen to.
    if (to == plan->carrier && from <= OAR_F16)
        load(plan, source, target, count);
    else if ((from < OAR_I32 && to < OAR_I32) || (oar_dtype_size(from) == 2 && to == OAR_BOOL))
        convert_narrow(source, from, target, to, count);
    else if (to_half && (from == OAR_U8 || (from >= OAR_F16 && from <= OAR_F32)))
        convert_to_half(source, from, target, to, count);
    else if (!to_half && from == plan->carrier)
        store(plan, source, target, count);
    else if (from == OAR_BF16 && to == OAR_F32)
        convert_floats(source, OAR_BF16, target, OAR_F32, count);
    else
        return false;
    return true;
}

static void convert(const oar_cast_plan *plan, const char *source, char *target, int64_t count) {
    if (convert_directly(plan, source, target, count))
        return;
    _Alignas(64) char carried[BATCH * sizeof(double)];
    for (int64_t at = 0; at < count; at += BATCH) {
        const int64_t batch = oar_min_i64(BATCH, count - at);
        const char *from = source + at * oar_element_bytes(plan->from);
        if (plan->from != plan->carrier)
            load(plan, from, carried, batch);
        store(plan, plan->from != plan->carrier ? carried : from,
              target + at * oar_element_bytes(plan->to), batch);
    }
}

void OAR_SIMD_NAME(oar_cast_elements)(const oar_cast_plan *plan, const char *source, char *target,
                                      int64_t count) {
    const int64_t from_size = oar_element_bytes(plan->from), to_size = oar_element_bytes(plan->to);
    // AVX-512 converts any int64 as fast.
    const bool quick = oar_cast_has_shortcut(plan) && (VEC_BYTES < 64 || plan->from != OAR_I64);
    int64_t at = 0;
    if (count >= ALIGNED_FROM) { // the wider side's vectors then cross no lines
        at = from_size > to_size ? oar_items_to_line(source, 0, from_size)
                                 : oar_items_to_line(target, 0, to_size);
        if (at > 0)
            convert(plan, source, target, oar_round_up(at, LANES32));
    }
    while (at < count) {
        if (quick)
            at += OAR_SIMD_NAME(oar_cast_usual)(plan, source + at * from_size,
                                                target + at * to_size, count - at);
        const int64_t run = quick ? oar_min_i64(UNUSUAL_RUN, count - at) : count - at;
        if (run > 0)
            convert(plan, source + at * from_size, target + at * to_size, run);
        at += run;
    }
}
