#include "ops/selection/quantile/simd.h"

#include "engines/compact/compact.h"
#include "simd/vec.h"

// Adding the distance from infinity to the sign bit carries into that bit just for NaNs. No lane
// carries into the next, so lanes of 64 bits serve every width.
bool OAR_SIMD_NAME(oar_has_nan)(const void *elements, oar_dtype dtype, int64_t count) {
    const int size = oar_element_bytes(dtype);
    const uint64_t ones = UINT64_MAX / (UINT64_MAX >> (64 - 8 * size)); // a 1 in each element
    const uint64_t magnitude = oar_magnitude_bits(dtype);
    const uint64_t distance = magnitude - oar_greatest_distinct(dtype) * ones;
    const char *bytes = elements;
    const int rest = (int)(count * size % VEC_BYTES);
    const int64_t whole = count * size - rest;
    vu64 carries = ((vu64)v_load_part(bytes + whole, rest) & magnitude) + distance;
#pragma GCC unroll 4
    for (int64_t at = 0; at < whole; at += VEC_BYTES)
        carries |= ((vu64)v_load(bytes + at) & magnitude) + distance;
    uint64_t any = 0;
    for (int lane = 0; lane < LANES64; lane++)
        any |= carries[lane];
    return any & ~magnitude;
}
