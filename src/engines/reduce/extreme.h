// The one problem behind argmax and argmin.
#pragma once

#include "core/kernel.h"

typedef struct oar_extreme_args {
    oar_arg x, axis, keepdim, dtype, out;
} oar_extreme_args;

// Output o * inner + i is the position of the extreme among the `length` elements that start at
// o * outer_stride + i * inner_stride.
typedef struct oar_extreme {
    const char *x;
    void *out;
    int64_t outer, inner, length;
    int64_t outer_stride, inner_stride, stride;
    oar_dtype dtype;
    int size; // of an element, in bytes
    bool least, out_int32;
} oar_extreme;

// Sets the extents and strides, of which none need be 1. False if they cannot describe x.
static inline bool oar_extreme_extents(const oar_extreme_args *args, oar_extreme *e) {
    const oar_tensor *x = args->x.tensor;
    e->outer = e->inner = e->inner_stride = e->stride = 1;
    e->outer_stride = 0;
    if (args->axis.kind == OAR_ARG_ABSENT || x->rank == 0) {
        e->length = oar_tensor_count(x);
        return oar_tensor_is_dense(x);
    }
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    e->length = x->shape[axis];
    e->stride = e->length > 1 ? x->strides[axis] : 1;
    for (int i = x->rank - 1; i >= 0; i--) {
        const int64_t extent = x->shape[i], stride = x->strides[i];
        if (i == axis || extent <= 1)
            continue;
        if (e->inner == 1)
            e->inner = extent, e->inner_stride = stride;
        else if (e->outer == 1 && stride == e->inner * e->inner_stride)
            e->inner *= extent;
        else if (e->outer == 1)
            e->outer = extent, e->outer_stride = stride;
        else if (stride == e->outer * e->outer_stride)
            e->outer *= extent;
        else
            return false;
    }
    return true;
}

static inline bool oar_extreme_in_place(int32_t index, const oar_arg *args) {
    oar_extreme e;
    return oar_extreme_extents((const oar_extreme_args *)args, &e);
}

static inline oar_extreme oar_extreme_of(const oar_call *call, bool least) {
    const oar_extreme_args *args = (const oar_extreme_args *)call->args;
    oar_extreme e;
    oar_extreme_extents(args, &e);
    e.x = (const char *)oar_tensor_data(args->x.tensor);
    e.out = oar_tensor_data(args->out.output);
    e.dtype = args->x.tensor->dtype;
    e.size = oar_dtype_size(e.dtype);
    e.least = least;
    e.out_int32 = args->out.output->dtype == OAR_I32;
    return e;
}

OAR_SHARED void oar_extreme_answer(const oar_extreme *e, int64_t output, int64_t position) {
    if (e->out_int32)
        ((int32_t *)e->out)[output] = (int32_t)position;
    else
        ((int64_t *)e->out)[output] = position;
}

#define OAR_EXTREME_DTYPES (OAR_DTYPES_REAL | OAR_DTYPE(OAR_BOOL))

bool oar_extreme_in_place_on_cpu(int32_t index, const oar_arg *args);
oar_status oar_extreme_cpu(const oar_call *call, bool least);
oar_status oar_extreme_gpu(const oar_call *call, bool least);
oar_status oar_extreme_ref(const oar_call *call, bool least);
