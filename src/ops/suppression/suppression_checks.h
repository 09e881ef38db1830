// Argument checks that the suppression operators share.
#pragma once

#include "engines/suppress/suppression.h"
#include "ops/describe.h"

// As OAR_INT_OR, for an integer whose -1 means none.
#define OAR_INT_OR_NONE(label, value)                                                              \
    OAR_ATTRIBUTE(label, OAR_ARG_INT), .flags = OAR_PARAM_OPTIONAL | OAR_PARAM_OR_NONE,            \
                                       .preset = {.kind = OAR_ARG_INT, .integer = (value)}

oar_status oar_check_not_nan(const char *name, double value);
// Refuses NaN too.
oar_status oar_check_not_negative(const char *name, double value);
// Rows of `dtype` hold each label, which must be exact there.
oar_status oar_check_classes(const char *name, int64_t classes, oar_dtype dtype);
// Of a map [N, C, H, W] whose rows and columns are numbered in f32.
oar_status oar_check_map_sides(const char *name, const oar_tensor *map);
// Of the inputs of an oar_classwise, in the form that `by_rows` says.
oar_status oar_check_classwise(const oar_tensor *bboxes, const oar_tensor *scores, bool by_rows);
void oar_shape_classwise(const oar_classwise *problem, oar_tensor *out, oar_tensor *index,
                         oar_tensor *counts);
