// A row that fits two vectors. Each element's rank is the number that come before it.
#pragma once

#include "engines/rank/cpu/keys_tmpl.h"

VEC_INLINE void load_two(const oar_row *row, vword keys[2], oar_dtype kind) {
    const int64_t length = row->length;
    const word flip = key_flip(row, kind);
    const char *second = row->data + oar_min_i64(length, LANES) * oar_dtype_size(kind);
    keys[0] = kind_key(load_few_elements(row->data, oar_min_i64(length, LANES), kind), kind) ^ flip;
    keys[1] =
        kind_key(load_few_elements(second, oar_max_i64(length - LANES, 0), kind), kind) ^ flip;
}

static void rank_few(const oar_row *row, oar_ranks ranks, int64_t *indices) {
    vword keys[2];
    WITH_KIND(row->dtype, load_two, row, keys);
    const int64_t length = row->length;
    const uint64_t present = (UINT64_C(1) << length) - 1;
    uint8_t order[2 * LANES];
    for (int64_t i = 0; i < length; i++) {
        const uint64_t earlier = (UINT64_C(1) << i) - 1;
        const vword key = splat(((const word *)keys)[i]);
        const uint64_t below = MASK_BITS(less(keys[0], key)) | MASK_BITS(less(keys[1], key))
                                                                   << LANES;
        const uint64_t same = MASK_BITS(equal(keys[0], key)) | MASK_BITS(equal(keys[1], key))
                                                                   << LANES;
        order[__builtin_popcountll((below & present) | (same & earlier))] = (uint8_t)i;
    }
    for (int64_t rank = ranks.begin; rank < ranks.end; rank++)
        *indices++ = order[rank];
}
