// A call's arguments once they are checked, with defaults applied and outputs inferred.
#pragma once

#include "core/registry.h"

typedef enum oar_purpose {
    OAR_TO_INFER,  // no place, data or outputs
    OAR_TO_SELECT, // no data; outputs may be absent
    OAR_TO_RUN
} oar_purpose;

typedef struct oar_request {
    const oar_op *op;
    oar_op_entry *entry;
    const oar_kind *kind;
    oar_place place;
    oar_dtype dtype;                     // of the key, once it is converted
    uint32_t strided;                    // bit i: parameter i has a tensor that is not dense
    uint32_t in_place;                   // bit i: parameter i is an output that is also an input
    uint32_t bools;                      // bit i: parameter i was given a bool
    uint32_t to_create;                  // bit i: output i was left zeroed; and OAR_CALL_TRIMMED
    bool has_work;                       // some output has elements
    struct oar_conversions *conversions; // NULL unless an input changes its dtype
    oar_arg args[OAR_MAX_PARAMS];
    oar_tensor inferred[OAR_MAX_OUTPUTS];
} oar_request;

// A request that passes must be closed.
oar_status oar_request_check(oar_request *request, const oar_op *op, const oar_context *context,
                             const oar_arg *args, oar_purpose purpose);
void oar_request_close(oar_request *request);

static inline bool oar_arg_holds_tensors(const oar_arg *arg) {
    return arg->kind == OAR_ARG_TENSOR || arg->kind == OAR_ARG_TENSORS ||
           arg->kind == OAR_ARG_OUTPUT;
}

// Puts the operator's name before a failure's message.
oar_status oar_blame(const oar_op *op, oar_status status);
