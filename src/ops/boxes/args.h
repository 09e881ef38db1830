// The family's arguments, and what its kernels on every device make of them.
#pragma once

#define OAR_FAMILY "ops/boxes/operators.def"
#include "ops/structs.h"

// The result is `matrices` times [rows, columns].
typedef struct oar_iou_shape {
    int64_t matrices, rows, columns;
} oar_iou_shape;

static inline oar_iou_shape oar_iou_shape_of(const oar_box_iou_args *args) {
    const oar_tensor *out = args->out.output;
    const oar_iou_shape shape = {oar_tensor_extent(out, 0, out->rank - 2),
                                 out->shape[out->rank - 2], out->shape[out->rank - 1]};
    return shape;
}
