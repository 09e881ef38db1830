#include "ops/suppression/check.h"
#include "ops/boxes/args.h"

static double iou_of(oar_dtype dtype, oar_box_f64 a, oar_box_f64 b) {
    const oar_iou_variant plain = OAR_IOU_PLAIN;
    if (dtype == OAR_F64)
        return oar_iou_f64(a, oar_area_f64(a, plain), b, oar_area_f64(b, plain), plain);
    const oar_box_f32 c = oar_ref_narrow(a), d = oar_ref_narrow(b);
    return oar_iou_f32(c, oar_area_f32(c, plain), d, oar_area_f32(d, plain), plain);
}

oar_status oar_box_iou_ref(const oar_call *call) {
    const oar_box_iou_args *args = (const void *)call->args;
    const oar_tensor *out = args->out.output;
    const oar_iou_shape shape = oar_iou_shape_of(args);
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        const int64_t row = i / shape.columns, matrix = row / shape.rows;
        const int64_t column = matrix * shape.columns + i % shape.columns;
        oar_store_f64(oar_tensor_data(out), out->dtype, i,
                      iou_of(out->dtype, oar_ref_load_box(args->boxes1.tensor, row),
                             oar_ref_load_box(args->boxes2.tensor, column)));
    }
    return OAR_OK;
}

// `extents` are the matrices, rows and columns. At rank 2 the first is left out.
static void set_boxes(oar_case *c, oar_dtype dtype, int rank, const int64_t *extents,
                      oar_scene scene) {
    for (int side = 0; side < 2; side++) {
        const int64_t shape[] = {extents[0], extents[1 + side], 4};
        oar_case_set(c, side ? "boxes2" : "boxes1",
                     oar_arg_tensor(oar_case_boxes(c, dtype, rank, shape + 3 - rank, scene)));
    }
}

static void draw(oar_case *c, oar_dtype dtype) {
    const int rank = oar_case_chance(c, 0.7) ? 2 : 3;
    int64_t extents[3] = {1};
    oar_case_shape(c, rank, oar_case_budget(c), extents + 3 - rank);
    set_boxes(c, dtype, rank, extents, oar_case_scene(c));
}

// sizes: dtype, matrices, rows, columns.
static void build(oar_case *c, const int64_t *sizes) {
    set_boxes(c, (oar_dtype)sizes[0], 3, sizes + 1, OAR_SCENE_CROWDS);
}

static const oar_workload workloads[] = {
    {"100 by 100 f32", build, {OAR_F32, 1, 100, 100}},
    {"20 by 200000 f32", build, {OAR_F32, 1, 20, 200000}},
    {"200000 by 20 f32", build, {OAR_F32, 1, 200000, 20}},
    {"4000 by 4000 f16", build, {OAR_F16, 1, 4000, 4000}},
    {0},
};

// A tolerance below one ulp asks for equal values, but lets the bits of a NaN differ.
const oar_cases oar_box_iou_cases = {draw, .ulps = 0.25, .workloads = workloads};
