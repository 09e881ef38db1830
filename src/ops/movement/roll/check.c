#include "args.h"
#include "check/shapes.h"
#include "ops/position_ref.h"

static int64_t before_shift(int64_t index, int64_t shift, int64_t extent) {
    return (index - shift % extent + extent) % extent;
}

oar_status oar_roll_ref(const oar_call *call) {
    const oar_roll_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    const int64_t *shifts = args->shifts.integers;
    int64_t index[OAR_MAX_RANK] = {0};
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        oar_unravel(args->axis.count == 0 ? before_shift(i, shifts[0], count) : i, out->rank,
                    out->shape, index);
        for (int32_t k = 0; k < args->axis.count; k++) {
            const int axis = oar_wrap_axis(args->axis.integers[k], x->rank);
            index[axis] = before_shift(index[axis], shifts[k], x->shape[axis]);
        }
        oar_copy_element(x, index, out, i);
    }
    return OAR_OK;
}

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
    const bool flat = rank == 0 || oar_case_chance(c, 0.15);
    const int count = flat ? 1 : (int)oar_case_int(c, 1, rank + 1);
    int64_t *shifts = oar_case_memory(c, 2 * (size_t)count * sizeof *shifts),
            *axes = shifts + count;
    for (int i = 0; i < count; i++) {
        shifts[i] = oar_case_chance(c, 0.2) ? (int64_t)oar_case_bits(c) : oar_case_int(c, -16, 16);
        axes[i] = flat ? 0 : oar_case_int(c, -rank, rank - 1);
    }
    oar_case_set(c, "shifts", oar_arg_ints(shifts, count));
    oar_case_set(c, "axis", flat ? oar_arg_absent() : oar_arg_ints(axes, count));
}

// sizes: dtype, four extents, two axes, the shift of both, whether x is channels-last.
static void build(oar_case *c, const int64_t *sizes) {
    int64_t *shifts = oar_case_memory(c, 2 * sizeof *shifts);
    shifts[0] = shifts[1] = sizes[6];
    oar_tensor *x = oar_set_workload_x(c, sizes);
    if (sizes[7])
        oar_lay_channels_last(x);
    oar_set_workload_axes(c, "axis", sizes[5]);
    oar_case_set(c, "shifts", oar_arg_ints(shifts, 2));
}

static const oar_workload workloads[] = {
    {"32x56x56x96 f16, shifted windows", build, {OAR_F16, 32, 56, 56, 96, 23, -3}},
    {"16x3x1080x1920 u8, by a pixel", build, {OAR_U8, 16, 3, 1080, 1920, 34, 1}},
    {"2047x2047 f32, by half", build, {OAR_F32, 2047, 2047, 0, 0, 12, 1023}},
    {"32x2048x7x7 f32, by half", build, {OAR_F32, 32, 2048, 7, 7, 34, 3}},
    {"4K RGB u8, channels", build, {OAR_U8, 2160, 3840, 3, 0, 33, 1}},
    {"32x96x56x56 f16, channels-last", build, {OAR_F16, 32, 96, 56, 56, 33, 1, true}},
    {0},
};

const oar_cases oar_roll_cases = {draw, .workloads = workloads};
