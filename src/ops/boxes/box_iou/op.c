#include "args.h"
#include "ops/describe.h"

static oar_status infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_box_iou_args *args = (const void *)list;
    const oar_tensor *first = args->boxes1.tensor, *second = args->boxes2.tensor;
    const int rank = first->rank;
    if (rank < 2 || first->shape[rank - 1] != 4)
        return oar_fail(OAR_BAD_VALUE, "boxes1 must have shape [..., N, 4], not %s",
                        oar_format_shape(first).text);
    int64_t shape[OAR_MAX_RANK];
    memcpy(shape, first->shape, (size_t)rank * sizeof *shape);
    shape[rank - 2] = OAR_ANY_EXTENT;
    OAR_TRY(oar_check_shape("boxes2", second, rank, shape));
    shape[rank - 2] = first->shape[rank - 2];
    shape[rank - 1] = second->shape[rank - 2];
    oar_tensor_set_shape(&outputs[0], first->dtype == OAR_F64 ? OAR_F64 : OAR_F32, rank, shape);
    return OAR_OK;
}

static const oar_param params[] = {
    {OAR_REALS("boxes1", 0)},
    {OAR_REALS("boxes2", 0)},
    {OAR_OUTPUT("out")},
};

const oar_op oar_box_iou_op = {
    .name = "box_iou",
    .doc = "The intersection over union of each of `boxes1` with each of `boxes2`.\n\n"
           "They are [..., N, 4] and [..., M, 4], as (x1, y1, x2, y2). The result is [..., N, M],\n"
           "in float64 for float64 boxes and otherwise in float32.",
    OAR_PARAMS(params, 1),
    .infer = infer,
};

oar_status oar_box_iou(const oar_context *context, const oar_tensor *boxes1,
                       const oar_tensor *boxes2, oar_tensor *out) {
    const oar_arg args[] = {oar_arg_tensor(boxes1), oar_arg_tensor(boxes2), oar_arg_output(out)};
    return oar_op_call(&oar_box_iou_op, context, args);
}
