// Copying a run of bytes, for SIMD sources.
#pragma once

#include "simd/vec.h"

// Of a constant power of two. For more than a vector, gcc may turn memcpy into a string move.
VEC_INLINE void move_constant(const char *source, char *target, int bytes) {
    if (bytes < VEC_BYTES)
        memcpy(target, source, (size_t)bytes);
    for (int at = 0; at + VEC_BYTES <= bytes; at += VEC_BYTES)
        v_store(target + at, v_load(source + at));
}

enum { LIBRARY_RUN_BYTES = 2048 };

// Of at least a vector. The C library may take those of `library_bytes` or more.
VEC_INLINE void move_run(const char *source, char *target, int64_t bytes, int64_t library_bytes) {
    enum { ALIAS_BYTES = 4096, NEAR_BYTES = 256 };
    // The C library can write lines without reading them. It is slow where the two sides are a few
    // bytes apart within their pages.
    const uintptr_t apart = ((uintptr_t)target - (uintptr_t)source) % ALIAS_BYTES;
    if (bytes >= library_bytes &&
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
