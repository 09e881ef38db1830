// Quicksort on several threads, in place. Its first levels split every large part at once: pieces
// are partitioned apart, and the words that this leaves on the wrong side are swapped.
#include "core/pad.h"
#include "engines/rank/cpu/pivot.h"
#include "engines/rank/cpu/team.h"

enum {
    MOST_THREADS = 64,
    MOST_PARTS = 512,
    MOST_PIECES = MOST_PARTS + 2 * MOST_THREADS,
    MOST_SAMPLES = 2048,
    LEAST_SAMPLES = 8,       // of a part that is split
    LEAST_BYTES = 128 << 10, // of words that are worth sharing
    LEAST_PIECE = 8192
};

typedef struct piece {
    int64_t begin, middle, end;
    int32_t split;
} piece;

typedef struct split {
    int64_t pivot, middle;
    int32_t part, first_piece, end_piece;
} split;

typedef struct job {
    const oar_word_kernels *kernels;
    char *words;
    oar_ranks ranks;
    bool narrows;
    int32_t part_count, split_count, piece_count;
    int64_t sample_count, samples[MOST_SAMPLES]; // sorted; they give the pivots of all levels
    oar_part parts[MOST_PARTS];
    split splits[MOST_PARTS / 2];
    piece pieces[MOST_PIECES];
} job;

static char *word_address(const job *j, int64_t i) { return j->words + i * j->kernels->word_size; }

static void draw_samples(const oar_team *team, job *j, int64_t count) {
    j->sample_count = oar_min_i64(oar_min_i64(count / 128, 128 * team->threads), MOST_SAMPLES);
    const int64_t step = count / j->sample_count;
    uint64_t random = (uint64_t)count;
    for (int64_t i = 0; i < j->sample_count; i++)
        j->samples[i] =
            oar_word_at(j->kernels, j->words, i * step + oar_random_below(&random, step));
    team->words64->sort(j->samples, j->sample_count, (oar_ranks){0, j->sample_count}, true);
}

// The median of the part's samples. False if it has too few.
static bool find_pivot(const oar_team *team, const job *j, const oar_part *part, int64_t *pivot) {
    const int64_t end = oar_first_above(team->words64, j->samples, 0, j->sample_count, part->high);
    const int64_t begin = part->low == INT64_MIN
                              ? 0
                              : oar_first_above(team->words64, j->samples, 0, end, part->low - 1);
    if (end - begin < LEAST_SAMPLES)
        return false;
    *pivot = oar_part_pivot(part, j->samples[(begin + end) / 2]);
    return true;
}

static void partition_pieces(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    job *j = opaque;
    for (piece *p = j->pieces + begin; p < j->pieces + end; p++)
        p->middle = p->begin + j->kernels->partition(word_address(j, p->begin), p->end - p->begin,
                                                     j->splits[p->split].pivot);
}

static void swap_bytes(char *restrict a, char *restrict b, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        const char held = a[i];
        a[i] = b[i];
        b[i] = held;
    }
}

// The piece's great words that lie before the split's middle.
static int64_t strays_of(const piece *p, const split *s) {
    return oar_max_i64(oar_min_i64(p->end, s->middle) - p->middle, 0);
}

// The n-th great word before the middle changes places with the n-th small word after it.
static void swap_strays(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (const piece *p = j->pieces + begin; p < j->pieces + end; p++) {
        const split *s = &j->splits[p->split];
        int64_t skip = 0, at = p->middle, left = strays_of(p, s);
        for (const piece *earlier = j->pieces + s->first_piece; earlier < p; earlier++)
            skip += strays_of(earlier, s);
        for (const piece *other = p; left > 0; other++) {
            const int64_t first = oar_max_i64(other->begin, s->middle);
            const int64_t strays = oar_max_i64(other->middle - first, 0);
            const int64_t count = oar_min_i64(strays - skip, left);
            if (count > 0) {
                swap_bytes(word_address(j, at), word_address(j, first + skip),
                           count * j->kernels->word_size);
                at += count;
                left -= count;
            }
            skip = oar_max_i64(skip - strays, 0);
        }
    }
}

