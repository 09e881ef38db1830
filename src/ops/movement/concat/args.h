// Inputs whose rows are dense and evenly spaced are pieces, which the copy engine joins. Others are
// copied to their place.
//
// Routes:
//   concat.narrow  on the CPU, narrow strided inputs are made dense and joined
//   concat.pick    on a GPU, one launch picks the elements of many strided inputs
//   concat.deal    on a GPU, pieces of a few bytes are dealt out in shared memory
//   concat.few     on a GPU, a short list of inputs has a small table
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

// Rows narrower than this, on average over the inputs, share their cache lines or sectors.
enum { OAR_CONCAT_NARROW_BYTES = 32 };

// The general way: each input is copied to its place.
static inline oar_status oar_concat_by_copies(const oar_call *call, oar_relayout_fn *relayout,
                                              int axis) {
    const oar_concat_args *args = (const oar_concat_args *)call->args;
    oar_tensor part = *args->out.output;
    for (int32_t i = 0; i < args->x.count; i++) {
        const oar_tensor *x = &args->x.tensor[i];
        part.shape[axis] = x->shape[axis];
        OAR_TRY(relayout(call, x, &part));
        part.offset += x->shape[axis] * part.strides[axis] * oar_element_bytes(x->dtype);
    }
    return OAR_OK;
}
