// Selection in one pass. It finds a few candidates among which the wanted ranks must be, and ranks
// these as a row of their own. For the first few ranks, the minima of blocks give a sure ceiling
// and say which blocks to look at again. For others, samples give a band, and the pass marks what
// is in it.
#include <math.h>
#include <time.h>

#include "engines/rank/cpu/pivot.h"
#include "engines/rank/cpu/team.h"

enum {
    BLOCK = 4096, // elements with one tally
    // Shorter rows are sooner sorted than searched. At 1,000 floats a shortlist of 5 gains 2.7x,
    // and at 10,000 samples for the median gain 1.7x.
    SHORTLIST_LENGTH = 257,
    SAMPLED_LENGTH = 4096,
    SHORTLIST_SHARE = 12 // the least length / k: a list of some 3k must fit in most_candidates
};

// Bounds in the stable order, so that ties do not widen a band: an element with the key `low` is
// inside from index `low_from` on, and one with `high` before `high_until`. Both are multiples
// of 64.
typedef struct band {
    int64_t low, low_from, high, high_until;
} band;

typedef struct tally {
    int64_t below, marked; // `marked` then becomes the number in earlier blocks
} tally;

typedef struct sieve {
    const oar_team *team;
    const oar_word_kernels *kernels;
    const oar_row *row;
    band band;
    int64_t blocks, below, marked;
    tally *tallies; // one more than blocks
    uint64_t *marks;
    char *rest; // of the scratch
    int64_t *indices;
} sieve;

static int64_t greatest_key(const oar_row *row) {
    return oar_dtype_size(row->dtype) == 8 ? INT64_MAX : INT32_MAX;
}

static band everything(const oar_row *row) {
    return (band){-greatest_key(row) - 1, 0, greatest_key(row), INT64_MAX};
}

static int64_t tally_bytes(int64_t length) {
    return oar_scratch_bytes((length / BLOCK + 2) * (int64_t)sizeof(tally));
}
static int64_t sieve_bytes(int64_t length) {
    return tally_bytes(length) + oar_scratch_bytes(length / 8 + 8);
}

// Candidates, their indices, and 8 bytes each to rank them.
static int64_t candidate_bytes(const oar_row *row, int64_t count) {
    return oar_scratch_bytes(count * oar_dtype_size(row->dtype)) + 2 * oar_scratch_bytes(count * 8);
}

// Few enough to be faster than sorting the row, and to need less scratch.
static int64_t most_candidates(const oar_row *row) { return row->length / 4; }

// The three arrays of candidates may each be rounded up.
int64_t oar_select_most_scratch(int64_t length) {
    return sieve_bytes(length) + oar_scratch_bytes(8 * length) + 3 * 64;
}

static sieve sieve_of(const oar_team *team, const oar_row *row, int64_t *indices, char *scratch) {
    return (sieve){team,
                   oar_key_kernels(team, row),
                   row,
                   everything(row),
                   oar_ceil_div(row->length, BLOCK),
                   .tallies = (tally *)scratch,
                   .marks = (uint64_t *)(scratch + tally_bytes(row->length)),
                   .rest = scratch + sieve_bytes(row->length),
                   .indices = indices};
}

// Marks elements from `at` on, for as long as the band's keys stay the same. Returns how many.
static int64_t mark_run(const sieve *s, int64_t at, int64_t end, tally *sum) {
    const band b = s->band;
    // Whether the band's end keys themselves are outside it here.
    const bool without_low = at < b.low_from, without_high = at >= b.high_until;
    end = without_low ? oar_min_i64(end, b.low_from) : end;
    end = without_high ? end : oar_min_i64(end, b.high_until);
    const int64_t count = s->row->stride == 1 ? end - at : oar_min_i64(end - at, OAR_RUN);
    const bool all_below = without_low && b.low == greatest_key(s->row);
    if (all_below || (without_high && b.high == -greatest_key(s->row) - 1)) {
        memset(s->marks + at / 64, 0, (size_t)oar_ceil_div(count, 64) * sizeof *s->marks);
        sum->below += all_below ? count : 0;
        return count;
    }
    uint64_t buffer[OAR_RUN];
    int64_t marked;
    sum->below +=
        s->kernels->mark(s->row, oar_row_run(s->kernels, s->row, at, count, buffer), count,
                         b.low + without_low, b.high - without_high, s->marks + at / 64, &marked);
    sum->marked += marked;
    return count;
}

