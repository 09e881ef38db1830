// The reference of every formula, from its row.
#include <math.h>

#include "math/rounding.h"
#include "ops/elementwise/args.h"
#include "ops/exact_ref.h"

typedef __int128 wide;

// What the rows' references are written with. Those that serve integers and floats choose by type.
#define BY_TYPE(name, x, ...)                                                                      \
    _Generic((x), wide : name##_of_integers, default : name##_of_floats)(x, __VA_ARGS__)
#define times(x, y) BY_TYPE(times, x, y)
#define greater(x, y) BY_TYPE(greater, x, y)
#define lesser(x, y) (-greater(-(x), -(y)))
#define floor_rest(x, y) BY_TYPE(floor_rest, x, y)
#define floor_quotient(x, y) BY_TYPE(floor_quotient, x, y)
#define raised(x, y) BY_TYPE(raised, x, y)
#define rounded(x) BY_TYPE(rounded, x, dtype)
#define to_places(x, decimals) BY_TYPE(to_places, x, decimals, dtype)

static wide times_of_integers(wide x, wide y) { return (uint64_t)x * (uint64_t)y; }
static double times_of_floats(double x, double y) { return x * y; }

static wide greater_of_integers(wide x, wide y) { return x < y ? y : x; }
static double greater_of_floats(double x, double y) { return oar_is_below(x, y) ? y : x; }

static wide floor_rest_of_integers(wide x, wide y) { return (x % y + y) % y; }
static double floor_rest_of_floats(double x, double y) {
    const double rest = fmod(x, y);
    return rest * (long double)y < 0 ? rest + y : rest;
}

static wide floor_quotient_of_integers(wide x, wide y) { return (x - floor_rest(x, y)) / y; }
static double floor_quotient_of_floats(double x, double y) {
    const long double rest = fmod(x, y);
    return y == 0 ? x / y : (double)(roundl((x - rest) / y) - (rest * y < 0));
}

static wide raised_of_integers(wide x, wide y) {
    if (y <= 0)
        return y == 0 || x == 1 ? 1 : x != -1 ? 0 : y % 2 ? -1 : 1;
    return times(raised_of_integers(times(x, x), y / 2), y % 2 ? x : 1);
}
static double raised_of_floats(double x, double y) { return (double)powl(x, y); }

// As a step of the formula is: to f32, unless the dtype is f64.
static wide rounded_of_integers(wide x, oar_dtype dtype) { return x; }
static double rounded_of_floats(double x, oar_dtype dtype) {
    return dtype == OAR_F64 ? x : oar_round_to_f32(x);
}

static wide to_places_of_integers(wide x, wide decimals, oar_dtype dtype) { return x; }
static double to_places_of_floats(double x, double decimals, oar_dtype dtype) {
    const double power = rounded(pow(10, fabs(decimals)));
    const double scaled = rounded(decimals < 0 ? x / power : x * power);
    if (fabs(scaled) >= (dtype == OAR_F64 ? 0x1p53 : 0x1p24))
        return x;
    return decimals < 0 ? rint(scaled) * power : rint(scaled) / power;
}

// An infinite x with no weight gives the limit, 0.
static long double weighted(double x, long double weight) { return weight == 0 ? 0 : x * weight; }
static long double softened(double x) { return x > 1000 ? x : log1pl(expl(x)); }

// The element of a dense input that broadcasts to element `at` of `out`.
static int64_t broadcast_position(const oar_tensor *input, const oar_tensor *out, int64_t at) {
    int64_t position = 0;
    for (int back = 1; back <= input->rank; at /= out->shape[out->rank - back++])
        if (input->shape[input->rank - back] > 1)
            position += at % out->shape[out->rank - back] * input->strides[input->rank - back];
    return position;
}

// The exact value of argument i, for element `at` of the output. A limit of clip may be absent.
static long double load(const oar_call *call, int i, int64_t at) {
    const oar_arg *arg = &call->args[i];
    const oar_tensor *x = arg->tensor, *out = call->args[call->op->param_count - 1].output;
    switch (arg->kind) {
    case OAR_ARG_TENSOR:
        return oar_load_exact(oar_tensor_data(x), x->dtype, broadcast_position(x, out, at));
    case OAR_ARG_FLOAT: return arg->real;
    case OAR_ARG_INT:
    case OAR_ARG_BOOL: return arg->integer;
    default: return (i == 1 ? -1 : 1) * (call->dtype < OAR_F16 ? 0x1p64 : INFINITY);
    }
}

static wide load_bits(const oar_call *call, int i, int64_t at) {
    const oar_tensor *x = call->args[i].tensor, *out = call->args[call->op->param_count - 1].output;
    if (call->args[i].kind != OAR_ARG_TENSOR)
        return oar_map_number_bits(&call->args[i], call->dtype);
    const int64_t size = oar_dtype_size(x->dtype);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)oar_tensor_data(x) + broadcast_position(x, out, at) * size,
           (size_t)size);
    return bits;
}

