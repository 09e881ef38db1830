// Finding a tile's candidates. Only cells that pass the gate are scored: a vector of them at a time
// if they are neighbours in memory, or else each along its channels.
#include "engines/rank/cpu/engine.h"
#include "gate.h"
#include "simd/box_vectors.h"
#include "simd/compress.h"

#define LANE_TEMPLATE "ops/heads/detect/coding_tmpl.h"
#include "simd/for_vectors.h"

enum { HELD = 1024 }; // candidates, before they go to the list

typedef struct scan {
    const oar_call *call;
    const oar_detect_plan *plan;
    const oar_detect_tile *tile;
    oar_candidate_list *list;
    const oar_field *field; // the scores
    const char *data;       // of the tile's first cell
    // These two rise once the tile has more candidates than can matter.
    float threshold, floor;
    int held;
    float scores[HELD + LANES32];
    uint32_t slots[HELD + LANES32];
} scan;

static int keep_wanted(const scan *s, uint64_t *words, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        words[kept] = words[i];
        kept += oar_is_wanted(s->plan, oar_candidate_label(s->plan, s->tile->image, words[i]));
    }
    return kept;
}

static __attribute__((cold)) void note_excess(_Atomic uint32_t *greatest, float value, float most) {
    const uint32_t bits = oar_f32_bits(value);
    uint32_t noted = *greatest;
    while (value > most && noted < bits && !atomic_compare_exchange_weak(greatest, &noted, bits)) {
    }
}

VEC_INLINE void check_lanes(_Atomic uint32_t *greatest, vf32 values, float most, uint32_t lanes) {
    lanes &= v_bits_m32(v_lt_f32(v_splat_f32(most), values));
    for (; __builtin_expect(lanes != 0, 0); lanes &= lanes - 1)
        note_excess(greatest, values[__builtin_ctz(lanes)], most);
}

static __attribute__((noinline)) void hand_over(scan *s, bool more_to_come) {
    const oar_detect_plan *plan = s->plan;
    uint64_t words[HELD + LANES32];
    int count = s->held;
    s->held = 0;
    int excessive = 0;
    for (int i = 0; i < count; i++) {
        words[i] = oar_candidate(s->scores[i], s->slots[i]);
        excessive |= s->scores[i] > plan->most_score;
    }
    for (int i = 0; excessive && i < count; i++)
        note_excess(&s->list->excess, s->scores[i], plan->most_score);
    if (plan->filtered || plan->labelled)
        count = keep_wanted(s, words, count);
    if (more_to_come && count > 2 * (int64_t)plan->most_ranked) {
        oar_sort_items(s->call, words, count, plan->most_ranked);
        count = plan->most_ranked;
        // An equal score must still pass, as it wins the tie if its slot is lower.
        s->threshold = nextafterf(oar_candidate_score(words[count - 1]), 0);
        if (plan->activation == OAR_ACTIVATION_SIGMOID)
            s->floor = oar_sigmoid_floor(s->threshold);
    }
    if (count == 0)
        return;
    const int64_t first = atomic_fetch_add_explicit(&s->list->count, count, memory_order_relaxed);
    const int64_t fitting = oar_min_i64(count, s->list->capacity - first);
    if (fitting > 0)
        memcpy(s->list->words + first, words, (size_t)fitting * sizeof *words);
}

VEC_INLINE void offer(scan *s, vf32 scores, vi32 slots, uint32_t lanes) {
    lanes &= v_bits_m32(v_lt_f32(v_splat_f32(s->threshold), scores));
    v_store(s->scores + s->held, (vu8)v_compress_f32(scores, lanes));
    v_store(s->slots + s->held, (vu8)v_compress_f32((vf32)slots, lanes));
    s->held += __builtin_popcount(lanes);
    if (s->held >= HELD)
        hand_over(s, true);
}

