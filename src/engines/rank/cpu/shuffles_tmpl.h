// Moving the lanes of a `vword`, each of which is a `word` of WORD_BITS.
#pragma once

#include "simd/vec.h"

enum { WORD_SIZE = WORD_BITS / 8, LANES = VEC_BYTES / WORD_SIZE, MOST_VECTORS = VEC_BYTES / 2 };

// For loops whose counter must become a constant, so that arrays of vectors stay in registers.
#ifdef OARLOCK_SANITIZED
#define UNROLLED
#elif defined __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif
// For short loops that would only grow.
#define ROLLED _Pragma("GCC unroll 1")

VEC_INLINE vword load(const word *from) { return (vword)v_load(from); }
VEC_INLINE void store(word *to, vword v) { v_store(to, (vu8)v); }

// 0, 1, 2, ... in a form that the compiler folds early enough for `shuffle`.
VEC_INLINE vword iota(void) {
#if VEC_BYTES * 8 / WORD_BITS == 32
    return (vword){0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
                   16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
#elif VEC_BYTES * 8 / WORD_BITS == 16
    return (vword){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
#elif VEC_BYTES * 8 / WORD_BITS == 8
    return (vword){0, 1, 2, 3, 4, 5, 6, 7};
#elif VEC_BYTES * 8 / WORD_BITS == 4
    return (vword){0, 1, 2, 3};
#else
    return (vword){0, 1};
#endif
}

// Lane i is lane lanes[i] of `a` followed by `b`. For constant `lanes`, which the compiler turns
// into the best instructions that it has.
VEC_INLINE vword shuffle(vword a, vword b, vword lanes) {
#ifdef __clang__
    const vword from_a = (vword)(lanes < (word)LANES);
    return (__builtin_shufflevector(a, lanes) & from_a) |
           (__builtin_shufflevector(b, lanes) & ~from_a);
#else
    return __builtin_shuffle(a, b, lanes);
#endif
}

// Lane i is lane i ^ `mask`.
VEC_INLINE vword swap_lanes(vword v, int mask) { return shuffle(v, v, iota() ^ (word)mask); }

// `high` in the lanes whose number has `bit`, and `low` in the others.
VEC_INLINE vword blend(vword low, vword high, int bit) {
    return shuffle(low, high, iota() + (iota() & (word)bit) * (word)(LANES / bit));
}

// The lanes of one half (0 or 1) of `a` and `b` in turn.
VEC_INLINE vword zip(vword a, vword b, int half) {
    return shuffle(a, b, (iota() >> 1) + (iota() & 1) * (word)LANES + (word)(half * LANES / 2));
}

// The even (0) or the odd (1) lanes of `a`, and then of `b`.
VEC_INLINE vword unzip(vword a, vword b, int odd) { return shuffle(a, b, iota() * 2 + (word)odd); }

// Reads `count` vectors, one or an even number, lane by lane, and writes them vector by vector.
VEC_INLINE void interleave(vword *v, const int count) {
    const bool zips = (count & (count - 1)) == 0;
    const int rounds = __builtin_ctz(zips ? count : LANES);
    UNROLLED
    for (int round = 0; round < rounds; round++) {
        vword next[MOST_VECTORS];
        UNROLLED
        for (int i = 0; i < count; i++)
            next[i] = zips ? zip(v[i / 2], v[(i + count) / 2], i % 2)
                           : unzip(v[2 * i % count], v[2 * i % count + 1], 2 * i / count);
        UNROLLED
        for (int i = 0; i < count; i++)
            v[i] = next[i];
    }
}
