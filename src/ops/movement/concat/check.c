#include "args.h"
#include "check/shapes.h"
#include "ops/position_ref.h"

oar_status oar_concat_ref(const oar_call *call) {
    const oar_concat_args *args = (const void *)call->args;
    const oar_tensor *out = args->out.output;
    const int axis = oar_wrap_axis(args->axis.integer, out->rank);
    int64_t index[OAR_MAX_RANK] = {0};
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        oar_unravel(i, out->rank, out->shape, index);
        const oar_tensor *x = args->x.tensor;
        for (; index[axis] >= x->shape[axis]; x++)
            index[axis] -= x->shape[axis];
        oar_copy_element(x, index, out, i);
    }
    return OAR_OK;
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int count = (int)oar_case_int(c, 1,
                                        oar_case_chance(c, 0.85)  ? 4
                                        : oar_case_chance(c, 0.5) ? 20
                                                                  : 400);
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 1, oar_case_budget(c) / count + 1, shape);
    const int axis = oar_case_chance(c, 0.4) ? rank - 1 : (int)oar_case_int(c, 0, rank - 1);
    const int64_t most = shape[axis];
    const bool alike = oar_case_chance(c, 0.4);
    oar_tensor *inputs = oar_case_memory(c, (size_t)count * sizeof *inputs);
    for (int i = 0; i < count; i++) {
        shape[axis] = alike ? most : oar_case_int(c, 0, most);
        inputs[i] = *oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS);
    }
    oar_case_set(c, "x", oar_arg_tensors(inputs, count));
    oar_case_set(c, "axis", oar_arg_int(oar_case_chance(c, 0.5) ? axis : axis - rank));
}

// sizes: dtype, rows, inputs, the first one's columns, the others' columns, and a last extent if
// the inputs are channels-last.
static void build(oar_case *c, const int64_t *sizes) {
    oar_tensor *inputs = oar_case_memory(c, (size_t)sizes[2] * sizeof *inputs);
    for (int64_t i = 0; i < sizes[2]; i++) {
        const int64_t shape[] = {sizes[1], sizes[i == 0 ? 3 : 4], sizes[5]};
        inputs[i] =
            *oar_case_tensor(c, (oar_dtype)sizes[0], sizes[5] ? 3 : 2, shape, OAR_FILL_USUAL);
        if (sizes[5])
            oar_lay_channels_last(&inputs[i]);
    }
    oar_case_set(c, "x", oar_arg_tensors(inputs, (int32_t)sizes[2]));
    oar_case_set(c, "axis", oar_arg_int(1));
}

static const oar_workload workloads[] = {
    {"three 1080p u8 planes into pixels", build, {OAR_U8, 2073600, 3, 1, 1}},
    {"1M boxes, scores and labels f32", build, {OAR_F32, 1000000, 3, 4, 1}},
    {"four 16x64x80x80 f16, by channel", build, {OAR_F16, 16, 4, 409600, 409600}},
    {"500 vectors of 1001 f32", build, {OAR_F32, 1, 500, 1001, 1001}},
    {"32 HWC u8 images into NCHW", build, {OAR_U8, 1, 32, 3, 3, 50176}},
    {"100,000 transposed 2x2 u8, thrice", build, {OAR_U8, 100000, 3, 2, 2, 2}},
    {"two 1x128x40x40 f16, channels-last", build, {OAR_F16, 1, 2, 128, 128, 1600}},
    {0},
};

const oar_cases oar_concat_cases = {draw, .workloads = workloads};
