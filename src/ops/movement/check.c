// The references and cases of flip and transpose.
#include "check/shapes.h"
#include "ops/movement/args.h"
#include "ops/position_ref.h"

oar_status oar_flip_ref(const oar_call *call) {
    const oar_flip_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    int64_t index[OAR_MAX_RANK] = {0};
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        oar_unravel(i, out->rank, out->shape, index);
        for (int32_t k = 0; k < args->axis.count; k++) {
            const int axis = oar_wrap_axis(args->axis.integers[k], x->rank);
            index[axis] = x->shape[axis] - 1 - index[axis];
        }
        oar_copy_element(x, index, out, i);
    }
    return OAR_OK;
}

static void draw_flip(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
    oar_case_set(c, "axis", oar_arg_ints(oar_draw_axes(c, rank), (int)oar_case_int(c, 0, rank)));
}

// sizes: dtype, four extents, axes.
static void build_flip(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    oar_set_workload_axes(c, "axis", sizes[5]);
}

static const oar_workload flip_workloads[] = {
    {"1080p RGB u8, left-right", build_flip, {OAR_U8, 1080, 1920, 3, 0, 2}},
    {"1080p RGB u8, upside down", build_flip, {OAR_U8, 1080, 1920, 3, 0, 1}},
    {"1080p RGB u8, to BGR", build_flip, {OAR_U8, 1080, 1920, 3, 0, 3}},
    {"16x1080p RGB u8, left-right", build_flip, {OAR_U8, 16, 1080, 1920, 3, 3}},
    {"64x3x224x224 f32, last axis", build_flip, {OAR_F32, 64, 3, 224, 224, 4}},
    {"16x3x224x224 u8, last axis", build_flip, {OAR_U8, 16, 3, 224, 224, 4}},
    {0},
};

const oar_cases oar_flip_cases = {draw_flip, .workloads = flip_workloads};

oar_status oar_transpose_ref(const oar_call *call) {
    const oar_transpose_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    int64_t index[OAR_MAX_RANK] = {0}, x_index[OAR_MAX_RANK] = {0};
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        oar_unravel(i, out->rank, out->shape, index);
        for (int axis = 0; axis < x->rank; axis++)
            x_index[oar_wrap_axis(args->perm.integers[axis], x->rank)] = index[axis];
        oar_copy_element(x, x_index, out, i);
    }
    return OAR_OK;
}

static void draw_transpose(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, oar_case_chance(c, 0.9) ? 2 : 0, oar_case_budget(c), shape);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS)));
    oar_case_set(c, "perm", oar_arg_ints(oar_draw_axes(c, rank), rank));
}

// sizes: dtype, four extents, perm.
static void build_transpose(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    oar_set_workload_axes(c, "perm", sizes[5]);
}

static const oar_workload transpose_workloads[] = {
    {"1080p u8, HWC to CHW", build_transpose, {OAR_U8, 1080, 1920, 3, 0, 312}},
    {"1080p u8, CHW to HWC", build_transpose, {OAR_U8, 3, 1080, 1920, 0, 231}},
    {"4096x4096 f32", build_transpose, {OAR_F32, 4096, 4096, 0, 0, 21}},
    {"32x256x56x56 f16, NCHW to NHWC", build_transpose, {OAR_F16, 32, 256, 56, 56, 1342}},
    {"4x6 f32", build_transpose, {OAR_F32, 4, 6, 0, 0, 21}},
    {"1080p u8, all axes reversed", build_transpose, {OAR_U8, 1080, 1920, 3, 0, 321}},
    {"4001x4003 u8", build_transpose, {OAR_U8, 4001, 4003, 0, 0, 21}},
    {"30,000 blocks of 8x8 f32", build_transpose, {OAR_F32, 30000, 8, 8, 0, 132}},
    {"16x160x160x16 f16, NHWC to NCHW", build_transpose, {OAR_F16, 16, 160, 160, 16, 1423}},
    {0},
};

const oar_cases oar_transpose_cases = {draw_transpose, .workloads = transpose_workloads};
