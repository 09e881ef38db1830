// Checking an operator's arguments.
#pragma once

#include <inttypes.h>
#include <oarlock/operator.h>

#include "core/error.h"
#include "core/kernel.h"
#include "core/view.h"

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
