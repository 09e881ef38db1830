#include "args.h"
#include "ops/describe.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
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
    oar_tensor_set_shape(&outputs[0], x->dtype, x->rank, x->shape);
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_INPUT("x", OAR_DTYPES_FLOAT)},
    {OAR_ATTRIBUTE("anchors", OAR_ARG_INTS)},
    {OAR_ATTRIBUTE("class_num", OAR_ARG_INT)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_yolo_box_head_op = {
    .name = "yolo_box_head",
    .doc = "Activate a YOLO head `x` of shape [N, A * (5 + class_num), H, W].\n\n"
           "Each anchor's width and height channels take exp, and all others the sigmoid.\n"
           "`anchors` holds A (width, height) pairs, of which only the number matters.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_yolo_box_head(const oar_context *context, const oar_tensor *x,
                             const int64_t *anchors, int32_t anchor_values, int64_t class_num,
                             oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(anchors, anchor_values),
                            oar_arg_int(class_num), oar_arg_output(out)};
    return oar_op_call(&oar_yolo_box_head_op, context, args);
}