// Offers values that are not yet activated, each with its cell's objectness.
VEC_INLINE void offer_raw(scan *s, vf32 values, vf32 objectness, vi32 slots, uint32_t lanes) {
    if (s->plan->activation == OAR_ACTIVATION_SIGMOID) {
        lanes &= v_bits_m32(v_le_f32(v_splat_f32(s->floor), values));
        if (!lanes)
            return;
        values = v_sigmoid_f32(values);
    } else if (s->plan->has_objectness) {
        // A small factor can hide one that is no probability.
        const m32 passes = v_lt_f32(v_splat_f32(s->plan->threshold), values * objectness);
        check_lanes(&s->list->excess, v_max_f32(values, objectness), s->plan->most_score,
                    lanes & v_bits_m32(passes));
    }
    offer(s, values * objectness, slots, lanes);
}

static __attribute__((noinline)) vf32 load_scattered(const oar_field *field, const char *at,
                                                     int64_t step, int count) {
    if (oar_is_wide(field->dtype)) {
        vf32 values = v_splat_f32(-INFINITY);
        for (int lane = 0; lane < count; lane++)
            values[lane] = oar_wide_value(field, at + lane * step);
        return values;
    }
    const int width = width_of(field->dtype);
    vu32 bits = {0};
    if (step == width) {
        const vu8 part = v_load_part(at, count * width);
        bits = load_widened((const char *)&part, width);
    } else {
        for (int lane = 0; lane < count; lane++)
            bits[lane] = (uint32_t)signed_at(at + lane * step, width);
        bits &= UINT32_MAX >> (32 - 8 * width);
    }
    return v_select_f32(v_lt_i32(v_iota_i32(), v_splat_i32(count)),
                        as_real(field, field->dtype, bits), v_splat_f32(-INFINITY));
}

// Up to `left` values, `step` bytes apart, and then minus infinity, which no rule lets pass.
VEC_INLINE vf32 load(const oar_field *field, oar_dtype dtype, const char *at, int64_t step,
                     int left) {
    const int width = width_of(dtype);
    if (__builtin_expect(step == width && left >= LANES32, 1))
        return as_real(field, dtype, load_widened(at, width));
    return load_scattered(field, at, step, left < LANES32 ? left : LANES32);
}

VEC_INLINE vi32 swapped(vi32 v, int distance) { return v_permute_i32(v, v_iota_i32() ^ distance); }

// In each lane, the first of the greatest values so far.
typedef struct best {
    vf32 value;
    vi32 label;
} best;

VEC_INLINE best no_best(void) { return (best){v_splat_f32(-INFINITY)}; }

VEC_INLINE best better(best so_far, vf32 values, vi32 labels) {
    return (best){v_max_f32(values, so_far.value),
                  v_select_i32(v_lt_f32(so_far.value, values), labels, so_far.label)};
}

// The best of one cell, in every lane.
VEC_INLINE best best_along(const scan *s, oar_dtype dtype, const char *cell) {
    const int64_t step = s->field->channel;
    const int classes = s->plan->classes;
    best lanes = no_best();
    for (int i = 0; i < classes; i += LANES32) {
        const int at = classes >= LANES32 && i > classes - LANES32 ? classes - LANES32 : i;
        lanes = better(lanes, load(s->field, dtype, cell + at * step, step, classes - at),
                       v_iota_i32() + at);
    }
    best all = lanes;
#pragma GCC unroll 4
    for (int distance = LANES32 / 2; distance > 0; distance /= 2)
        all.value = v_max_f32(all.value, (vf32)swapped((vi32)all.value, distance));
    all.label = v_select_i32(v_eq_f32(all.value, lanes.value), lanes.label, v_splat_i32(INT32_MAX));
#pragma GCC unroll 4
    for (int distance = LANES32 / 2; distance > 0; distance /= 2)
        all.label = v_min_i32(all.label, swapped(all.label, distance));
    return all;
}

// A vector of the tile's cells, of which `lanes` have passed so far.
typedef struct cells {
    const char *data;
    int count;
    uint32_t lanes;
    vi32 slots; // of class 0
    vf32 objectness;
} cells;

