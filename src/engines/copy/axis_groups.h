// Copies whose source and target are dense along different axes.
//
// Axes that continue each other in the source form a group, as do those in the target. Any such
// copy is then the transpose of matrices whose rows lie at uneven offsets.
#pragma once

#include "engines/copy/plan.h"

// Axes that are one run of items on one side of the copy, innermost first.
typedef struct oar_axis_group {
    int rank;
    oar_copy_axis axes[OAR_MAX_RANK];
    int64_t inner, items; // without the last axis, and with it
    int64_t pitch_bits;   // the strides on the other side, or-ed together
} oar_axis_group;

enum { OAR_SOURCE_GROUP, OAR_TARGET_GROUP };

// Moves the axis that continues the group out of the plan, if there is one.
static inline bool oar_group_extend(oar_copy_plan *plan, oar_axis_group *group, int side) {
    const bool in_source = side == OAR_SOURCE_GROUP;
    const int64_t bytes = group->items * plan->item;
    for (int a = 0; a < plan->rank; a++) {
        oar_copy_axis *axis = &plan->axes[a];
        if ((in_source ? oar_abs_i64(axis->from) : axis->to) != bytes)
            continue;
        if (in_source && axis->from < 0)
            oar_copy_turn(plan, axis);
        group->axes[group->rank++] = *axis;
        group->inner = group->items;
        group->items *= axis->extent;
        group->pitch_bits |= in_source ? axis->to : axis->from;
        memmove(axis, axis + 1, (size_t)(--plan->rank - a) * sizeof *axis);
        return true;
    }
    return false;
}

// Moves axes from the plan to the two groups, until each has `enough` bytes. False, and the plan is
// spoilt, if one stays empty.
static inline bool oar_group_axes(oar_copy_plan *plan, int64_t enough, oar_axis_group groups[2]) {
    bool grows[2];
    for (int side = OAR_TARGET_GROUP; side >= OAR_SOURCE_GROUP; side--) {
        groups[side].rank = 0;
        groups[side].items = 1;
        groups[side].pitch_bits = 0;
        grows[side] = oar_group_extend(plan, &groups[side], side);
        if (!grows[side])
            return false;
    }
    // An axis that both could take goes to the shorter.
    while (grows[0] || grows[1]) {
        const int side = grows[0] && grows[1] ? groups[1].items <= groups[0].items : grows[1];
        grows[side] =
            groups[side].items * plan->item < enough && oar_group_extend(plan, &groups[side], side);
    }
    return true;
}