static void mark_blocks(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const sieve *s = opaque;
    for (int64_t block = begin; block < end; block++) {
        const int64_t last = oar_min_i64((block + 1) * BLOCK, s->row->length);
        tally sum = {0, 0};
        for (int64_t at = block * BLOCK; at < last;)
            at += mark_run(s, at, last, &sum);
        s->tallies[block] = sum;
    }
}

static void mark_row(sieve *s) {
    oar_team_for(s->team, s->blocks, OAR_PASS_GRAIN / BLOCK, mark_blocks, s);
    s->below = s->marked = 0;
    for (tally *t = s->tallies; t < s->tallies + s->blocks; t++) {
        const int64_t marked = t->marked;
        t->marked = s->marked;
        s->marked += marked;
        s->below += t->below;
    }
    s->tallies[s->blocks].marked = s->marked;
}

// Elements of a row, in its order, with their indices in it. They lie at the start of some scratch.
typedef struct candidates {
    int64_t count, *origins;
    char *elements, *rest;
    int64_t *indices; // the result
} candidates;

static candidates candidates_in(char *scratch, const oar_row *row, int64_t count,
                                int64_t *indices) {
    char *elements = scratch + oar_scratch_bytes(count * 8);
    return (candidates){count, (int64_t *)scratch, elements,
                        elements + oar_scratch_bytes(count * oar_dtype_size(row->dtype)), indices};
}

static void trace_origins(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const candidates *c = opaque;
    for (int64_t i = begin; i < end; i++)
        c->indices[i] = c->origins[c->indices[i]];
}

// `ranks` are among the candidates.
static void rank_candidates(const oar_team *team, const oar_row *row, candidates *c,
                            oar_ranks ranks) {
    const oar_row few = {c->elements, c->count, 1, row->dtype, row->descending};
    oar_select(team, &few, ranks, c->indices, c->rest);
    oar_team_for(team, ranks.end - ranks.begin, OAR_SORT_GRAIN, trace_origins, c);
}

typedef struct sifting {
    const sieve *sieve;
    candidates found;
} sifting;

static void sift_blocks(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const sieve *s = ((const sifting *)opaque)->sieve;
    const candidates *c = &((const sifting *)opaque)->found;
    for (int64_t block = begin; block < end; block++) {
        const int64_t at = block * BLOCK, place = s->tallies[block].marked;
        const int64_t marked = s->tallies[block + 1].marked - place;
        if (marked)
            s->kernels->sift(s->marks + at / 64, at, marked,
                             oar_min_i64(BLOCK, s->row->length - at), c->origins + place);
    }
    const int64_t first = s->tallies[begin].marked;
    if (c->elements)
        s->kernels->take(s->row, c->origins + first, s->tallies[end].marked - first,
                         c->elements + first * oar_dtype_size(s->row->dtype));
}

// `ranks` are among the marked elements.
static void rank_marked(const sieve *s, oar_ranks ranks) {
    sifting job = {s, candidates_in(s->rest, s->row, s->marked, s->indices)};
    oar_team_for(s->team, s->blocks, OAR_PASS_GRAIN / BLOCK, sift_blocks, &job);
    rank_candidates(s->team, s->row, &job.found, ranks);
}

static bool plan_shortlist(const oar_team *team, const oar_row *row, int64_t k,
                           oar_shortlist *list) {
    const oar_word_kernels *kernels = oar_key_kernels(team, row);
    if (row->stride != 1 || row->length < SHORTLIST_LENGTH || k > OAR_SHORTLIST_MOST ||
        SHORTLIST_SHARE * k > row->length)
        return false;
    // Blocks of at least 64 elements and near sqrt(16 * length / k), which balances reading the
    // minima against reading k blocks again.
    const int shift = (int)oar_max_i64(
        (oar_bit_width((uint64_t)row->length) - oar_bit_width((uint64_t)k) + 4) / 2, 6);
    *list = (oar_shortlist){k, INT64_C(1) << shift, row->length >> shift};
    // A sorted row has the most: every element of the blocks that hold k minima.
    list->capacity = oar_min_i64(((k >> __builtin_ctz(kernels->lanes)) + 3) * list->block + 4 * k,
                                 most_candidates(row));
    return list->blocks * kernels->lanes >= 2 * k && oar_route(team->call, "rank.shortlist", true);
}

