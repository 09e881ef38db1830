#include "args.h"
#include "ops/suppression/suppression_ref.h"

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
