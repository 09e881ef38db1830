// A counting sort, for rows that are long beside the number of keys that their dtype has.
#include <stdatomic.h>

#include "engines/rank/cpu/team.h"

enum { GROUP = 256 }; // keys that are placed together

// Each share of the row has its own count of each key, which then becomes its next place. The
// places fit only the elements that were counted, so indices are scattered from a copy of those.
typedef struct job {
    const oar_word_kernels *kernels;
    const oar_row *row;
    int64_t keys, shares;
    uint32_t *counts;
    void *out;
    char *copy; // NULL for values
    oar_ranks ranks;
    _Atomic bool lossy;
    uint32_t group_starts[65536 / GROUP + 1];
} job;

// Shares lie at least a page apart, or each core would prefetch its neighbour's counts.
static int64_t share_pitch(int64_t keys) { return oar_max_i64(keys, 1024); }

static uint32_t *counts_of(const job *j, int64_t share) {
    return j->counts + share * share_pitch(j->keys);
}

static int64_t key_count(const oar_row *row) {
    return INT64_C(1) << 8 * oar_dtype_size(row->dtype);
}

// Shorter rows do not repay a pass over all counts, and up to 65,536 halves are ranked in 32-bit
// words. Counting ranks a vocabulary's 151,936 halves 3.7x as fast, and sorts a million 4x as fast.
enum { LEAST_BYTES = 1025, LEAST_RANKED_HALVES = 65537, LEAST_SORTED_HALVES = 163840 };

bool oar_takes_counting(const oar_team *team, const oar_row *row, bool indices) {
    const int size = oar_dtype_size(row->dtype);
    const int64_t least = size == 1 ? LEAST_BYTES
                          : indices ? LEAST_RANKED_HALVES
                                    : LEAST_SORTED_HALVES;
    return size <= 2 && row->length >= least && row->length <= UINT32_MAX &&
           oar_route(team->call, "rank.counting", true);
}

static int64_t share_count(const oar_team *team, const oar_row *row) {
    return oar_max_i64(
        oar_min_i64(team->threads, row->length / oar_max_i64(2 * key_count(row), OAR_WORD_GRAIN)),
        1);
}

static int64_t count_bytes(const oar_team *team, const oar_row *row) {
    return ((share_count(team, row) - 1) * share_pitch(key_count(row)) + key_count(row)) *
           (int64_t)sizeof(uint32_t);
}

int64_t oar_counting_scratch(const oar_team *team, const oar_row *row, bool indices) {
    return count_bytes(team, row) +
           (indices ? oar_scratch_bytes(row->length * oar_dtype_size(row->dtype)) : 0);
}

static const char *elements_to_count(const job *j, int64_t at, int64_t count,
                                     uint64_t buffer[OAR_RUN]) {
    const int64_t size = oar_dtype_size(j->row->dtype);
    const char *run = oar_row_run(j->kernels, j->row, at, count, buffer);
    return j->copy ? memcpy(j->copy + at * size, run, (size_t)(count * size)) : run;
}

// Counts the keys of a share, or with `indices` writes each index to its key's next place.
static inline __attribute__((always_inline)) void walk_share(job *j, int64_t share,
                                                             int64_t *indices, bool whole) {
    const uint32_t first = (uint32_t)j->ranks.begin, wanted = (uint32_t)j->ranks.end - first;
    int64_t unwanted;
    const int64_t length = j->row->length, end = length * (share + 1) / j->shares;
    const uint32_t mask = (uint32_t)j->keys - 1;
    uint32_t *counts = counts_of(j, share);
    uint64_t buffer[OAR_RUN];
    _Alignas(64) uint32_t keys[OAR_RUN];
    oar_key_bounds bounds = OAR_NO_KEYS;
    for (int64_t at = length * share / j->shares; at < end; at += OAR_RUN) {
        const int64_t count = oar_min_i64(OAR_RUN, end - at);
        const char *elements = indices ? j->copy + at * oar_dtype_size(j->row->dtype)
                                       : elements_to_count(j, at, count, buffer);
        j->kernels->encode(j->row, elements, count, keys, &bounds);
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) {
            const uint32_t place = counts[keys[i] & mask]++ - (whole ? 0 : first);
            if (indices) {
                __builtin_prefetch((const void *)((uintptr_t)indices + 8 * (uintptr_t)place + 64),
                                   1);
                *(whole || place < wanted ? indices + place : &unwanted) = at + i;
            }
        }
    }
    if (bounds.lossy)
        j->lossy = true;
}

