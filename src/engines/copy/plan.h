// A strided copy reduced to its essentials, for every device. The general way moves an item at a
// time on the CPU, and a unit of up to 16 bytes to a thread on a GPU.
//
// Routes on the CPU:
//   copy.few        a tiny copy is not cut into blocks
//   copy.regular    rows that are reversed, take every other item or repeat one have vector loops
//   copy.weave      small cells, such as pixels, are built by byte permutes (cpu/weave.h)
//   copy.transpose  tiles are transposed in registers (cpu/transposition.h)
//   copy.matrices   one block transposes many small matrices
//   copy.stream     a large transpose writes past the caches
//   copy.prefetch   each block of a large copy prefetches the next
// On a GPU:
//   copy.mirror     reversed rows move 16 bytes at a time
//   copy.shared     narrow or scattered items pass through shared memory, in one of two ways:
//   copy.stage      tiles that fit any layout and alignment (gpu/staged.cu)
//   copy.transpose  tiles of a fixed shape, which may span many axes (gpu/transposed.cu)
//   copy.spread     staged rows are padded against conflicts of banks
#pragma once

#include "engines/iterate/iterate.h"

typedef struct oar_copy_axis {
    int64_t extent;
    int64_t from, to; // strides in bytes
} oar_copy_axis;

// Moves items: runs of bytes that are whole in both source and target. Axes are in the target's
// order, innermost first; each has an extent above 1 and a positive `to`, and none can be merged.
typedef struct oar_copy_plan {
    const char *source;
    char *target;
    int64_t item; // bytes
    int rank;
    oar_copy_axis axes[OAR_MAX_RANK + 1]; // the spare is for oar_copy_split_item
} oar_copy_plan;

// Walks an axis from its other end, which changes the order of the copy but not its result.
static inline void oar_copy_turn(oar_copy_plan *plan, oar_copy_axis *axis) {
    plan->source += (axis->extent - 1) * axis->from;
    plan->target += (axis->extent - 1) * axis->to;
    axis->from = -axis->from;
    axis->to = -axis->to;
}

enum { OAR_SOURCE, OAR_TARGET }; // the operands of a copy

// Of an iteration over elements of `size` bytes, which has some. It spoils the iteration.
static inline void oar_copy_plan_of(oar_copy_plan *plan, oar_iteration *it, int64_t size) {
    for (int a = 0; a < it->rank; a++)
        if (it->axes[a].strides[OAR_TARGET] < 0)
            oar_iteration_turn(it, &it->axes[a]);
    oar_iteration_sort(it, OAR_TARGET);
    oar_iteration_merge(it);
    const oar_axis *first = &it->axes[0];
    const bool is_run = first->extent == 1 ||
                        (first->strides[OAR_SOURCE] == size && first->strides[OAR_TARGET] == size);
    plan->source = it->data[OAR_SOURCE];
    plan->target = it->data[OAR_TARGET];
    plan->item = is_run ? first->extent * size : size;
    plan->rank = it->rank - is_run;
    for (int a = 0; a < plan->rank; a++) {
        const oar_axis *axis = first + is_run + a;
        const oar_copy_axis own = {axis->extent, axis->strides[OAR_SOURCE],
                                   axis->strides[OAR_TARGET]};
        plan->axes[a] = own;
    }
}

// False where there is nothing to copy.
static inline bool oar_copy_plan_make(oar_copy_plan *plan, const oar_tensor *source,
                                      const oar_tensor *target) {
    if (oar_tensor_count(source) == 0)
        return false;
    oar_iteration it;
    oar_iteration_begin(&it, source->rank, source->shape);
    oar_iteration_add(&it, source);
    oar_iteration_add(&it, target);
    oar_copy_plan_of(plan, &it, oar_element_bytes(source->dtype));
    return true;
}

// Makes the item `unit` bytes, which must divide it, and the rest of it a new innermost axis.
static inline void oar_copy_split_item(oar_copy_plan *plan, int64_t unit) {
    if (plan->item == unit)
        return;
    for (int i = plan->rank++; i > 0; i--)
        plan->axes[i] = plan->axes[i - 1];
    const oar_copy_axis within = {plan->item / unit, unit, unit};
    plan->axes[0] = within;
    plan->item = unit;
}

static inline int64_t oar_copy_items(const oar_copy_plan *plan) {
    int64_t items = 1;
    for (int i = 0; i < plan->rank; i++)
        items *= plan->axes[i].extent;
    return items;
}

// Of the axes from `first` on, the one with the shortest step in the source; `rank` if none.
static inline int oar_copy_nearest_axis(const oar_copy_plan *plan, int first) {
    int nearest = first;
    for (int i = first + 1; i < plan->rank; i++)
        if (oar_abs_i64(plan->axes[i].from) < oar_abs_i64(plan->axes[nearest].from))
            nearest = i;
    return nearest;
}

// The source lies in [begin, end). Wide loads may cover gaps in it, but never pass its ends.
typedef struct oar_copy_bounds {
    const char *begin, *end;
} oar_copy_bounds;

static inline oar_copy_bounds oar_copy_source_bounds(const oar_copy_plan *plan) {
    oar_copy_bounds bounds = {plan->source, plan->source + plan->item};
    for (int i = 0; i < plan->rank; i++) {
        const int64_t reach = (plan->axes[i].extent - 1) * plan->axes[i].from;
        *(reach < 0 ? &bounds.begin : &bounds.end) += reach;
    }
    return bounds;
}

// A dense tensor of the shape and dtype of `like`, in `memory`.
static inline oar_tensor oar_dense_like(const oar_tensor *like, void *memory) {
    oar_tensor dense = *like;
    dense.data = memory;
    dense.offset = 0;
    oar_tensor_set_shape(&dense, like->dtype, like->rank, like->shape);
    return dense;
}

// A device's strided-copy engine.
typedef oar_status oar_relayout_fn(const oar_call *call, const oar_tensor *source,
                                   const oar_tensor *target);

// A dense copy of `x` in workspace. `dense` may be `x`.
static inline oar_status oar_make_dense(const oar_call *call, oar_relayout_fn *relayout,
                                        const oar_tensor *x, oar_tensor *dense) {
    char *memory = NULL;
    OAR_WORKSPACE(call, memory, oar_tensor_bytes(x));
    const oar_tensor copy = oar_dense_like(x, memory);
    OAR_TRY(relayout(call, x, &copy));
    *dense = copy;
    return OAR_OK;
}
