// Sorting words in memory by one network.
#pragma once

#include "engines/rank/cpu/word_vec.h"

#include "engines/rank/cpu/network_tmpl.h"

// For more words than `whole` vectors hold. Vectors that would pass the end are moved back.
// While they are sorted, words are raised by `offset`, and none then exceeds `padding`.
VEC_INLINE void sort_in_vectors(word *words, int64_t length, word offset, word padding,
                                const int count, const int whole) {
    const int64_t last = length - LANES;
    vword v[MOST_VECTORS];
    UNROLLED
    for (int i = 0; i < count; i++) {
        const int64_t at = i < whole ? i * LANES : oar_min_i64(i * LANES, last);
        v[i] = (vword)((vuword)load(words + at) + (uword)offset);
        if (i >= whole)
            v[i] = choose(less(iota() + (word)last, splat(i * LANES)), splat(padding), v[i]);
    }
    sort_vectors(v, count);
    UNROLLED
    for (int i = count - 1; i >= 0; i--) {
        const int64_t at = i < whole ? i * LANES : oar_min_i64(i * LANES, last);
        const vword sorted = i < whole ? v[i] : rotate(v[i], i * LANES - at);
        store(words + at, (vword)((vuword)sorted - (uword)offset));
    }
}
