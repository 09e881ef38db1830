#pragma once

#include <stdint.h>

#include "simd/dispatch.h"

// Sorts words within 2^16 of `least`: more than a vector of them, and at most twice as many as
// their own network takes.
void OAR_SIMD_NAME(oar_sort_as_shorts)(int32_t *words, int64_t count, int32_t least);