static int64_t minima_bytes(const oar_word_kernels *kernels, const oar_shortlist *list) {
    return oar_scratch_bytes(list->blocks * kernels->lanes * kernels->word_size);
}

typedef struct folding {
    const oar_word_kernels *kernels;
    const oar_row *row;
    const oar_shortlist *list;
} folding;

static void fold_blocks(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const folding *f = opaque;
    f->kernels->fold(f->row, f->list->block, begin, end, f->list->minima);
}

static bool select_by_shortlist(const oar_team *team, const oar_row *row, oar_ranks ranks,
                                oar_shortlist *list, int64_t *indices, char *scratch) {
    const oar_word_kernels *kernels = oar_key_kernels(team, row);
    list->minima = scratch;
    scratch += minima_bytes(kernels, list);
    list->indices = (int64_t *)scratch;
    const int64_t grain = (OAR_PASS_GRAIN >> __builtin_ctzll((uint64_t)list->block)) + 1;
    oar_team_for(team, list->blocks, grain, fold_blocks, &(folding){kernels, row, list});
    const int64_t found = kernels->shortlist(row, list);
    if (found < ranks.end) // there was no room, or the row has changed since it was folded
        return false;
    candidates c = candidates_in(scratch, row, found, indices);
    kernels->take(row, c.origins, found, c.elements);
    rank_candidates(team, row, &c, ranks);
    return true;
}

// One sample is drawn from every `step` elements. Those of ranks `low` and `high` among them, where
// there are such, bound the band, and seldom let more than `capacity` elements in.
typedef struct sampling {
    int64_t step, count, low, high, capacity;
} sampling;

// 2.5 standard deviations of the number of samples that fall below a rank.
static double rank_margin(double rank, double count) {
    return 2.5 * sqrt(rank * (1 - rank / (count + 1)));
}

static bool plan_sampling(const oar_team *team, const oar_row *row, oar_ranks ranks,
                          sampling *plan) {
    if (row->length < SAMPLED_LENGTH || ranks.end - ranks.begin > most_candidates(row))
        return false;
    const double length = (double)row->length, share = (double)ranks.end / length;
    // Balances the cost of samples against that of the candidates that fewer of them would let in.
    const double wanted = sqrt(length) + 0.8 * cbrt(length * length * share * (1 - share));
    plan->step = (int64_t)(length / wanted);
    plan->count = row->length / plan->step;
    const double first = (double)ranks.begin / (double)plan->step,
                 last = (double)ranks.end / (double)plan->step;
    plan->low = (int64_t)floor(first - rank_margin(first, (double)plan->count)) - 2;
    plan->high = (int64_t)(last + rank_margin(last, (double)plan->count)) + 1;
    const double gaps = (double)(oar_min_i64(plan->high, plan->count) - oar_max_i64(plan->low, -1));
    // Three standard deviations more than the band is expected to hold, and 64 at either end for
    // its rounded bounds.
    plan->capacity =
        oar_max_i64((int64_t)(gaps + 3 * sqrt(gaps) + 2) * plan->step + 128, plan->count);
    return plan->capacity <= most_candidates(row) && oar_route(team->call, "rank.samples", true);
}

typedef struct drawing {
    const sieve *sieve;
    int64_t step;
    uint64_t seed;
    candidates samples;
} drawing;

static void draw_samples(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const drawing d = *(const drawing *)opaque;
    const oar_row *row = d.sieve->row;
    uint64_t random = d.seed + (uint64_t)begin;
    for (int64_t i = begin; i < end; i++)
        d.samples.origins[i] = i * d.step + oar_random_below(&random, d.step);
    d.sieve->kernels->take(row, d.samples.origins + begin, end - begin,
                           d.samples.elements + begin * oar_dtype_size(row->dtype));
}

