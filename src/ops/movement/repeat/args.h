// A tile, or a repeat by a number, is a copy from a view of x with a stride of 0 along new axes. A
// tensor of repeats is spelled out as indices, by which the slices are then taken.
//
// Route:
//   repeat.direct  single elements as wide as an index are spelled out in its place
#pragma once

#include "engines/copy/matrix.h"
#include "engines/index/take.h"
#include "ops/movement/args.h"

// Outermost first, with strides in elements. No extent is below 2.
typedef struct oar_repeated {
    int rank;
    int64_t shape[2 * OAR_MAX_RANK], strides[2 * OAR_MAX_RANK];
} oar_repeated;

static inline void oar_repeated_add(oar_repeated *view, int64_t extent, int64_t stride) {
    view->shape[view->rank] = extent, view->strides[view->rank] = stride;
    view->rank += extent > 1;
}

// Copies to the dense output. Axes that are too many for a tensor are walked here.
static inline oar_status oar_repeated_copy(const oar_call *call, oar_relayout_fn *relayout,
                                           const oar_repeated *view, const oar_tensor *x,
                                           const oar_tensor *out) {
    const int extra = view->rank > OAR_MAX_RANK ? view->rank - OAR_MAX_RANK : 0;
    oar_tensor to = *out;
    oar_tensor_set_shape(&to, x->dtype, view->rank - extra, view->shape + extra);
    oar_tensor from = to;
    from.data = x->data;
    memcpy(from.strides, view->strides + extra, (size_t)to.rank * sizeof *from.strides);
    for (int64_t part = 0; part * oar_tensor_count(&to) < oar_tensor_count(out); part++) {
        from.offset = x->offset;
        for (int64_t a = extra - 1, rest = part; a >= 0; rest /= view->shape[a--])
            from.offset += rest % view->shape[a] * view->strides[a] * oar_dtype_size(x->dtype);
        OAR_TRY(relayout(call, &from, &to));
        to.offset += oar_tensor_bytes(&to);
    }
    return OAR_OK;
}

// Both count axes from the end, where 1 is the last.
static inline int64_t oar_tile_times(const oar_tile_args *args, int back) {
    const int32_t count = args->repeat_times.count;
    return back <= count ? args->repeat_times.integers[count - back] : 1;
}

static inline int64_t oar_tile_extent(const oar_tensor *x, int back) {
    return back <= x->rank ? x->shape[x->rank - back] : 1;
}

static inline oar_status oar_run_tile(const oar_call *call, oar_relayout_fn *relayout) {
    const oar_tile_args *args = (const oar_tile_args *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    oar_repeated view;
    view.rank = 0;
    for (int back = out->rank; back > 0; back--) {
        oar_repeated_add(&view, oar_tile_times(args, back), 0);
        if (back <= x->rank)
            oar_repeated_add(&view, x->shape[x->rank - back], x->strides[x->rank - back]);
    }
    return oar_repeated_copy(call, relayout, &view, x, out);
}

// Index i is to appear repeats[i] times, and the last one in whatever room is left.
typedef struct oar_repeats {
    const void *data;
    void *indices;
    const void *labels; // NULL, or what is written in place of each index, in its dtype
    oar_dtype dtype, index_dtype;
    int64_t count, stride; // which is 0 where one number serves all
    int64_t capacity;
    bool padded; // the repeats may add up to less than the capacity
} oar_repeats;

// The first takes the position, the value and the capacity, and the second the sum and the
// capacity.
#define OAR_BAD_REPEAT "repeats[%lld] is %lld; it must be from 0 to the output_size of %lld"
#define OAR_BAD_REPEATS "repeats adds up to %lld, but output_size is %lld"

OAR_SHARED int64_t oar_repeats_at(const oar_repeats *r, int64_t i) {
    return oar_load_index(r->data, r->dtype, i * r->stride);
}

OAR_SHARED int64_t oar_repeats_label(const oar_repeats *r, oar_dtype index_dtype, int64_t i) {
    return r->labels ? oar_load_index(r->labels, index_dtype, i) : i;
}

// It stops far above any capacity, so that it cannot overflow.
OAR_SHARED int64_t oar_repeats_add(int64_t a, int64_t b) {
    return oar_min_i64(a + b, INT64_MAX / 2);
}

OAR_SHARED bool oar_repeats_sum_fits(const oar_repeats *r, int64_t sum) {
    return r->padded ? sum <= r->capacity : sum == r->capacity;
}

typedef struct oar_repeat_device {
    oar_relayout_fn *relayout;
    oar_status (*spell_out)(const oar_call *call, const oar_repeats *repeats);
    oar_status (*take)(const oar_call *call, oar_take *take);
} oar_repeat_device;

static inline oar_status oar_run_repeat_interleave(const oar_call *call, oar_repeat_device device) {
    const oar_repeat_interleave_args *args = (const oar_repeat_interleave_args *)call->args;
    oar_tensor x = *args->x.tensor;
    const oar_tensor *out = args->out.output;
    const bool flattens = args->axis.kind == OAR_ARG_ABSENT;
    if (args->repeats.kind == OAR_ARG_INT) {
        const int inside = flattens ? x.rank : oar_wrap_axis(args->axis.integer, x.rank) + 1;
        oar_repeated view;
        view.rank = 0;
        for (int a = 0; a <= x.rank; a++) {
            oar_repeated_add(&view, a == inside ? args->repeats.integer : 1, 0);
            if (a < x.rank)
                oar_repeated_add(&view, x.shape[a], x.strides[a]);
        }
        return oar_repeated_copy(call, device.relayout, &view, &x, out);
    }
    if (flattens)
        OAR_TRY(oar_as_matrix(call, device.relayout, args->x.tensor, x.rank, &x));
    const int axis = flattens ? 0 : oar_wrap_axis(args->axis.integer, x.rank);
    const oar_tensor *given = args->repeats.tensor;
    const int size = oar_element_bytes(x.dtype);
    const bool direct = (size == 4 || size == 8) && x.dtype < OAR_C64 &&
                        oar_tensor_count(&x) == x.shape[axis] &&
                        oar_route(call, "repeat.direct", true);
    if (direct && !oar_tensor_is_dense(&x))
        OAR_TRY(oar_make_dense(call, device.relayout, &x, &x));
    oar_tensor indices = *out;
    indices.dtype = size == 4 ? OAR_I32 : OAR_I64;
    if (!direct)
        OAR_TRY(oar_new_indices(call, out->shape[axis], x.shape[axis], &indices));
    const oar_repeats repeats = {oar_tensor_data(given),
                                 oar_tensor_data(&indices),
                                 direct ? oar_tensor_data(&x) : NULL,
                                 given->dtype,
                                 indices.dtype,
                                 x.shape[axis],
                                 oar_tensor_count(given) > 1,
                                 out->shape[axis],
                                 args->padded.integer != 0};
    OAR_TRY(device.spell_out(call, &repeats));
    if (direct)
        return OAR_OK;
    oar_take take;
    oar_take_slices(&take, &x, axis, &indices, OAR_BAD_INDEX_MESSAGE("repeats"),
                    oar_tensor_data(out));
    return device.take(call, &take);
}
