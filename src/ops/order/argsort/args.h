#pragma once

#include "engines/rank/ranking.h"

typedef struct oar_argsort_args {
    oar_arg x, axis, descending, stable, out;
} oar_argsort_args;

static inline oar_ranking oar_argsort_ranking(const oar_call *call) {
    const oar_argsort_args *args = (const oar_argsort_args *)call->args;
    return oar_ranking_of(args->x.tensor, args->axis.integer, args->descending.integer, NULL,
                          args->out.output);
}
