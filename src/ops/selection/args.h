// What the family's kernels share on every device.
#pragma once

#include "engines/compact/compact.h"

#define OAR_FAMILY "ops/selection/operators.def"
#include "ops/structs.h"

static inline oar_compaction oar_nonzero_compaction(const oar_nonzero_args *args) {
    const oar_compaction compaction = {args->x.tensor, args->indices.output->shape[0],
                                       (int64_t *)oar_tensor_data(args->count.output)};
    return compaction;
}

// `x` broadcast against `other`, in workspace unless that is dense as it is.
static inline oar_status oar_stretch(const oar_call *call, oar_relayout_fn *relayout,
                                     const oar_tensor *x, const oar_tensor *other,
                                     oar_tensor *dense) {
    const int rank = x->rank > other->rank ? x->rank : other->rank;
    *dense = *x;
    dense->rank = rank;
    for (int back = 1; back <= rank; back++) {
        const bool stretches = back > x->rank || x->shape[x->rank - back] == 1;
        const int64_t wanted = back > other->rank ? 1 : other->shape[other->rank - back];
        dense->shape[rank - back] = stretches ? wanted : x->shape[x->rank - back];
        dense->strides[rank - back] = stretches ? 0 : x->strides[x->rank - back];
    }
    return oar_tensor_is_dense(dense) ? OAR_OK : oar_make_dense(call, relayout, dense, dense);
}

// The operands of masked_select, dense and of one shape.
typedef struct oar_masking {
    oar_tensor x, mask;
    oar_compaction compaction;
} oar_masking;

#define OAR_MASKED_SELECT_STRIDED                                                                  \
    (OAR_STRIDED(oar_masked_select_args, x) | OAR_STRIDED(oar_masked_select_args, mask))

static inline oar_status oar_masking_make(const oar_call *call, oar_relayout_fn *relayout,
                                          oar_masking *m) {
    const oar_masked_select_args *args = (const oar_masked_select_args *)call->args;
    const oar_compaction compaction = {&m->mask, args->values.output->shape[0],
                                       (int64_t *)oar_tensor_data(args->count.output)};
    m->compaction = compaction;
    OAR_TRY(oar_stretch(call, relayout, args->x.tensor, args->mask.tensor, &m->x));
    return oar_stretch(call, relayout, args->mask.tensor, args->x.tensor, &m->mask);
}

// Turns positions in a tensor into its indices.
typedef struct oar_unraveller {
    int64_t *indices;
    int rank;
    bool small; // positions are below 2^31, so a product can stand in for each division
    struct {
        int64_t extent;
        uint32_t multiplier, shift;
    } axes[OAR_MAX_RANK];
} oar_unraveller;

static inline oar_unraveller oar_unraveller_of(const oar_call *call) {
    const oar_nonzero_args *args = (const oar_nonzero_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    const int64_t count = oar_tensor_count(x);
    oar_unraveller u = {(int64_t *)oar_tensor_data(args->indices.output), x->rank,
                        count > 0 && count <= INT32_MAX && oar_route(call, "nonzero.small", true)};
    for (int axis = 0; axis < x->rank; axis++) {
        u.axes[axis].extent = x->shape[axis];
        if (u.small)
            u.axes[axis].multiplier = oar_division_multiplier(x->shape[axis], &u.axes[axis].shift);
    }
    return u;
}

// Returns the index along `axis`, and leaves the position among the axes before it.
OAR_SHARED int64_t oar_unravel_axis(const oar_unraveller *u, bool small, int axis,
                                    int64_t *position) {
    const int64_t at = *position, extent = u->axes[axis].extent;
    if (!small) {
        *position = at / extent;
        return at % extent;
    }
    const uint32_t high = (uint32_t)((uint64_t)(uint32_t)at * u->axes[axis].multiplier >> 32);
    const uint32_t outer = ((uint32_t)at + high) >> u->axes[axis].shift;
    *position = outer;
    return (uint32_t)at - outer * (uint32_t)extent;
}
