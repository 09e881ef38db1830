// The argument checks and CPU kernels of full and arange.
#include <float.h>
#include <math.h>

#include "cpu/device.h"
#include "engines/map/cpu/map.h"
#include "ops/describe.h"
#include "simd.h"

static oar_status check_fill_tensor(const oar_tensor *value, oar_dtype dtype) {
    if (oar_tensor_count(value) != 1)
        return oar_fail(OAR_BAD_VALUE, "fill_value has shape %s; it must have one element",
                        oar_format_shape(value).text);
    if (value->dtype >= OAR_C64 && value->dtype != dtype)
        return oar_fail(OAR_BAD_TYPE, "fill_value is %s, so dtype must be that and not %s",
                        oar_dtype_name(value->dtype), oar_dtype_name(dtype));
    return OAR_OK;
}

oar_status oar_full_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_full_args *args = (const void *)list;
    const oar_arg *shape = &args->shape, *value = &args->fill_value;
    const oar_dtype dtype =
        args->dtype.kind == OAR_ARG_ABSENT ? OAR_F32 : (oar_dtype)args->dtype.integer;
    OAR_TRY(oar_check_range("the length of shape", shape->count, 0, OAR_MAX_RANK));
    for (int axis = 0; axis < shape->count; axis++)
        OAR_TRY(oar_check_range("an item of shape", shape->integers[axis], 0, OAR_MAX_ELEMENTS));
    OAR_TRY(value->kind == OAR_ARG_TENSOR ? check_fill_tensor(value->tensor, dtype)
                                          : oar_check_number("fill_value", value, dtype));
    oar_tensor_set_shape(&outputs[0], dtype, shape->count, shape->integers);
    return OAR_OK;
}

static oar_status run_full(const oar_call *call) {
    const oar_full_args *args = (const void *)call->args;
    const oar_tensor *out = args->out.output;
    oar_element element;
    if (args->fill_value.kind == OAR_ARG_TENSOR) {
        const oar_tensor *given = args->fill_value.tensor;
        const oar_tensor from = oar_tensor_view(oar_tensor_data(given), given->dtype, 0, NULL),
                         to = oar_tensor_view(&element, out->dtype, 0, NULL);
        OAR_TRY(oar_map_convert_cpu(call, &from, &to));
    } else {
        element = oar_element_of(&args->fill_value, out->dtype);
    }
    const oar_tensor spread = oar_spread(&element, out->dtype, out);
    return oar_cpu_relayout(call, &spread, out);
}

const oar_kernel oar_full_cpu_kernels[] = {
    {"full", "full_simd", run_full, OAR_DTYPES_ALL, OAR_STRIDED_ALL},
    {0},
};

static uint64_t count_integers(int64_t start, int64_t end, int64_t step) {
    if (!(step > 0 && end > start) && !(step < 0 && end < start))
        return 0;
    const uint64_t distance = (uint64_t)end - (uint64_t)start;
    return (step > 0 ? (distance - 1) / (uint64_t)step : ~distance / -(uint64_t)step) + 1;
}

// A value that falls short of `end` by no more than the rounding of the bounds is `end`, and so is
// left out: 1 to 1.3 by 0.1 has three values.
static double count_reals(double start, double end, double step) {
    const double steps = (end - start) / step;
    const double rounding = 2 * DBL_EPSILON * (fabs(start) + fabs(end)) / fabs(step);
    return (step > 0 ? end <= start : end >= start)
               ? 0
               : fmax(ceil(steps - fmin(rounding, 0x1p-20)), 1);
}

oar_status oar_arange_infer(const oar_arg *list, oar_tensor *outputs) {
    enum { START, END, STEP, BOUNDS };
    static const char *const names[] = {"start", "end", "step"};
    const oar_arange_args *args = (const void *)list;
    const oar_arg given[] = {oar_arange_start(args), oar_arange_end(args), args->step};
    const bool integers = given[START].kind == OAR_ARG_INT && given[END].kind == OAR_ARG_INT &&
                          given[STEP].kind == OAR_ARG_INT;
    const oar_dtype dtype = args->dtype.kind != OAR_ARG_ABSENT ? (oar_dtype)args->dtype.integer
                            : integers                         ? OAR_I64
                                                               : OAR_F32;
    if (!(OAR_DTYPE(dtype) & OAR_DTYPES_REAL))
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be an integer or a float",
                        oar_dtype_name(dtype));
    const bool exact = integers || dtype < OAR_F16;
    double real[BOUNDS];
    int64_t whole[BOUNDS] = {0};
    for (int i = 0; i < BOUNDS; i++) {
        real[i] = oar_real_of(&given[i]);
        if (!isfinite(real[i]) || (i == STEP && real[i] == 0))
            return oar_fail(OAR_BAD_VALUE, "%s is %g; it must be finite%s", names[i], real[i],
                            i == STEP ? " and not 0" : "");
        if (exact) {
            const bool has_fraction = real[i] != trunc(real[i]);
            OAR_TRY(oar_check_number(names[i], &given[i], has_fraction ? dtype : OAR_I64));
            whole[i] = (int64_t)oar_element_of(&given[i], OAR_I64).words[0];
        }
    }
    const double count = exact ? (double)count_integers(whole[START], whole[END], whole[STEP])
                               : count_reals(real[START], real[END], real[STEP]);
    if (count > (double)OAR_MAX_ELEMENTS)
        return oar_fail(OAR_BAD_VALUE, "from start %.17g to end %.17g by step %.17g is too far",
                        real[START], real[END], real[STEP]);
    if (count > 0) {
        const uint64_t way = ((uint64_t)count - 1) * (uint64_t)whole[STEP];
        const oar_arg last = exact ? oar_arg_int((int64_t)((uint64_t)whole[START] + way))
                                   : oar_arg_float(real[START] + (count - 1) * real[STEP]);
        OAR_TRY(oar_check_number("start", &given[START], dtype));
        OAR_TRY(oar_check_number("the last value before end", &last, dtype));
    }
    oar_tensor_set_shape(&outputs[0], dtype, OAR_SHAPE((int64_t)count));
    return OAR_OK;
}

static oar_status run_arange(const oar_call *call) {
    enum { GRAIN = 32768 };
    oar_series series = oar_series_of((const void *)call->args);
    oar_parallel_for(call, series.count, GRAIN, OAR_SIMD_SELECT(call, oar_write_series), &series);
    return OAR_OK;
}

const oar_kernel oar_arange_cpu_kernels[] = {
    {"arange", "arange_simd", run_arange, OAR_DTYPES_REAL, OAR_STRIDED(oar_arange_args, like)},
    {0},
};
