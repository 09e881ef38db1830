// The harness's side of a case: building one, and what the reference answers.
#pragma once

#include "check/case.h"

struct oar_case {
    const oar_op *op;
    const oar_cases *cases;
    oar_arg args[OAR_MAX_PARAMS]; // the outputs stay absent
    uint64_t random;
    int64_t budget;
    bool workload; // it is timed, so its data and layouts hold no surprises
    struct oar_case_chunk *chunks;

    // Set by oar_reference_run.
    oar_status status;
    char error[512];
    oar_tensor expected[OAR_MAX_OUTPUTS];
};

// What identifies a random case. Neither the device nor the other cases of a run affect it.
typedef struct oar_case_id {
    uint64_t seed;
    oar_dtype dtype;
    int64_t number;
    int64_t max_elements;
} oar_case_id;

// The number of a case whose budget is all of `max_elements`.
enum { OAR_LARGEST_CASE = 19 };

void oar_case_draw(oar_case *c, const oar_op *op, const oar_cases *cases, const oar_case_id *id);
void oar_case_build(oar_case *c, const oar_op *op, const oar_cases *cases,
                    const oar_workload *workload);
void oar_case_free(oar_case *c);

// Calls the case's operator by name.
oar_status oar_case_call(const oar_case *c, const oar_context *context, const oar_arg *args);

// The position of the input whose dtype selects the kernel.
static inline int32_t oar_op_key(const oar_op *op) {
    int32_t key = op->param_count - 1;
    while (key > 0 && !(op->params[key].flags & OAR_PARAM_KEY))
        key--;
    return key;
}

static inline uint32_t oar_op_dtypes(const oar_op *op) {
    const uint32_t dtypes = op->params[oar_op_key(op)].dtypes;
    return dtypes ? dtypes : OAR_DTYPES_ALL;
}

// How many tensors an input argument holds; 0 for every other kind.
static inline int32_t oar_arg_tensor_count(const oar_arg *arg) {
    return arg->kind == OAR_ARG_TENSORS ? arg->count : arg->kind == OAR_ARG_TENSOR;
}

static inline bool oar_dtype_is_float(oar_dtype dtype) {
    return (OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT) != 0;
}

typedef struct oar_float_limits {
    double epsilon, least_normal, greatest;
} oar_float_limits;

oar_float_limits oar_float_limits_of(oar_dtype dtype);
