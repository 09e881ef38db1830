// Inputs for the conformance cases of operators that take boxes grouped by image.
#pragma once

#include "check/case.h"

// Counts for `images` that add up to `rows`, or to fewer if `padded`; at times they are wrong.
const oar_tensor *oar_roi_draw_counts(oar_case *c, int64_t images, int64_t rows, bool padded);

// Boxes on an image of this size. With `wild`, some are empty, inverted, huge or not finite.
oar_tensor *oar_roi_draw_boxes(oar_case *c, oar_dtype dtype, int64_t rows, double height,
                               double width, bool wild);
