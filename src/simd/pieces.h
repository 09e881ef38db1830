// A vector as pieces of 16 bytes, each with an address of its own.
#pragma once

#include "simd/vec.h"

typedef float vpiece __attribute__((vector_size(16)));

VEC_INLINE vpiece v_load_piece(const char *from) {
    vpiece piece;
    memcpy(&piece, from, sizeof piece);
    return piece;
}

// The pieces lie `pitch` bytes apart.
VEC_INLINE vu8 v_load_pieces(const void *first, int64_t pitch) {
    const char *from = first;
#if VEC_BYTES == 64
    const __m256 low = _mm256_set_m128(v_load_piece(from + pitch), v_load_piece(from));
    const __m256 high =
        _mm256_set_m128(v_load_piece(from + 3 * pitch), v_load_piece(from + 2 * pitch));
    return (vu8)_mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
#elif VEC_BYTES == 32
    return (vu8)_mm256_set_m128(v_load_piece(from + pitch), v_load_piece(from));
#else
    return (vu8)v_load_piece(from);
#endif
}

// `piece` is a constant.
VEC_INLINE void v_store_piece(void *to, vu8 v, int piece) {
    const vf32 lanes = (vf32)v;
    const vpiece taken = {lanes[4 * piece], lanes[4 * piece + 1], lanes[4 * piece + 2],
                          lanes[4 * piece + 3]};
    memcpy(to, &taken, sizeof taken);
}
