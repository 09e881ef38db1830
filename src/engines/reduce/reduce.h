// The reduce engine makes one result of all the elements along some axes. This is its plan, which
// both devices share.
//
// A reducer says how: it has a state that stands for some elements, and can join two states. The
// engine works in passes, each along one axis. Nearly always one pass is enough. Where the reduced
// axes do not merge, a pass takes the longest and leaves states for the next.
#pragma once

#include "engines/copy/plan.h"
#include "engines/iterate/iterate.h"

typedef struct oar_reduction {
    const oar_tensor *x;
    const oar_tensor *out; // dense, with or without the reduced axes
    uint32_t axes;         // bit i for axis i of x
    bool least;            // for a reducer that seeks an extreme
} oar_reduction;

// Output o * inner + i comes from the line of `length` elements that starts at
// o * outer_stride + i * inner_stride. Strides are in elements.
typedef struct oar_reduce_pass {
    const char *x;
    char *out;
    int64_t outer, inner, length;
    int64_t outer_stride, inner_stride, stride;
    int64_t count;              // of the elements behind each result of the last pass
    oar_dtype dtype, out_dtype; // OAR_DTYPE_NONE for states
    int size;                   // of an element, in bytes
    bool least;
} oar_reduce_pass;

// A reducer on a device.
typedef struct oar_reduce_worker {
    oar_relayout_fn *relayout;
    // Optional: false if a pass is better made over a dense copy. It may swap `outer` and `inner`
    // where one of them is 1.
    bool (*arrange)(oar_reduce_pass *pass);
    oar_status (*run)(const oar_call *call, const oar_reduce_pass *pass, const void *reducer);
    const void *reducer;
    int state_size, planes; // a state is one element of this size in each of so many arrays
    bool positional;        // the result depends on where the elements are along the axes
} oar_reduce_worker;

// The operands of a reduction's iteration. The output is broadcast along the reduced axes.
enum { OAR_REDUCE_X, OAR_REDUCE_OUT };

// The longest reduced axis, or -1 if there is none. `count` gets how many there are.
static inline int oar_reduce_longest_axis(const oar_iteration *it, int *count) {
    int longest = -1;
    *count = 0;
    for (int a = 0; a < it->rank; a++) {
        if (it->axes[a].strides[OAR_REDUCE_OUT] != 0 || it->axes[a].extent == 1)
            continue;
        ++*count;
        longest = longest < 0 || it->axes[a].extent > it->axes[longest].extent ? a : longest;
    }
    return longest;
}

// Takes the axis of the next pass out of `it`, and sets the pass's source. False if the others do
// not merge into two.
static inline bool oar_reduce_take_axis(oar_iteration *it, int a, oar_reduce_pass *pass) {
    const oar_axis none = {1, {0}}, line = a < 0 ? none : oar_iteration_remove(it, a);
    oar_iteration others;
    others.operands = 1;
    others.rank = it->rank;
    for (int other = 0; other < it->rank; other++)
        others.axes[other] = it->axes[other];
    oar_iteration_merge(&others);
    const oar_axis *inner = &others.axes[0], *outer = others.rank > 1 ? &others.axes[1] : &none;
    const int size_bits = __builtin_ctz(pass->size);
    pass->x = it->data[OAR_REDUCE_X];
    pass->length = line.extent;
    pass->stride = line.extent > 1 ? line.strides[OAR_REDUCE_X] >> size_bits : 1;
    pass->inner = inner->extent;
    pass->inner_stride = inner->extent > 1 ? inner->strides[OAR_REDUCE_X] >> size_bits : 1;
    pass->outer = outer->extent;
    pass->outer_stride = outer->strides[OAR_REDUCE_X] >> size_bits;
    return others.rank <= 2;
}

