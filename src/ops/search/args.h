// The family's arguments, and what its kernels on every device make of them.
#pragma once

#include "engines/search/search.h"

#define OAR_FAMILY "ops/search/operators.def"
#include "ops/structs.h"

static inline oar_search oar_searchsorted_problem(const oar_call *call) {
    const oar_searchsorted_args *args = (const oar_searchsorted_args *)call->args;
    const bool right =
        args->side.kind == OAR_ARG_TEXT ? !strcmp(args->side.text, "right") : args->right.integer;
    return oar_search_of(args->sorted_sequence.tensor, args->values.tensor, args->sorter.tensor,
                         right, args->out.output);
}

// Whether the table can be searched where it is, and need not be made dense.
static inline bool oar_searchsorted_in_place(int32_t index, const oar_arg *args) {
    int64_t row_stride;
    return oar_single_stride(args[0].tensor, 0, args[0].tensor->rank - 1, &row_stride);
}

static inline oar_search oar_bucketize_problem(const oar_call *call) {
    const oar_bucketize_args *args = (const oar_bucketize_args *)call->args;
    return oar_search_of(args->sorted_sequence.tensor, args->x.tensor, NULL, args->right.integer,
                         args->out.output);
}
