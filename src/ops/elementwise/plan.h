// Turns a call of an elementwise operator into a formula and a map, for every device.
#pragma once

#include "math/exact_order.h"
#include "ops/elementwise/compared.h"

typedef struct oar_formula_map {
    oar_formula formula;
    oar_formula_constants constants;
    oar_map map;
    oar_dtype lane;                      // f32, f64 or an unsigned integer
    oar_dtype loaded_as[OAR_MAP_INPUTS]; // the lane, unless it holds the bits of another dtype
    oar_tensor views[OAR_MOST_OPERANDS]; // of operands that the lanes hold bit for bit
} oar_formula_map;

typedef oar_status oar_formula_device(const oar_call *call, oar_formula_map *f);

static inline oar_dtype oar_unsigned_of_size(oar_dtype dtype) {
    const int size = oar_element_bytes(dtype);
    return size == 1 ? OAR_U8 : size == 2 ? OAR_U16 : size == 4 ? OAR_U32 : OAR_U64;
}

static inline uint64_t oar_sign_bit(oar_dtype dtype) {
    return (uint64_t)oar_is_signed_integer(dtype) << (8 * oar_element_bytes(dtype) - 1);
}

// The bits of a number in `dtype`, and no others. An integer dtype gets only whole numbers.
static inline uint64_t oar_bits_in(oar_arg number, oar_dtype dtype) {
    if (dtype < OAR_F16 && number.kind == OAR_ARG_FLOAT)
        number = oar_arg_int((int64_t)number.real);
    return oar_map_number_bits(&number, dtype) & UINT64_MAX >> (64 - 8 * oar_element_bytes(dtype));
}

// Reads input i, if it is a tensor of `from`, as one of `to`.
static inline void oar_relabel(oar_formula_map *f, int i, oar_dtype from, oar_dtype to) {
    oar_arg *input = &f->map.inputs[i];
    if (input->kind != OAR_ARG_TENSOR || input->tensor->dtype != from || from == to)
        return;
    f->views[1 + i] = *input->tensor;
    f->views[1 + i].dtype = to;
    input->tensor = &f->views[1 + i];
}

// On bools these are logical operators, which read bytes as they are.
static inline oar_formula oar_formula_for_bools(oar_formula formula) {
    switch (formula) {
    case OAR_FORMULA_bitwise_not: return OAR_FORMULA_logical_not;
    case OAR_FORMULA_multiply:
    case OAR_FORMULA_minimum:
    case OAR_FORMULA_bitwise_and: return OAR_FORMULA_logical_and;
    case OAR_FORMULA_add:
    case OAR_FORMULA_maximum:
    case OAR_FORMULA_bitwise_or: return OAR_FORMULA_logical_or;
    case OAR_FORMULA_bitwise_xor: return OAR_FORMULA_logical_xor;
    default: return formula;
    }
}

// The orders of x and y for which a comparison holds; 0 for any other formula.
static inline uint32_t oar_orders_of(oar_formula formula) {
    switch (formula) {
    case OAR_FORMULA_equal: return OAR_SAME;
    case OAR_FORMULA_not_equal: return OAR_BELOW | OAR_ABOVE | OAR_UNORDERED;
    case OAR_FORMULA_less_than: return OAR_BELOW;
    case OAR_FORMULA_less_equal: return OAR_BELOW | OAR_SAME;
    case OAR_FORMULA_greater_than: return OAR_ABOVE;
    case OAR_FORMULA_greater_equal: return OAR_ABOVE | OAR_SAME;
    default: return 0;
    }
}

// Each operand goes into a lane of 64 bits as the widest dtype of its kind.
static inline void oar_plan_exact_comparison(oar_formula_map *f, oar_dtype *dtypes) {
    for (int i = 0; i < 2; i++) {
        dtypes[i] = dtypes[i] >= OAR_F16 ? OAR_F64 : dtypes[i] == OAR_U64 ? OAR_U64 : OAR_I64;
        oar_relabel(f, i, dtypes[i], OAR_U64);
        oar_arg *input = &f->map.inputs[i];
        if (input->kind != OAR_ARG_TENSOR)
            *input = oar_arg_int((int64_t)oar_bits_in(*input, dtypes[i]));
        else if (input->tensor->dtype >= OAR_F16)
            f->loaded_as[i] = OAR_F64;
    }
    f->constants.a = dtypes[0] + OAR_DTYPE_COUNT * dtypes[1];
    f->constants.b = oar_orders_of(f->formula);
    f->formula = OAR_FORMULA_compare_exactly;
}

