// The threads that work on one row, and the steps of the engine that they run.
//
// Another thread may be writing the row. Whatever they read, all steps stay within their memory,
// come to an end, and write only indices that the row has.
#pragma once

#include "engines/rank/cpu/kernels.h"

// With one thread the call is only asked for routes, so all below may run inside a parallel loop.
typedef struct oar_team {
    const oar_call *call;
    const oar_word_kernels *words32, *words64;
    int64_t threads;
} oar_team;

static inline oar_team oar_team_of(const oar_call *call, int64_t threads) {
    return (oar_team){call, OAR_SIMD_SELECT(call, oar_words32), OAR_SIMD_SELECT(call, oar_words64),
                      threads};
}

enum {
    OAR_PASS_GRAIN = 65536, // elements that are worth a thread in one light pass,
    OAR_WORD_GRAIN = 16384, // in a pass around a sort, whose words are spread over threads anyway,
    OAR_SORT_GRAIN = 4096,  // and in the sort itself
    OAR_RUN = 1024          // elements that oar_row_run copies at a time
};

static inline void oar_team_for(const oar_team *team, int64_t count, int64_t grain,
                                oar_range_fn body, void *job) {
    if (team->threads > 1 && count > grain)
        oar_parallel_for(team->call, count, grain, body, job);
    else
        body(job, 0, count, 0);
}

static inline const oar_word_kernels *oar_key_kernels(const oar_team *team, const oar_row *row) {
    return oar_dtype_size(row->dtype) == 8 ? team->words64 : team->words32;
}

// The address of elements [first, first + count) side by side: in the row, or else in `buffer`.
static inline const char *oar_row_run(const oar_word_kernels *kernels, const oar_row *row,
                                      int64_t first, int64_t count, uint64_t buffer[OAR_RUN]) {
    const int size = oar_dtype_size(row->dtype);
    const char *start = row->data + first * row->stride * size;
    if (row->stride == 1)
        return start;
    oar_copy_lines(kernels->copies, size, 1, count, (oar_lines){start, 0, row->stride},
                   (oar_lines){(char *)buffer, 0, 1});
    return (const char *)buffer;
}

static inline int64_t oar_word_at(const oar_word_kernels *kernels, const void *words, int64_t i) {
    return kernels->word_size == 4 ? ((const int32_t *)words)[i] : ((const int64_t *)words)[i];
}

// The first of the sorted words [begin, end) that is above `word`, or `end`.
static inline int64_t oar_first_above(const oar_word_kernels *kernels, const void *words,
                                      int64_t begin, int64_t end, int64_t word) {
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2;
        if (oar_word_at(kernels, words, middle) <= word)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

static inline bool oar_is_whole(const oar_row *row, oar_ranks ranks) {
    return ranks.end - ranks.begin == row->length;
}

// Every size of scratch is a multiple of 64 bytes, and scratch is aligned so.
static inline int64_t oar_scratch_bytes(int64_t bytes) { return (bytes + 63) & ~INT64_C(63); }

// sort_words.c: the kernels' `sort` on the team's threads.
void oar_sort_words(const oar_team *team, const oar_word_kernels *kernels, void *words,
                    int64_t count, oar_ranks ranks);

// sort_row.c: by sorting all of the row's keys or words.
int64_t oar_sort_values_scratch(const oar_team *team, const oar_row *row);
void oar_sort_values(const oar_team *team, const oar_row *row, char *values, char *scratch);
// At most 8 bytes for each element.
int64_t oar_sort_indices_scratch(const oar_team *team, const oar_row *row, oar_ranks ranks);
void oar_sort_indices(const oar_team *team, const oar_row *row, oar_ranks ranks, int64_t *indices,
                      char *scratch);

// presorted.c: false if the row is neither in order nor in reverse order.
bool oar_presorted_indices(const oar_team *team, const oar_row *row, oar_ranks ranks,
                           int64_t *indices);
// `lossy` says whether zeros and NaNs may be out of their order.
bool oar_presorted_values(const oar_team *team, const oar_row *row, char *values, bool *lossy);

// counting.c: for rows of 1- or 2-byte elements.
bool oar_takes_counting(const oar_team *team, const oar_row *row, bool indices);
int64_t oar_counting_scratch(const oar_team *team, const oar_row *row, bool indices);
void oar_count_indices(const oar_team *team, const oar_row *row, oar_ranks ranks, int64_t *indices,
                       char *scratch);
// Writes the values that the keys give back, and returns whether the row's own may differ.
bool oar_count_values(const oar_team *team, const oar_row *row, char *values, char *scratch);

// select.c: the indices of `ranks`, which are not empty, by the cheapest means.
int64_t oar_select_scratch(const oar_team *team, const oar_row *row, oar_ranks ranks);
void oar_select(const oar_team *team, const oar_row *row, oar_ranks ranks, int64_t *indices,
                char *scratch);
// The same for the first `k` of the elements with keys in [low, high]. Returns how many there are.
int64_t oar_select_within(const oar_team *team, const oar_row *row, int64_t low, int64_t high,
                          int64_t k, int64_t *indices, char *scratch);
// Enough for either, for any ranks of a row of up to `length`.
int64_t oar_select_most_scratch(int64_t length);
