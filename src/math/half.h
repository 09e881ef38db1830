// f16 and bf16, held as uint16_t. Narrowing rounds to nearest even; NaN stays NaN.
#pragma once

#include "math/shared.h"

OAR_SHARED float oar_bf16_to_f32(uint16_t h) { return oar_f32_from_bits((uint32_t)h << 16); }

OAR_SHARED uint16_t oar_f32_to_bf16(float x) {
    const uint32_t bits = oar_f32_bits(x);
    if ((bits & 0x7FFFFFFF) > 0x7F800000)
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

OAR_SHARED float oar_f16_to_f32(uint16_t h) {
    const uint32_t sign = (uint32_t)(h & 0x8000) << 16, size = h & 0x7FFFU;
    if (size < 0x400)
        return oar_f32_from_bits(sign | oar_f32_bits((float)size * 0x1p-24F));
    if (size >= 0x7C00)
        return oar_f32_from_bits(sign | 0x7F800000 | size << 13 | (size > 0x7C00 ? 0x400000 : 0));
    return oar_f32_from_bits(sign | ((size << 13) + ((127 - 15) << 23)));
}

OAR_SHARED uint16_t oar_f32_to_f16(float x) {
    const uint32_t sign = oar_f32_bits(x) >> 16 & 0x8000, size = oar_f32_bits(x) & 0x7FFFFFFF;
    if (size > 0x7F800000)
        return (uint16_t)(sign | 0x7E00 | (size >> 13 & 0x3FF));
    if (size >= oar_f32_bits(65520.0F))
        return (uint16_t)(sign | 0x7C00);
    // The last place of 0.5f is the f16 subnormals' step, so the addition does the rounding.
    if (size < oar_f32_bits(0x1p-14F))
        return (uint16_t)(sign | (oar_f32_bits(oar_f32_from_bits(size) + 0.5F) & 0x7FF));
    return (uint16_t)(sign | (size - ((127 - 15) << 23) + 0xFFF + (size >> 13 & 1)) >> 13);
}

#ifndef OAR_NO_F64 // as on some OpenCL devices
// Rounds to odd, so that narrowing the result to a half rounds as if only once.
OAR_SHARED float oar_f64_to_odd_f32(double x) {
    const float near = (float)x;
    const uint32_t above = (double)near > x, below = (double)near < x;
    return oar_f32_from_bits((oar_f32_bits(near) - (x > 0 ? above : below)) | above | below);
}
#endif
