#include "ops/describe.h"
#include "ops/heads/args.h"
#include "simd.h"

oar_status oar_yolo_box_head_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_yolo_box_head_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    const int64_t classes = args->class_num.integer, anchors = args->anchors.count / 2;
    OAR_TRY(oar_check_shape(
        "x", x, OAR_SHAPE(OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT, OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_range("class_num", classes, 0, INT32_MAX));
    if (anchors == 0 || args->anchors.count % 2 != 0)
        return oar_fail(OAR_BAD_VALUE, "anchors has %d values; it needs (width, height) pairs",
                        args->anchors.count);
    if (x->shape[1] != anchors * (5 + classes))
        return oar_fail(OAR_BAD_VALUE,
                        "x has %" PRId64 " channels, but %" PRId64 " anchors and class_num %" PRId64
                        " need %" PRId64,
                        x->shape[1], anchors, classes, anchors * (5 + classes));
    return OAR_OK;
}

static oar_status run(const oar_call *call) {
    const oar_yolo_box_head_args *args = (const void *)call->args;
    const oar_yolo_period period = oar_yolo_period_of(args);
    const oar_map_leaf leaf = {OAR_SIMD_SELECT(call, oar_yolo_activate),
                               &period,
                               {period.dtype, period.dtype},
                               .grain = 16384};
    return oar_map_cpu(call, &(oar_map){args->out.output, 1, {args->x}}, &leaf);
}

const oar_kernel oar_yolo_box_head_cpu_kernels[] = {
    {"yolo_box_head", "yolo_box_head_simd", run, OAR_DTYPES_FLOAT,
     .strided = OAR_STRIDED(oar_yolo_box_head_args, x)},
    {0},
};
