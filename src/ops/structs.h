// Declares oar_<operator>_op and defines oar_<operator>_args for each operator in the file that
// OAR_FAMILY names. The members are the parameters in order, to read `call->args` through.
#include "core/kernel.h"
#include "ops/rows.h"

#define OAR_MEMBER(name, ...) oar_arg name;
#define OAR_OPERATOR(name, infer, doc, ...)                                                        \
    extern const oar_op oar_##name##_op;                                                           \
    typedef struct oar_##name##_args {                                                             \
        OAR_EACH_PARAM(OAR_MEMBER, __VA_ARGS__)                                                    \
    } oar_##name##_args;
#include OAR_FAMILY
#undef OAR_OPERATOR
#undef OAR_MEMBER
#undef OAR_FAMILY