VEC_INLINE void score_across(scan *s, oar_dtype dtype, const cells *c) {
    const oar_field field = *s->field;
    const int classes = s->plan->classes;
    if (s->plan->multi_label) {
        for (int i = 0; i < classes; i++)
            offer_raw(s, load(&field, dtype, c->data + i * field.channel, field.column, c->count),
                      c->objectness, c->slots + i, c->lanes);
        return;
    }
    best found = no_best();
    for (int i = 0; i < classes; i++)
        found =
            better(found, load(&field, dtype, c->data + i * field.channel, field.column, c->count),
                   v_splat_i32(i));
    offer_raw(s, found.value, c->objectness, c->slots + found.label, c->lanes);
}

VEC_INLINE void score_along(scan *s, oar_dtype dtype, const cells *c) {
    const int64_t step = s->field->channel;
    const int classes = s->plan->classes;
    best found = no_best();
    for (uint32_t lanes = c->lanes; lanes; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        const char *cell = c->data + lane * s->field->column;
        if (s->plan->multi_label) {
            for (int i = 0; i < classes; i += LANES32)
                offer_raw(s, load(s->field, dtype, cell + i * step, step, classes - i),
                          v_splat_f32(c->objectness[lane]), v_iota_i32() + (c->slots[lane] + i),
                          UINT32_MAX);
        } else {
            const best own = best_along(s, dtype, cell);
            const m32 here = v_eq_i32(v_iota_i32(), v_splat_i32(lane));
            found = (best){v_select_f32(here, own.value, found.value),
                           v_select_i32(here, own.label, found.label)};
        }
    }
    if (!s->plan->multi_label)
        offer_raw(s, found.value, c->objectness, c->slots + found.label, c->lanes);
}

