#include "ops/suppression/check.h"
#include "args.h"

static int64_t paired(const oar_coding *coding, oar_pairing pairing, int64_t i) {
    return pairing == OAR_PAIR_ROW      ? i / coding->columns
           : pairing == OAR_PAIR_COLUMN ? i % coding->columns
                                        : i;
}

oar_status oar_box_coder_ref(const oar_call *call) {
    const oar_box_coder_args *args = (const void *)call->args;
    const oar_coding coding = oar_coding_of(args);
    const double *listed = coding.variance;
    for (int64_t i = 0; i < coding.rows * coding.columns; i++) {
        const int64_t own = paired(&coding, coding.priors, i);
        const oar_box_f64 prior = oar_ref_load_box(args->prior_box.tensor, own);
        const oar_box_f64 variance =
            args->prior_box_var.tensor ? oar_ref_load_box(args->prior_box_var.tensor, own)
                                       : (oar_box_f64){listed[0], listed[1], listed[2], listed[3]};
        const oar_box_f64 target =
            oar_ref_load_box(args->target_box.tensor, paired(&coding, coding.targets, i));
        oar_ref_store_box(
            args->out.output, 4 * i,
            args->out.output->dtype == OAR_F64
                ? oar_code_box_f64(prior, variance, target, coding.offset, coding.decode)
                : oar_ref_widen(oar_code_box_f32(oar_ref_narrow(prior), oar_ref_narrow(variance),
                                                 oar_ref_narrow(target), (float)coding.offset,
                                                 coding.decode)));
    }
    return OAR_OK;
}

enum mode { ENCODE, DECODE_BY_COLUMN, DECODE_BY_ROW };

static const double listed[] = {0.1, 0.15, 0.2, 0.3};

static oar_arg boxes(oar_case *c, oar_dtype dtype, int64_t count, oar_scene scene) {
    return oar_arg_tensor(oar_case_boxes(c, dtype, 2, (int64_t[]){count, 4}, scene));
}

// `shape` is the result's. Returns the number of priors.
static int64_t set_boxes(oar_case *c, oar_dtype dtype, enum mode mode, const int64_t *shape,
                         oar_scene scene, oar_fill deltas) {
    const int64_t priors = shape[mode == DECODE_BY_ROW ? 0 : 1];
    oar_case_set(c, "prior_box", boxes(c, dtype, priors, scene));
    oar_case_set(c, "target_box",
                 mode == ENCODE ? boxes(c, dtype, shape[0], scene)
                                : oar_arg_tensor(oar_case_tensor(c, dtype, 3, shape, deltas)));
    oar_case_set(c, "code_type",
                 oar_arg_text(mode == ENCODE ? "encode_center_size" : "decode_center_size"));
    oar_case_set(c, "axis", oar_arg_int(mode == DECODE_BY_ROW));
    return priors;
}

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[] = {0, 0, 4};
    oar_case_shape(c, 2, oar_case_budget(c) / 4 + 1, shape);
    const enum mode mode = (enum mode)oar_case_int(c, ENCODE, DECODE_BY_ROW);
    const int64_t priors = set_boxes(c, dtype, mode, shape, oar_case_scene(c), OAR_FILL_ANY);
    oar_case_set(c, "box_normalized", oar_arg_bool(oar_case_chance(c, 0.5)));
    if (oar_case_chance(c, 0.5)) {
        const oar_fill fill = oar_case_chance(c, 0.8) ? OAR_FILL_UNIT : OAR_FILL_ANY;
        oar_case_set(c, "prior_box_var",
                     oar_arg_tensor(oar_case_tensor(c, dtype, 2, (int64_t[]){priors, 4}, fill)));
    } else if (oar_case_chance(c, 0.7)) {
        oar_case_set(c, "variance", oar_arg_floats(listed, 4));
    }
}

// sizes: dtype, mode, the result's shape.
static void build(oar_case *c, const int64_t *sizes) {
    set_boxes(c, (oar_dtype)sizes[0], (enum mode)sizes[1], sizes + 2, OAR_SCENE_CROWDS,
              OAR_FILL_UNIT);
    oar_case_set(c, "variance", oar_arg_floats(listed, 4));
}

static const oar_workload workloads[] = {
    {"encode 20x8732 f32", build, {OAR_F32, ENCODE, 20, 8732, 4}},
    {"decode 1x8732 f32", build, {OAR_F32, DECODE_BY_COLUMN, 1, 8732, 4}},
    {"decode 32x24564 f16", build, {OAR_F16, DECODE_BY_COLUMN, 32, 24564, 4}},
    {"decode 1000x81 axis 1 f32", build, {OAR_F32, DECODE_BY_ROW, 1000, 81, 4}},
    {0},
};

// A tolerance below one ulp asks for equal values, but lets the bits of a NaN differ.
const oar_cases oar_box_coder_cases = {draw, .ulps = 0.25, .workloads = workloads};
