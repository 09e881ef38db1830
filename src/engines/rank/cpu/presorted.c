// Rows that are in order, or in reverse order, need no sort. Others show it in their first steps.
#include <stdatomic.h>

#include "engines/rank/cpu/team.h"

enum {
    FIRST_STEPS = 16, // that are looked at before any thread is woken
    RUN_STEPS =
        OAR_RUN - 64 // whole words of bits, and room for the element that ends the last step
};

typedef struct job {
    const oar_word_kernels *kernels;
    const oar_row *row;
    void *out;
    int64_t first_rank;
    _Atomic int trend;
} job;

static bool is_monotone(const job *j) { return !(j->trend & OAR_RISES && j->trend & OAR_FALLS); }
static bool reverses_equals(const job *j) { return j->trend == (OAR_FALLS | OAR_REPEATS); }

// Of the steps from the elements [at, at + count) to the next ones.
static int steps_at(const job *j, int64_t at, int64_t count, uint64_t repeats[OAR_RUN / 64]) {
    uint64_t buffer[OAR_RUN];
    return j->kernels->steps(j->row, oar_row_run(j->kernels, j->row, at, count + 1, buffer), count,
                             repeats);
}

static void follow_steps(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    job *j = opaque;
    const int size = oar_dtype_size(j->row->dtype);
    uint64_t buffer[OAR_RUN], repeats[OAR_RUN / 64];
    for (int64_t at = begin; at < end && is_monotone(j); at += RUN_STEPS) {
        const int64_t count = oar_min_i64(RUN_STEPS, end - at);
        const char *run = oar_row_run(j->kernels, j->row, at, count + 1, buffer);
        const int seen = memcmp(run, run + size, (size_t)(count * size)) == 0
                             ? OAR_REPEATS
                             : j->kernels->steps(j->row, run, count, repeats);
        if (seen & ~j->trend)
            j->trend |= seen;
    }
}

static bool is_presorted(const oar_team *team, job *j) {
    if (!oar_route(team->call, "rank.presorted", true))
        return false;
    const int64_t steps = j->row->length - 1;
    uint64_t repeats[OAR_RUN / 64];
    atomic_init(&j->trend, steps_at(j, 0, oar_min_i64(steps, FIRST_STEPS), repeats));
    if (is_monotone(j))
        oar_team_for(team, steps, OAR_PASS_GRAIN, follow_steps, j);
    return is_monotone(j);
}

static void count_off(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const bool falls = j->trend & OAR_FALLS;
    const int64_t rank = j->first_rank + begin;
    j->kernels->count_from(falls ? j->row->length - 1 - rank : rank, falls ? -1 : 1, end - begin,
                           (int64_t *)j->out + begin);
}

// Where the run of equal keys ends that has the elements `at` and `at + 1`: by leaps that double
// until one overshoots, and then halve.
static int64_t end_of_run(const oar_row *row, int64_t at) {
    const int64_t key = oar_row_key_at(row, at++);
    int64_t leap = 1;
    for (; at + leap < row->length && oar_row_key_at(row, at + leap) == key; leap *= 2)
        at += leap;
    while (leap /= 2)
        at += at + leap < row->length && oar_row_key_at(row, at + leap) == key ? leap : 0;
    return at + 1;
}

// The first of steps [at, count) whose bit in `repeats` is `bit`, or `count`.
static int64_t find_step(const uint64_t *repeats, bool bit, int64_t at, int64_t count) {
    for (; at < count; at = (at / 64 + 1) * 64) {
        const uint64_t found = (bit ? repeats[at / 64] : ~repeats[at / 64]) >> at % 64;
        if (found)
            return oar_min_i64(at + __builtin_ctzll(found), count);
    }
    return count;
}

// Reversal has put equal keys out of their order. Mends the runs that start in [begin, end).
static void mend_runs(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const oar_row *row = j->row;
    if (begin > 0 && oar_row_key_at(row, begin - 1) == oar_row_key_at(row, begin))
        begin = end_of_run(row, begin - 1);
    while (begin < end) {
        const int64_t count = oar_min_i64(RUN_STEPS, end - begin);
        uint64_t repeats[OAR_RUN / 64];
        if (steps_at(j, begin, count, repeats) & OAR_RISES) // the row has changed
            return;
        int64_t done = 0;
        for (int64_t at; (at = find_step(repeats, true, done, count)) < count;) {
            const int64_t fall = find_step(repeats, false, at, count), first = begin + at;
            const int64_t past =
                fall < count ? begin + fall + 1 : end_of_run(row, begin + count - 1);
            j->kernels->count_from(first, 1, past - first, (int64_t *)j->out + row->length - past);
            done = past - begin;
        }
        begin += oar_max_i64(done, count);
    }
}

bool oar_presorted_indices(const oar_team *team, const oar_row *row, oar_ranks ranks,
                           int64_t *indices) {
    job j = {oar_key_kernels(team, row), row, indices, ranks.begin};
    if (!is_presorted(team, &j) || (reverses_equals(&j) && !oar_is_whole(row, ranks)))
        return false;
    oar_team_for(team, ranks.end - ranks.begin, OAR_PASS_GRAIN, count_off, &j);
    if (reverses_equals(&j))
        oar_team_for(team, row->length - 1, OAR_PASS_GRAIN, mend_runs, &j);
    return true;
}

static void copy_values(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const oar_row *row = j->row;
    const int size = oar_dtype_size(row->dtype);
    const bool falls = j->trend & OAR_FALLS;
    const char *first = row->data + (falls ? row->length - 1 - begin : begin) * row->stride * size;
    if (row->stride == (falls ? -1 : 1))
        memcpy((char *)j->out + begin * size, first, (size_t)((end - begin) * size));
    else
        oar_copy_lines(j->kernels->copies, size, 1, end - begin,
                       (oar_lines){first, 0, falls ? -row->stride : row->stride},
                       (oar_lines){(char *)j->out + begin * size, 0, 1});
}

bool oar_presorted_values(const oar_team *team, const oar_row *row, char *values, bool *lossy) {
    job j = {oar_key_kernels(team, row), row, values};
    if (!is_presorted(team, &j))
        return false;
    oar_team_for(team, row->length, OAR_PASS_GRAIN, copy_values, &j);
    *lossy = reverses_equals(&j) && oar_is_float(row->dtype);
    return true;
}
