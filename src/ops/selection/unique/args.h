// unique and unique_consecutive on every device. An item is an element, or a slice along the axis.
// Items are put in order, unless only neighbours are to be merged, and each run gives a row.
#pragma once

#include "ops/selection/args.h"

typedef struct oar_grouping {
    const oar_tensor *x;
    int axis; // -1 for elements
    bool sorts;
    int64_t items, width; // an item has `width` elements
    char *values;
    char *index, *inverse, *counts; // NULL if not wanted
    bool wide;                      // those three are int64, not int32
    int64_t *count;
} oar_grouping;

static inline char *oar_data_if(const oar_arg *wanted, const oar_arg *output) {
    return wanted->integer ? (char *)oar_tensor_data(output->output) : NULL;
}

static inline oar_grouping oar_grouping_of(const oar_tensor *x, const oar_arg *axis,
                                           const oar_arg *dtype, const oar_tensor *values,
                                           const oar_tensor *count) {
    oar_grouping g = {x, axis->kind == OAR_ARG_ABSENT ? -1 : oar_wrap_axis(axis->integer, x->rank)};
    g.items = values->shape[0];
    g.width = oar_tensor_extent(values, 1, values->rank);
    g.values = (char *)oar_tensor_data(values);
    g.wide = dtype->integer == OAR_I64;
    g.count = (int64_t *)oar_tensor_data(count);
    return g;
}

static inline oar_grouping oar_unique_grouping(const oar_call *call) {
    const oar_unique_args *a = (const oar_unique_args *)call->args;
    oar_grouping g =
        oar_grouping_of(a->x.tensor, &a->axis, &a->dtype, a->values.output, a->count.output);
    g.sorts = true;
    g.index = oar_data_if(&a->return_index, &a->index);
    g.inverse = oar_data_if(&a->return_inverse, &a->inverse);
    g.counts = oar_data_if(&a->return_counts, &a->counts);
    return g;
}

static inline oar_grouping oar_unique_consecutive_grouping(const oar_call *call) {
    const oar_unique_consecutive_args *a = (const oar_unique_consecutive_args *)call->args;
    oar_grouping g =
        oar_grouping_of(a->x.tensor, &a->axis, &a->dtype, a->values.output, a->count.output);
    g.inverse = oar_data_if(&a->return_inverse, &a->inverse);
    g.counts = oar_data_if(&a->return_counts, &a->counts);
    return g;
}

OAR_SHARED void oar_store_integer(void *data, bool wide, int64_t i, int64_t value) {
    if (wide)
        ((int64_t *)data)[i] = value;
    else
        ((int32_t *)data)[i] = (int32_t)value;
}

// A vector on the call's place.
static inline oar_tensor oar_vector_view(const oar_call *call, const void *data, oar_dtype dtype,
                                         int64_t length) {
    oar_tensor view = oar_tensor_view(data, dtype, 1, &length);
    view.place = call->place;
    return view;
}

// The items side by side, as a vector of all their elements. Slices are always copied, as sorting
// them reads each several times, and must find it the same.
static inline oar_status oar_line_up_items(const oar_call *call, oar_relayout_fn *relayout,
                                           const oar_grouping *g, oar_tensor *line) {
    oar_tensor moved = *g->x;
    for (int axis = 0; axis <= g->axis; axis++) {
        moved.shape[axis] = g->x->shape[axis ? axis - 1 : g->axis];
        moved.strides[axis] = g->x->strides[axis ? axis - 1 : g->axis];
    }
    if (g->items * g->width > 0 && ((g->sorts && g->width != 1) || !oar_tensor_is_dense(&moved)))
        OAR_TRY(oar_make_dense(call, relayout, &moved, &moved));
    *line = oar_vector_view(call, oar_tensor_data(&moved), moved.dtype, g->items * g->width);
    return OAR_OK;
}
