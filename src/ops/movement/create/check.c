// The references and cases of full and arange.
#include "args.h"
#include "check/shapes.h"

oar_status oar_full_ref(const oar_call *call) {
    const oar_full_args *args = (const void *)call->args;
    const oar_tensor *out = args->out.output;
    const size_t size = (size_t)oar_dtype_size(out->dtype);
    oar_element element = {{0}};
    if (args->fill_value.kind != OAR_ARG_TENSOR) {
        element = oar_element_of(&args->fill_value, out->dtype);
    } else {
        const oar_tensor *given = args->fill_value.tensor;
        if (given->dtype == out->dtype)
            memcpy(&element, oar_tensor_data(given), size);
        else
            oar_store_f64(&element, oar_real_part(out->dtype), 0,
                          oar_load_f64(oar_tensor_data(given), given->dtype, 0));
    }
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++)
        memcpy((char *)oar_tensor_data(out) + i * size, &element, size);
    return OAR_OK;
}

static void draw_like(oar_case *c) {
    if (oar_case_chance(c, 0.3))
        oar_case_set(c, "like",
                     oar_arg_tensor(oar_case_tensor(c, OAR_I16, 1, (int64_t[]){3}, OAR_FILL_BITS)));
}

static void draw_full(oar_case *c, oar_dtype dtype) {
    int64_t *shape = oar_case_memory(c, OAR_MAX_RANK * sizeof *shape);
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    oar_arg value = dtype >= OAR_F16 ? oar_arg_float(oar_case_real(c, -9, 9))
                                     : oar_arg_int(oar_case_int(c, 0, dtype == OAR_BOOL ? 1 : 127));
    if (oar_case_chance(c, 0.3))
        value = oar_arg_tensor(dtype == OAR_BOOL || oar_case_chance(c, 0.5)
                                   ? oar_case_tensor(c, dtype, 0, shape, OAR_FILL_BITS)
                                   : oar_case_tensor(c, OAR_I32, 0, shape, OAR_FILL_UNIT));
    oar_case_set(c, "shape", oar_arg_ints(shape, rank));
    oar_case_set(c, "fill_value", value);
    oar_case_set(c, "dtype", oar_arg_dtype(dtype));
    draw_like(c);
}

// sizes: dtype, elements.
static void build_full(oar_case *c, const int64_t *sizes) {
    oar_case_set(c, "shape", oar_arg_ints(sizes + 1, 1));
    oar_case_set(c, "fill_value", oar_arg_int(114));
    oar_case_set(c, "dtype", oar_arg_dtype((oar_dtype)sizes[0]));
}

static const oar_workload full_workloads[] = {
    {"100,000 f32", build_full, {OAR_F32, 100000}},
    {"16M f32", build_full, {OAR_F32, 16000000}},
    {"25M u8", build_full, {OAR_U8, 25000000}},
    {0},
};

const oar_cases oar_full_cases = {draw_full, .workloads = full_workloads};

oar_status oar_arange_ref(const oar_call *call) {
    const oar_series s = oar_series_of((const void *)call->args);
    const size_t size = (size_t)oar_dtype_size(s.dtype);
    uint64_t integer = s.start;
    for (int64_t i = 0; i < s.count; i++, integer += s.step) {
        if (s.dtype >= OAR_F16)
            oar_store_f64(s.out, s.dtype, i, s.real_start + (double)i * s.real_step);
        else
            memcpy((char *)s.out + i * size, &integer, size);
    }
    return OAR_OK;
}

static void draw_arange(oar_case *c, oar_dtype dtype) {
    const int bits = 8 * oar_element_bytes(dtype);
    const int64_t most = INT64_C(1) << (bits - 2 - (bits > 32));
    const int64_t count = oar_case_extent(c, oar_min_i64(oar_case_budget(c), most));
    if (dtype >= OAR_F16) {
        const double start = oar_case_real(c, -99, 99), end = oar_case_real(c, -99, 99);
        oar_case_set(c, "start", oar_arg_float(start));
        oar_case_set(c, "end", oar_arg_float(end));
        oar_case_set(c, "step", oar_arg_float((end - start) / ((double)count - 0.5)));
    } else {
        const int64_t reach = oar_max_i64(most / (count + 1), 1);
        const int64_t step = oar_case_int(c, 1, reach) * (oar_case_chance(c, 0.3) ? -1 : 1);
        const int64_t start = step < 0 ? most : oar_case_int(c, 0, most - 1);
        oar_case_set(c, "start", oar_arg_int(start));
        oar_case_set(c, "end", oar_arg_int(start + count * step));
        oar_case_set(c, "step", oar_arg_int(step));
    }
    oar_case_set(c, "dtype", oar_arg_dtype(dtype));
    draw_like(c);
}

// sizes: dtype, elements.
static void build_arange(oar_case *c, const int64_t *sizes) {
    oar_case_set(c, "start", oar_arg_int(sizes[1]));
    oar_case_set(c, "dtype", oar_arg_dtype((oar_dtype)sizes[0]));
}

static const oar_workload arange_workloads[] = {
    {"100,000 i64", build_arange, {OAR_I64, 100000}},
    {"8M i64", build_arange, {OAR_I64, 8000000}},
    {"16M f32", build_arange, {OAR_F32, 16000000}},
    {0},
};

const oar_cases oar_arange_cases = {draw_arange, .workloads = arange_workloads};
