// What kernels on every device share.
//
// A family's args.h names each operator's arguments in a struct of oar_arg members, one per
// parameter and in their order, through which a kernel reads `call->args`.
#pragma once

#include <oarlock/plugin.h>

#include "core/try.h"
#include "math/shared.h"

// The bit of oar_kernel.strided for one member of such a struct.
#define OAR_STRIDED(args_type, member) (1U << (offsetof(args_type, member) / sizeof(oar_arg)))

// Points `pointer` at `count` uninitialised elements of workspace, or returns OAR_NO_MEMORY from
// the calling function. The call path releases workspace.
#define OAR_WORKSPACE(call, pointer, count)                                                        \
    do {                                                                                           \
        (pointer) = (__typeof__(pointer))(call)->host->workspace(call, (size_t)(count) *           \
                                                                           sizeof *(pointer));     \
        if (!(pointer))                                                                            \
            return OAR_NO_MEMORY;                                                                  \
    } while (0)

// For an axis that shape inference has accepted.
static inline int oar_wrap_axis(int64_t axis, int rank) {
    return (int)(axis < 0 ? axis + rank : axis);
}

// Bit i says whether an argument with OAR_PARAM_REDUCED_AXES names axis i.
static inline uint32_t oar_reduced_axes(const oar_arg *axes, int rank) {
    const uint32_t all = (1U << rank) - 1;
    uint32_t named =
        axes->kind == OAR_ARG_INT && rank ? 1U << oar_wrap_axis(axes->integer, rank) : 0;
    for (int32_t i = 0; axes->kind == OAR_ARG_INTS && rank && i < axes->count; i++)
        named |= 1U << oar_wrap_axis(axes->integers[i], rank);
    return named ? named : all;
}

// Whether to take a special route, such as "copy.weave". Ask only where the route can serve the
// call, and pass whether it is expected to be faster. Tests and benchmarks may overrule that.
static inline bool oar_route(const oar_call *call, const char *name, bool pays) {
    return __builtin_expect(call->route != NULL, 0) ? call->route(name, pays) : pays;
}

// A kernel fills the rows of a result of data-dependent length from its count up to this one.
static inline int64_t oar_padding_end(const oar_call *call, int64_t capacity) {
    return call->created & OAR_CALL_TRIMMED ? 0 : capacity;
}

static inline void oar_parallel_for(const oar_call *call, int64_t count, int64_t grain,
                                    oar_range_fn body, void *job) {
    call->host->parallel_for(call, count, grain, body, job);
}
