// The one order of every operator, as unsigned keys: a sorts before b exactly when key(a) < key(b).
// Every NaN has the greatest key, -0 has the key of +0, and a bool's bytes other than 0 have one
// key. Invert a key's bits to descend.
#pragma once

#include <oarlock/tensor.h>

#include "math/shared.h"

// `bits` is an element of at most 4 bytes, zero-extended. The key is as wide as the element.
OAR_SHARED uint32_t oar_key32(uint32_t bits, oar_dtype dtype) {
    uint32_t sign = 0x8000, infinity;
    switch (dtype) {
    case OAR_BOOL: return bits != 0;
    case OAR_I8: return bits ^ 0x80;
    case OAR_I16: return bits ^ 0x8000;
    case OAR_I32: return bits ^ 0x80000000;
    case OAR_F16: infinity = 0x7C00; break;
    case OAR_BF16: infinity = 0x7F80; break;
    case OAR_F32: sign = 0x80000000, infinity = 0x7F800000; break;
    default: return bits;
    }
    const uint32_t size = bits & (sign - 1);
    return size > infinity ? sign | (sign - 1) : bits & sign ? sign - size : sign + size;
}

// `bits` is an element of 8 bytes.
OAR_SHARED uint64_t oar_key64(uint64_t bits, oar_dtype dtype) {
    const uint64_t sign = (uint64_t)1 << 63, size = bits & (sign - 1);
    if (dtype != OAR_F64)
        return dtype == OAR_I64 ? bits ^ sign : bits;
    return size > (uint64_t)0x7FF << 52 ? ~(uint64_t)0 : bits & sign ? sign - size : sign + size;
}
