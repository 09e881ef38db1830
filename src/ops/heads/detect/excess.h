// What to say of a score far above 1 where a named head takes probabilities.
#pragma once

#include "ops/heads/detect/reading.h"

// Rounding and quantization may take a probability a little above 1, but not above this.
#define OAR_MOST_PROBABILITY 1.1F

// A GPU can report only a literal format and three integers: here the image, and the score's whole
// part and hundredths.
#define EXCESS(cause)                                                                              \
    "the head takes scores from 0 to 1, but image %lld of outputs has one of %lld.%02lld; " cause

static inline const char *oar_excess_format(const oar_reading *r) {
    if (oar_layout_has(&r->layout, OAR_PART_LABEL))
        return EXCESS("it reads a box, a score and a label, in that order, and a score for each "
                      "class fits a head such as 'yolov8' or 'yolov5' instead");
    if (r->kinds > 1 || !oar_is_flat(r))
        return EXCESS("they are probably logits, which fit activation 'sigmoid', as in the heads "
                      "'yolov5-raw' and 'yolov8-split'");
    const oar_tensor *output = oar_output_of(r, 0, 0);
    const int64_t row = output->shape[output->rank - 1];
    if (row == 6 || row == 6 + OAR_MASK_COEFFICIENTS || row == 6 + OAR_KEYPOINT_VALUES)
        return EXCESS("each row is probably a box, a score and a label, which fits head 'end2end' "
                      "(with num_extra if more follows), or 'rtdetr-ultralytics' if the boxes are "
                      "fractions");
    if (oar_wanted_extent(r, 0, 0, OAR_AXIS_CHANNELS) > oar_wanted_extent(r, 0, 0, OAR_AXIS_N))
        return EXCESS("the tensor is probably transposed: head 'yolov8' fits [B, 4+C, N], and "
                      "'yolov5' fits [B, N, 5+C]");
    return EXCESS("the last channels are probably no classes: the mask coefficients of a "
                  "segmentation model fit head 'yolov8-seg' or 'yolov5-seg', keypoints fit "
                  "'yolov8-pose', and num_extra skips any others, such as a rotated box's angle");
}

#undef EXCESS