// Returns the dtype to compute in.
static inline oar_dtype oar_plan_test(oar_formula_map *f, oar_dtype key) {
    const int arity = oar_formula_row_of(f->formula).arity;
    const bool compares = oar_orders_of(f->formula) != 0;
    for (int i = 0; i < arity && !compares; i++)
        oar_relabel(f, i, OAR_BOOL, OAR_U8);
    if (arity == 1)
        return key == OAR_BOOL ? OAR_U8 : key;
    oar_dtype dtypes[2];
    oar_compared_dtypes(f->map.inputs, compares, dtypes);
    const oar_dtype holder = oar_holder_of(dtypes[0], dtypes[1]);
    if (holder != OAR_DTYPE_NONE || !compares)
        return holder != OAR_DTYPE_NONE ? holder : OAR_F64;
    oar_plan_exact_comparison(f, dtypes);
    return OAR_U64;
}

// `exponent` becomes the constant a, and the argument after it b.
static inline oar_formula oar_formula_for_power(oar_arg *exponent, oar_dtype dtype) {
    const double y = oar_number_value(exponent);
    if (y == 1) {
        exponent[1] = oar_arg_float(-0.0);
        return OAR_FORMULA_scale;
    }
    return y == 2            ? OAR_FORMULA_square
           : y == 3          ? OAR_FORMULA_cube
           : dtype < OAR_F16 ? OAR_FORMULA_pow
           : y == 0.5        ? OAR_FORMULA_root
           : y == -0.5       ? OAR_FORMULA_inverse_root
           : y == -1         ? OAR_FORMULA_reciprocal
           : y == -2         ? OAR_FORMULA_inverse_square
                             : OAR_FORMULA_pow;
}

// A limit that is None becomes the dtype's least or greatest value.
static inline void oar_plan_clip(oar_formula_map *f, oar_dtype dtype) {
    oar_arg *limits = f->map.inputs + 1;
    const uint64_t least = oar_sign_bit(dtype);
    if (limits[0].kind == OAR_ARG_ABSENT)
        limits[0] = dtype >= OAR_F16 ? oar_arg_float(-INFINITY) : oar_arg_int((int64_t)least);
    if (limits[1].kind == OAR_ARG_ABSENT)
        limits[1] = dtype >= OAR_F16 ? oar_arg_float(INFINITY) : oar_arg_int((int64_t)(least - 1));
    if (limits[0].kind != OAR_ARG_TENSOR && limits[1].kind != OAR_ARG_TENSOR)
        f->formula = OAR_FORMULA_clip_to_numbers;
}

// For bools, constants that give the same two answers and cannot wrap in lanes of any width.
static inline void oar_plan_scale(const oar_scale_args *args, oar_formula_map *f, oar_dtype dtype) {
    const bool after = args->bias_after_scale.integer;
    if (dtype != OAR_BOOL) {
        f->formula = after ? OAR_FORMULA_scale : OAR_FORMULA_scale_after_bias;
        return;
    }
    const double scale = args->scale.real, bias = args->bias.real;
    const bool if_false = (after ? bias : bias * scale) != 0;
    const bool if_true = (after ? scale + bias : (1 + bias) * scale) != 0;
    f->formula = if_false && !if_true ? OAR_FORMULA_subtract : OAR_FORMULA_scale;
    f->map.inputs[1] = oar_arg_int(if_false || if_true);
    f->map.inputs[2] = oar_arg_int(if_false);
}

