#pragma once

#include "engines/search/search.h"

typedef struct oar_bucketize_args {
    oar_arg x, sorted_sequence, out_int32, right, out;
} oar_bucketize_args;

static inline oar_search oar_bucketize_problem(const oar_call *call) {
    const oar_bucketize_args *args = (const oar_bucketize_args *)call->args;
    return oar_search_of(args->sorted_sequence.tensor, args->x.tensor, NULL, args->right.integer,
                         args->out.output);
}
