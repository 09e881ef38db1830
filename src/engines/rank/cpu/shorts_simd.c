// A network on 16-bit lanes, of which a vector has twice as many.
#include "engines/rank/cpu/shorts.h"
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

// The words from `at` on, less `least`. Past their end, the greatest 16-bit value pads them.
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

VEC_INLINE void widen(const vword *shorts, int64_t at, int32_t least, int32_t *words) {
    vhalves halves;
    memcpy(&halves, (const word *)shorts + at, sizeof halves);
    v_store(words + at, (vu8)((v_widen_halves(halves) ^ 0x8000) + (uint32_t)least));
}

void OAR_SIMD_NAME(oar_sort_as_shorts)(int32_t *words, int64_t count, int32_t least) {
    vword shorts[MOST_VECTORS];
    ROLLED
    for (int64_t at = 0; at < count; at += LANES) {
        // The order of the input does not matter, so two vectors simply interleave.
        const vu32 pairs = load_offsets(words, count, at, least) |
                           load_offsets(words, count, at + LANES32, least) << 16;
        shorts[at / LANES] = (vword)(pairs ^ 0x80008000);
    }
    WITH_COUNT(count, sort_shorts, shorts, (count + LANES - 1) / LANES);
    ROLLED
    for (int64_t at = 0; at + LANES32 < count; at += LANES32)
        widen(shorts, at, least, words);
    widen(shorts, count - LANES32, least, words);
}
