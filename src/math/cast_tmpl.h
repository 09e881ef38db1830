// One carrier's formulas. CAST_ABS is defined where it is a float.

// Element i, of a dtype that has this carrier. A complex number gives its real part or, `for_bool`,
// a value that is zero only if both parts are.
OAR_CAST_INLINE CAST_CARRIER CAST_NAME(oar_cast_load)(const void *data, oar_dtype dtype, int64_t i,
                                                      bool for_bool) {
    const CAST_CARRIER *own = (const CAST_CARRIER *)data;
    switch (dtype) {
    case OAR_BOOL: return (CAST_CARRIER)(((const uint8_t *)data)[i] != 0);
    case OAR_I8: return (CAST_CARRIER)((const int8_t *)data)[i];
    case OAR_U8: return (CAST_CARRIER)((const uint8_t *)data)[i];
    case OAR_I16: return (CAST_CARRIER)((const int16_t *)data)[i];
    case OAR_U16: return (CAST_CARRIER)((const uint16_t *)data)[i];
    case OAR_U32: return (CAST_CARRIER)((const uint32_t *)data)[i];
#ifdef CAST_ABS
    case OAR_F16: return OAR_CAST_FROM_F16(((const uint16_t *)data)[i]);
    case OAR_BF16: return oar_bf16_to_f32(((const uint16_t *)data)[i]);
    case OAR_C64:
    case OAR_C128: return for_bool ? CAST_ABS(own[2 * i]) + CAST_ABS(own[2 * i + 1]) : own[2 * i];
#endif
    default: return own[i];
    }
}

#ifdef CAST_ABS
// NaN gives 0.
OAR_CAST_INLINE CAST_CARRIER CAST_NAME(oar_cast_clamp)(CAST_CARRIER x, oar_cast_range range) {
    const CAST_CARRIER least = (CAST_CARRIER)range.least, most = (CAST_CARRIER)range.most;
    const CAST_CARRIER number = x == x ? x : 0, raised = number > least ? number : least;
    return raised < most ? raised : most;
}
#define CAST_NARROW(type) (type)(int32_t) CAST_NAME(oar_cast_clamp)(x, range)
// Where the carrier cannot hold the greatest value, the clamp lacks its low bits.
#define CAST_WIDE(type, greatest)                                                                  \
    ((type)CAST_NAME(oar_cast_clamp)(x, range) |                                                   \
     ((greatest) & -(type)(sizeof(type) >= sizeof x && x >= (CAST_CARRIER)range.past)))
#define CAST_F32 oar_one_nan_f32((float)x)
#define CAST_F64 oar_one_nan_f64((double)x)
#else
#define CAST_NARROW(type) (type) x
#define CAST_WIDE(type, greatest) (type) x
#define CAST_F32 (float)x
#define CAST_F64 (double)x
#endif

// `dtype` and `range` are a plan's.
OAR_CAST_INLINE void CAST_NAME(oar_cast_store)(void *data, oar_dtype dtype, oar_cast_range range,
                                               int64_t i, CAST_CARRIER x) {
    switch (dtype) {
    case OAR_BOOL: ((uint8_t *)data)[i] = x != 0; break;
    case OAR_U8: ((uint8_t *)data)[i] = CAST_NARROW(uint8_t); break;
    case OAR_U16: ((uint16_t *)data)[i] = CAST_NARROW(uint16_t); break;
    case OAR_I32: ((int32_t *)data)[i] = CAST_WIDE(int32_t, INT32_MAX); break;
    case OAR_U32: ((uint32_t *)data)[i] = CAST_WIDE(uint32_t, UINT32_MAX); break;
    case OAR_I64: ((int64_t *)data)[i] = CAST_WIDE(int64_t, INT64_MAX); break;
    case OAR_U64: ((uint64_t *)data)[i] = CAST_WIDE(uint64_t, UINT64_MAX); break;
    case OAR_F16: ((uint16_t *)data)[i] = OAR_CAST_TO_F16(CAST_NAME(oar_cast_for_half)(x)); break;
    case OAR_BF16: ((uint16_t *)data)[i] = oar_f32_to_bf16(CAST_NAME(oar_cast_for_half)(x)); break;
    case OAR_F32: ((float *)data)[i] = CAST_F32; break;
    case OAR_F64: ((double *)data)[i] = CAST_F64; break;
    case OAR_C64:
        ((float *)data)[2 * i] = CAST_F32;
        ((float *)data)[2 * i + 1] = 0;
        break;
    default:
        ((double *)data)[2 * i] = CAST_F64;
        ((double *)data)[2 * i + 1] = 0;
        break;
    }
}

#undef CAST_NARROW
#undef CAST_WIDE
#undef CAST_F32
#undef CAST_F64
#undef CAST_CARRIER
#undef CAST_NAME
#undef CAST_ABS
