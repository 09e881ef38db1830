// A pad of a dense x. Along each axis the result is a few runs, which go forwards or backwards
// through x, stay on one of its elements, or hold the constant.
#pragma once

#include "engines/iterate/iterate.h"
#include "ops/movement/args.h"
#include "ops/number.h"

typedef enum oar_pad_mode {
    OAR_PAD_CONSTANT,
    OAR_PAD_REFLECT,
    OAR_PAD_REPLICATE,
    OAR_PAD_CIRCULAR,
    OAR_PAD_UNKNOWN
} oar_pad_mode;

static inline oar_pad_mode oar_pad_mode_of(const oar_pad_args *args) {
    static const char *const names[] = {"constant", "reflect", "replicate", "circular"};
    int mode = 0;
    while (mode < OAR_PAD_UNKNOWN && strcmp(args->mode.text, names[mode]) != 0)
        mode++;
    return (oar_pad_mode)mode;
}

// Whether `pad` has a pair for each spatial axis, so that `data_format` counts.
static inline bool oar_pad_is_spatial(const oar_pad_args *args) {
    return args->pad.count > 0 && args->pad.count == 2 * (args->x.tensor->rank - 2);
}

// The widths before and after an axis of x.
static inline const int64_t *oar_pad_widths(const oar_pad_args *args, int axis) {
    static const int64_t none[2] = {0, 0};
    const int rank = args->x.tensor->rank, pairs = args->pad.count / 2;
    const char *format = args->data_format.text;
    const bool channels_last = oar_pad_is_spatial(args) && format && (format[1] | 0x20) != 'c';
    const int pair =
        pairs == rank && args->pad_from_left_axis.integer ? axis : rank - 1 - channels_last - axis;
    return pair >= 0 && pair < pairs ? args->pad.integers + 2 * pair : none;
}

typedef struct oar_pad_axis {
    int64_t extent, before, padded; // of x, of the border, and of the result
} oar_pad_axis;

// The innermost axis comes first, and it is padded. An item is all that lies inside it.
typedef struct oar_pad_plan {
    const char *x;
    char *out;
    int64_t item, size; // in bytes; the second of an element
    oar_pad_mode mode;
    oar_element constant;
    int rank; // at least 2
    oar_pad_axis axes[OAR_MAX_RANK];
} oar_pad_plan;

static inline bool oar_pad_changes(oar_pad_axis axis) {
    return axis.before != 0 || axis.padded != axis.extent;
}

static inline void oar_pad_plan_make(oar_pad_plan *plan, const oar_pad_args *args) {
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    plan->x = (const char *)oar_tensor_data(x), plan->out = (char *)oar_tensor_data(out);
    plan->item = plan->size = oar_element_bytes(x->dtype);
    plan->mode = oar_pad_mode_of(args);
    memset(&plan->constant, 0, sizeof plan->constant);
    if (plan->mode == OAR_PAD_CONSTANT)
        plan->constant = oar_element_of(&args->value, x->dtype);
    plan->rank = 0;
    for (int a = x->rank - 1; a >= 0; a--) {
        const oar_pad_axis axis = {x->shape[a], oar_pad_widths(args, a)[0], out->shape[a]};
        oar_pad_axis *inner = &plan->axes[plan->rank > 0 ? plan->rank - 1 : 0];
        if (oar_pad_changes(axis) || (plan->rank > 0 && oar_pad_changes(*inner)))
            plan->axes[plan->rank++] = axis;
        else if (plan->rank > 0)
            inner->padded = inner->extent *= axis.extent;
        else
            plan->item *= axis.extent;
    }
    const oar_pad_axis single = {1, 0, 1};
    while (plan->rank < 2)
        plan->axes[plan->rank++] = single;
    // These two modes do not mind where items end.
    if (plan->mode == OAR_PAD_CONSTANT || plan->mode == OAR_PAD_CIRCULAR ||
        !oar_pad_changes(plan->axes[0])) {
        const int64_t elements = plan->item / plan->size;
        plan->axes[0].extent *= elements, plan->axes[0].before *= elements;
        plan->axes[0].padded *= elements, plan->item = plan->size;
    }
}
