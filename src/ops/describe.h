// Checking an operator's arguments.
#pragma once

#include <inttypes.h>
#include <oarlock/oarlock.h>

#include "core/error.h"
#include "core/kernel.h"
#include "core/view.h"

// Each fills the start of an oar_param: {OAR_INT_OR("axis", -1)}, {OAR_OUTPUT("rois"),
// .counted_by..}.
#define OAR_INPUT(label, accepted) .name = (label), .kind = OAR_ARG_TENSOR, .dtypes = (accepted)
#define OAR_INPUTS(label, accepted) .name = (label), .kind = OAR_ARG_TENSORS, .dtypes = (accepted)
// As OAR_INPUT, for inputs that the call path converts.
#define OAR_INDICES(label, more_flags)                                                             \
    OAR_INPUT(label, OAR_DTYPES_INDEX), .flags = OAR_PARAM_WIDENED | (more_flags)
#define OAR_REALS(label, more_flags)                                                               \
    OAR_INPUT(label, OAR_DTYPES_FLOAT), .flags = OAR_PARAM_PROMOTED | (more_flags)
#define OAR_OUTPUT(label) .name = (label), .kind = OAR_ARG_OUTPUT
#define OAR_ATTRIBUTE(label, of_kind) .name = (label), .kind = (of_kind)
#define OAR_OPTIONAL .flags = OAR_PARAM_OPTIONAL
#define OAR_PRESET(label, of_kind, member, value)                                                  \
    OAR_ATTRIBUTE(label, of_kind), OAR_OPTIONAL, .preset = {.kind = (of_kind), .member = (value)}
#define OAR_BOOL_OR(label, value) OAR_PRESET(label, OAR_ARG_BOOL, integer, value)
#define OAR_INT_OR(label, value) OAR_PRESET(label, OAR_ARG_INT, integer, value)
#define OAR_FLOAT_OR(label, value) OAR_PRESET(label, OAR_ARG_FLOAT, real, value)
#define OAR_TEXT_OR(label, value) OAR_PRESET(label, OAR_ARG_TEXT, text, value)

#define OAR_PARAMS(table, outputs)                                                                 \
    .params = (table), .param_count = sizeof(table) / sizeof((table)[0]), .output_count = (outputs)

// An operator's parameter, by its name.
#define OAR_PARAM_OF(op, name)                                                                     \
    oar_##op##_op.params[offsetof(oar_##op##_args, name) / sizeof(oar_arg)]

// A shape as the two arguments `rank, extents`.
#define OAR_SHAPE(...)                                                                             \
    (int)(sizeof((const int64_t[]){__VA_ARGS__}) / sizeof(int64_t)),                               \
        ((const int64_t[]){__VA_ARGS__})

enum { OAR_ANY_EXTENT = -1 };

oar_status oar_check_shape(const char *name, const oar_tensor *tensor, int rank,
                           const int64_t *extents);
oar_status oar_check_dtype_as(const char *name, const oar_tensor *tensor, const char *other_name,
                              const oar_tensor *other);
// `value` must be in [least, most].
oar_status oar_check_range(const char *name, int64_t value, int64_t least, int64_t most);
oar_status oar_check_not_nan(const char *name, double value);
// Refuses NaN too.
oar_status oar_check_not_negative(const char *name, double value);
// Rows of `dtype` hold each label, which must be exact there.
oar_status oar_check_classes(const char *name, int64_t classes, oar_dtype dtype);
// Of a map [N, C, H, W] whose rows and columns are numbered in f32.
oar_status oar_check_map_sides(const char *name, const oar_tensor *map);