// Lists the parts of more than `largest` words, and cuts them into about `pieces` in all.
static void plan_level(const oar_team *team, job *j, int64_t largest, int64_t pieces) {
    int64_t total = 0;
    j->split_count = j->piece_count = 0;
    for (int32_t i = 0; i < j->part_count && j->part_count + j->split_count < MOST_PARTS; i++) {
        const int64_t count = j->parts[i].end - j->parts[i].begin;
        if (count > largest && oar_part_needs_work(&j->parts[i], j->ranks) &&
            find_pivot(team, j, &j->parts[i], &j->splits[j->split_count].pivot)) {
            j->splits[j->split_count++].part = i;
            total += count;
        }
    }
    const int64_t most = oar_max_i64(oar_ceil_div(total, pieces), LEAST_PIECE);
    for (int32_t i = 0; i < j->split_count; i++) {
        split *s = &j->splits[i];
        const oar_part *part = &j->parts[s->part];
        const int64_t count = part->end - part->begin;
        const int64_t step = oar_ceil_div(count, oar_ceil_div(count, most));
        s->first_piece = j->piece_count;
        for (int64_t at = part->begin; at < part->end; at += step)
            j->pieces[j->piece_count++] = (piece){at, at, oar_min_i64(at + step, part->end), i};
        s->end_piece = j->piece_count;
    }
}

static void split_level(const oar_team *team, job *j) {
    oar_team_for(team, j->piece_count, 1, partition_pieces, j);
    for (split *s = j->splits; s < j->splits + j->split_count; s++) {
        oar_part *part = &j->parts[s->part];
        s->middle = part->begin;
        for (int32_t i = s->first_piece; i < s->end_piece; i++)
            s->middle += j->pieces[i].middle - j->pieces[i].begin;
        j->parts[j->part_count++] = (oar_part){s->middle, part->end, s->pivot + 1, part->high};
        *part = (oar_part){part->begin, s->middle, part->low, s->pivot};
    }
    if (j->piece_count > j->split_count)
        oar_team_for(team, j->piece_count, 1, swap_strays, j);
}

static void sort_parts(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (const oar_part *part = j->parts + begin; part < j->parts + end; part++)
        if (oar_part_needs_work(part, j->ranks))
            j->kernels->sort(word_address(j, part->begin), part->end - part->begin,
                             (oar_ranks){j->ranks.begin - part->begin, j->ranks.end - part->begin},
                             j->narrows);
}

// False, with nothing done, if there is no memory for the plan.
static bool sort_on_threads(const oar_team *team, const oar_word_kernels *kernels, void *words,
                            int64_t count, oar_ranks ranks, bool narrows) {
    const int64_t threads = oar_min_i64(team->threads, MOST_THREADS);
    const int64_t largest =
        oar_max_i64((ranks.end - ranks.begin) / (3 * threads), 2 * OAR_SORT_GRAIN);
    const int64_t greatest = kernels->word_size == 4 ? INT32_MAX : INT64_MAX;
    OAR_ON_PAD(job, j);
    if (!j)
        return false;
    j->kernels = kernels;
    j->words = words;
    j->ranks = ranks;
    j->narrows = narrows;
    j->part_count = 1;
    j->parts[0] = (oar_part){0, count, -greatest - 1, greatest};
    draw_samples(team, j, count);
    // What poor pivots leave large falls to the serial sort, which is never quadratic.
    for (int level = 2 * oar_bit_width((uint64_t)(count / largest)) + 2; level > 0; level--) {
        plan_level(team, j, largest, 2 * threads);
        if (j->split_count == 0)
            break;
        split_level(team, j);
    }
    oar_team_for(team, j->part_count, 1, sort_parts, j);
    return true;
}

void oar_sort_words(const oar_team *team, const oar_word_kernels *kernels, void *words,
                    int64_t count, oar_ranks ranks) {
    const bool shares =
        team->threads > 1 && ((ranks.end - ranks.begin) * kernels->word_size > LEAST_BYTES ||
                              count > 2 * OAR_PASS_GRAIN);
    const bool narrows = oar_route(team->call, "rank.half_words", true);
    if (!shares || !sort_on_threads(team, kernels, words, count, ranks, narrows))
        kernels->sort(words, count, ranks, narrows);
}
