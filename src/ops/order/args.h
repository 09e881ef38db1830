// The family's arguments, and what its kernels on every device make of them.
#pragma once

#include "engines/rank/ranking.h"

#define OAR_FAMILY "ops/order/operators.def"
#include "ops/structs.h"

static inline oar_ranking oar_sort_ranking(const oar_call *call) {
    const oar_sort_args *args = (const oar_sort_args *)call->args;
    return oar_ranking_of(args->x.tensor, args->axis.integer, args->descending.integer,
                          args->out.output, NULL);
}

static inline oar_ranking oar_argsort_ranking(const oar_call *call) {
    const oar_argsort_args *args = (const oar_argsort_args *)call->args;
    return oar_ranking_of(args->x.tensor, args->axis.integer, args->descending.integer, NULL,
                          args->out.output);
}

static inline oar_ranking oar_topk_ranking(const oar_call *call) {
    const oar_topk_args *args = (const oar_topk_args *)call->args;
    oar_ranking ranking = oar_ranking_of(args->x.tensor, args->axis.integer, args->largest.integer,
                                         args->values.output, args->indices.output);
    ranking.count = args->k.integer;
    return ranking;
}

static inline oar_ranking oar_kthvalue_ranking(const oar_call *call) {
    const oar_kthvalue_args *args = (const oar_kthvalue_args *)call->args;
    oar_ranking ranking = oar_ranking_of(args->x.tensor, args->axis.integer, false,
                                         args->values.output, args->indices.output);
    ranking.first = args->k.integer - 1;
    ranking.count = 1;
    return ranking;
}
