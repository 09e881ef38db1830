// Networks that take fewer instructions than the words' own, for words that lie close enough.
#pragma once

#include <stdint.h>

#include "simd/dispatch.h"

// Words are at least `least`, and more than a vector of them.

// At most twice as many as their own network takes, within 2^16 of `least`.
void OAR_SIMD_NAME(oar_sort_as_shorts)(int32_t *words, int64_t count, int32_t least);

// The same from 16-bit elements to `values`. Inverting the bits of `flip` gives a signed key.
void OAR_SIMD_NAME(oar_sort_shorts)(const char *elements, int64_t count, int16_t flip,
                                    char *values);

// As many as the words' own network takes, within OAR_DOUBLES_RANGE of `least`.
#define OAR_DOUBLES_RANGE (UINT64_C(0x7FE) << 52)
#if VEC_BYTES < 64
void OAR_SIMD_NAME(oar_sort_as_doubles)(int64_t *words, int64_t count, int64_t least);
#endif
