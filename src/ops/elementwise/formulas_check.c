// The reference, the cases and the workloads of every formula, from its row.
#include <math.h>

#include "check/shapes.h"
#include "math/rounding.h"
#include "ops/elementwise/args.h"
#include "ops/exact_ref.h"

typedef __int128 wide;

// The element of a dense input that broadcasts to element `at` of `out`.
static int64_t broadcast_position(const oar_tensor *input, const oar_tensor *out, int64_t at) {
    int64_t position = 0;
    for (int back = 1; back <= input->rank; at /= out->shape[out->rank - back++])
        if (input->shape[input->rank - back] > 1)
            position += at % out->shape[out->rank - back] * input->strides[input->rank - back];
    return position;
}

// An integer's value, or with `as_bits` the bits of any element.
static wide load_integer(const oar_call *call, int i, const oar_tensor *out, int64_t at,
                         bool as_bits) {
    const oar_tensor *x = call->args[i].tensor;
    if (call->args[i].kind != OAR_ARG_TENSOR)
        return (int64_t)oar_map_number_bits(&call->args[i], call->dtype);
    const int64_t position = broadcast_position(x, out, at), size = oar_dtype_size(x->dtype);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)oar_tensor_data(x) + position * size, (size_t)size);
    if (x->dtype == OAR_BOOL && !(as_bits && i > 0))
        return bits != 0;
    return as_bits || size == 8 ? bits : (wide)oar_load_f64(oar_tensor_data(x), x->dtype, position);
}

// As it is computed: in f64 for an f64 result, and otherwise in f32.
static double load_float(const oar_call *call, int i, const oar_tensor *out, int64_t at) {
    const oar_arg *input = &call->args[i];
    const oar_tensor *x = input->tensor;
    const long double value =
        input->kind == OAR_ARG_FLOAT ? input->real
        : input->kind == OAR_ARG_INT
            ? (double)input->integer
            : oar_load_exact(oar_tensor_data(x), x->dtype, broadcast_position(x, out, at));
    return out->dtype == OAR_F64 ? (double)value : (float)value;
}

typedef struct definition {
    double (*of_floats)(double x, double y, double z);
    wide (*of_integers)(wide x, wide y, wide z);
    int arity;
} definition;

static oar_status evaluate(const oar_call *call, definition f) {
    const oar_tensor *out = call->args[call->op->param_count - 1].output;
    const int64_t size = oar_dtype_size(out->dtype);
    const int y = f.arity / 2, z = f.arity - 1;
    const bool as_bits = !f.of_floats;
    for (int64_t at = 0, count = oar_tensor_count(out); at < count; at++) {
        if (out->dtype >= OAR_F16 && f.of_floats) {
            const double result =
                f.of_floats(load_float(call, 0, out, at), load_float(call, y, out, at),
                            load_float(call, z, out, at));
            // A half is computed in f32, and so rounded twice.
            oar_store_f64(oar_tensor_data(out), out->dtype, at,
                          size == 8 ? result : oar_round_to_f32(result));
        } else if (f.of_integers) {
            wide result = f.of_integers(load_integer(call, 0, out, at, as_bits),
                                        load_integer(call, y, out, at, as_bits),
                                        load_integer(call, z, out, at, as_bits));
            result = out->dtype == OAR_BOOL && !as_bits ? result != 0 : result;
            memcpy((char *)oar_tensor_data(out) + at * size, &result,
                   (size_t)size); // the low bytes
        }
    }
    return OAR_OK;
}

static oar_arg draw_broadcast(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape) {
    int64_t own[OAR_MAX_RANK];
    const double shrinking = oar_case_chance(c, 0.5) ? 0.4 : 0;
    const int dropped = oar_case_chance(c, shrinking) ? (int)oar_case_int(c, 0, rank) : 0;
    for (int axis = dropped; axis < rank; axis++)
        own[axis - dropped] = oar_case_chance(c, shrinking) ? 1 : shape[axis];
    return oar_arg_tensor(oar_case_tensor(c, dtype, rank - dropped, own, OAR_FILL_ANY));
}

// One operand has `dtype`. Another may be a number, or have any dtype.
static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    int arity = 0;
    while (oar_case_param(c, arity)->kind == OAR_ARG_TENSOR)
        arity++;
    const int odd = oar_case_chance(c, 0.4) ? (int)oar_case_int(c, 0, arity - 1) : -1;
    for (int i = 0; i < arity; i++) {
        const oar_param *param = oar_case_param(c, i);
        if (!(param->flags & OAR_PARAM_PROMOTED))
            oar_case_set(c, param->name,
                         draw_broadcast(c, oar_case_dtype(c, param->dtypes), rank, shape));
        else if (i != odd)
            oar_case_set(c, param->name, draw_broadcast(c, dtype, rank, shape));
        else if (!(param->flags & OAR_PARAM_OR_NUMBER) || oar_case_chance(c, 0.6))
            oar_case_set(
                c, param->name,
                draw_broadcast(c, oar_case_dtype(c, param->dtypes | OAR_DTYPES_REAL), rank, shape));
        else
            oar_case_set(c, param->name,
                         oar_case_chance(c, 0.5) ? oar_arg_int(oar_case_int(c, 0, 127))
                                                 : oar_arg_float(oar_case_real(c, -9, 9)));
    }
}

// sizes: dtype and three extents; then the same for the last operand, if there are several.
static void build(oar_case *c, const int64_t *sizes) {
    for (int i = 0; oar_case_param(c, i)->kind == OAR_ARG_TENSOR; i++) {
        const oar_param *param = oar_case_param(c, i);
        const bool last = i > 0 && oar_case_param(c, i + 1)->kind != OAR_ARG_TENSOR;
        const int64_t *own = last && sizes[4] ? sizes + 4 : sizes;
        const oar_dtype dtype = param->flags & OAR_PARAM_PROMOTED ? (oar_dtype)own[0] : OAR_BOOL;
        oar_case_set(c, param->name,
                     oar_arg_tensor(oar_case_tensor(c, dtype, 3, own + 1, OAR_FILL_USUAL)));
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

#define OAR_FORMULA(name, lanes, count, formula, tolerance, reference)                             \
    OAR_ON(                                                                                        \
        FLOAT, lanes,                                                                              \
        static double name##_of_floats(double x, double y, double z) { return reference; })        \
    OAR_ON(                                                                                        \
        UNSIGNED, lanes,                                                                           \
        static wide name##_of_integers(wide x, wide y, wide z) { return reference; })              \
    oar_status oar_##name##_ref(const oar_call *call) {                                            \
        return evaluate(                                                                           \
            call, (definition){OAR_ON(FLOAT, lanes, .of_floats = name##_of_floats, )               \
                                   OAR_ON(UNSIGNED, lanes, .of_integers = name##_of_integers, )    \
                                       .arity = (count)});                                         \
    }                                                                                              \
    const oar_cases oar_##name##_cases = {draw, .ulps = (tolerance), .workloads = workloads,       \
                                          .converts = OAR_LANES_##lanes != OAR_LANES_BITS};
#include "ops/elementwise/formulas.def"
