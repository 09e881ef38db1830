// What the family's kernels share on every device.
#pragma once

#include "engines/map/map.h"

#define OAR_FAMILY "ops/elementwise/operators.def"
#include "ops/structs.h"

typedef enum oar_lanes { OAR_LANES_FLOATS, OAR_LANES_NUMBERS, OAR_LANES_BITS } oar_lanes;

typedef enum oar_formula {
#define OAR_FORMULA(name, ...) OAR_FORMULA_##name,
#include "ops/elementwise/formulas.def"
    OAR_FORMULA_COUNT
} oar_formula;

// The row of a formula's kernel. Bits cannot be converted, so the host does that for such formulas.
#define OAR_FORMULA_KERNEL(name, lanes, device, run)                                               \
    {                                                                                              \
#name, #name "_" device, run, OAR_DTYPES_OF_##lanes, OAR_STRIDED_ALL, 0, NULL,             \
            OAR_KERNEL_IN_PLACE | (OAR_LANES_##lanes == OAR_LANES_BITS ? 0 : OAR_KERNEL_CONVERTS)  \
    }

static inline oar_dtype oar_unsigned_of_size(oar_dtype dtype) {
    const int size = oar_element_bytes(dtype);
    return size == 1 ? OAR_U8 : size == 2 ? OAR_U16 : size == 4 ? OAR_U32 : OAR_U64;
}

// A call of a formula as a map.
typedef struct oar_formula_map {
    oar_map map;
    oar_dtype lane;                      // f32, f64 or an unsigned integer
    oar_tensor views[OAR_MOST_OPERANDS]; // of operands that the lanes hold bit for bit
} oar_formula_map;

static inline void oar_formula_map_of(const oar_call *call, oar_lanes lanes, int arity,
                                      oar_formula_map *f) {
    const oar_dtype dtype = call->dtype;
    const bool as_bits = lanes == OAR_LANES_BITS || (OAR_DTYPE(dtype) & OAR_DTYPES_INTEGER);
    const oar_dtype lane = as_bits || dtype == OAR_BOOL ? oar_unsigned_of_size(dtype)
                           : dtype == OAR_F64           ? OAR_F64
                                                        : OAR_F32;
    f->lane = lane;
    f->map.arity = arity;
    f->map.out = call->args[call->op->param_count - 1].output;
    for (int i = 0; i < arity; i++) {
        const oar_arg *input = &call->args[i];
        const bool promoted = call->op->params[i].flags & OAR_PARAM_PROMOTED;
        f->map.inputs[i] = *input;
        if (as_bits && input->kind != OAR_ARG_TENSOR) {
            f->map.inputs[i] = oar_arg_int((int64_t)oar_map_number_bits(input, dtype));
        } else if (as_bits && promoted && input->tensor->dtype == dtype) {
            f->views[1 + i] = *input->tensor;
            f->views[1 + i].dtype = lane;
            f->map.inputs[i].tensor = &f->views[1 + i];
        }
    }
    if (as_bits) {
        f->views[0] = *f->map.out;
        f->views[0].dtype = lane;
        f->map.out = &f->views[0];
    }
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