static void sample_band(sieve *s, const sampling *plan, uint64_t seed) {
    int64_t found = 0;
    drawing d = {s, plan->step, seed, candidates_in(s->rest, s->row, plan->count, &found)};
    oar_team_for(s->team, plan->count, 2048, draw_samples, &d);
    s->band = everything(s->row);
    if (plan->low >= 0) {
        rank_candidates(s->team, s->row, &d.samples, (oar_ranks){plan->low, plan->low + 1});
        s->band.low = oar_row_key_at(s->row, found);
        s->band.low_from = found / 64 * 64;
    }
    if (plan->high < plan->count) {
        rank_candidates(s->team, s->row, &d.samples, (oar_ranks){plan->high, plan->high + 1});
        s->band.high = oar_row_key_at(s->row, found);
        s->band.high_until = found / 64 * 64 + 64;
    }
}

// About one band in a hundred misses. The next is seeded by the clock, so that no input can make
// many miss; the result does not depend on the samples. Only a row that keeps changing uses up the
// attempts, and then any indices will do.
static void select_by_samples(sieve *s, oar_ranks ranks, const sampling *plan) {
    enum { ATTEMPTS = 64 };
    uint64_t seed = 0;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        sample_band(s, plan, seed);
        mark_row(s);
        if (s->below <= ranks.begin && s->below + s->marked >= ranks.end &&
            s->marked <= plan->capacity) {
            rank_marked(s, (oar_ranks){ranks.begin - s->below, ranks.end - s->below});
            return;
        }
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        seed += (uint64_t)(now.tv_nsec + 1) << 32;
    }
    s->kernels->count_from(ranks.begin, 1, ranks.end - ranks.begin, s->indices);
}

// A row that is mostly a few keys, as labels and masked scores are, is sorted by a pass for each.
// With more common keys than MOST_COMMON, the passes cost as much as a sort.
enum { KEY_SAMPLES = 64, LEAST_REPEATS = 3, MOST_COMMON = 10, MOST_RARE_SAMPLES = 4 };

// Shorter rows do not repay the samples, least of all for narrow dtypes, which sort sooner.
static bool seeks_common_keys(const oar_team *team, const oar_row *row, oar_ranks ranks) {
    const int64_t least = oar_dtype_size(row->dtype) >= 4 ? 16 * KEY_SAMPLES : SAMPLED_LENGTH;
    return oar_is_whole(row, ranks) && row->length > least &&
           !oar_takes_counting(team, row, true) && oar_route(team->call, "rank.common_keys", true);
}

static int64_t most_rare(const oar_row *row) { return row->length / 8; }

// Lists them in rising order and returns their number: 0 if there are too many, or too many others.
static int find_common_keys(const oar_team *team, const oar_row *row, int64_t keys[KEY_SAMPLES]) {
    const int64_t step = row->length / KEY_SAMPLES;
    uint64_t random = 0;
    for (int i = 0; i < KEY_SAMPLES; i++)
        keys[i] = oar_row_key_at(row, i * step + oar_random_below(&random, step));
    team->words64->sort(keys, KEY_SAMPLES, (oar_ranks){0, KEY_SAMPLES}, true);
    int common = 0, rare = 0;
    for (int first = 0, last = 0; first < KEY_SAMPLES && rare <= MOST_RARE_SAMPLES; first = last) {
        while (last < KEY_SAMPLES && keys[last] == keys[first])
            last++;
        if (last - first >= LEAST_REPEATS)
            keys[common++] = keys[first];
        else
            rare += last - first;
    }
    return rare <= MOST_RARE_SAMPLES && common <= MOST_COMMON ? common : 0;
}

