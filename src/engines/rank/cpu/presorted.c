// Rows that are in order, or in reverse order, need no sort. Others show it in their first steps.
#include <stdatomic.h>

#include "engines/rank/cpu/team.h"

enum { FIRST_STEPS = 16, RUN_STEPS = OAR_RUN - 64 };

typedef struct job {
    const oar_word_kernels *kernels;
    const oar_row *row;
    void *out;
    int64_t first_rank;
    _Atomic int trend;
} job;

static bool is_monotone(const job *j) { return ~j->trend & (OAR_RISES | OAR_FALLS); }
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

static void start_trend(job *j) {
    uint64_t repeats[OAR_RUN / 64];
    atomic_init(&j->trend, steps_at(j, 0, oar_min_i64(j->row->length - 1, FIRST_STEPS), repeats));
}

static bool stays_monotone(const oar_team *team, job *j) {
    if (is_monotone(j))
        oar_team_for(team, j->row->length - 1, OAR_PASS_GRAIN, follow_steps, j);
    return is_monotone(j);
}

static void count_off(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const bool falls = j->trend & OAR_FALLS;
    const int64_t rank = j->first_rank + begin;
    j->kernels->count_from(falls ? j->row->length - 1 - rank : rank, falls ? -1 : 1, end - begin,
                           (int64_t *)j->out + begin);
}

// Where the run of equal keys ends that has the elements `at` and `at + 1`.
static int64_t end_of_run(const oar_row *row, int64_t at) {
    const int64_t key = oar_row_key_at(row, at++);
    int64_t leap = 1;
    for (; at + leap < row->length && oar_row_key_at(row, at + leap) == key; leap *= 2)
        at += leap;
    while (leap /= 2)
        at += at + leap < row->length && oar_row_key_at(row, at + leap) == key ? leap : 0;
    return at + 1;
}

// Where runs are short, a pass without branches is quicker than a call for each. It takes those
// that end within the `count` steps from `begin`, and returns their elements: 0 if it would not
// pay.
static int64_t mend_short_runs(const job *j, int64_t begin, int64_t count,
                               const uint64_t *repeats) {
    int64_t ends = 0;
    for (int64_t word = 0; word * 64 < count; word++)
        ends += __builtin_popcountll(~repeats[word] & repeats[word] << 1);
    if (ends < 2 + count / 12)
        return 0;
    while (repeats[(count - 1) / 64] >> (count - 1) % 64 & 1)
        count--;
    int64_t *reversed = (int64_t *)j->out + j->row->length - 1 - begin;
    uint16_t earlier[RUN_STEPS]; // in the same run
    for (uint64_t i = 0, run = 0; i < (uint64_t)count; i++) {
        earlier[i] = (uint16_t)run;
        run = (run + 1) & -(repeats[i / 64] >> i % 64 & 1);
    }
    for (int64_t i = count - 1, later = 0; i >= 0; i--) {
        reversed[-i] = begin + i + later - earlier[i];
        later = (later + 1) & -(int64_t)(earlier[i] > 0);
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
        int64_t i = mend_short_runs(j, begin, count, repeats);
        while (i < count) {
            const uint64_t later = repeats[i / 64] >> i % 64;
            if (!later) {
                i = oar_min_i64((i | 63) + 1, count);
                continue;
            }
            const int64_t skipped = __builtin_ctzll(later), first = begin + i + skipped;
            const int64_t run = __builtin_ctzll(~(later >> skipped) | UINT64_C(1) << 63);
            const bool seen = i % 64 + skipped + run < 63 && i + skipped + run < count;
            const int64_t last = seen ? first + run + 1 : end_of_run(row, first + run - 1);
            j->kernels->count_from(first, 1, last - first, (int64_t *)j->out + row->length - last);
            i = last - begin;
        }
        begin += i;
    }
}

bool oar_presorted_indices(const oar_team *team, const oar_row *row, oar_ranks ranks,
                           int64_t *indices) {
    job j = {oar_key_kernels(team, row), row, indices, ranks.begin};
    start_trend(&j);
    if (!stays_monotone(team, &j) || (reverses_equals(&j) && !oar_is_whole(row, ranks)))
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
    start_trend(&j);
    // A row with gaps is gathered only once if it goes on as it starts, without a fall.
    const bool copied = row->stride != 1 && !(j.trend & OAR_FALLS);
    const oar_row copy = {values, row->length, 1, row->dtype, row->descending};
    if (copied) {
        oar_team_for(team, row->length, OAR_PASS_GRAIN, copy_values, &j);
        j.row = &copy;
    }
    if (!stays_monotone(team, &j))
        return false;
    j.row = row;
    if (!copied || j.trend & OAR_FALLS)
        oar_team_for(team, row->length, OAR_PASS_GRAIN, copy_values, &j);
    *lossy = reverses_equals(&j) && oar_is_float(row->dtype);
    return true;
}
