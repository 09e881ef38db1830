// Puts that are computed in a wider dtype than their own, and means.
#pragma once

#include "put.h"

// Putting nothing is a copy that a bad index stops, even on a device that finds it later.
static inline oar_status oar_put_nothing(const oar_call *call, const oar_put_device *device,
                                         oar_put put) {
    put.outer *= put.inner, put.inner = 1;
    put.count = 0, put.reduce = OAR_PUT_ASSIGN;
    return device->run(call, &put);
}

static inline oar_tensor oar_put_elements(const oar_put *put, const char *data) {
    const int64_t count = put->outer * put->length * put->inner;
    return oar_tensor_view(data, put->dtype, 1, &count);
}

// A dense copy of `x` in `dtype`, in workspace. `copy` may be `x`.
static inline oar_status oar_put_converted(const oar_call *call, const oar_put_device *device,
                                           const oar_tensor *x, oar_dtype dtype, oar_tensor *copy) {
    const oar_tensor from = *x;
    char *memory;
    OAR_WORKSPACE(call, memory, oar_tensor_count(x) * oar_element_bytes(dtype));
    *copy = oar_tensor_view(memory, dtype, from.rank, from.shape);
    return device->convert(call, &from, copy);
}

// Lets `run` work in place on a copy in `dtype`, with values in `value_dtype`, and rounds its
// result once.
static inline oar_status oar_put_in(const oar_call *call, const oar_put_device *device,
                                    const oar_put *put, oar_dtype dtype, oar_dtype value_dtype,
                                    oar_status (*run)(const oar_call *, const oar_put_device *,
                                                      const oar_put *)) {
    oar_tensor results = oar_put_elements(put, put->arr);
    OAR_TRY(oar_put_converted(call, device, &results, dtype, &results));
    oar_put wide = *put;
    wide.arr = wide.out = (char *)results.data;
    wide.dtype = dtype, wide.value_dtype = value_dtype, wide.size = oar_element_bytes(dtype);
    if (value_dtype != put->dtype && !put->values) {
        oar_store_f64(&wide.constant, value_dtype, 0, oar_load_f64(&put->constant, put->dtype, 0));
    } else if (value_dtype != put->dtype) {
        const oar_put_strides from = put->value_strides;
        const int64_t shape[] = {from.outer ? put->outer : 1, from.along ? put->count : 1,
                                 from.inner ? put->inner : 1};
        oar_tensor values = oar_tensor_view(put->values, put->dtype, 3, shape);
        values.strides[0] = from.outer, values.strides[1] = from.along;
        values.strides[2] = from.inner;
        OAR_TRY(oar_put_converted(call, device, &values, value_dtype, &values));
        const oar_put_strides dense = {from.outer ? values.strides[0] : 0,
                                       from.along ? values.strides[1] : 0, from.inner != 0};
        wide.values = (const char *)values.data, wide.value_strides = dense;
    }
    OAR_TRY(run(call, device, &wide));
    if (call->created || !device->refuses_later) {
        const oar_tensor out = oar_put_elements(put, put->out);
        return device->convert(call, &results, &out);
    }
    if (dtype != put->dtype)
        OAR_TRY(oar_put_converted(call, device, &results, put->dtype, &results));
    oar_put copy = *put;
    copy.arr = (const char *)results.data;
    return oar_put_nothing(call, device, copy);
}

// A mean is one sum that counts the values, and one that adds them.
static inline oar_status oar_put_in_lanes(const oar_call *call, const oar_put_device *device,
                                          const oar_put *put) {
    if (put->reduce != OAR_PUT_MEAN)
        return device->run(call, put);
    oar_put sums = *put;
    sums.reduce = OAR_PUT_ADD;
    oar_put counts = sums;
    if (put->index_strides.inner == 0)
        counts.inner = counts.index_run = 1;
    counts.values = NULL, counts.constant.words[0] = 1;
    memset(&counts.value_strides, 0, sizeof counts.value_strides);
    counts.dtype = counts.value_dtype = OAR_I64, counts.size = sizeof(int64_t),
    counts.include_self = true;
    const int64_t rows = put->outer * put->length, bytes = rows * counts.inner * counts.size;
    OAR_WORKSPACE(call, counts.out, bytes);
    counts.arr = counts.out;
    OAR_TRY(device->clear(call, counts.out, (size_t)bytes));
    OAR_TRY(device->run(call, &counts));
    OAR_TRY(device->run(call, &sums));
    const oar_put_means means = {put->out,          (const int64_t *)counts.out,
                                 rows * put->inner, put->inner / counts.inner,
                                 put->dtype,        put->include_self};
    return device->divide(call, &means);
}

static inline oar_status oar_put_run(const oar_call *call, const oar_put_device *device,
                                     const oar_put *put) {
    if (put->reduce <= OAR_PUT_ADD)
        return device->run(call, put);
    const oar_dtype lanes = oar_put_lanes(put->dtype);
    // No bad index stops the division of a mean, so it must not be done in a given output.
    const bool may_spoil = put->reduce == OAR_PUT_MEAN && device->refuses_later && !call->created;
    return lanes == put->dtype && !may_spoil
               ? oar_put_in_lanes(call, device, put)
               : oar_put_in(call, device, put, lanes, lanes, oar_put_in_lanes);
}
