#include "ops/selection/bins/simd.h"

#include "math/lane.h"
#include "simd/widths.h"

#define LANE_TEMPLATE "ops/selection/bins/place_tmpl.h"
#include "simd/for_vectors.h"
#define LANE_TEMPLATE "ops/selection/bins/extent_tmpl.h"
#include "simd/for_vectors.h"

#define WIDEN_INTEGER_EXTENT(type)                                                                 \
    do {                                                                                           \
        const type *x = elements;                                                                  \
        type least = x[0], greatest = least;                                                       \
        for (int64_t i = 0; i < count; i++) {                                                      \
            least = x[i] < least ? x[i] : least;                                                   \
            greatest = x[i] > greatest ? x[i] : greatest;                                          \
        }                                                                                          \
        e->least = oar_min_i64(e->least, least);                                                   \
        e->greatest = oar_max_i64(e->greatest, greatest);                                          \
    } while (0)

static void widen_extent(const void *elements, oar_dtype carrier, int64_t count, oar_extent *e) {
    switch (carrier) {
    case OAR_I32: WIDEN_INTEGER_EXTENT(int32_t); break;
    case OAR_I64: WIDEN_INTEGER_EXTENT(int64_t); break;
    case OAR_F32: v_widen_extent_f32(elements, count, e); break;
    default: v_widen_extent_f64(elements, count, e); break;
    }
}

VEC_INLINE void place_reals_of(const char *elements, int size, int64_t count, const oar_edges e,
                               uint32_t *slots) {
    char last[LANES32 * sizeof(double)] = {0};
    const int64_t whole = count - count % LANES32;
    memcpy(last, elements + whole * size, (size_t)(count - whole) * size);
    for (int64_t i = 0; i < count; i += LANES32) {
        const char *x = i < whole ? elements + i * size : last;
        const vi32 found = size == 4 ? v_truncate_f32(v_place_f32((vf32)v_load(x), &e))
                                     : v_truncate_f64(v_place_f64((vf64)v_load(x), &e),
                                                      v_place_f64((vf64)v_load(x + VEC_BYTES), &e));
        v_store(slots + i, (vu8)found);
    }
}

static void place_reals(const void *elements, oar_dtype carrier, int64_t count,
                        const oar_edges *edges, uint32_t *slots) {
    if (carrier == OAR_F32)
        place_reals_of(elements, 4, count, *edges, slots);
    else
        place_reals_of(elements, 8, count, *edges, slots);
}

// Nearly always the differences fit 31 bits, and so lanes of 32.
VEC_INLINE uint64_t place_integers_of(const void *elements, oar_dtype carrier, int64_t count,
                                      uint64_t origin, uint32_t bins, uint32_t *restrict slots) {
    uint64_t all_bits = 0;
    uint32_t top = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bin = (uint64_t)oar_load_index(elements, carrier, i) - origin;
        const uint32_t low = (uint32_t)bin;
        all_bits |= carrier == OAR_I64 ? bin : 0;
        top = low > top ? low : top;
        slots[i] = low < bins ? low : bins;
    }
    return all_bits >> 31 ? UINT64_MAX : top;
}

static uint64_t place_integers(const void *elements, oar_dtype carrier, int64_t count,
                               int64_t origin, uint32_t bins, uint32_t *slots) {
    uint64_t top = carrier == OAR_I32
                       ? place_integers_of(elements, OAR_I32, count, (uint64_t)origin, bins, slots)
                       : place_integers_of(elements, OAR_I64, count, (uint64_t)origin, bins, slots);
    if (top <= INT32_MAX)
        return top;
    top = 0;
    for (volatile uint32_t *slot = slots; slot < slots + count; slot++) { // not worth vectors
        const uint64_t bin =
            (uint64_t)oar_load_index(elements, carrier, slot - slots) - (uint64_t)origin;
        top = bin > top ? bin : top;
        *slot = bin < bins ? (uint32_t)bin : bins;
    }
    return top;
}

// A group that is all in one bin, as most are in a map of classes, is counted at once.
static void count_slots(const uint32_t *slots, int64_t count, uint32_t *table, int64_t step,
                        oar_ahead ahead) {
    const uint32_t *end = slots + count;
    for (; end - slots >= OAR_GROUP; slots += OAR_GROUP) {
        oar_fetch_group(&ahead);
        vi32 differences = {0};
        for (int i = 0; i < OAR_GROUP; i += LANES32)
            differences |= (vi32)v_load(slots + i) ^ (int32_t)slots[0];
        if (v_bits_m32(v_eq_i32(differences, v_splat_i32(0))) == (1U << LANES32) - 1) {
            table[slots[0]] += OAR_GROUP;
            continue;
        }
#pragma GCC unroll 32
        for (int i = 0; i < OAR_GROUP; i++)
            (table + i % OAR_COPIES * step)[slots[i]]++;
    }
    while (slots < end)
        table[*slots++]++;
}

const oar_bin_loops OAR_SIMD_NAME(oar_bin_simd) = {widen_extent, place_reals, place_integers,
                                                   count_slots};