// A test takes exact values, but a comparison first rounds a float to a float tensor's dtype.
static long double load_tested(const oar_call *call, int i, int64_t at) {
    const long double exact = load(call, i, at);
    if (call->args[i].kind != OAR_ARG_FLOAT || strncmp(call->op->name, "logical", 7) == 0)
        return exact;
    const oar_dtype beside = call->args[1 - i].tensor->dtype;
    const uint64_t bits = oar_map_number_bits(&call->args[i], beside);
    return beside < OAR_F16 || isinf(oar_load_f64(&bits, beside, 0))
               ? exact
               : oar_load_f64(&bits, beside, 0);
}

enum { MOST_VALUES = 4 };

// Each function takes the arguments' values in order.
typedef struct definition {
    double (*of_floats)(const long double *values, oar_dtype dtype);
    wide (*of_integers)(const wide *values, oar_dtype dtype);
    oar_lanes lanes;
    oar_work work;
} definition;

static void evaluate_at(const oar_call *call, const definition *f, const oar_tensor *out,
                        int64_t at) {
    const oar_dtype dtype = out->dtype;
    const int64_t count = oar_min_i64(call->op->param_count - 1, MOST_VALUES),
                  size = oar_dtype_size(dtype);
    if (f->of_floats && (f->work == OAR_WORK_TEST || dtype >= OAR_F16)) {
        long double values[MOST_VALUES] = {0};
        for (int i = 0; i < count; i++)
            values[i] = f->work == OAR_WORK_TEST ? load_tested(call, i, at)
                        : dtype == OAR_F64       ? (double)load(call, i, at)
                                                 : (float)load(call, i, at);
        const double result = f->of_floats(values, dtype);
        // A half is computed in f32, and so rounded twice.
        oar_store_f64(oar_tensor_data(out), dtype, at,
                      dtype == OAR_BOOL ? result != 0 : rounded(result));
    } else if (f->of_integers) {
        const bool as_bits = f->lanes == OAR_LANES_BITS;
        wide values[MOST_VALUES] = {0};
        for (int i = 0; i < count; i++)
            values[i] = as_bits ? load_bits(call, i, at) : (wide)load(call, i, at);
        wide result = f->of_integers(values, dtype);
        result = dtype == OAR_BOOL && !as_bits ? (uint64_t)result != 0 : result;
        memcpy((char *)oar_tensor_data(out) + at * size, &result, (size_t)size); // the low bytes
    }
}

static oar_status evaluate(const oar_call *call, definition f) {
    const oar_tensor *out = call->args[call->op->param_count - 1].output;
    const int64_t count = oar_tensor_count(out);
    for (int64_t at = 0; f.work == OAR_WORK_DIVISION && out->dtype < OAR_F16 && at < count; at++)
        if (load(call, 1, at) == 0)
            return call->host->fail(OAR_BAD_VALUE, OAR_ZERO_DIVISOR);
    for (int64_t at = 0; at < count; at++)
        evaluate_at(call, &f, out, at);
    return OAR_OK;
}

// The operands, the attributes after them, and the dtype's width.
#define NAME_VALUES(type, arity)                                                                   \
    __attribute__((unused)) const type x = values[0], y = values[1], z = values[2],                \
                                       a = values[arity], b = values[((arity) + 1) % MOST_VALUES], \
                                       c = values[MOST_VALUES - 1];                                \
    __attribute__((unused)) const int bits = 8 * oar_dtype_size(dtype)
// Arithmetic in long double would round twice on the way to f64.
#define REAL_FOR(work) __typeof__(__builtin_choose_expr((work) == OAR_WORK_TEST, 0.0L, 0.0))

#define OAR_FORMULA(name, kind, arity, cost, formula, ulps, reference)                             \
    OAR_ON(                                                                                        \
        FLOAT, kind, static double name##_on_floats(const long double *values, oar_dtype dtype) {  \
            NAME_VALUES(REAL_FOR(OAR_WORK_##cost), arity);                                         \
            return reference;                                                                      \
        })                                                                                         \
    OAR_ON(                                                                                        \
        UNSIGNED, kind, static wide name##_on_integers(const wide *values, oar_dtype dtype) {      \
            NAME_VALUES(wide, arity);                                                              \
            return reference;                                                                      \
        })                                                                                         \
    oar_status oar_##name##_ref(const oar_call *call) {                                            \
        return evaluate(                                                                           \
            call, (definition){OAR_ON(FLOAT, kind, .of_floats = name##_on_floats, )                \
                                   OAR_ON(UNSIGNED, kind, .of_integers = name##_on_integers, )     \
                                       .lanes = OAR_LANES_##kind,                                  \
                               .work = OAR_WORK_##cost});                                          \
    }
#include "ops/elementwise/formulas.def"