// Plans the first pass, in the order of x's memory. False if x must be made dense for it.
static inline bool oar_reduce_begin(const oar_reduction *r, const oar_tensor *x,
                                    const oar_reduce_worker *worker, oar_iteration *it,
                                    oar_reduce_pass *pass) {
    oar_iteration_begin(it, x->rank, x->shape);
    oar_iteration_add(it, x);
    oar_iteration_add(it, NULL);
    int64_t out_stride = oar_element_bytes(r->out->dtype);
    pass->count = 1;
    for (int a = 0; a < it->rank; a++) {
        oar_axis *axis = &it->axes[a];
        if (r->axes >> (it->rank - 1 - a) & 1) {
            pass->count *= axis->extent;
        } else {
            axis->strides[OAR_REDUCE_OUT] = out_stride;
            out_stride *= axis->extent;
        }
    }
    if (pass->count == 0) {
        const oar_axis outputs = {oar_tensor_count(r->out), {0, oar_element_bytes(r->out->dtype)}};
        it->rank = 1;
        it->axes[0] = outputs;
        oar_reduce_take_axis(it, -1, pass);
        pass->length = pass->inner_stride = 0;
        return true;
    }
    for (int a = 0; a < it->rank && !worker->positional; a++)
        if (it->axes[a].strides[OAR_REDUCE_OUT] == 0 && it->axes[a].strides[OAR_REDUCE_X] < 0)
            oar_iteration_turn(it, &it->axes[a]);
    int reduced;
    if (worker->positional && (r->axes & (r->axes - 1))) { // the axes must merge in their order
        oar_iteration_merge(it);
        oar_reduce_longest_axis(it, &reduced);
        if (reduced > 1)
            return false;
    }
    oar_iteration_sort(it, OAR_REDUCE_X);
    oar_iteration_merge(it);
    return oar_reduce_take_axis(it, oar_reduce_longest_axis(it, &reduced), pass) &&
           (!worker->arrange || worker->arrange(pass));
}

// Runs the last pass, whose outputs are in the order of the axes of `it`.
static inline oar_status oar_reduce_end(const oar_call *call, const oar_tensor *out,
                                        const oar_reduce_worker *worker, oar_iteration *it,
                                        oar_reduce_pass *pass) {
    pass->out = it->data[OAR_REDUCE_OUT] = (char *)oar_tensor_data(out);
    pass->out_dtype = out->dtype;
    if (oar_iteration_is_dense(it, OAR_REDUCE_OUT, it->rank, oar_element_bytes(out->dtype)))
        return worker->run(call, pass, worker->reducer);
    // A transposed x is read as it lies, and the smaller result is transposed instead.
    OAR_WORKSPACE(call, pass->out, oar_tensor_bytes(out));
    OAR_TRY(worker->run(call, pass, worker->reducer));
    const oar_tensor target = oar_iteration_view(call, it, OAR_REDUCE_OUT, it->rank, out->dtype);
    const oar_tensor result = oar_dense_like(&target, pass->out);
    return worker->relayout(call, &result, &target);
}

static inline oar_status oar_reduce(const oar_call *call, const oar_reduction *r,
                                    const oar_reduce_worker *worker) {
    oar_iteration it;
    oar_reduce_pass pass;
    pass.dtype = r->x->dtype;
    pass.size = oar_element_bytes(pass.dtype);
    pass.least = r->least;
    if (!oar_reduce_begin(r, r->x, worker, &it, &pass)) {
        oar_tensor dense;
        OAR_TRY(oar_make_dense(call, worker->relayout, r->x, &dense));
        oar_reduce_begin(r, &dense, worker, &it, &pass);
    }
    int reduced;
    while (oar_reduce_longest_axis(&it, &reduced) >= 0) {
        int64_t bytes = worker->state_size;
        for (int a = 0; a < it.rank; bytes *= it.axes[a++].extent)
            it.axes[a].strides[OAR_REDUCE_X] = bytes;
        OAR_WORKSPACE(call, pass.out, bytes * worker->planes);
        pass.out_dtype = OAR_DTYPE_NONE;
        OAR_TRY(worker->run(call, &pass, worker->reducer));
        it.data[OAR_REDUCE_X] = pass.out;
        pass.dtype = OAR_DTYPE_NONE;
        pass.size = worker->state_size;
        oar_iteration_merge(&it);
        oar_reduce_take_axis(&it, oar_reduce_longest_axis(&it, &reduced), &pass);
    }
    return oar_reduce_end(call, r->out, worker, &it, &pass);
}
