// Copying a run of bytes, for SIMD sources.
#pragma once

#include "simd/vec.h"

// Of at least a vector.
VEC_INLINE void move_run(const char *source, char *target, int64_t bytes) {
    enum { LIBRARY_BYTES = 2048, ALIAS_BYTES = 4096, NEAR_BYTES = 256 };
    // The C library can write lines without reading them. It is slow where the two sides are a few
    // bytes apart within their pages.
    const uintptr_t apart = ((uintptr_t)target - (uintptr_t)source) % ALIAS_BYTES;
    if (bytes >= LIBRARY_BYTES &&
        (apart % 16 == 0 || (apart > NEAR_BYTES && apart < ALIAS_BYTES - NEAR_BYTES))) {
        memcpy(target, source, (size_t)bytes);
        return;
    }
    v_store(target, v_load(source));
    int64_t at = VEC_BYTES - (int64_t)((uintptr_t)target % VEC_BYTES);
#pragma GCC unroll 2
    for (; at < bytes - VEC_BYTES; at += VEC_BYTES)
        v_store(target + at, v_load(source + at));
    v_store(target + bytes - VEC_BYTES, v_load(source + bytes - VEC_BYTES));
}
