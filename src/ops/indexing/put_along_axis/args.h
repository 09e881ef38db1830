#pragma once

#include "engines/index/indices.h"
#include "ops/indexing/args.h"

#define OAR_PUT_ALONG_AXIS_STRIDED                                                                 \
    (OAR_STRIDED(oar_put_along_axis_args, arr) | OAR_STRIDED(oar_put_along_axis_args, indices) |   \
     OAR_STRIDED(oar_put_along_axis_args, values))

static inline bool oar_put_adds(const oar_put_along_axis_args *args) {
    return strcmp(args->reduce.text, "add") == 0;
}

// The shape to which indices and values are broadcast.
static inline void oar_put_shape(const oar_put_along_axis_args *args, int64_t *shape) {
    const oar_tensor *arr = args->arr.tensor;
    for (int i = 0; i < arr->rank; i++) {
        const bool stretches =
            args->broadcast.integer && i != oar_wrap_axis(args->axis.integer, arr->rank);
        shape[i] = (stretches ? arr : args->indices.tensor)->shape[i];
    }
}

typedef struct oar_element {
    uint64_t words[2];
} oar_element;

static inline oar_dtype oar_real_part(oar_dtype dtype) {
    return dtype == OAR_C64 ? OAR_F32 : dtype == OAR_C128 ? OAR_F64 : dtype;
}

// A number as an element of `dtype`. If that is no float, it must hold the number.
static inline oar_element oar_element_of(const oar_arg *number, oar_dtype dtype) {
    const bool whole = number->kind == OAR_ARG_INT;
    const double real = whole ? (double)number->integer : number->real;
    oar_element element = {{0, 0}};
    if (whole && (dtype == OAR_I64 || dtype == OAR_U64))
        element.words[0] = (uint64_t)number->integer;
    else
        oar_store_f64(&element, oar_real_part(dtype), 0, real);
    return element;
}
