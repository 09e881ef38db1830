// Every operator's descriptor, from its row.
#include <oarlock/operator.h>

#include <math.h>

#include "ops/rows.h"

enum {
    OPTIONAL = OAR_PARAM_OPTIONAL,
    KEYWORD = OAR_PARAM_KEYWORD,
    COUNT_ONLY = OAR_PARAM_COUNT_ONLY,
    OR_NUMBER = OAR_PARAM_OR_NUMBER,
    OR_NONE = OAR_PARAM_OR_NONE,
    WIDENED = OAR_PARAM_WIDENED,
    PROMOTED = OAR_PARAM_PROMOTED,
    STACKED = OAR_PARAM_STACKED,
    IN_PLACE = OAR_PARAM_IN_PLACE,
    KEY = OAR_PARAM_KEY,
    SHAPES = OAR_PARAM_SHAPES,
    REDUCED_AXES = OAR_PARAM_REDUCED_AXES,
    KEEPDIM = OAR_PARAM_KEEPDIM,
    RESULT_DTYPE = OAR_PARAM_RESULT_DTYPE
};

// A row that needs no function of its own names this one.
#define by_rules oar_infer_nothing_more
oar_status oar_infer_nothing_more(const oar_arg *args, oar_tensor *outputs) { return OAR_OK; }

#define DESCRIBE(name, kind, flags, ...) {#name, kind, flags, __VA_ARGS__},
#define IS_OUTPUT(name, kind, ...) +((kind) == OAR_ARG_OUTPUT) // NOLINT(bugprone-macro-parentheses)
#define OAR_OPERATOR(name, infer, doc, ...)                                                        \
    oar_status infer(const oar_arg *args, oar_tensor *outputs);                                    \
    static const oar_param name##_params[] = {OAR_EACH_PARAM(DESCRIBE, __VA_ARGS__)};              \
    const oar_op oar_##name##_op = {#name,                                                         \
                                    doc,                                                           \
                                    name##_params,                                                 \
                                    sizeof name##_params / sizeof(oar_param),                      \
                                    0 OAR_EACH_PARAM(IS_OUTPUT, __VA_ARGS__),                      \
                                    infer};
#include "ops/operators.def"
