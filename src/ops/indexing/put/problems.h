// The scatter that each operator's call is, on any device.
#pragma once

#include "ops/indexing/args.h"
#include "scatter.h"

// False for a name that is none.
static inline bool oar_put_reduce_named(const char *name, oar_put_reduce *reduce) {
    static const struct {
        const char *name;
        oar_put_reduce reduce;
    } names[] = {{"assign", OAR_PUT_ASSIGN}, {"add", OAR_PUT_ADD},  {"mul", OAR_PUT_MUL},
                 {"multiply", OAR_PUT_MUL},  {"amin", OAR_PUT_MIN}, {"amax", OAR_PUT_MAX},
                 {"mean", OAR_PUT_MEAN}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        *reduce = names[i].reduce;
        if (strcmp(name, names[i].name) == 0)
            return true;
    }
    return false;
}

#define OAR_PUT_ALONG_AXIS_STRIDED                                                                 \
    (OAR_STRIDED(oar_put_along_axis_args, arr) | OAR_STRIDED(oar_put_along_axis_args, indices) |   \
     OAR_STRIDED(oar_put_along_axis_args, values))

static inline oar_scatter oar_put_along_axis_problem(const oar_put_along_axis_args *args) {
    oar_scatter s = {args->arr.tensor,
                     args->indices.tensor,
                     args->out.output,
                     args->values,
                     oar_wrap_axis(args->axis.integer, args->arr.tensor->rank),
                     OAR_PUT_ASSIGN,
                     args->include_self.integer != 0,
                     args->broadcast.integer != 0,
                     OAR_BAD_INDEX_MESSAGE("indices")};
    oar_put_reduce_named(args->reduce.text, &s.reduce);
    return s;
}

// Adds the slices of `values` along `axis` to those of `x` that the dense `index` names.
static inline oar_status oar_add_slices(const oar_call *call, oar_scatter_fn *scatter,
                                        const oar_tensor *x, int axis, const oar_tensor *index,
                                        const oar_tensor *values, const oar_tensor *out) {
    const oar_tensor column = oar_index_column(index, x->rank, axis);
    const oar_scatter s = {x,           &column, out,  oar_arg_tensor(values),        axis,
                           OAR_PUT_ADD, true,    true, OAR_BAD_INDEX_MESSAGE("index")};
    return scatter(call, &s);
}

#define OAR_INDEX_ADD_STRIDED                                                                      \
    (OAR_STRIDED(oar_index_add_args, x) | OAR_STRIDED(oar_index_add_args, value))

static inline oar_status oar_run_index_add(const oar_call *call, oar_scatter_fn *scatter) {
    const oar_index_add_args *args = (const oar_index_add_args *)call->args;
    const oar_tensor *x = args->x.tensor;
    return oar_add_slices(call, scatter, x, oar_wrap_axis(args->axis.integer, x->rank),
                          args->index.tensor, args->value.tensor, args->out.output);
}

#define OAR_SCATTER_ND_ADD_STRIDED                                                                 \
    (OAR_STRIDED(oar_scatter_nd_add_args, x) | OAR_STRIDED(oar_scatter_nd_add_args, updates))

static inline oar_status oar_run_scatter_nd_add(const oar_call *call, oar_relayout_fn *relayout,
                                                oar_flatten_fn *flatten, oar_scatter_fn *scatter) {
    const oar_scatter_nd_add_args *args = (const oar_scatter_nd_add_args *)call->args;
    const oar_tensor *index = args->index.tensor;
    const int last = index->rank - 1, width = (int)index->shape[last];
    oar_tensor positions, x, updates;
    OAR_TRY(oar_positions_of(call, flatten, index, args->x.tensor, OAR_BAD_INDEX_MESSAGE("index"),
                             &positions));
    OAR_TRY(oar_as_matrix(call, relayout, args->x.tensor, width, &x));
    OAR_TRY(oar_as_matrix(call, relayout, args->updates.tensor, last, &updates));
    const oar_tensor out = oar_tensor_view(oar_tensor_data(args->out.output), x.dtype, 2, x.shape);
    return oar_add_slices(call, scatter, &x, 0, &positions, &updates, &out);
}
