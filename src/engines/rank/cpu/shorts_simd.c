// A network on 16-bit lanes, of which a vector has twice as many.
#include "engines/rank/cpu/cheap_networks.h"
#include "simd/ordered.h"

#define WORD_BITS 16
typedef int16_t word;
typedef vi16 vword;

VEC_INLINE void exchange(vword *low, vword *high) {
    const vu8 a = (vu8)*low, b = (vu8)*high;
    *low = (vword)v_lesser_of(a, b, OAR_I16, false);
    *high = (vword)v_greater_of(a, b, OAR_I16, false);
}

#include "engines/rank/cpu/network_tmpl.h"

// The words from `at` on, less `least`. Where they end, lanes of 16 ones.
VEC_INLINE vu32 load_offsets(const int32_t *words, int64_t count, int64_t at, int32_t least) {
    if (at + LANES32 <= count)
        return (vu32)v_load(words + at) - (uint32_t)least;
    const vu32 last = (vu32)v_load(words + count - LANES32) - (uint32_t)least;
    const m32 taken = v_lt_i32(v_iota_i32(), v_splat_i32((int32_t)(at + LANES32 - count)));
    return (vu32)v_select_i32(taken, v_splat_i32(UINT16_MAX), (vi32)last);
}

// The first `filled` vectors have words, and the first `whole` always do.
VEC_INLINE void sort_shorts(vword *shorts, int64_t filled, const int count, const int whole) {
    vword v[MOST_VECTORS];
    UNROLLED
    for (int i = 0; i < count; i++)
        v[i] = i <= whole || i < filled ? shorts[i] : INT16_MAX + (vword){0};
    sort_vectors(v, count);
    UNROLLED
    for (int i = 0; i < count; i++)
        shorts[i] = v[i];
}

static __attribute__((noinline)) void run_network(vword *shorts, int64_t count) {
    WITH_COUNT(count, sort_shorts, shorts, (count + LANES - 1) / LANES);
}

void OAR_SIMD_NAME(oar_sort_shorts)(const char *elements, int64_t count, int16_t flip,
                                    char *values) {
    vword shorts[MOST_VECTORS];
    const int64_t whole = (count - 1) / LANES, last = count - LANES;
    ROLLED
    for (int64_t i = 0; i < whole; i++)
        shorts[i] = load((const word *)elements + i * LANES) ^ flip;
    const vu8 taken = (vu8)(iota() < (word)(whole * LANES - last));
    const vu8 rest = (vu8)(load((const word *)elements + last) ^ flip);
    shorts[whole] = (vword)((rest & ~taken) | ((vu8)(INT16_MAX + (vword){0}) & taken));
    run_network(shorts, count);
    ROLLED
    for (int64_t i = 0; i < whole; i++)
        store((word *)values + i * LANES, shorts[i] ^ flip);
    store((word *)values + last, load((const word *)shorts + last) ^ flip);
}

VEC_INLINE void widen(const vword *shorts, int64_t at, int32_t least, int32_t *words) {
    vhalves halves;
    memcpy(&halves, (const word *)shorts + at, sizeof halves);
    v_store(words + at, (vu8)((v_widen_halves(halves) ^ 0x8000) + (uint32_t)least));
}

void OAR_SIMD_NAME(oar_sort_as_shorts)(int32_t *words, int64_t count, int32_t least) {
    vword shorts[MOST_VECTORS];
    ROLLED
    for (int64_t at = 0; at < count; at += LANES) {
        const vu32 pairs = load_offsets(words, count, at, least) |
                           load_offsets(words, count, at + LANES32, least) << 16;
        shorts[at / LANES] = (vword)(pairs ^ 0x80008000);
    }
    run_network(shorts, count);
    ROLLED
    for (int64_t at = 0; at + LANES32 < count; at += LANES32)
        widen(shorts, at, least, words);
    widen(shorts, count - LANES32, least, words);
}