// Writes the ranks of the keys in [low, high]. False if they are too many for the scratch.
static bool place_band(sieve *s, int64_t low, int64_t high, int64_t *indices) {
    s->band.low = low;
    s->band.high = high;
    mark_row(s);
    s->indices = indices + s->below;
    if (low == high)
        oar_team_for(s->team, s->blocks, OAR_PASS_GRAIN / BLOCK, sift_blocks,
                     &(sifting){s, {.origins = s->indices}});
    else if (s->marked <= most_rare(s->row))
        rank_marked(s, (oar_ranks){0, s->marked});
    return low == high || s->marked <= most_rare(s->row);
}

// The same for a band that should have just the ranks of `gap`. False too if the row has changed so
// that it has others.
static bool fill_gap(sieve *s, int64_t low, int64_t high, oar_ranks gap, int64_t *indices) {
    return gap.begin < gap.end && place_band(s, low, high, indices) && s->below == gap.begin &&
           s->below + s->marked == gap.end;
}

static bool sort_by_common_keys(const oar_team *team, const oar_row *row, int64_t *indices,
                                char *scratch) {
    int64_t keys[KEY_SAMPLES];
    const int common = find_common_keys(team, row, keys);
    sieve s = sieve_of(team, row, indices, scratch);
    const band all = s.band;
    int64_t placed = 0;
    for (int i = 0; i < common; i++) {
        place_band(&s, keys[i], keys[i], indices);
        const oar_ranks gap = {placed, s.below};
        placed = s.below + s.marked;
        if (gap.begin != gap.end &&
            !fill_gap(&s, i ? keys[i - 1] + 1 : all.low, keys[i] - 1, gap, indices))
            return false;
    }
    return common > 0 &&
           (placed == row->length || fill_gap(&s, keys[common - 1] + 1, all.high,
                                              (oar_ranks){placed, row->length}, indices));
}

int64_t oar_select_scratch(const oar_team *team, const oar_row *row, oar_ranks ranks) {
    const oar_word_kernels *kernels = oar_key_kernels(team, row);
    sampling plan;
    oar_shortlist list;
    const int64_t bytes = plan_sampling(team, row, ranks, &plan)
                              ? sieve_bytes(row->length) + candidate_bytes(row, plan.capacity)
                              : oar_sort_indices_scratch(team, row, ranks);
    if (seeks_common_keys(team, row, ranks))
        return oar_max_i64(bytes, sieve_bytes(row->length) + candidate_bytes(row, most_rare(row)));
    if (!plan_shortlist(team, row, ranks.end, &list))
        return bytes;
    return oar_max_i64(bytes, minima_bytes(kernels, &list) + candidate_bytes(row, list.capacity));
}

void oar_select(const oar_team *team, const oar_row *row, oar_ranks ranks, int64_t *indices,
                char *scratch) {
    const oar_word_kernels *kernels = oar_key_kernels(team, row);
    if (row->stride == 1 && row->length <= 2 * kernels->lanes &&
        oar_route(team->call, "rank.few", true)) {
        kernels->rank_few(row, ranks, indices);
        return;
    }
    oar_shortlist list;
    if (plan_shortlist(team, row, ranks.end, &list) &&
        select_by_shortlist(team, row, ranks, &list, indices, scratch))
        return;
    sampling plan;
    if (plan_sampling(team, row, ranks, &plan)) {
        sieve s = sieve_of(team, row, indices, scratch);
        select_by_samples(&s, ranks, &plan);
        return;
    }
    if (oar_presorted_indices(team, row, ranks, indices))
        return;
    if (!seeks_common_keys(team, row, ranks) || !sort_by_common_keys(team, row, indices, scratch))
        oar_sort_indices(team, row, ranks, indices, scratch);
}

int64_t oar_select_within(const oar_team *team, const oar_row *row, int64_t low, int64_t high,
                          int64_t k, int64_t *indices, char *scratch) {
    sieve s = sieve_of(team, row, indices, scratch);
    s.band.low = low;
    s.band.high = high;
    mark_row(&s);
    const int64_t found = oar_min_i64(k, s.marked);
    if (found > 0 && s.marked <= most_candidates(row))
        rank_marked(&s, (oar_ranks){0, found});
    else if (found > 0)
        oar_select(team, row, (oar_ranks){s.below, s.below + found}, indices, scratch);
    return found;
}
