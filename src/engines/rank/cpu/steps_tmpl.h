// The steps from each key of a row to the next, which show whether it is in order already.
#pragma once

#include "engines/rank/cpu/keys_tmpl.h"

typedef struct step_bits {
    uint32_t rises, falls;
} step_bits;

// Of `count` steps, at most LANES.
VEC_INLINE step_bits steps_from(const char *from, int64_t count, word flip, oar_dtype kind) {
    const char *next = from + oar_dtype_size(kind);
    const bool whole = count == LANES;
    const vword a = whole ? load_elements(from, kind) : load_few_elements(from, count, kind);
    const vword b = whole ? load_elements(next, kind) : load_few_elements(next, count, kind);
    const vword before = kind_key(a, kind) ^ flip, after = kind_key(b, kind) ^ flip;
    return (step_bits){MASK_BITS(less(before, after)), MASK_BITS(less(after, before))};
}

VEC_INLINE int steps_as(const oar_row *row, const char *elements, int64_t count, uint64_t *repeats,
                        oar_dtype kind) {
    const word flip = key_flip(row, kind);
    const int size = oar_dtype_size(kind);
    uint64_t rose = 0, fell = 0, stayed = 0;
    for (int64_t at = 0; at < count && !(rose && fell); at += 64) {
        const int64_t steps = oar_min_i64(count - at, 64);
        uint64_t moved = 0;
        ROLLED
        for (int64_t i = 0; i < steps; i += LANES) {
            const char *from = elements + (at + i) * size;
            const step_bits s = i + LANES <= steps ? steps_from(from, LANES, flip, kind)
                                                   : steps_from(from, steps - i, flip, kind);
            rose |= s.rises;
            fell |= s.falls;
            moved |= (uint64_t)(s.rises | s.falls) << i;
        }
        stayed |= *repeats++ = ~moved & UINT64_MAX >> (64 - steps);
    }
    return (rose ? OAR_RISES : 0) | (fell ? OAR_FALLS : 0) | (stayed ? OAR_REPEATS : 0);
}

static int steps(const oar_row *row, const char *elements, int64_t count, uint64_t *repeats) {
    return WITH_KIND(row->dtype, steps_as, row, elements, count, repeats);
}

static void count_from(int64_t first, int64_t step, int64_t count, int64_t *indices) {
    vi64 next = v_iota_i64() * step + first;
    int64_t i = 0;
    for (; i + LANES64 <= count; i += LANES64, next += step * LANES64)
        v_store(indices + i, (vu8)next);
    v_store_part(indices + i, (int)(count - i) * 8, (vu8)next);
}
