// A fold is a reducer whose state is a few numbers, and whose steps are formulas: a sum, a product
// or a variance. Its elements may be joined in any order, which each device fixes from the
// arguments alone, as a tree whose depth grows with the logarithm of their count.
//
// The numbers, called fields, are lanes of f32, f64 or uint64. The formulas are
//
//     start(s)        sets the state `s` to that of no elements
//     lift(s, x)      sets it to that of the element `x`
//     join(s, t)      adds the state `t` to it
//     finish(s, n)    gives the result for its `n` elements
#pragma once

#include "engines/reduce/reduce.h"

enum { OAR_MOST_FIELDS = 4 };

// The lanes for results of a dtype.
static inline oar_dtype oar_fold_lane(oar_dtype result) {
    return result < OAR_F16 ? OAR_U64 : result == OAR_F64 ? OAR_F64 : OAR_F32;
}

typedef oar_status oar_convert_fn(const oar_call *call, const oar_tensor *x, const oar_tensor *out);

// A fold takes each element as if it had been cast to the result's dtype. Loading it into a lane
// does that for the usual pairs of dtypes. For the others `r` gets a converted `copy` of x.
static inline oar_status oar_fold_convert(const oar_call *call, oar_convert_fn *convert,
                                          oar_reduction *r, oar_tensor *copy) {
    const oar_dtype from = r->x->dtype, to = r->out->dtype;
    if (from == to || (from < OAR_F16 && (OAR_DTYPE(to) & OAR_DTYPES_INTEGER)) ||
        (to == OAR_F32 && (from == OAR_F16 || from == OAR_BF16)))
        return OAR_OK;
    *copy = *r->x;
    copy->dtype = to;
    const int64_t bytes = oar_tensor_bytes(copy);
    char *memory;
    OAR_WORKSPACE(call, memory, oar_max_i64(bytes, 1));
    *copy = oar_dense_like(copy, memory);
    const oar_tensor *x = r->x;
    r->x = copy;
    return bytes ? convert(call, x, copy) : OAR_OK;
}
