// The references and cases of tile and repeat_interleave.
#include "args.h"
#include "check/shapes.h"
#include "ops/position_ref.h"

oar_status oar_tile_ref(const oar_call *call) {
    const oar_tile_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    int64_t index[OAR_MAX_RANK] = {0}, *own = index + (out->rank - x->rank);
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        oar_unravel(i, out->rank, out->shape, index);
        for (int axis = 0; axis < x->rank; axis++)
            own[axis] %= x->shape[axis];
        oar_copy_element(x, own, out, i);
    }
    return OAR_OK;
}

static void draw_tile(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK], *times = oar_case_memory(c, OAR_MAX_RANK * sizeof *times);
    const int64_t most = oar_case_extent(c, oar_case_budget(c)) + 1;
    const int rank = oar_draw_layout(c, 0, most, shape), count = (int)oar_case_int(c, 0, rank + 1);
    oar_case_shape(c, count, 2 * oar_case_budget(c) / most, times);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
    oar_case_set(c, "repeat_times", oar_arg_ints(times, count));
}

// sizes: dtype, four extents, the times of the last three axes.
static void build_tile(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    oar_case_set(c, "repeat_times", oar_arg_ints(sizes + 5, 3));
}

static const oar_workload tile_workloads[] = {
    {"300x256 f32, 64 times", build_tile, {OAR_F32, 300, 256, 0, 0, 64, 1, 1}},
    {"3x511x511 f32, 2 by 2", build_tile, {OAR_F32, 3, 511, 511, 0, 1, 2, 2}},
    {"1080p u8, grey to RGB", build_tile, {OAR_U8, 1080, 1920, 1, 0, 1, 1, 3}},
    {"1Mx2 f32, twice across", build_tile, {OAR_F32, 1000000, 2, 0, 0, 1, 1, 2}},
    {"50,000x1 f32, 80 across", build_tile, {OAR_F32, 50000, 1, 0, 0, 1, 1, 80}},
    {"one RGB pixel to 4K", build_tile, {OAR_U8, 3, 0, 0, 0, 2160, 3840, 1}},
    {0},
};

const oar_cases oar_tile_cases = {draw_tile, .workloads = tile_workloads};

static int64_t repeats_of(const oar_arg *repeats, int64_t i) {
    if (repeats->kind == OAR_ARG_INT)
        return repeats->integer;
    const oar_tensor *given = repeats->tensor;
    return oar_load_index(oar_tensor_data(given), given->dtype,
                          oar_tensor_count(given) > 1 ? i : 0);
}

oar_status oar_repeat_interleave_ref(const oar_call *call) {
    const oar_repeat_interleave_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    const bool flattens = args->axis.kind == OAR_ARG_ABSENT;
    const int axis = flattens ? 0 : oar_wrap_axis(args->axis.integer, x->rank);
    const int64_t length = flattens ? oar_tensor_count(x) : x->shape[axis], room = out->shape[axis];
    const int64_t slice = oar_tensor_extent(out, axis + 1, out->rank) * oar_dtype_size(x->dtype);
    char *to = oar_tensor_data(out);
    int64_t sum = 0;
    bool good = true;
    for (int64_t i = 0; i < length; sum += repeats_of(&args->repeats, i++))
        good &= repeats_of(&args->repeats, i) >= 0;
    if (!good || sum > room || (sum < room && !args->padded.integer)) {
        memset(to, oar_undefined_byte(x->dtype), (size_t)oar_tensor_bytes(out));
        return call->host->fail(OAR_BAD_VALUE, "repeats does not suit output_size");
    }
    const char *from = oar_tensor_data(x);
    for (int64_t outer = 0; outer < oar_tensor_extent(out, 0, axis); outer++) {
        for (int64_t i = 0; i < length; i++, from += slice) {
            const int64_t rest = i == length - 1 ? room - sum : 0;
            for (int64_t k = repeats_of(&args->repeats, i) + rest; k > 0; k--, to += slice)
                memcpy(to, from, (size_t)slice);
        }
    }
    return OAR_OK;
}

// Sets `count` repeats of up to `most`, and returns their sum.
static int64_t set_repeats(oar_case *c, oar_dtype dtype, int64_t count, int64_t most, bool spoilt) {
    oar_tensor *repeats = oar_case_tensor(c, dtype, 1, &count, OAR_FILL_ZERO);
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t times = oar_case_int(c, 0, most);
        oar_store_index(oar_tensor_data(repeats), dtype, i, times);
        sum += times;
    }
    if (spoilt && count > 0)
        oar_store_index(oar_tensor_data(repeats), dtype, oar_case_int(c, 0, count - 1),
                        oar_case_chance(c, 0.5) ? -1 : sum + 1);
    oar_case_set(c, "repeats", oar_arg_tensor(repeats));
    return sum;
}

static void draw_repeat_interleave(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int64_t most = oar_case_chance(c, 0.7) ? 4 : 40;
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c) * 2 / most + 1, shape);
    const oar_tensor *x = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS);
    int64_t length = oar_tensor_count(x);
    oar_case_set(c, "x", oar_arg_tensor(x));
    if (rank > 0 && oar_case_chance(c, 0.75)) {
        const int64_t axis = oar_case_int(c, -rank, rank - 1);
        oar_case_set(c, "axis", oar_arg_int(axis));
        length = shape[oar_wrap_axis(axis, rank)];
    }
    if (oar_case_chance(c, 0.4)) {
        oar_case_set(c, "repeats", oar_arg_int(oar_case_int(c, 0, most)));
        return;
    }
    const bool shared = oar_case_chance(c, 0.1), spare = length > 0 && oar_case_chance(c, 0.2);
    const int64_t sum = set_repeats(c, oar_case_dtype(c, OAR_DTYPES_INDEX), shared ? 1 : length,
                                    most, oar_case_chance(c, 0.08));
    oar_case_set(c, "output_size",
                 oar_arg_int(sum * (shared ? length : 1) + (spare ? oar_case_int(c, 1, 9) : 0)));
    oar_case_set(c, "padded", oar_arg_bool(oar_case_chance(c, spare ? 0.8 : 0.2)));
}

// sizes: dtype, four extents, axis, repeats, whether those are the mean of a tensor.
static void build_repeat_interleave(oar_case *c, const int64_t *sizes) {
    const int64_t length = oar_set_workload_x(c, sizes)->shape[sizes[5]];
    oar_case_set(c, "axis", oar_arg_int(sizes[5]));
    if (sizes[7])
        oar_case_set(c, "output_size",
                     oar_arg_int(set_repeats(c, OAR_I64, length, 2 * sizes[6], false)));
    else
        oar_case_set(c, "repeats", oar_arg_int(sizes[6]));
}

static const oar_workload repeat_interleave_workloads[] = {
    {"8 heads of 2x2,048x128 f16, 4 times",
     build_repeat_interleave,
     {OAR_F16, 2, 8, 2048, 128, 1, 4}},
    {"32,768x64 f32, columns twice", build_repeat_interleave, {OAR_F32, 32768, 64, 0, 0, 1, 2}},
    {"1080p RGB u8, pixels 3 times", build_repeat_interleave, {OAR_U8, 1080, 1920, 3, 0, 1, 3}},
    {"1M i64, about 3 times", build_repeat_interleave, {OAR_I64, 1000000, 0, 0, 0, 0, 3, true}},
    {"4,000x256 f32, about 5 times",
     build_repeat_interleave,
     {OAR_F32, 4000, 256, 0, 0, 0, 5, true}},
    {0},
};

const oar_cases oar_repeat_interleave_cases = {draw_repeat_interleave,
                                               .workloads = repeat_interleave_workloads};
