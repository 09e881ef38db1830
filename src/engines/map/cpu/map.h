// The map engine on the CPU. It hands dense runs to a leaf, whatever the strides and dtypes are.
#pragma once

#include "engines/map/map.h"

enum { OAR_MAP_STEP_BYTES = 128 }; // the most that a leaf reads of an input at once

// `out` may be one of `inputs`. Bit i of `constants` says that input i is one value, repeated for
// OAR_MAP_STEP_BYTES.
typedef struct oar_map_run {
    char *out;
    const char *inputs[OAR_MAP_INPUTS];
    uint32_t constants;
    int64_t count;
    int64_t position; // of its first element, in the plan's order
} oar_map_run;

typedef void oar_map_leaf_fn(const oar_map_run *run, const void *user);

typedef struct oar_map_leaf {
    oar_map_leaf_fn *compute;
    const void *user;
    oar_dtype dtypes[OAR_MOST_OPERANDS]; // in which it takes the output and each input; not complex
                                         // unless they are the tensors' own
    bool takes_constants;                // it must, to be given numbers
    int64_t grain;      // elements that take 10 to 20 us; 0 if it is as fast as a copy
    bool takes_vectors; // no run may be shorter than a step of its first input
} oar_map_leaf;

oar_status oar_map_cpu(const oar_call *call, const oar_map *map, const oar_map_leaf *leaf);

// Converts `x` to the dtype of `out`, which has its shape. They are not different complex dtypes.
oar_status oar_map_convert_cpu(const oar_call *call, const oar_tensor *x, const oar_tensor *out);