// The sum of exp(value - top) over `count` channels, in every lane.
VEC_INLINE vf32 softmax_sum(const oar_field *field, oar_dtype dtype, const char *at, int count,
                            float top) {
    enum { VECTORS = OAR_SOFTMAX_SUMS / LANES32 };
    vf32 sums[VECTORS] = {{0}};
    for (int i = 0; i < count; i += LANES32) {
        const vf32 values = load(field, dtype, at + i * field->channel, field->channel, count - i);
        sums[i / LANES32 % VECTORS] += v_softmax_term_f32(values, v_splat_f32(top));
    }
    for (int half = VECTORS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            sums[i] += sums[i + half];
#pragma GCC unroll 4
    for (int distance = LANES32 / 2; distance > 0; distance /= 2)
        sums[0] += (vf32)swapped((vi32)sums[0], distance);
    return sums[0];
}

VEC_INLINE void score_softmax(scan *s, oar_dtype dtype, const cells *c) {
    const oar_field *field = s->field;
    const int64_t step = field->channel;
    const int classes = s->plan->classes, side = s->plan->background_side;
    // A class scores at most what it would against the background alone.
    const float least_lead = oar_sigmoid_floor(s->threshold * 0.999F);
    best found = no_best();
    vf32 tops = {0}, sums = {0};
    uint32_t scored = 0;
    for (int lane = 0; lane < c->count && lane < LANES32; lane++) {
        const char *cell = c->data + lane * field->column;
        const best own = best_along(s, dtype, cell);
        const float background =
            side ? oar_field_value(field, dtype, cell + (side < 0 ? -1 : classes) * step)
                 : -INFINITY;
        if (!(own.value[0] - background >= least_lead))
            continue;
        const float top = oar_max_f32(background, own.value[0]);
        const vf32 sum =
            softmax_sum(field, dtype, side < 0 ? cell - step : cell, classes + (side != 0), top);
        for (int i = 0; s->plan->multi_label && i < classes; i += LANES32) {
            const vf32 values = load(field, dtype, cell + i * step, step, classes - i);
            offer(s, v_softmax_term_f32(values, v_splat_f32(top)) / sum,
                  v_iota_i32() + (c->slots[lane] + i), UINT32_MAX);
        }
        const m32 here = v_eq_i32(v_iota_i32(), v_splat_i32(lane));
        found = (best){v_select_f32(here, own.value, found.value),
                       v_select_i32(here, own.label, found.label)};
        tops = v_select_f32(here, v_splat_f32(top), tops);
        sums = v_select_f32(here, sum, sums);
        scored |= 1U << lane;
    }
    if (scored && !s->plan->multi_label)
        offer(s, v_softmax_term_f32(found.value, tops) / sums, c->slots + found.label, scored);
}

VEC_INLINE void score_as(scan *s, oar_dtype dtype, const cells *c) {
    const int width = width_of(dtype);
    if (s->plan->activation == OAR_ACTIVATION_SOFTMAX)
        score_softmax(s, dtype, c);
    else if (s->field->column != width && s->plan->classes > __builtin_popcount(c->lanes) / 4)
        score_along(s, dtype, c);
    else
        score_across(s, dtype, c);
}

static void score(scan *s, const cells *c) {
    switch (s->field->dtype) {
    case OAR_F32: score_as(s, OAR_F32, c); break;
    case OAR_F16: score_as(s, OAR_F16, c); break;
    case OAR_I8: score_as(s, OAR_I8, c); break;
    case OAR_U8: score_as(s, OAR_U8, c); break;
    default: score_as(s, s->field->dtype, c); break;
    }
}

// Sets the cells' objectness, and drops those whose own does not pass.
static void weigh(const oar_detect_plan *plan, const oar_field *field, const char *at, cells *c) {
    c->objectness = load(field, field->dtype, at, field->column, c->count);
    if (plan->activation == OAR_ACTIVATION_SIGMOID)
        c->objectness = v_sigmoid_f32(c->objectness);
    c->lanes &= v_bits_m32(v_lt_f32(v_splat_f32(plan->threshold), c->objectness));
}

static void check_fractions(const oar_field *box, const char *data, int count,
                            oar_candidate_list *list) {
    for (int axis = 0; axis < 2; axis++, data += box->channel)
        for (int i = 0; i < count; i += LANES32)
            check_lanes(&list->pixels,
                        load(box, box->dtype, data + i * box->column, box->column, count - i),
                        OAR_MOST_FRACTION, UINT32_MAX);
}

void OAR_SIMD_NAME(oar_detect_scan)(const oar_call *call, const oar_detect_plan *plan,
                                    const oar_detect_tile *tile, oar_candidate_list *list) {
    const oar_level *level = tile->level;
    const oar_cell start = oar_cell_in(level, (uint32_t)tile->first);
    scan s;
    s.call = call, s.plan = plan, s.tile = tile, s.list = list;
    s.field = &level->scores;
    s.data = oar_field_at(s.field, tile->image, start);
    s.threshold = plan->threshold, s.floor = plan->floor;
    s.held = 0;
    if (plan->checks_fractions)
        check_fractions(&level->box, oar_field_at(&level->box, tile->image, start), tile->count,
                        list);

    const oar_field *gated = plan->has_objectness ? &level->objectness : s.field;
    const char *gated_data = oar_field_at(gated, tile->image, start);
    uint32_t passing[OAR_DETECT_TILE / LANES32];
    gate_cells(gated, gated_data, plan->has_objectness ? 1 : plan->classes, plan->floor,
               tile->count, passing);
    for (int first = 0; first < tile->count; first += LANES32) {
        if (!passing[first / LANES32])
            continue;
        const vu32 numbers = (vu32)v_iota_i32() + (uint32_t)(level->first + tile->first + first);
        cells c = {s.data + first * s.field->column, tile->count - first, passing[first / LANES32],
                   (vi32)(numbers << plan->label_bits), v_splat_f32(1)};
        if (plan->has_objectness)
            weigh(plan, gated, gated_data + first * gated->column, &c);
        if (c.lanes)
            score(&s, &c);
    }
    hand_over(&s, false);
}
