// The family's arguments, and what its kernels on every device make of them.
#pragma once

#define OAR_FAMILY "ops/heads/operators.def"
#include "ops/structs.h"

// In a dense head each anchor of each image is one period of elements. Its width and height
// channels, which take exp, lie at [sizes_begin, sizes_end); all others take the sigmoid.
typedef struct oar_yolo_period {
    int64_t length, sizes_begin, sizes_end;
    oar_dtype dtype;
} oar_yolo_period;

static inline oar_yolo_period oar_yolo_period_of(const oar_yolo_box_head_args *args) {
    const int64_t plane = oar_tensor_extent(args->x.tensor, 2, 4);
    const oar_yolo_period period = {(5 + args->class_num.integer) * plane, 2 * plane, 4 * plane,
                                    args->x.tensor->dtype};
    return period;
}

static inline bool oar_is_given(oar_arg arg) { return arg.kind != OAR_ARG_ABSENT; }
