// Decides which output is which tensor of the head: a reading, as reading.h calls it. If the
// outputs fit in the order that the head lists, that order is taken. Otherwise a search tries the
// others and prefers those that use the most outputs. A call is refused if two are equally good.
#pragma once

#include "ops/heads/detect/reading.h"

enum {
    OAR_PYRAMID_STRIDES = 6,
    OAR_MOST_UNNAMED_ANCHORS = 4 // per cell, in a head whose boxes are decoded
};

// Besides its own strides, a named head accepts consecutive ones of these, if its family has them
// and they give the right number of cells for `input_size`.
static const int64_t oar_pyramid[OAR_PYRAMID_STRIDES] = {4, 8, 16, 32, 64, 128};

// Models start at stride 8, or at 4 for small objects. Only the tiny ones, with two levels, start
// at 16. Any other start means that input_size is wrong by a power of two.
static inline bool oar_family_has(const oar_preset *preset, int64_t finest, int levels) {
    return finest == 8 || (finest == 4 && !preset->lacks_stride_4) || (finest == 16 && levels == 2);
}

// A preset's anchors suit only its own strides.
static inline bool oar_has_preset_anchors(const oar_reading *r) {
    const oar_head *head = &r->head, *preset = &r->preset->head;
    bool same = oar_has_anchors(head->box_coding) && head->anchor_values == preset->anchor_values;
    for (int i = 0; same && i < head->anchor_values; i++)
        same = head->anchors[i] == preset->anchors[i];
    return same;
}

static inline bool oar_may_infer_strides(const oar_reading *r) {
    const oar_head *head = &r->head;
    return r->preset && oar_is_given(r->args->input_size) && head->level_count > 0 &&
           !oar_has_preset_anchors(r) && head->level_count == r->preset->head.level_count &&
           memcmp(head->strides, oar_usual_strides, head->level_count * sizeof *head->strides) == 0;
}

static inline int64_t oar_grid_cells(oar_arg input_size, const int64_t *strides, int count) {
    int64_t cells = 0;
    for (int i = 0; i < count; i++)
        cells += oar_ceil_div(oar_input_side(input_size, 0), strides[i]) *
                 oar_ceil_div(oar_input_side(input_size, 1), strides[i]);
    return cells;
}

static inline bool oar_grids_have(const oar_reading *r, const int64_t *strides, int count,
                                  int64_t cells) {
    const int64_t each = oar_grid_cells(r->args->input_size, strides, count);
    const int most = oar_layout_has(&r->layout, OAR_PART_OBJECTNESS) ? OAR_MOST_UNNAMED_ANCHORS : 1;
    for (int anchors = 1; anchors <= most; anchors++)
        if (cells == anchors * each)
            return true;
    return false;
}

// Whether `cells` is the number that `input_size` implies. A head whose boxes are already decoded
// has no grid, but its strides still tell that number.
static inline bool oar_cells_suit_input(const oar_reading *r, int64_t cells) {
    if (!oar_is_given(r->args->input_size) || oar_has_grid(r->head.box_coding) || !oar_is_flat(r) ||
        r->head.level_count == 0 || oar_grids_have(r, r->head.strides, r->head.level_count, cells))
        return true;
    for (int first = 0; oar_may_infer_strides(r) && first < OAR_PYRAMID_STRIDES; first++)
        for (int count = 2; first + count <= OAR_PYRAMID_STRIDES; count++)
            if (oar_family_has(r->preset, oar_pyramid[first], count) &&
                oar_grids_have(r, oar_pyramid + first, count, cells))
                return true;
    return false;
}

// The steps of reading the outputs as listed. infer.c repeats them to explain why they do not fit.

// False if the head cannot have so many outputs.
static inline bool oar_group_outputs(oar_reading *r) {
    const int count = r->args->outputs.count;
    oar_count_levels(r);
    for (r->kinds = r->layout.count;; r->kinds--) {
        r->joined = oar_is_flat(r) && count == r->kinds;
        if (r->joined || count == r->kinds * r->levels)
            break;
        if (!r->layout.last_is_optional || r->kinds < r->layout.count)
            return false;
    }
    for (int level = 0; level < oar_tensor_levels(r); level++)
        for (int kind = 0; kind < r->kinds; kind++)
            r->numbers[level][kind] = oar_listed_number(r, level, kind);
    const int box = r->layout.home[OAR_PART_BOX];
    r->batched = oar_output_of(r, 0, box)->rank >= r->layout.tensors[box].rank;
    return true;
}

