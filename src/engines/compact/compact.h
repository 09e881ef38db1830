// The compact engine lists in row-major order the positions of a tensor's nonzero elements, or of
// those that begin a run of equal ones, and lets an operator write a row for each.
//
// A first pass reads the tensor once, and leaves a bit for each element and a count for each
// stretch of them. The second pass reads only those. So it stays in bounds if the tensor changes
// meanwhile.
#pragma once

#include "engines/copy/plan.h"

typedef struct oar_compaction {
    const oar_tensor *mask; // of any dtype and strides
    int64_t capacity;       // later rows are dropped
    int64_t *count;         // receives the number of rows, on the call's place
    bool runs;              // the first element of each run is listed; the dtype is not complex
} oar_compaction;

// The bits of 8 bytes of elements that tell them from zero: all but the signs of floats.
static inline uint64_t oar_magnitude_bits(oar_dtype dtype) {
    switch (dtype) {
    case OAR_F16:
    case OAR_BF16: return 0x7FFF7FFF7FFF7FFF;
    case OAR_F32:
    case OAR_C64: return 0x7FFFFFFF7FFFFFFF;
    case OAR_F64:
    case OAR_C128: return 0x7FFFFFFFFFFFFFFF;
    default: return UINT64_MAX;
    }
}

// Magnitudes above this tie with each other: they are NaNs, or true.
static inline uint64_t oar_greatest_distinct(oar_dtype dtype) {
    switch (dtype) {
    case OAR_BOOL: return 0;
    case OAR_F16: return 0x7C00;
    case OAR_BF16: return 0x7F80;
    case OAR_F32: return 0x7F800000;
    case OAR_F64: return 0x7FF0000000000000;
    default: return UINT64_MAX;
    }
}

// Whether two elements differ in the one order. All four are unsigned, and as wide as an element.
#define OAR_DIFFER(a, b, magnitude, greatest)                                                      \
    (((a) != (b)) & ((((a) | (b)) & (magnitude)) != 0) &                                           \
     ((((a) & (magnitude)) <= (greatest)) | (((b) & (magnitude)) <= (greatest))))

// Points `elements` at the mask's, or at a dense copy of them.
static inline oar_status oar_compaction_elements(const oar_call *call, oar_relayout_fn *relayout,
                                                 const oar_compaction *compaction,
                                                 const char **elements) {
    oar_tensor mask = *compaction->mask;
    if (!oar_tensor_is_dense(&mask))
        OAR_TRY(oar_make_dense(call, relayout, &mask, &mask));
    *elements = (const char *)oar_tensor_data(&mask);
    return OAR_OK;
}
