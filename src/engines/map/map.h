// The map engine computes each element of an output from the elements of up to three inputs at the
// same position. This is its plan, which both devices share. It leaves them a dense output, and
// inputs that are cheap to read in the output's order.
#pragma once

#include "engines/copy/plan.h"
#include "engines/iterate/iterate.h"
#include "math/scalar.h"

enum { OAR_MAP_INPUTS = OAR_MOST_OPERANDS - 1 };

typedef struct oar_map {
    const oar_tensor *out; // it may be one of the inputs
    int arity;
    oar_arg inputs[OAR_MAP_INPUTS]; // each a tensor that broadcasts to `out`, or a number
} oar_map;

// When a device copies an input before it reads it: when the input is transposed, has so many
// elements, and has neighbours in the output's order so many bytes apart.
typedef struct oar_map_device {
    oar_relayout_fn *relayout;
    int64_t least_elements, least_stride;
} oar_map_device;

// Operand 0 is the output, and operand 1 + i is input i. A number has no data and no dtype.
typedef struct oar_map_plan {
    oar_iteration it;
    oar_dtype dtypes[OAR_MOST_OPERANDS];
    bool staged;    // operand 0 is workspace, which oar_map_finish copies to `out`
    oar_tensor out; // with its axes in the order of that workspace
} oar_map_plan;

// The operand's own bytes if it is transposed, and otherwise 0. It is so if neighbours in its
// memory are read too far apart for the cache to keep their line.
static inline int64_t oar_map_transposed_bytes(const oar_map_plan *plan, int operand,
                                               const oar_map_device *device) {
    enum { FAR_ELEMENTS = 256 };
    int64_t first_step = 0, least_step = INT64_MAX, apart = 0, elements = 1;
    for (int a = 0; a < plan->it.rank; a++) {
        const int64_t step = oar_abs_i64(plan->it.axes[a].strides[operand]);
        if (step == 0)
            continue;
        first_step = first_step ? first_step : step;
        apart = step < least_step ? elements : apart;
        least_step = oar_min_i64(least_step, step);
        elements *= plan->it.axes[a].extent;
    }
    const bool copied = apart > FAR_ELEMENTS && elements >= device->least_elements &&
                        first_step >= device->least_stride;
    return copied ? elements * oar_element_bytes(plan->dtypes[operand]) : 0;
}

// Moves an operand to `memory`, or to workspace if that is NULL. There it is dense in the order of
// the axes, and broadcast as before. `before` and `after` are its distinct elements.
static inline oar_status oar_map_rehouse(const oar_call *call, oar_map_plan *plan, int operand,
                                         char *memory, oar_tensor *before, oar_tensor *after) {
    oar_iteration *it = &plan->it;
    *before = oar_iteration_view(call, it, operand, it->rank, plan->dtypes[operand]);
    int64_t bytes = oar_element_bytes(before->dtype);
    for (int a = 0; a < it->rank; a++) {
        if (it->axes[a].strides[operand] == 0) {
            before->shape[it->rank - 1 - a] = 1;
            continue;
        }
        it->axes[a].strides[operand] = bytes;
        bytes *= it->axes[a].extent;
    }
    if (!memory)
        OAR_WORKSPACE(call, memory, bytes);
    it->data[operand] = memory;
    *after = oar_dense_like(before, memory);
    return OAR_OK;
}

// The operand whose order of axes to follow: the output, unless transposing the result afterwards
// moves fewer bytes than transposing the inputs.
static inline int oar_map_leader(const oar_call *call, const oar_map_plan *plan,
                                 const oar_map_device *device) {
    int leader = 0;
    int64_t most = 0, all = 0;
    for (int operand = 1; operand < plan->it.operands; operand++) {
        const int64_t bytes = oar_map_transposed_bytes(plan, operand, device);
        leader = bytes > most ? operand : leader;
        most = oar_max_i64(most, bytes);
        all += bytes;
    }
    const int64_t out_bytes = oar_iteration_count(&plan->it) * oar_element_bytes(plan->dtypes[0]);
    return all > out_bytes && oar_route(call, "map.transpose_last", true) ? leader : 0;
}

// The slow half of oar_map_start, for operands that are not one run each.
static inline oar_status oar_map_straighten(const oar_call *call, const oar_map_device *device,
                                            oar_map_plan *plan) {
    oar_iteration *it = &plan->it;
    oar_iteration_sort(it, 0);
    oar_iteration_sort(it, oar_map_leader(call, plan, device));
    oar_tensor before, after;
    plan->staged = !oar_iteration_is_dense(it, 0, it->rank, oar_element_bytes(plan->dtypes[0]));
    if (plan->staged)
        OAR_TRY(oar_map_rehouse(call, plan, 0, NULL, &plan->out, &after));

    // The output can hold one copy, unless it is an input itself. That spares fresh pages.
    const int64_t out_bytes = oar_iteration_count(it) * oar_element_bytes(plan->dtypes[0]);
    char *spare = it->data[0];
    for (int operand = 1; operand < it->operands; operand++)
        spare = it->data[operand] == it->data[0] ? NULL : spare;
    for (int operand = 1; operand < it->operands; operand++) {
        const int64_t bytes = oar_map_transposed_bytes(plan, operand, device);
        const bool fits = bytes == out_bytes && plan->dtypes[operand] == plan->dtypes[0];
        if (bytes == 0)
            continue;
        OAR_TRY(oar_map_rehouse(call, plan, operand, fits ? spare : NULL, &before, &after));
        OAR_TRY(device->relayout(call, &before, &after));
        spare = fits ? NULL : spare;
    }
    oar_iteration_merge(it);
    return OAR_OK;
}

// The plan goes through a dense output in its own order if no input has wider elements.
static inline oar_status oar_map_start(const oar_call *call, const oar_map_device *device,
                                       const oar_map *map, oar_map_plan *plan) {
    oar_iteration *it = &plan->it;
    oar_iteration_begin(it, map->out->rank, map->out->shape);
    for (int operand = 0; operand <= map->arity; operand++) {
        const oar_arg *input = &map->inputs[operand ? operand - 1 : 0];
        const oar_tensor *tensor = operand == 0                    ? map->out
                                   : input->kind == OAR_ARG_TENSOR ? input->tensor
                                                                   : NULL;
        oar_iteration_add(it, tensor);
        plan->dtypes[operand] = tensor ? tensor->dtype : OAR_DTYPE_NONE;
    }
    oar_iteration_merge(it);
    plan->staged = false;
    const bool is_run =
        it->rank == 1 && oar_iteration_is_dense(it, 0, 1, oar_element_bytes(plan->dtypes[0]));
    return is_run ? OAR_OK : oar_map_straighten(call, device, plan);
}

static inline oar_status oar_map_finish(const oar_call *call, const oar_map_device *device,
                                        const oar_map_plan *plan) {
    if (!plan->staged)
        return OAR_OK;
    const oar_tensor result = oar_dense_like(&plan->out, plan->it.data[0]);
    return device->relayout(call, &result, &plan->out);
}

// A number among the inputs, as the low bytes of a word. An integer dtype gets only integers.
static inline uint64_t oar_map_number_bits(const oar_arg *number, oar_dtype dtype) {
    uint64_t bits = (uint64_t)number->integer;
    if (dtype >= OAR_F16)
        oar_store_f64(&bits, dtype, 0,
                      number->kind == OAR_ARG_FLOAT ? number->real : (double)number->integer);
    return bits;
}
