// Loading integers into lanes of 64 bits.
#pragma once

#include <oarlock/tensor.h>

#include "simd/vec.h"

// LANES64 integers of `dtype`, a constant. A bool is loaded as its byte.
VEC_INLINE vi64 v_load_as_i64(const void *from, oar_dtype dtype) {
    const int size = oar_dtype_size(dtype);
    if (size == 8)
        return (vi64)v_load(from);
#if VEC_BYTES == 64
    switch (dtype) {
    case OAR_I8: return (vi64)_mm512_cvtepi8_epi64(_mm_loadl_epi64(from));
    case OAR_I16: return (vi64)_mm512_cvtepi16_epi64(_mm_loadu_si128(from));
    case OAR_U16: return (vi64)_mm512_cvtepu16_epi64(_mm_loadu_si128(from));
    case OAR_I32: return (vi64)_mm512_cvtepi32_epi64(_mm256_loadu_si256(from));
    case OAR_U32: return (vi64)_mm512_cvtepu32_epi64(_mm256_loadu_si256(from));
    default: return (vi64)_mm512_cvtepu8_epi64(_mm_loadl_epi64(from));
    }
#elif VEC_BYTES == 32
    int32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    switch (dtype) {
    case OAR_I8: return (vi64)_mm256_cvtepi8_epi64(_mm_cvtsi32_si128(bytes));
    case OAR_I16: return (vi64)_mm256_cvtepi16_epi64(_mm_loadl_epi64(from));
    case OAR_U16: return (vi64)_mm256_cvtepu16_epi64(_mm_loadl_epi64(from));
    case OAR_I32: return (vi64)_mm256_cvtepi32_epi64(_mm_loadu_si128(from));
    case OAR_U32: return (vi64)_mm256_cvtepu32_epi64(_mm_loadu_si128(from));
    default: return (vi64)_mm256_cvtepu8_epi64(_mm_cvtsi32_si128(bytes));
    }
#else
    switch (dtype) {
    case OAR_I8: return (vi64){((const int8_t *)from)[0], ((const int8_t *)from)[1]};
    case OAR_I16: return (vi64){((const int16_t *)from)[0], ((const int16_t *)from)[1]};
    case OAR_U16: return (vi64){((const uint16_t *)from)[0], ((const uint16_t *)from)[1]};
    case OAR_I32: return (vi64){((const int32_t *)from)[0], ((const int32_t *)from)[1]};
    case OAR_U32: return (vi64){((const uint32_t *)from)[0], ((const uint32_t *)from)[1]};
    default: return (vi64){((const uint8_t *)from)[0], ((const uint8_t *)from)[1]};
    }
#endif
}