static inline void oar_swap_ints(int *a, int *b) {
    const int first = *a;
    *a = *b, *b = first;
}

static inline void oar_swap_levels(oar_reading *r, int a, int b) {
    for (int kind = 0; kind < r->kinds; kind++)
        oar_swap_ints(&r->numbers[a][kind], &r->numbers[b][kind]);
}

static inline int64_t oar_given_cells(const oar_reading *r, int level) {
    const oar_tensor *output = oar_output_of(r, level, 0);
    return oar_is_flat(r)
               ? oar_side_of(r, 0, output, OAR_AXIS_N)
               : oar_side_of(r, 0, output, OAR_AXIS_H) * oar_side_of(r, 0, output, OAR_AXIS_W);
}

// Whether two levels are the wrong way round: the one with the finer stride has fewer cells.
static inline bool oar_are_exchanged(const oar_reading *r, int a, int b) {
    const int64_t more = oar_given_cells(r, a) - oar_given_cells(r, b);
    const int64_t coarser = r->head.strides[a] - r->head.strides[b];
    return (more > 0 && coarser > 0) || (more < 0 && coarser < 0);
}

// Matches levels to strides by their sizes, and measures them. The outputs' ranks must be right.
// Levels of equal size keep their order, which is reversed if that of the whole list is.
static inline void oar_measure_outputs(oar_reading *r) {
    const int last = oar_tensor_levels(r) - 1;
    if (last > 0 && oar_are_exchanged(r, 0, last))
        for (int level = 0; level < last - level; level++)
            oar_swap_levels(r, level, last - level);
    for (int a = 0; a < last; a++)
        for (int b = a + 1; b <= last; b++)
            if (oar_are_exchanged(r, a, b))
                oar_swap_levels(r, a, b);
    oar_measure_grids(r, 0, oar_output_of(r, oar_finest_level(r), 0));
    oar_measure_classes(r, oar_output_of(r, 0, oar_telling_kind(r)));
}

static inline bool oar_fits_as_listed(oar_reading *r) {
    if (!oar_group_outputs(r))
        return false;
    const int levels = oar_tensor_levels(r);
    for (int level = 0; level < levels; level++)
        for (int kind = 0; kind < r->kinds; kind++)
            if (!oar_has_rank(r, kind, oar_output_of(r, level, kind)))
                return false;
    oar_measure_outputs(r);
    bool fits = r->classes >= 1 && oar_cells_suit_input(r, r->columns[0]);
    for (int level = 0; fits && level < levels; level++)
        for (int kind = 0; kind < r->kinds; kind++)
            fits &= oar_fits(r, level, kind, oar_output_of(r, level, kind));
    return fits;
}

// The search, for outputs that do not fit as listed.

typedef struct oar_readings {
    int count; // 2 means two or more
    int merit; // of the best so far; only readings of this merit are counted
    oar_reading found[2];
} oar_readings;

// Where the reading has this output, or NULL.
static inline int *oar_use_of(oar_reading *r, int number) {
    for (int level = 0; level < oar_tensor_levels(r); level++)
        for (int kind = 0; kind < r->kinds; kind++)
            if (r->numbers[level][kind] == number)
                return &r->numbers[level][kind];
    return NULL;
}

// Whether an output would be a tensor of that kind, but for a grid that no level has.
static inline bool oar_is_further_level(const oar_reading *r, int kind, const oar_tensor *output) {
    if (!oar_has_rank(r, kind, output) || oar_is_all_extra(&r->layout.tensors[kind]))
        return false;
    for (int level = 0; level < oar_tensor_levels(r); level++)
        if (oar_has_shape(r, level, kind, output))
            return false;
    const int axes[] = {OAR_AXIS_B, OAR_AXIS_A, OAR_AXIS_CHANNELS};
    for (int i = 0; i < 3; i++) {
        const int position = oar_axis_position(r, kind, output, axes[i]);
        if (position >= 0 && output->shape[position] != oar_wanted_extent(r, 0, kind, axes[i]))
            return false;
    }
    return true;
}

