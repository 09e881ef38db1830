#include "args.h"
#include "check/shapes.h"
#include "ops/position_ref.h"

// -1 for the constant.
static int64_t index_in_x(int64_t i, int64_t extent, oar_pad_mode mode) {
    while (i < 0 || i >= extent) {
        switch (mode) {
        case OAR_PAD_REFLECT: i = i < 0 ? -i : 2 * (extent - 1) - i; break;
        case OAR_PAD_REPLICATE: i = i < 0 ? 0 : extent - 1; break;
        case OAR_PAD_CIRCULAR: i += i < 0 ? extent : -extent; break;
        default: return -1;
        }
    }
    return i;
}

oar_status oar_pad_ref(const oar_call *call) {
    const oar_pad_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    const oar_pad_mode mode = oar_pad_mode_of(args);
    const size_t size = (size_t)oar_dtype_size(x->dtype);
    int64_t index[OAR_MAX_RANK] = {0};
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        oar_unravel(i, out->rank, out->shape, index);
        bool inside = true;
        for (int axis = 0; axis < x->rank; axis++) {
            index[axis] =
                index_in_x(index[axis] - oar_pad_widths(args, axis)[0], x->shape[axis], mode);
            inside &= index[axis] >= 0;
        }
        if (inside)
            oar_copy_element(x, index, out, i);
        else
            memcpy((char *)oar_tensor_data(out) + i * size,
                   oar_element_of(&args->value, x->dtype).words, size);
    }
    return OAR_OK;
}

static const char *const modes[] = {"constant", "reflect", "replicate", "circular"};

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK], *widths = oar_case_memory(c, sizeof *widths * 2 * OAR_MAX_RANK);
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    const oar_pad_mode mode = (oar_pad_mode)oar_case_int(c, 0, 3);
    const oar_tensor *x = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_BITS);
    int64_t growth = 8 * oar_case_budget(c) / (oar_tensor_count(x) + 1);
    for (int axis = rank - 1; axis >= 0; axis--) {
        const int64_t extent = shape[axis];
        const int64_t most = mode == OAR_PAD_REFLECT                   ? oar_max_i64(extent - 1, 0)
                             : mode != OAR_PAD_CONSTANT && extent == 0 ? 0
                                                                       : 2 * extent + 3;
        if (growth < 2 || oar_case_chance(c, 0.35))
            continue;
        const int64_t unit = oar_case_chance(c, 0.3) ? 4 : 1; // which keeps rows aligned
        for (int side = 0; side < 2; side++) {
            const int64_t usual = oar_case_chance(c, 0.6) ? oar_min_i64(most, 4) : most;
            widths[2 * axis + side] =
                oar_case_int(c, oar_case_chance(c, 0.15) ? -extent / 2 : 0, usual) / unit * unit;
        }
        growth = growth * (extent + 1) / (widths[2 * axis] + extent + widths[2 * axis + 1] + 1);
    }
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "pad", oar_arg_ints(widths, 2 * rank));
    oar_case_set(c, "mode", oar_arg_text(modes[mode]));
    oar_case_set(c, "value",
                 dtype >= OAR_F16 ? oar_arg_float(oar_case_real(c, -9, 9))
                                  : oar_arg_int(oar_case_int(c, 0, dtype == OAR_BOOL ? 1 : 127)));
}

// sizes: dtype, four extents, the width on all four sides, mode, whether channels come last.
static void build(oar_case *c, const int64_t *sizes) {
    int64_t *widths = oar_case_memory(c, 4 * sizeof *widths);
    for (int i = 0; i < 4; i++)
        widths[i] = sizes[5];
    oar_set_workload_x(c, sizes);
    oar_case_set(c, "pad", oar_arg_ints(widths, 4));
    oar_case_set(c, "mode", oar_arg_text(modes[sizes[6]]));
    oar_case_set(c, "data_format", oar_arg_text(sizes[7] ? "NHWC" : "NCHW"));
}

static const oar_workload workloads[] = {
    {"32x3x224x224 f32, reflect 3", build, {OAR_F32, 32, 3, 224, 224, 3, OAR_PAD_REFLECT}},
    {"16x128x56x56 f32, constant 1", build, {OAR_F32, 16, 128, 56, 56, 1}},
    {"16x256x56x56 f16, replicate 2", build, {OAR_F16, 16, 256, 56, 56, 2, OAR_PAD_REPLICATE}},
    {"32x512x14x14 f32, constant 1", build, {OAR_F32, 32, 512, 14, 14, 1}},
    {"32x512x14x14 f16, circular 1", build, {OAR_F16, 32, 512, 14, 14, 1, OAR_PAD_CIRCULAR}},
    {"4x1080p RGB u8, reflect 17", build, {OAR_U8, 4, 1080, 1920, 3, 17, OAR_PAD_REFLECT, true}},
    {"32x56x56x96 f16 NHWC, constant 3", build, {OAR_F16, 32, 56, 56, 96, 3, 0, true}},
    {0},
};

const oar_cases oar_pad_cases = {draw, .workloads = workloads};
