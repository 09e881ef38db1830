#pragma once

#include "engines/rank/ranking.h"

typedef struct oar_topk_args {
    oar_arg x, k, axis, largest, sorted, values, indices;
} oar_topk_args;

static inline oar_ranking oar_topk_ranking(const oar_call *call) {
    const oar_topk_args *args = (const oar_topk_args *)call->args;
    oar_ranking ranking = oar_ranking_of(args->x.tensor, args->axis.integer, args->largest.integer,
                                         args->values.output, args->indices.output);
    ranking.count = args->k.integer;
    return ranking;
}