static inline bool oar_skips_a_level(oar_reading *r) {
    const oar_arg outputs = r->args->outputs;
    for (int number = 0; oar_has_grid(r->head.box_coding) && number < outputs.count; number++)
        for (int kind = 0; kind < r->kinds; kind++)
            if (!oar_use_of(r, number) && oar_is_further_level(r, kind, &outputs.tensor[number]))
                return true;
    return false;
}

static inline void oar_offer_reading(oar_readings *all, oar_reading *r, const oar_head *stated) {
    const int used = oar_tensor_levels(r) * r->kinds;
    // If outputs are left over, a reading with fewer levels than the head states has probably
    // dropped a level that lacks a tensor. That is an error, and not another head.
    if (r->head.level_count < stated->level_count && used < r->args->outputs.count)
        return;
    if (oar_skips_a_level(r))
        return;
    const int merit = 2 * used + (r->head.strides == stated->strides &&
                                  r->head.level_count == stated->level_count);
    if (merit > all->merit)
        all->merit = merit, all->count = 0;
    if (merit < all->merit || all->count == 2)
        return;
    const oar_reading *first = &all->found[0];
    bool same = all->count == 1 && first->head.strides == r->head.strides &&
                first->levels == r->levels && first->kinds == r->kinds;
    for (int level = 0; same && level < oar_tensor_levels(r); level++)
        same = memcmp(first->numbers[level], r->numbers[level], r->kinds * sizeof(int)) == 0;
    if (!same)
        all->found[all->count++] = *r;
}

// Whether the outputs that are read stand in the head's order.
static inline bool oar_keeps_order(oar_reading *r) {
    for (int level = 0; level < oar_tensor_levels(r); level++) {
        for (int kind = 0; kind < r->kinds; kind++) {
            int before = 0;
            for (int number = 0; number < r->numbers[level][kind]; number++)
                before += oar_use_of(r, number) != NULL;
            if (before != oar_listed_number(r, oar_level_place(r, level), kind))
                return false;
        }
    }
    return true;
}

// Offers a second reading if another output could take the place of one that is read.
static inline void oar_offer_twin(oar_readings *all, oar_reading *r, const oar_head *stated) {
    const bool ordered = oar_keeps_order(r);
    for (int level = 0; level < oar_tensor_levels(r); level++) {
        for (int kind = 0; kind < r->kinds; kind++) {
            for (int twin = 0; twin < r->args->outputs.count; twin++) {
                int *own = &r->numbers[level][kind], *other = oar_use_of(r, twin);
                if (other == own || (other && ordered) ||
                    !oar_fits(r, level, kind, &r->args->outputs.tensor[twin]))
                    continue;
                oar_swap_ints(own, other ? other : &twin);
                oar_offer_reading(all, r, stated);
                return;
            }
        }
    }
}

// Supposes that `pivot` is the finest level's tensor of the telling kind. That fixes the shape of
// every other tensor, which is then looked for among the outputs.
static inline bool oar_fits_around(oar_reading *r, const oar_tensor *pivot) {
    const int telling = oar_telling_kind(r);
    const oar_arg outputs = r->args->outputs;
    r->batched = pivot->rank == r->layout.tensors[telling].rank;
    if (!oar_has_rank(r, telling, pivot))
        return false;
    oar_measure_grids(r, telling, pivot);
    oar_measure_classes(r, pivot);
    if (r->classes < 1 || !oar_cells_suit_input(r, r->columns[0]))
        return false;
    memset(r->numbers, -1, sizeof r->numbers);
    for (int level = 0; level < oar_tensor_levels(r); level++) {
        for (int kind = 0; kind < r->kinds; kind++) {
            int number = 0;
            while (number < outputs.count &&
                   (!oar_fits(r, level, kind, &outputs.tensor[number]) || oar_use_of(r, number)))
                number++;
            if (number == outputs.count)
                return false;
            r->numbers[level][kind] = number;
        }
    }
    return true;
}

