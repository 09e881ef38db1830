// The cases and the workloads of every formula, from its row.
#include <float.h>

#include "check/shapes.h"
#include "ops/elementwise/args.h"

static bool is_condition(const oar_param *param) { return param->dtypes == OAR_DTYPE(OAR_BOOL); }

// For a divisor.
static void replace_zeros(const oar_tensor *y) {
    for (int64_t i = 0, count = oar_tensor_count(y); y->dtype < OAR_F16 && i < count; i++)
        if (oar_load_f64(y->data, y->dtype, i) == 0)
            oar_store_f64(y->data, y->dtype, i, 1);
}

static oar_tensor *draw_broadcast(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape) {
    int64_t own[OAR_MAX_RANK];
    const double shrinking = oar_case_chance(c, 0.5) ? 0.4 : 0;
    const int dropped = oar_case_chance(c, shrinking) ? (int)oar_case_int(c, 0, rank) : 0;
    for (int axis = dropped; axis < rank; axis++)
        own[axis - dropped] = oar_case_chance(c, shrinking) ? 1 : shape[axis];
    // Shifts and powers of integers need small operands too.
    const oar_fill fill = oar_case_chance(c, 0.15) ? OAR_FILL_UNIT : OAR_FILL_ANY;
    return oar_case_tensor(c, dtype, rank - dropped, own, fill);
}

static oar_arg draw_number(oar_case *c, const oar_param *param) {
    if (!(param->dtypes & OAR_DTYPES_FLOAT) || oar_case_chance(c, 0.5))
        return oar_arg_int(oar_case_int(c, 0, oar_case_chance(c, 0.5) ? 3 : 127));
    return oar_arg_float(oar_case_chance(c, 0.2) ? 0.5 : oar_case_real(c, -9, 9));
}

// Some dtype that gives a result which the operator has, beside `dtype`.
static oar_dtype draw_other_dtype(oar_case *c, const oar_param *param, oar_dtype dtype) {
    if (param->dtypes & OAR_DTYPES_FLOAT)
        return oar_case_dtype(c, param->dtypes | OAR_DTYPES_REAL);
    return dtype == OAR_U64 ? OAR_U32 : oar_case_dtype(c, param->dtypes & ~OAR_DTYPE(OAR_U64));
}

static void draw_attribute(oar_case *c, const oar_param *param) {
    const bool whole = oar_case_takes(c, "bias"); // scale may have integers
    if (param->kind == OAR_ARG_BOOL)
        oar_case_set(c, param->name, oar_arg_bool(oar_case_chance(c, 0.5)));
    else if (param->kind == OAR_ARG_INT)
        oar_case_set(c, param->name, oar_arg_int(oar_case_int(c, -3, 5)));
    else if (param->kind == OAR_ARG_FLOAT)
        oar_case_set(
            c, param->name,
            oar_arg_float(whole ? (double)oar_case_int(c, -9, 9) : oar_case_real(c, 0.1, 3)));
}

// One operand has `dtype`. Another may be a number, or have any dtype. clip's limits are often both
// numbers or absent.
static void draw(oar_case *c, oar_dtype dtype, oar_formula_row row) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    const int odd = oar_case_chance(c, 0.4) ? (int)oar_case_int(c, 0, row.arity - 1) : -1;
    const bool has_plain_limits = oar_case_takes(c, "min") && oar_case_chance(c, 0.5);
    for (int i = 0; i < row.arity; i++) {
        const oar_param *param = oar_case_param(c, i);
        if ((param->flags & OAR_PARAM_OPTIONAL) && oar_case_chance(c, 0.2))
            continue;
        if (has_plain_limits && i > 0) {
            oar_case_set(c, param->name, oar_arg_int(oar_case_int(c, 2 * i - 2, 2 * i)));
        } else if (i == odd && (param->flags & OAR_PARAM_OR_NUMBER) && oar_case_chance(c, 0.5)) {
            oar_case_set(c, param->name, draw_number(c, param));
        } else {
            const oar_dtype own = is_condition(param) ? OAR_BOOL
                                  : i == odd          ? draw_other_dtype(c, param, dtype)
                                                      : dtype;
            const oar_tensor *operand = draw_broadcast(c, own, rank, shape);
            if (row.work == OAR_WORK_DIVISION && i == 1 && oar_case_chance(c, 0.85))
                replace_zeros(operand);
            oar_case_set(c, param->name, oar_arg_tensor(operand));
        }
    }
    for (int i = row.arity; oar_case_param(c, i)->kind != OAR_ARG_OUTPUT; i++)
        if (oar_case_chance(c, 0.6))
            draw_attribute(c, oar_case_param(c, i));
}

// sizes: dtype and three extents; then the same for the last operand, if there are several. An
// operator on integers gets those of the float's size, and clip gets numbers as limits.
static void build(oar_case *c, const int64_t *sizes) {
    for (int i = 0; oar_case_param(c, i)->kind == OAR_ARG_TENSOR; i++) {
        const oar_param *param = oar_case_param(c, i);
        const bool last = i > 0 && oar_case_param(c, i + 1)->kind != OAR_ARG_TENSOR;
        const int64_t *own = last && sizes[4] ? sizes + 4 : sizes;
        oar_dtype dtype = is_condition(param) ? OAR_BOOL : (oar_dtype)own[0];
        if (dtype >= OAR_F16 && !(param->dtypes & OAR_DTYPES_FLOAT))
            dtype = dtype == OAR_F32 ? OAR_I32 : OAR_I16;
        if ((param->flags & OAR_PARAM_OPTIONAL) && own == sizes) {
            oar_case_set(c, param->name, oar_arg_int(i));
            continue;
        }
        const oar_tensor *operand = oar_case_tensor(c, dtype, 3, own + 1, OAR_FILL_USUAL);
        if (last)
            replace_zeros(operand);
        oar_case_set(c, param->name, oar_arg_tensor(operand));
    }
}

static const oar_workload workloads[] = {
    {"64x56x56 f32", build, {OAR_F32, 64, 56, 56}},
    {"64x512x512 f32", build, {OAR_F32, 64, 512, 512}},
    {"128x512x512 f16", build, {OAR_F16, 128, 512, 512}},
    {"256x512x512 u8", build, {OAR_U8, 256, 512, 512}},
    {"32x256x3136 f16, per channel", build, {OAR_F16, 32, 256, 3136, OAR_F16, 1, 256, 1}},
    {"128x2048x49 f32, per channel", build, {OAR_F32, 128, 2048, 49, OAR_F32, 1, 2048, 1}},
    {"4K RGB u8, f32 per colour", build, {OAR_U8, 2160, 3840, 3, OAR_F32, 1, 1, 3}},
    {0},
};

// An exact float may still differ in the sign of a zero or the bits of a NaN. A smooth activation's
// tiniest results are multiples of a subnormal.
#define OAR_FORMULA(name, lanes, arity, work, formula, tolerance, reference)                       \
    static void draw_##name(oar_case *c, oar_dtype dtype) {                                        \
        draw(c, dtype, oar_formula_row_of(OAR_FORMULA_##name));                                    \
    }                                                                                              \
    const oar_cases oar_##name##_cases = {                                                         \
        draw_##name,                                                                               \
        .ulps = (tolerance) + (OAR_LANES_##lanes == OAR_LANES_BITS ? 0 : DBL_EPSILON),             \
        .floor = (tolerance) > 4 ? 1024 * FLT_MIN : 0, .workloads = workloads,                     \
        .converts = OAR_LANES_##lanes != OAR_LANES_BITS};
#include "ops/elementwise/formulas.def"
