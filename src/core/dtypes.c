#include "core/dtypes.h"

enum {
    IN_I8 = OAR_DTYPE(OAR_BOOL) | OAR_DTYPE(OAR_I8),
    IN_U8 = OAR_DTYPE(OAR_BOOL) | OAR_DTYPE(OAR_U8),
    IN_I16 = IN_I8 | IN_U8 | OAR_DTYPE(OAR_I16),
    IN_U16 = IN_U8 | OAR_DTYPE(OAR_U16),
    IN_I32 = IN_I16 | IN_U16 | OAR_DTYPE(OAR_I32),
    IN_U32 = IN_U16 | OAR_DTYPE(OAR_U32),
    IN_F32 = IN_I16 | IN_U16 | OAR_DTYPE(OAR_F16) | OAR_DTYPE(OAR_BF16) | OAR_DTYPE(OAR_F32),
    IN_F64 = IN_F32 | IN_I32 | IN_U32 | OAR_DTYPE(OAR_F64),
    COMPLEX = OAR_DTYPE(OAR_C64) | OAR_DTYPE(OAR_C128)
};

// The dtypes, besides itself, of which each dtype holds every value.
static const uint32_t held_by[OAR_DTYPE_COUNT] = {
    [OAR_I8] = IN_I8,
    [OAR_U8] = IN_U8,
    [OAR_I16] = IN_I16,
    [OAR_U16] = IN_U16,
    [OAR_I32] = IN_I32,
    [OAR_U32] = IN_U32,
    [OAR_I64] = IN_I32 | IN_U32,
    [OAR_U64] = IN_U32,
    [OAR_F16] = IN_I8 | IN_U8,
    [OAR_BF16] = IN_I8 | IN_U8,
    [OAR_F32] = IN_F32,
    [OAR_F64] = IN_F64,
    [OAR_C64] = IN_F32,
    [OAR_C128] = IN_F64 | COMPLEX,
};

oar_dtype oar_dtype_holding(uint32_t dtypes, uint32_t candidates) {
    for (;; candidates &= candidates - 1) {
        const oar_dtype dtype = (oar_dtype)__builtin_ctz(candidates);
        if (!(dtypes & ~(held_by[dtype] | OAR_DTYPE(dtype))) || candidates == OAR_DTYPE(dtype))
            return dtype;
    }
}

oar_dtype oar_dtype_promoted(uint32_t dtypes) {
    const uint32_t inexact = dtypes & (OAR_DTYPES_FLOAT | COMPLEX);
    if (inexact)
        return oar_dtype_holding(inexact, OAR_DTYPES_FLOAT | COMPLEX);
    // No integer holds both uint64 and a signed dtype.
    return oar_dtype_holding(dtypes, OAR_DTYPE(OAR_BOOL) | OAR_DTYPES_INTEGER | OAR_DTYPE(OAR_F64));
}
