// A number that an operator writes into a tensor.
#pragma once

#include "core/kernel.h"
#include "math/scalar.h"

typedef struct oar_element {
    uint64_t words[2];
} oar_element;

static inline oar_dtype oar_real_part(oar_dtype dtype) {
    return dtype == OAR_C64 ? OAR_F32 : dtype == OAR_C128 ? OAR_F64 : dtype;
}

// Of an OAR_ARG_INT or OAR_ARG_FLOAT.
static inline double oar_real_of(const oar_arg *number) {
    return number->kind == OAR_ARG_INT ? (double)number->integer : number->real;
}

// A number as an element of `dtype`. If that is no float, it must hold the number.
static inline oar_element oar_element_of(const oar_arg *number, oar_dtype dtype) {
    oar_element element = {{0, 0}};
    if (number->kind == OAR_ARG_INT && (dtype == OAR_I64 || dtype == OAR_U64))
        element.words[0] = (uint64_t)number->integer;
    else
        oar_store_f64(&element, oar_real_part(dtype), 0, oar_real_of(number));
    return element;
}

// Refuses a number that `dtype` cannot hold. A float may be rounded, but not to an infinity.
oar_status oar_check_number(const char *name, const oar_arg *number, oar_dtype dtype);
