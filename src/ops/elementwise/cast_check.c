// Works in long double, which holds every value of every dtype on x86-64 and AArch64.
#include <math.h>

#include "check/shapes.h"
#include "ops/elementwise/args.h"
#include "ops/exact_ref.h"

static oar_dtype part_of(oar_dtype dtype) {
    return dtype == OAR_C64 ? OAR_F32 : dtype == OAR_C128 ? OAR_F64 : dtype;
}

static void store_integer(void *data, oar_dtype dtype, int64_t i, long double value,
                          bool saturates) {
    const int size = oar_dtype_size(dtype);
    const bool is_signed =
        dtype == OAR_I8 || dtype == OAR_I16 || dtype == OAR_I32 || dtype == OAR_I64;
    const long double past = ldexpl(1, 8 * size - is_signed);
    if (saturates)
        value = isnan(value) ? 0 : fminl(fmaxl(truncl(value), is_signed ? -past : 0), past - 1);
    const uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    memcpy((char *)data + i * size, &bits, (size_t)size); // the low bytes
}

static void store_float(void *data, oar_dtype dtype, int64_t i, long double value) {
    const int size = oar_dtype_size(dtype);
    if (isnan(value)) {
        const uint64_t nan = size == 8 ? INT64_MAX : size == 4 ? INT32_MAX : INT16_MAX;
        memcpy((char *)data + i * size, &nan, (size_t)size);
        return;
    }
    // On the way to a narrower float, the odd neighbour stands in for what a double cannot hold.
    double near = (double)value;
    if (dtype != OAR_F64 && near != value && oar_f64_bits(near) % 2 == 0)
        near = nextafter(near, near < value ? INFINITY : -INFINITY);
    oar_store_f64(data, dtype, i, near);
}

oar_status oar_cast_ref(const oar_call *call) {
    const oar_cast_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    const void *source = oar_tensor_data(x);
    void *target = oar_tensor_data(out);
    if (x->dtype == out->dtype) {
        memcpy(target, source, (size_t)oar_tensor_bytes(x));
        return OAR_OK;
    }
    const oar_dtype from = part_of(x->dtype), to = part_of(out->dtype);
    for (int64_t i = 0, count = oar_tensor_count(x); i < count; i++) {
        const long double real = oar_load_exact(source, from, from == x->dtype ? i : 2 * i);
        const long double imaginary =
            from == x->dtype ? 0 : oar_load_exact(source, from, 2 * i + 1);
        if (to == OAR_BOOL) {
            ((uint8_t *)target)[i] = real != 0 || imaginary != 0;
        } else if (OAR_DTYPE(to) & OAR_DTYPES_INTEGER) {
            store_integer(target, to, i, real, OAR_DTYPE(from) & OAR_DTYPES_FLOAT);
        } else if (to == out->dtype) {
            store_float(target, to, i, real);
        } else {
            store_float(target, to, 2 * i, real);
            store_float(target, to, 2 * i + 1, imaginary);
        }
    }
    return OAR_OK;
}

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ANY)));
    oar_case_set(c, "dtype", oar_arg_dtype(oar_case_dtype(c, OAR_DTYPES_ALL)));
}

// sizes: dtype, four extents, the result's dtype.
static void build(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    oar_case_set(c, "dtype", oar_arg_dtype((oar_dtype)sizes[5]));
}

static const oar_workload workloads[] = {
    {"1080p RGB u8 to f32", build, {OAR_U8, 1080, 1920, 3, 0, OAR_F32}},
    {"1080p RGB f32 to u8", build, {OAR_F32, 1080, 1920, 3, 0, OAR_U8}},
    {"4096x4096 f32 to bf16", build, {OAR_F32, 4096, 4096, 0, 0, OAR_BF16}},
    {"1M i64 to i32", build, {OAR_I64, 1000000, 0, 0, 0, OAR_I32}},
    {0},
};

const oar_cases oar_cast_cases = {draw, .workloads = workloads};
