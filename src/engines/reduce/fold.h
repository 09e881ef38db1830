// A fold is a reducer whose state is a few numbers, called fields, and whose steps are formulas.
// Its elements may be joined in any order, which each device fixes from the arguments alone, as a
// tree whose depth grows with the logarithm of their count. folds_tmpl.h has the formulas.
#pragma once

#include <float.h>

#include "engines/reduce/reduce.h"

enum {
    OAR_MOST_FIELDS = 4,
    OAR_MOST_LIFTED = 8 // floats that one step makes a state of
};

typedef enum oar_fold_kind {
    // With integer or float results:
    OAR_FOLD_SUM,
    OAR_FOLD_PRODUCT,
    // With float results:
    OAR_FOLD_MAGNITUDES,  // the sum of |x|
    OAR_FOLD_SQUARES,     // the sum of x^2
    OAR_FOLD_DEVIATIONS,  // the sum of (x - mean)^2
    OAR_FOLD_LOG_SUM_EXP, // ln of the sum of e^x
    OAR_FOLD_POWERS,      // the pth root of the sum of |x|^p
    // On the bits of any dtype:
    OAR_FOLD_COUNT, // of the elements that are not zero
    OAR_FOLD_BOUND, // the element with the greatest key, or as a bool whether that is not zero
    OAR_FOLD_KINDS
} oar_fold_kind;

// A reversible map from elements to keys, which compare as signed integers. Each member is aligned
// with the top of its 64 bits.
typedef struct oar_fold_keys {
    uint64_t kept, inverted; // bits of the element
    uint64_t of_negatives;   // bits that are then inverted if the top one is set
    uint64_t offset;         // added last, and wraps
} oar_fold_keys;

typedef struct oar_fold {
    oar_fold_kind kind;
    bool root;           // whether a sum of floats ends with a square root,
    double divisor;      // after it is divided by this
    double p;            // for OAR_FOLD_POWERS; it is finite and not 0
    uint64_t value_bits; // for OAR_FOLD_COUNT: those that are clear in a zero
    oar_fold_keys keys;  // for OAR_FOLD_BOUND
} oar_fold;

static inline oar_fold oar_fold_of(oar_fold_kind kind) {
    const oar_fold fold = {kind, false, 1};
    return fold;
}

static inline oar_fold oar_fold_count(oar_dtype dtype) {
    oar_fold fold = oar_fold_of(OAR_FOLD_COUNT);
    fold.value_bits = UINT64_MAX >> (64 - 8 * oar_element_bytes(dtype) + (dtype >= OAR_F16));
    return fold;
}

// Finds the greatest or the least of the elements, or of the magnitudes of floats. NaN beats every
// number in both directions: the offset wraps those with the wrong sign round to the top.
static inline oar_fold oar_fold_bound(oar_dtype dtype, bool least, bool magnitudes) {
    const uint64_t sign = (uint64_t)1 << 63, last = sign >> (8 * oar_element_bytes(dtype) - 1);
    const uint64_t all = 0 - last;
    const int fraction = dtype == OAR_F64 ? 52 : dtype == OAR_F32 ? 23 : dtype == OAR_F16 ? 10 : 7;
    const bool is_signed =
        dtype == OAR_I8 || dtype == OAR_I16 || dtype == OAR_I32 || dtype == OAR_I64;
    const oar_fold_keys of_integers = {all, least ? all : 0, 0, is_signed ? 0 : sign},
                        of_floats = {all, least ? sign : 0, all ^ sign, last - (last << fraction)};
    oar_fold fold = oar_fold_of(OAR_FOLD_BOUND);
    // Magnitudes rise as unsigned integers do, and as those the greatest of none is 0.
    fold.keys = dtype < OAR_F16 || (magnitudes && !least) ? of_integers : of_floats;
    if (dtype >= OAR_F16 && magnitudes)
        fold.keys.kept ^= sign;
    return fold;
}

// Finds whether any element is not zero, or every one.
static inline oar_fold oar_fold_truth(oar_dtype dtype, bool every) {
    oar_fold fold = oar_fold_bound(dtype, false, true);
    fold.keys.inverted = every ? UINT64_MAX << (64 - 8 * oar_element_bytes(dtype)) : 0;
    fold.keys.offset = (uint64_t)1 << 63;
    return fold;
}

// The lanes of a fold with results of a dtype: uint64, f32 or f64.
static inline oar_dtype oar_fold_lane(oar_dtype result) {
    return result < OAR_F16 ? OAR_U64 : result == OAR_F64 ? OAR_F64 : OAR_F32;
}

// Each device has one of these.
typedef oar_status oar_fold_fn(const oar_call *call, oar_reduction reduction, const oar_fold *fold);

typedef oar_status oar_convert_fn(const oar_call *call, const oar_tensor *x, const oar_tensor *out);

// Replaces `x` by a dense copy of another dtype.
static inline oar_status oar_fold_copy_as(const oar_call *call, oar_convert_fn *convert,
                                          oar_dtype dtype, oar_tensor *x) {
    const oar_tensor given = *x;
    x->dtype = dtype;
    const int64_t bytes = oar_tensor_bytes(x);
    char *memory;
    OAR_WORKSPACE(call, memory, oar_max_i64(bytes, 1));
    *x = oar_dense_like(x, memory);
    return bytes ? convert(call, &given, x) : OAR_OK;
}

// A fold of numbers takes each element as if it had been cast to the result's dtype. Loading it
// into a lane does that for the usual pairs of dtypes. For the others, and for the rare folds that
// read only their lanes' dtype, the device must first convert `x` to `*read`. Where two conversions
// are needed, `x` becomes a copy that has had the first. A sum of bools becomes a count.
static inline oar_status oar_fold_prepare(const oar_call *call, oar_convert_fn *convert,
                                          oar_dtype result, oar_tensor *x, oar_fold *fold,
                                          oar_dtype *read) {
    *read = x->dtype;
    if (fold->kind == OAR_FOLD_COUNT || fold->kind == OAR_FOLD_BOUND)
        return OAR_OK;
    const oar_dtype lane = oar_fold_lane(result);
    if (!(x->dtype < OAR_F16 && (OAR_DTYPE(result) & OAR_DTYPES_INTEGER)) &&
        !(result == OAR_F32 && (x->dtype == OAR_F16 || x->dtype == OAR_BF16)))
        *read = result;
    if (*read != x->dtype && result != lane)
        OAR_TRY(oar_fold_copy_as(call, convert, result, x));
    if (fold->kind == OAR_FOLD_SUM && *read == OAR_BOOL)
        *fold = oar_fold_count(OAR_BOOL);
    if (fold->kind == OAR_FOLD_PRODUCT && result == OAR_BOOL)
        *fold = oar_fold_truth(OAR_BOOL, true);
    const bool is_rare =
        fold->kind == OAR_FOLD_POWERS || (fold->kind == OAR_FOLD_PRODUCT && lane == OAR_U64);
    if (is_rare && oar_dtype_size(*read) < oar_dtype_size(lane))
        *read = lane;
    return OAR_OK;
}
