// Brings a scatter to three axes, for the CPU and the GPU alike. The CPU walks the
// indices (engines/index/cpu/walk.h), and a GPU holds tiles of the output in shared memory.
//
// Routes on the CPU:
//   put.rows     an index moves a row of values with vectors
//   put.bands    threads share out the rows of the output, where its columns are too few
//   put.deal     updates are first sorted into small bands, in which halves are widened
//   put.tally    each thread adds integers into a copy of its own
//   put.touched  only the halves that indices name are widened
// On a GPU:
//   put.untiled  launches go over the whole output, in stages or after a sort
//   put.few      the few updates of a line are compared with each other
//   put.rows     rows of floats with one index each are sorted in bins, and combined in registers
//   put.bins     values are first dealt to the tiles that they belong to
//   put.touched  only the elements that indices name are visited
//   put.crowded  each block combines many updates of a small output in shared memory
#pragma once

#include "engines/iterate/stride.h"
#include "lanes.h"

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
static inline oar_status oar_scatter_dense(const oar_call *call, const oar_put_device *device,
                                           const oar_scatter *s, const int64_t *shape,
                                           const oar_tensor *arr, const oar_tensor *out,
                                           oar_put *put) {
    const int rank = arr->rank, axis = s->axis;
    memset(put, 0, sizeof *put);
    put->arr = (const char *)oar_tensor_data(arr), put->out = (char *)oar_tensor_data(out);
    put->outer = oar_tensor_extent(arr, 0, axis),
    put->inner = oar_tensor_extent(arr, axis + 1, rank);
    put->length = arr->shape[axis], put->count = shape[axis];
    put->dtype = put->value_dtype = arr->dtype, put->size = oar_element_bytes(arr->dtype);
    put->reduce = s->reduce, put->include_self = s->include_self;

    oar_tensor index_room, value_room;
    const oar_tensor *indices = s->indices, *values = s->values.tensor;
    OAR_TRY(oar_compact_indices(call, device->relayout, &indices, &index_room));
    int64_t index_shape[OAR_MAX_RANK];
    memcpy(index_shape, shape, sizeof index_shape);
    put->index_run = 1;
    for (int i = rank - 1; device->takes_runs && i > axis && indices->shape[i] == 1; i--)
        put->index_run *= shape[i], index_shape[i] = 1;
    OAR_TRY(oar_put_flatten(call, device->relayout, rank, index_shape, axis, &indices, &index_room,
                            &put->index_strides));
    put->indices = oar_list_of(indices, put->length, s->message);
    if (s->values.kind == OAR_ARG_TENSOR) {
        OAR_TRY(oar_put_flatten(call, device->relayout, rank, shape, axis, &values, &value_room,
                                &put->value_strides));
        put->values = (const char *)oar_tensor_data(values);
    } else {
        put->constant = oar_element_of(&s->values, arr->dtype);
    }
    return oar_put_run(call, device, put);
}

// The indices cover only a corner of arr, which is cut out, changed and put back.
static inline oar_status oar_scatter_in_corner(const oar_call *call, const oar_put_device *device,
                                               const oar_scatter *s, const int64_t *shape) {
    oar_relayout_fn *relayout = device->relayout;
    const oar_tensor *arr = s->arr, *out = s->out;
    oar_tensor whole = *out, part;
    OAR_TRY(call->created ? relayout(call, arr, out) : oar_make_dense(call, relayout, arr, &whole));
    oar_tensor corner = whole;
    for (int i = 0; i < arr->rank; i++)
        corner.shape[i] = i == s->axis ? arr->shape[i] : shape[i];
    oar_put put;
    OAR_TRY(oar_make_dense(call, relayout, &corner, &part));
    OAR_TRY(oar_scatter_dense(call, device, s, shape, &part, &part, &put));
    OAR_TRY(relayout(call, &part, &corner));
    if (call->created)
        return OAR_OK;
    put.arr = (const char *)oar_tensor_data(&whole), put.out = (char *)oar_tensor_data(out);
    put.outer = oar_tensor_extent(arr, 0, s->axis);
    put.inner = oar_tensor_extent(arr, s->axis + 1, arr->rank);
    return oar_put_nothing(call, device, put);
}

static inline oar_status oar_scatter_on(const oar_call *call, const oar_put_device *device,
                                        const oar_scatter *s) {
    oar_relayout_fn *relayout = device->relayout;
    const oar_tensor *arr = s->arr, *out = s->out;
    if (oar_tensor_count(s->indices) == 0)
        return oar_tensor_data(arr) == oar_tensor_data(out) ? OAR_OK : relayout(call, arr, out);
    int64_t shape[OAR_MAX_RANK] = {0};
    oar_scatter_shape(s, shape);
    for (int i = 0; i < arr->rank; i++)
        if (shape[i] != arr->shape[i] && i != s->axis)
            return oar_scatter_in_corner(call, device, s, shape);
    oar_tensor dense;
    if (!oar_tensor_is_dense(arr)) {
        const bool created = call->created;
        OAR_TRY(created ? relayout(call, arr, out) : oar_make_dense(call, relayout, arr, &dense));
        arr = created ? out : &dense;
    }
    oar_put put;
    return oar_scatter_dense(call, device, s, shape, arr, out, &put);
}