// Chooses a variant by the arguments after x, which it may change for the variant's a and b.
static inline void oar_choose_variant(const oar_call *call, oar_formula_map *f, oar_dtype dtype) {
    oar_arg *after = f->map.inputs + 1;
    switch (f->formula) {
    case OAR_FORMULA_clip: oar_plan_clip(f, dtype); break;
    case OAR_FORMULA_gelu:
        f->formula = after[0].integer ? OAR_FORMULA_gelu_tanh : f->formula;
        break;
    case OAR_FORMULA_scale: oar_plan_scale((const oar_scale_args *)call->args, f, dtype); break;
    case OAR_FORMULA_bitwise_right_shift: f->constants.sign *= (uint64_t)after[1].integer; break;
    case OAR_FORMULA_pow:
        if (after[0].kind != OAR_ARG_TENSOR)
            f->formula = oar_formula_for_power(after, dtype);
        break;
    case OAR_FORMULA_round:
        if (after[0].integer != 0 && dtype >= OAR_F16) {
            const double decimals = (double)after[0].integer;
            after[0] = oar_arg_float(pow(10, fmax(decimals, 0)));
            after[1] = oar_arg_float(pow(10, fmax(-decimals, 0)));
            f->formula = OAR_FORMULA_round_to_places;
        }
        break;
    default: break;
    }
}

// `args` are the `count` that come before the output.
static inline void oar_plan_formula(const oar_call *call, oar_formula formula, const oar_arg *args,
                                    int count, oar_formula_map *f) {
    oar_dtype dtype = call->dtype;
    f->formula = dtype == OAR_BOOL ? oar_formula_for_bools(formula) : formula;
    f->map.out = call->args[call->op->param_count - 1].output;
    for (int i = 0; i < OAR_MAP_INPUTS; i++) {
        f->map.inputs[i] = i < count ? args[i] : oar_arg_int(0);
        f->loaded_as[i] = OAR_DTYPE_NONE;
    }
    if (oar_formula_row_of(f->formula).work == OAR_WORK_TEST)
        dtype = oar_plan_test(f, dtype);
    f->constants.sign = oar_sign_bit(dtype);
    f->constants.coarse = dtype == OAR_F16 || dtype == OAR_BF16;
    oar_choose_variant(call, f, dtype);

    const oar_formula_row row = oar_formula_row_of(f->formula);
    const bool as_bits = row.lanes == OAR_LANES_BITS || (OAR_DTYPE(dtype) & OAR_DTYPES_INTEGER);
    f->lane = as_bits || dtype == OAR_BOOL ? oar_unsigned_of_size(dtype)
              : dtype == OAR_F64           ? OAR_F64
                                           : OAR_F32;
    f->map.arity = row.arity;
    if (row.arity == 1) {
        f->constants.a = oar_bits_in(f->map.inputs[1], f->lane);
        f->constants.b = oar_bits_in(f->map.inputs[2], f->lane);
    }
    for (int i = 0; i < row.arity && i < OAR_MAP_INPUTS; i++) {
        const bool is_condition = row.lanes == OAR_LANES_BITS && i == 0;
        f->loaded_as[i] = f->loaded_as[i] != OAR_DTYPE_NONE ? f->loaded_as[i] : f->lane;
        if (f->lane < OAR_F16 && f->map.inputs[i].kind != OAR_ARG_TENSOR)
            f->map.inputs[i] = oar_arg_int((int64_t)oar_bits_in(f->map.inputs[i], dtype));
        else if (as_bits && !is_condition)
            oar_relabel(f, i, dtype, f->lane);
    }
    if (as_bits && row.work != OAR_WORK_TEST) {
        f->views[0] = *f->map.out;
        f->views[0].dtype = f->lane;
        f->map.out = &f->views[0];
    }
}

static inline oar_status oar_run_formula(const oar_call *call, oar_formula formula,
                                         oar_formula_device *device) {
    oar_formula_map f;
    f.constants.a = f.constants.b = 0;
    oar_plan_formula(call, formula, call->args, call->op->param_count - 1, &f);
    OAR_TRY(device(call, &f));
    const oar_scale_args *scale = (const oar_scale_args *)call->args;
    if (formula != OAR_FORMULA_scale || scale->act.kind != OAR_ARG_TEXT)
        return OAR_OK;
    const oar_arg scaled = oar_arg_tensor(scale->out.output);
    oar_plan_formula(call, oar_activation_named(scale->act.text), &scaled, 1, &f);
    return device(call, &f);
}
