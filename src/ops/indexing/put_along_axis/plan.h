// Brings a call of put_along_axis to three axes, for the CPU and the GPU alike. The CPU walks the
// indices (engines/index/cpu/walk.h), and a GPU holds tiles of the output in shared memory.
//
// Routes on the CPU:
//   put.rows     an index moves a row of values with vectors
//   put.bands    threads share out the rows of the output, where its columns are too few
//   put.tally    each thread adds integers into a copy of its own
//   put.touched  only the halves that indices name are widened
// On a GPU:
//   put.untiled  launches go over the whole output, in stages or after a sort
//   put.bins     values are first dealt to the tiles that they belong to
//   put.touched  only the elements that indices name are visited
//   put.crowded  each block combines many updates of a small output in shared memory
//   put.wide     rows are assigned 16 bytes at a time
#pragma once

#include "args.h"
#include "engines/iterate/stride.h"

// In elements.
typedef struct oar_put_strides {
    int64_t outer, along, inner;
} oar_put_strides;

// `arr` and `out` are dense [outer, length, inner], and may be the same. Indices and values are
// [outer, count, inner].
typedef struct oar_put {
    const char *arr;
    char *out;
    const char *values; // NULL where every value is `constant`
    oar_element constant;
    oar_index_list indices;
    oar_put_strides index_strides, value_strides;
    int64_t outer, length, inner, count;
    int64_t index_run; // the inner positions that one step of index_strides.inner covers
    oar_dtype dtype;
    int size; // of an element, in bytes
    bool add, include_self;
} oar_put;

typedef struct oar_put_kernel {
    oar_status (*run)(const oar_call *call, const oar_put *put);
    bool takes_runs; // otherwise `index_run` is 1
} oar_put_kernel;

// Finds three strides for `*tensor`, broadcast to `shape`. Where there are none, it is replaced by
// a dense copy in `room`.
static inline oar_status oar_put_flatten(const oar_call *call, oar_relayout_fn relayout, int rank,
                                         const int64_t *shape, int axis, const oar_tensor **tensor,
                                         oar_tensor *room, oar_put_strides *strides) {
    oar_tensor whole;
    whole.data = (*tensor)->data, whole.offset = (*tensor)->offset;
    whole.place = (*tensor)->place, whole.dtype = (*tensor)->dtype;
    whole.rank = rank;
    for (int a = 0, own = (*tensor)->rank - rank; a < rank; a++, own++) {
        whole.shape[a] = shape[a];
        whole.strides[a] = own >= 0 && (*tensor)->shape[own] > 1 ? (*tensor)->strides[own] : 0;
    }
    while (!oar_single_stride(&whole, 0, axis, &strides->outer) ||
           !oar_single_stride(&whole, axis, axis + 1, &strides->along) ||
           !oar_single_stride(&whole, axis + 1, rank, &strides->inner)) {
        OAR_TRY(oar_make_dense(call, relayout, &whole, &whole));
        *room = whole;
        *tensor = room;
    }
    return OAR_OK;
}

