#pragma once

#include "engines/copy/piece.h"
#include "engines/copy/plan.h"
#include "engines/iterate/stride.h"
#include "ops/movement/args.h"

// False unless the axes from `axis` on are dense, and those before it step evenly from row to row.
// An empty tensor gives a width of 0.
static inline bool oar_concat_piece(const oar_tensor *x, int axis, oar_piece *piece) {
    const int64_t size = oar_element_bytes(x->dtype);
    int64_t step, pitch;
    const bool dense_rows = oar_single_stride(x, axis, x->rank, &step),
               even = oar_single_stride(x, 0, axis, &pitch);
    piece->source = (const char *)oar_tensor_data(x);
    piece->pitch = pitch * size;
    piece->width = oar_tensor_extent(x, axis, x->rank) * size;
    return piece->width <= size ? even || piece->width == 0 : even && dense_rows && step == 1;
}

// How inputs that are no such pieces get to the result. Wide ones are copied to their place, and
// so are all the others. Narrow ones would each write a little of every line, so they are copied to
// `spare` workspace and joined from there.
typedef struct oar_concat_route {
    int axis;
    bool copies, joins;
    char *spare;
    oar_tensor part; // of the result, for the next input
} oar_concat_route;

static inline int64_t oar_concat_spare_bytes(const oar_tensor *x) {
    return oar_round_up(oar_tensor_bytes(x), 16);
}

static inline oar_status oar_concat_route_make(oar_concat_route *route, const oar_call *call) {
    enum { NARROW_BYTES = 32, FEW_BYTES = 65536 };
    const oar_concat_args *args = (const oar_concat_args *)call->args;
    const oar_tensor *out = args->out.output;
    route->axis = oar_wrap_axis(args->axis.integer, out->rank);
    route->spare = NULL;
    int64_t spare = 0;
    for (int32_t i = 0; i < args->x.count; i++) {
        oar_piece piece;
        if (!oar_concat_piece(&args->x.tensor[i], route->axis, &piece))
            spare += oar_concat_spare_bytes(&args->x.tensor[i]);
    }
    route->copies = spare > 0;
    route->joins = spare == 0;
    if (route->joins)
        return OAR_OK;
    route->part = *out;
    const int64_t bytes = oar_tensor_bytes(out), rows = oar_tensor_extent(out, 0, route->axis);
    route->joins =
        oar_route(call, "concat.narrow",
                  bytes > FEW_BYTES && bytes / rows < (int64_t)NARROW_BYTES * args->x.count);
    if (route->joins)
        OAR_WORKSPACE(call, route->spare, spare);
    return OAR_OK;
}

// Where the next input is copied to; false if it stays. Moves the route on.
static inline bool oar_concat_next_copy(oar_concat_route *route, const oar_tensor *x,
                                        oar_tensor *target) {
    oar_piece piece;
    if (!route->joins) {
        route->part.shape[route->axis] = x->shape[route->axis];
        *target = route->part;
        route->part.offset +=
            x->shape[route->axis] * target->strides[route->axis] * oar_element_bytes(x->dtype);
    } else if (!oar_concat_piece(x, route->axis, &piece)) {
        *target = oar_dense_like(x, route->spare);
        route->spare += oar_concat_spare_bytes(x);
    } else {
        return false;
    }
    return true;
}

// The next input as a piece, once the copies are made. Moves `spare` on.
static inline oar_piece oar_concat_next_piece(const oar_tensor *x, int axis, char **spare) {
    oar_piece piece;
    if (!oar_concat_piece(x, axis, &piece)) {
        piece.source = *spare;
        piece.pitch = piece.width;
        *spare += oar_concat_spare_bytes(x);
    }
    return piece;
}
