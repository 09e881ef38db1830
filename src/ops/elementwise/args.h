// What the family's kernels share on every device.
#pragma once

#include "engines/map/map.h"

#define OAR_FAMILY "ops/elementwise/operators.def"
#include "ops/structs.h"

typedef enum oar_lanes {
    OAR_LANES_FLOATS,
    OAR_LANES_NUMBERS,
    OAR_LANES_INTEGERS,
    OAR_LANES_BITS
} oar_lanes;
typedef enum oar_work {
    OAR_WORK_LIGHT,
    OAR_WORK_TEST,
    OAR_WORK_MEDIUM,
    OAR_WORK_HEAVY,
    OAR_WORK_DIVISION
} oar_work;

typedef enum oar_formula {
#define OAR_FORMULA(name, ...) OAR_FORMULA_##name,
#include "ops/elementwise/all_formulas.def"
    OAR_FORMULA_COUNT
} oar_formula;

typedef struct oar_formula_row {
    uint8_t lanes, arity, work;
} oar_formula_row;

static inline oar_formula_row oar_formula_row_of(oar_formula formula) {
    static const oar_formula_row rows[] = {
#define OAR_FORMULA(name, lanes, arity, work, ...) {OAR_LANES_##lanes, arity, OAR_WORK_##work},
#include "ops/elementwise/all_formulas.def"
    };
    return rows[formula];
}

// What is the same for every element. The first three are the bits of a lane.
typedef struct oar_formula_constants {
    uint64_t a, b;
    uint64_t sign; // the sign bit of a signed integer dtype, and otherwise 0
    bool coarse;   // the result is rounded to a half
} oar_formula_constants;

// The table of a formula's kernels. Bits cannot be converted, so the host does that for such
// formulas. Integer division has a row of its own, for dense tensors: the map engine then writes
// nothing but results, and so can leave the output alone if a divisor is 0.
#define OAR_FORMULA_KERNELS(name, lanes, work, device, run)                                        \
    {                                                                                              \
        {#name,                                                                                    \
         #name "_" device,                                                                         \
         run,                                                                                      \
         OAR_WORK_##work == OAR_WORK_DIVISION ? OAR_DTYPES_FLOAT : OAR_DTYPES_OF_##lanes,          \
         OAR_STRIDED_ALL,                                                                          \
         0,                                                                                        \
         NULL,                                                                                     \
         OAR_KERNEL_IN_PLACE | (OAR_LANES_##lanes == OAR_LANES_BITS ? 0 : OAR_KERNEL_CONVERTS)},   \
            OAR_INTEGER_KERNEL_##work(name, device, run) {                                         \
            NULL                                                                                   \
        }                                                                                          \
    }
#define OAR_INTEGER_KERNEL_DIVISION(name, device, run)                                             \
    {#name, #name "_integers_" device, run, OAR_DTYPES_OF_INTEGERS, 0, 0,                          \
     NULL,  OAR_KERNEL_IN_PLACE},
#define OAR_INTEGER_KERNEL_LIGHT(...)
#define OAR_INTEGER_KERNEL_TEST(...)
#define OAR_INTEGER_KERNEL_MEDIUM(...)
#define OAR_INTEGER_KERNEL_HEAVY(...)

#define OAR_ZERO_DIVISOR "y has a 0, by which integers cannot be divided"

static inline bool oar_is_signed_integer(oar_dtype dtype) {
    return dtype == OAR_I8 || dtype == OAR_I16 || dtype == OAR_I32 || dtype == OAR_I64;
}

static inline double oar_number_value(const oar_arg *number) {
    return number->kind == OAR_ARG_FLOAT ? number->real : (double)number->integer;
}

// The formula that scale's `act` names, or OAR_FORMULA_COUNT.
static inline oar_formula oar_activation_named(const char *name) {
    return strcmp(name, "relu") == 0      ? OAR_FORMULA_relu
           : strcmp(name, "sigmoid") == 0 ? OAR_FORMULA_sigmoid
           : strcmp(name, "tanh") == 0    ? OAR_FORMULA_tanh
                                          : OAR_FORMULA_COUNT;
}

// A cast between complex dtypes is one of their parts, which the map engine can do. It makes `x`
// dense for that, and `out` must be so.
static inline oar_status oar_cast_split_complex(const oar_call *call, oar_relayout_fn *relayout,
                                                oar_tensor *x, oar_tensor *out) {
    if (x->dtype < OAR_C64 || out->dtype < OAR_C64 || x->dtype == out->dtype)
        return OAR_OK;
    if (!oar_tensor_is_dense(x))
        OAR_TRY(oar_make_dense(call, relayout, x, x));
    const int64_t parts = 2 * oar_tensor_count(x);
    oar_tensor_set_shape(x, x->dtype == OAR_C64 ? OAR_F32 : OAR_F64, 1, &parts);
    oar_tensor_set_shape(out, out->dtype == OAR_C64 ? OAR_F32 : OAR_F64, 1, &parts);
    return OAR_OK;
}
