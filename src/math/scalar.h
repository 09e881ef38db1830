// One element of any real dtype, or bool, at a time: for references and other slow paths.
#pragma once

#include <oarlock/tensor.h>

#include "math/half.h"

// Exact, except for 64-bit integers past 2^53.
OAR_SHARED double oar_load_f64(const void *data, oar_dtype dtype, int64_t i) {
    switch (dtype) {
    case OAR_I8: return ((const int8_t *)data)[i];
    case OAR_I16: return ((const int16_t *)data)[i];
    case OAR_U16: return ((const uint16_t *)data)[i];
    case OAR_I32: return ((const int32_t *)data)[i];
    case OAR_U32: return ((const uint32_t *)data)[i];
    case OAR_I64: return (double)((const int64_t *)data)[i];
    case OAR_U64: return (double)((const uint64_t *)data)[i];
    case OAR_F16: return oar_f16_to_f32(((const uint16_t *)data)[i]);
    case OAR_BF16: return oar_bf16_to_f32(((const uint16_t *)data)[i]);
    case OAR_F32: return ((const float *)data)[i];
    case OAR_F64: return ((const double *)data)[i];
    default: return ((const uint8_t *)data)[i];
    }
}

// A float is rounded once. An integer dtype must be able to hold `value`.
OAR_SHARED void oar_store_f64(void *data, oar_dtype dtype, int64_t i, double value) {
    switch (dtype) {
    case OAR_I8: ((int8_t *)data)[i] = (int8_t)value; break;
    case OAR_I16: ((int16_t *)data)[i] = (int16_t)value; break;
    case OAR_U16: ((uint16_t *)data)[i] = (uint16_t)value; break;
    case OAR_I32: ((int32_t *)data)[i] = (int32_t)value; break;
    case OAR_U32: ((uint32_t *)data)[i] = (uint32_t)value; break;
    case OAR_I64: ((int64_t *)data)[i] = (int64_t)value; break;
    case OAR_U64: ((uint64_t *)data)[i] = (uint64_t)value; break;
    case OAR_F16: ((uint16_t *)data)[i] = oar_f32_to_f16(oar_f64_to_odd_f32(value)); break;
    case OAR_BF16: ((uint16_t *)data)[i] = oar_f32_to_bf16(oar_f64_to_odd_f32(value)); break;
    case OAR_F32: ((float *)data)[i] = (float)value; break;
    case OAR_F64: ((double *)data)[i] = value; break;
    default: ((uint8_t *)data)[i] = (uint8_t)value; break;
    }
}

// From a tensor of indices or counts, which is int32 or int64.
OAR_SHARED int64_t oar_load_index(const void *data, oar_dtype dtype, int64_t i) {
    return dtype == OAR_I32 ? ((const int32_t *)data)[i] : ((const int64_t *)data)[i];
}
