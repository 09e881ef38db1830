// The ways to pick bytes from a window, of which a loop is compiled for each that there is.
#pragma once

#include "simd/vec.h"

typedef enum v_picking { PICK_BYTES, PICK_PAIRS, PICK_QUADS, PICK_VBMI } v_picking;

// The fastest on this processor, for picks that keep aligned runs of `unit` bytes together.
VEC_INLINE v_picking v_best_picking(int unit) {
#if VEC_BYTES == 64
    return unit >= 2 ? PICK_PAIRS : __builtin_cpu_supports("avx512vbmi") ? PICK_VBMI : PICK_BYTES;
#else
    return VEC_BYTES > WINDOW_BYTES && unit >= 4 ? PICK_QUADS : PICK_BYTES;
#endif
}

// Of the window at `from`, which for quads is a whole vector.
VEC_INLINE vu8 v_pick(const void *from, vu8 picks, v_picking picking) {
    if (picking == PICK_QUADS)
        return (vu8)(v_permute_i32((vi32)v_load(from), (vi32)picks >> 2) & ~((vi32)picks >> 31));
    const vu8 window = v_load_window(from);
#if VEC_BYTES == 64
    // Written out, because the first processors with AVX-512 lack it and share this build.
    if (picking == PICK_VBMI) {
        const __mmask64 wanted = _mm512_testn_epi8_mask((__m512i)picks, _mm512_set1_epi8(-128));
        vu8 picked;
        __asm__("vpermb %1, %2, %0%{%3%}%{z%}"
                : "=v"(picked)
                : "v"(window), "v"(picks), "Yk"(wanted));
        return picked;
    }
#endif
    return v_pick_bytes(window, picks, picking == PICK_PAIRS);
}