static inline void oar_search_strides(oar_readings *all, oar_reading *r, const oar_head *stated) {
    if (oar_fits_as_listed(r)) {
        oar_offer_reading(all, r, stated);
        return;
    }
    r->kinds = r->layout.count - r->layout.last_is_optional;
    for (int joined = 0; joined <= (oar_is_flat(r) && r->levels > 1); joined++) {
        r->joined = joined;
        for (int pivot = 0; pivot < r->args->outputs.count; pivot++) {
            if (oar_fits_around(r, &r->args->outputs.tensor[pivot])) {
                oar_offer_reading(all, r, stated);
                oar_offer_twin(all, r, stated);
            }
        }
    }
}

static inline void oar_search_readings(oar_readings *all, oar_reading *r) {
    const oar_head stated = r->head;
    all->count = all->merit = 0;
    oar_search_strides(all, r, &stated);
    if (!oar_has_grid(stated.box_coding) || !oar_may_infer_strides(r))
        return;
    for (int first = 0; first < OAR_PYRAMID_STRIDES; first++) {
        for (int count = 3; first + count <= OAR_PYRAMID_STRIDES; count++) {
            r->head.strides = oar_pyramid + first, r->head.level_count = count;
            if (oar_family_has(r->preset, oar_pyramid[first], count) &&
                (!oar_has_anchors(stated.box_coding) || stated.anchor_values % (2 * count) == 0))
                oar_search_strides(all, r, &stated);
        }
    }
}

// Sets the reading's head to `stated`, in that form unless it is NULL. False if it cannot have it.
static inline bool oar_take_form(oar_reading *r, const oar_head *stated, const oar_form *form) {
    r->head = *stated;
    if (form)
        oar_reshape_head(r->args, &r->preset->head, form, &r->head);
    return !oar_parse_layout(r->head.layout, &r->layout) &&
           (r->head.num_extra == 0 || oar_layout_has(&r->layout, OAR_PART_EXTRA));
}

// Lists the forms to try, with NULL for the head's own layout, and returns their number.
static inline int oar_list_forms(const oar_reading *r, const oar_head *stated, bool own_first,
                                 const oar_form **forms) {
    int count = 0;
    forms[count++] = NULL;
    if (!r->preset || !r->preset->forms[0] || !oar_is_usual_export(stated, &r->preset->head))
        return count;
    for (; count <= OAR_MOST_FORMS && r->preset->forms[count - 1]; count++)
        forms[count] = r->preset->forms[count - 1];
    if (forms[1]->preferred && !own_first)
        forms[0] = forms[1], forms[1] = NULL;
    return count;
}

static __attribute__((noinline, unused)) int
oar_search_forms(oar_reading *r, const oar_head *stated, oar_reading *second) {
    const oar_form *forms[1 + OAR_MOST_FORMS];
    oar_readings all;
    all.count = 0;
    for (int i = 0, count = oar_list_forms(r, stated, false, forms); i < count && !all.count; i++)
        if (oar_take_form(r, stated, forms[i]))
            oar_search_readings(&all, r);
    if (all.count == 0)
        oar_take_form(r, stated, NULL);
    else
        *r = all.found[0];
    if (all.count == 2 && second)
        *second = all.found[1];
    return all.count;
}

// For a reading whose valid head and parsed layout are set. Returns the number of readings, up
// to 2. The first replaces `r`, and the other goes to `second` unless that is NULL.
static inline int oar_match_outputs(oar_reading *r, oar_reading *second) {
    const oar_head stated = r->head;
    const oar_form *forms[1 + OAR_MOST_FORMS];
    // With input_size the head's own layout can go first, as it then fits only if the number of
    // cells is right.
    const int count = oar_list_forms(r, &stated, oar_is_given(r->args->input_size), forms);
    for (int i = 0; i < count; i++)
        if ((count == 1 || oar_take_form(r, &stated, forms[i])) && oar_fits_as_listed(r))
            return 1;
    return oar_search_forms(r, &stated, second);
}