// Fills in `put` and runs it, for an `arr` that is dense and matches `shape` on the other axes.
static inline oar_status oar_put_dense(const oar_call *call, oar_relayout_fn relayout,
                                       oar_put_kernel kernel, const int64_t *shape,
                                       const oar_tensor *arr, const oar_tensor *out, oar_put *put) {
    const oar_put_along_axis_args *args = (const oar_put_along_axis_args *)call->args;
    const int rank = arr->rank, axis = oar_wrap_axis(args->axis.integer, rank);
    memset(put, 0, sizeof *put);
    put->arr = (const char *)oar_tensor_data(arr), put->out = (char *)oar_tensor_data(out);
    put->outer = oar_tensor_extent(arr, 0, axis),
    put->inner = oar_tensor_extent(arr, axis + 1, rank);
    put->length = arr->shape[axis], put->count = shape[axis];
    put->dtype = arr->dtype, put->size = oar_element_bytes(arr->dtype);
    put->add = oar_put_adds(args), put->include_self = args->include_self.integer;

    oar_tensor index_room, value_room;
    const oar_tensor *indices = args->indices.tensor, *values = args->values.tensor;
    OAR_TRY(oar_compact_indices(call, relayout, &indices, &index_room));
    int64_t index_shape[OAR_MAX_RANK];
    memcpy(index_shape, shape, sizeof index_shape);
    put->index_run = 1;
    for (int i = rank - 1; kernel.takes_runs && i > axis && indices->shape[i] == 1; i--)
        put->index_run *= shape[i], index_shape[i] = 1;
    OAR_TRY(oar_put_flatten(call, relayout, rank, index_shape, axis, &indices, &index_room,
                            &put->index_strides));
    put->indices = oar_list_of(indices, put->length, OAR_BAD_INDEX_MESSAGE("indices"));
    if (args->values.kind == OAR_ARG_TENSOR) {
        OAR_TRY(oar_put_flatten(call, relayout, rank, shape, axis, &values, &value_room,
                                &put->value_strides));
        put->values = (const char *)oar_tensor_data(values);
    } else {
        put->constant = oar_element_of(&args->values, arr->dtype);
    }
    return kernel.run(call, put);
}

// The indices cover only a corner of arr, which is cut out, changed and put back.
static inline oar_status oar_put_in_corner(const oar_call *call, oar_relayout_fn relayout,
                                           oar_put_kernel kernel, const int64_t *shape) {
    const oar_put_along_axis_args *args = (const oar_put_along_axis_args *)call->args;
    const oar_tensor *arr = args->arr.tensor, *out = args->out.output;
    oar_tensor whole = *out, part;
    OAR_TRY(call->created ? relayout(call, arr, out) : oar_make_dense(call, relayout, arr, &whole));
    oar_tensor corner = whole;
    for (int i = 0; i < arr->rank; i++)
        corner.shape[i] =
            i == oar_wrap_axis(args->axis.integer, arr->rank) ? arr->shape[i] : shape[i];
    oar_put put;
    OAR_TRY(oar_make_dense(call, relayout, &corner, &part));
    OAR_TRY(oar_put_dense(call, relayout, kernel, shape, &part, &part, &put));
    OAR_TRY(relayout(call, &part, &corner));
    if (call->created)
        return OAR_OK;
    // Putting nothing is a copy that a bad index stops, even on a device that finds it later.
    put.arr = (const char *)oar_tensor_data(&whole), put.out = (char *)oar_tensor_data(out);
    const int axis = oar_wrap_axis(args->axis.integer, arr->rank);
    put.outer = oar_tensor_extent(arr, 0, axis) * oar_tensor_extent(arr, axis + 1, arr->rank);
    put.inner = 1;
    put.count = 0, put.add = false;
    return kernel.run(call, &put);
}

static inline oar_status oar_put_run(const oar_call *call, oar_relayout_fn relayout,
                                     oar_put_kernel kernel) {
    const oar_put_along_axis_args *args = (const oar_put_along_axis_args *)call->args;
    const oar_tensor *arr = args->arr.tensor, *out = args->out.output;
    if (oar_tensor_count(args->indices.tensor) == 0)
        return relayout(call, arr, out);
    int64_t shape[OAR_MAX_RANK] = {0};
    oar_put_shape(args, shape);
    for (int i = 0; i < arr->rank; i++)
        if (shape[i] != arr->shape[i] && i != oar_wrap_axis(args->axis.integer, arr->rank))
            return oar_put_in_corner(call, relayout, kernel, shape);
    oar_tensor dense;
    if (!oar_tensor_is_dense(arr)) {
        const bool created = call->created;
        OAR_TRY(created ? relayout(call, arr, out) : oar_make_dense(call, relayout, arr, &dense));
        arr = created ? out : &dense;
    }
    oar_put put;
    return oar_put_dense(call, relayout, kernel, shape, arr, out, &put);
}
