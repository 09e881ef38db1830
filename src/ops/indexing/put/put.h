// A scatter along the middle one of three axes, which is the form that devices are given.
#pragma once

#include <math.h>

#include "scatter.h"

// In elements.
typedef struct oar_put_strides {
    int64_t outer, along, inner;
} oar_put_strides;

// `arr` and `out` are dense [outer, length, inner], and may be the same. Indices and values are
// [outer, count, inner].
typedef struct oar_put {
    const char *arr;
    char *out;
    const char *values; // NULL where every value is `constant`
    oar_element constant;
    oar_index_list indices;
    oar_put_strides index_strides, value_strides;
    int64_t outer, length, inner, count;
    int64_t index_run; // the inner positions that one step of index_strides.inner covers
    oar_dtype dtype;
    oar_dtype value_dtype; // the same, except that the CPU can add f32 to f64
    int size;              // of an element of `arr`, in bytes
    oar_put_reduce reduce;
    bool include_self;
} oar_put;

// Sums, each to be divided by the number of its terms.
typedef struct oar_put_means {
    void *sums;
    const int64_t *counts; // of the values alone; each serves `run` sums
    int64_t elements, run;
    oar_dtype dtype;
    bool include_self;
} oar_put_means;

typedef oar_status oar_put_fn(const oar_call *call, const oar_put *put);

typedef struct oar_put_device {
    oar_put_fn *run; // it gets no mean, and any product or extreme in oar_put_lanes
    oar_relayout_fn *relayout, *convert;
    oar_status (*clear)(const oar_call *call, void *memory, size_t bytes);
    oar_status (*divide)(const oar_call *call, const oar_put_means *means);
    bool takes_runs;    // otherwise `index_run` is 1
    bool refuses_later; // `run` may return before it has seen a bad index
} oar_put_device;

// The dtype in which products, extremes and means are computed.
static inline oar_dtype oar_put_lanes(oar_dtype dtype) {
    return dtype == OAR_F64 || dtype == OAR_U64 ? dtype : dtype >= OAR_F16 ? OAR_F32 : OAR_I64;
}

// Of `a` and the later `b`. NaN is the greatest value, and the earlier of equals stays.
#define OAR_PUT_LESSER(a, b) ((!((a) <= (b)) & ((b) == (b))) ? (b) : (a))
#define OAR_PUT_GREATER(a, b) ((!((a) >= (b)) & ((a) == (a))) ? (b) : (a))

// What an element starts from without `include_self`. Only a sum may have a dtype other than lanes.
static inline oar_element oar_put_blank(oar_put_reduce reduce, oar_dtype dtype) {
    const bool least = reduce == OAR_PUT_MAX;
    oar_element blank = {{0, 0}};
    if (reduce == OAR_PUT_ADD || reduce == OAR_PUT_MUL)
        oar_store_f64(&blank, dtype, 0, reduce == OAR_PUT_MUL);
    else if (dtype >= OAR_F16)
        oar_store_f64(&blank, dtype, 0, least ? -INFINITY : NAN);
    else
        blank.words[0] = (least ? 0 : UINT64_MAX) ^ (uint64_t)(dtype == OAR_I64) << 63;
    return blank;
}

// Divides sum `i`, which has so many terms. Integers round down.
OAR_SHARED void oar_put_divide(const oar_put_means *means, int64_t i, int64_t terms) {
    if (terms < 2)
        return;
    if (means->dtype == OAR_F32) {
        ((float *)means->sums)[i] /= (float)terms;
    } else if (means->dtype == OAR_F64) {
        ((double *)means->sums)[i] /= (double)terms;
    } else {
        uint64_t *sum = (uint64_t *)means->sums + i;
        const uint64_t sign = means->dtype == OAR_I64 ? 0 - (*sum >> 63) : 0;
        *sum = ((*sum ^ sign) / (uint64_t)terms) ^ sign;
    }
}