static void count_shares(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    job *j = opaque;
    for (int64_t share = begin; share < end; share++) {
        memset(counts_of(j, share), 0, (size_t)j->keys * sizeof *j->counts);
        walk_share(j, share, NULL, true);
    }
}

static void scatter_shares(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    job *j = opaque;
    for (int64_t share = begin; share < end; share++) {
        if (oar_is_whole(j->row, j->ranks))
            walk_share(j, share, j->out, true);
        else
            walk_share(j, share, j->out, false);
    }
}

static void sum_groups(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    job *j = opaque;
    for (int64_t group = begin; group < end; group++) {
        uint32_t sum = 0;
        for (int64_t share = 0; share < j->shares; share++)
            for (int i = 0; i < GROUP; i++)
                sum += counts_of(j, share)[group * GROUP + i];
        j->group_starts[group + 1] = sum;
    }
}

static void place_groups(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (int64_t group = begin; group < end; group++) {
        uint32_t place = j->group_starts[group], places[GROUP] = {0};
        if (place == j->group_starts[group + 1])
            continue;
        for (int64_t share = 0; share < j->shares; share++)
            for (int i = 0; i < GROUP; i++)
                places[i] += counts_of(j, share)[group * GROUP + i];
        for (int i = 0; i < GROUP; i++) {
            place += places[i];
            places[i] = place;
        }
        for (int64_t share = j->shares - 1; share >= 0; share--) {
            uint32_t *counts = counts_of(j, share) + group * GROUP;
            for (int i = 0; i < GROUP; i++)
                counts[i] = places[i] -= counts[i];
        }
    }
}

static void find_places(const oar_team *team, job *j) {
    const int64_t groups = j->keys / GROUP, grain = OAR_PASS_GRAIN / GROUP / j->shares + 1;
    oar_team_for(team, j->shares, 1, count_shares, j);
    oar_team_for(team, groups, grain, sum_groups, j);
    for (int64_t group = 0; group < groups; group++)
        j->group_starts[group + 1] += j->group_starts[group];
    oar_team_for(team, groups, grain, place_groups, j);
}

static job job_of(const oar_team *team, const oar_row *row, void *out, char *scratch) {
    return (job){team->words32,       row, key_count(row), share_count(team, row),
                 (uint32_t *)scratch, out};
}

void oar_count_indices(const oar_team *team, const oar_row *row, oar_ranks ranks, int64_t *indices,
                       char *scratch) {
    job j = job_of(team, row, indices, scratch);
    j.copy = scratch + count_bytes(team, row);
    j.ranks = ranks;
    find_places(team, &j);
    oar_team_for(team, j.shares, 1, scatter_shares, &j);
}

// Fills bytes [at, end) with `pattern`, and may run on up to `limit`.
static void fill(char *out, int64_t at, int64_t end, int64_t limit, uint64_t pattern) {
    const uint64_t block[4] = {pattern, pattern, pattern, pattern};
    for (; at + (int64_t)sizeof block <= limit; at += sizeof block) {
        memcpy(out + at, block, sizeof block);
        if (at + (int64_t)sizeof block >= end)
            return;
    }
    memcpy(out + at, block, (size_t)(end - at));
}

static void write_groups(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const int size = oar_dtype_size(j->row->dtype);
    const int64_t base = oar_row_key(j->row, 0) & -j->keys, limit = j->group_starts[end];
    const uint64_t repeat = size == 1 ? 0x0101010101010101 : 0x0001000100010001;
    for (int64_t group = begin; group < end; group++) {
        const uint32_t *places = j->counts + group * GROUP;
        const int64_t last = j->group_starts[group + 1];
        if (j->group_starts[group] == last)
            continue;
        int32_t keys[GROUP];
        uint16_t values[GROUP];
        for (int i = 0; i < GROUP; i++)
            keys[i] = (int32_t)(base + group * GROUP + i);
        j->kernels->decode(j->row, keys, GROUP, (char *)values);
        for (int i = 0; i < GROUP; i++)
            fill(j->out, (int64_t)places[i] * size, (i + 1 < GROUP ? places[i + 1] : last) * size,
                 limit * size, oar_element_bits((const char *)values, size, i) * repeat);
    }
}

bool oar_count_values(const oar_team *team, const oar_row *row, char *values, char *scratch) {
    job j = job_of(team, row, values, scratch);
    find_places(team, &j);
    oar_team_for(team, j.keys / GROUP, 4, write_groups, &j);
    return j.lossy;
}
