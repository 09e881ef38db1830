// How an operator's check.c describes its inputs to `oarlock check` and `oarlock bench`.
//
// A case is built from dense host tensors. The harness gives them other strides and offsets, puts
// guards around them, moves them to the device, and compares with the reference. To time another
// layout, such as channels-last, a workload permutes a tensor's shape and strides: it keeps them.
#pragma once

#include <oarlock/plugin.h>

typedef struct oar_case oar_case;

typedef struct oar_workload {
    const char *name;
    void (*build)(oar_case *c, const int64_t *sizes);
    int64_t sizes[8]; // for `build` to read as it likes
} oar_workload;

typedef struct oar_cases {
    // Sets the arguments of one random call whose key has `dtype`. It may put bad indices
    // or counts in a tensor: where the reference fails, the kernel must fail with the same status
    // and leave the outputs untouched.
    void (*draw)(oar_case *c, oar_dtype dtype);
    // Float outputs agree within ulps * (epsilon of their dtype) * max(|expected|, floor).
    // With `ulps` 0 they agree bit for bit, as all other outputs do.
    double ulps, floor;
    const oar_workload *workloads; // for `oarlock bench`; ended by a NULL name
    bool converts;                 // the reference takes its inputs in the dtypes that they came in
} oar_cases;

typedef enum oar_fill {
    OAR_FILL_ZERO,
    OAR_FILL_BITS,  // any bit pattern (half of all bools are 0)
    OAR_FILL_USUAL, // floats around 0 with a spread of a few units; integers over their range
    OAR_FILL_UNIT,  // floats in [0, 1); integers in [0, 100)
    OAR_FILL_TIES,  // a few distinct values
    OAR_FILL_EDGES, // usual values among NaNs of both signs, infinities, zeros, subnormals, limits
    OAR_FILL_ANY    // one of BITS, USUAL, TIES and EDGES; at times sorted, reversed or all equal
} oar_fill;

// Seeded draws.
uint64_t oar_case_bits(oar_case *c);
int64_t oar_case_int(oar_case *c, int64_t low, int64_t high); // both included
double oar_case_real(oar_case *c, double low, double high);
bool oar_case_chance(oar_case *c, double probability);
oar_dtype oar_case_dtype(oar_case *c, uint32_t dtypes);
// An extent in [0, most], drawn over all magnitudes and often beside a power of two.
int64_t oar_case_extent(oar_case *c, int64_t most);
// `rank` extents with a product of at most `most`.
void oar_case_shape(oar_case *c, int rank, int64_t most, int64_t *shape);
// How many elements this case's largest tensor should have at most. Most cases are small; a few are
// large enough for threads and many GPU blocks.
int64_t oar_case_budget(const oar_case *c);

// Zeroed memory and tensors that last as long as the case.
void *oar_case_memory(oar_case *c, size_t bytes);
oar_tensor *oar_case_tensor(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                            oar_fill fill);

// The parameter at `position`, for cases that serve several operators.
const oar_param *oar_case_param(const oar_case *c, int position);
// For cases that serve several operators: whether this one has such a parameter.
bool oar_case_takes(const oar_case *c, const char *name);

// Sets a parameter by name. Lists and tensors must last as long as the case.
void oar_case_set(oar_case *c, const char *name, oar_arg value);
