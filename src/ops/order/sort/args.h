#pragma once

#include "engines/rank/ranking.h"

typedef struct oar_sort_args {
    oar_arg x, axis, descending, stable, out;
} oar_sort_args;

static inline oar_ranking oar_sort_ranking(const oar_call *call) {
    const oar_sort_args *args = (const oar_sort_args *)call->args;
    return oar_ranking_of(args->x.tensor, args->axis.integer, args->descending.integer,
                          args->out.output, NULL);
}
