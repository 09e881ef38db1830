#pragma once

#include "engines/rank/ranking.h"

typedef struct oar_kthvalue_args {
    oar_arg x, k, axis, keepdim, values, indices;
} oar_kthvalue_args;

static inline oar_ranking oar_kthvalue_ranking(const oar_call *call) {
    const oar_kthvalue_args *args = (const oar_kthvalue_args *)call->args;
    oar_ranking ranking = oar_ranking_of(args->x.tensor, args->axis.integer, false,
                                         args->values.output, args->indices.output);
    ranking.first = args->k.integer - 1;
    ranking.count = 1;
    return ranking;
}
