// Sorting all of a row: its keys to get the values, or its packed words to get the indices.
#include <stdatomic.h>

#include "engines/rank/cpu/team.h"

enum {
    // Up to this length, so few keys of 4 bytes tie in 32-bit words that these are the faster.
    NARROW_LENGTH = 2048,
    MOST_SEGMENTS = 256
};

typedef struct job {
    const oar_team *team;
    const oar_row *row;
    const oar_word_kernels *kernels;
    char *words;
    oar_ranks ranks;
    oar_packing packing;
    void *out;
} job;

static char *word_address(const job *j, int64_t i) { return j->words + i * j->kernels->word_size; }

static void encode_range(const job *j, int64_t begin, int64_t end, oar_key_bounds *bounds) {
    uint64_t buffer[OAR_RUN];
    const int64_t run = j->row->stride == 1 ? end - begin : OAR_RUN;
    for (int64_t at = begin; at < end; at += run) {
        const int64_t count = oar_min_i64(run, end - at);
        j->kernels->encode(j->row, oar_row_run(j->kernels, j->row, at, count, buffer), count,
                           word_address(j, at), bounds);
    }
}

typedef struct encoding {
    const job *job;
    _Atomic int64_t least, greatest;
    _Atomic uint64_t bits;
    _Atomic bool lossy;
} encoding;

static void encode_share(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    encoding *e = opaque;
    oar_key_bounds own = OAR_NO_KEYS;
    encode_range(e->job, begin, end, &own);
    for (int64_t seen = e->least; own.least < seen;)
        if (atomic_compare_exchange_weak(&e->least, &seen, own.least))
            break;
    for (int64_t seen = e->greatest; own.greatest > seen;)
        if (atomic_compare_exchange_weak(&e->greatest, &seen, own.greatest))
            break;
    e->bits |= own.bits;
    if (own.lossy)
        e->lossy = true;
}

static oar_key_bounds encode_row(const job *j) {
    oar_key_bounds bounds = OAR_NO_KEYS;
    if (j->team->threads == 1) {
        encode_range(j, 0, j->row->length, &bounds);
        return bounds;
    }
    encoding e = {j, bounds.least, bounds.greatest, 0, false};
    oar_team_for(j->team, j->row->length, OAR_WORD_GRAIN, encode_share, &e);
    return (oar_key_bounds){e.least, e.greatest, e.bits, e.lossy};
}

static void decode_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    j->kernels->decode(j->row, word_address(j, begin), end - begin,
                       (char *)j->out + begin * oar_dtype_size(j->row->dtype));
}

// Copies the first `count` elements whose key is `key`, in their order to `values`.
static void copy_equals(const oar_word_kernels *kernels, const oar_row *row, int64_t key,
                        int64_t count, char *values) {
    uint64_t buffer[OAR_RUN], marks[OAR_RUN / 64];
    int64_t indices[OAR_RUN];
    for (int64_t at = 0, marked; count > 0 && at < row->length; at += OAR_RUN, count -= marked) {
        const int64_t run = oar_min_i64(OAR_RUN, row->length - at);
        kernels->mark(row, oar_row_run(kernels, row, at, run, buffer), run, key, key, marks,
                      &marked);
        if (marked)
            kernels->sift(marks, at, marked, run, indices);
        marked = oar_min_i64(marked, count);
        kernels->take(row, indices, marked, values);
        values += marked * oar_dtype_size(row->dtype);
    }
}

// How many keys of a sorted row are less than `key`, or with `equal` at most `key`.
static int64_t keys_before(const oar_row *sorted, int64_t key, bool equal) {
    int64_t begin = 0, end = sorted->length;
    while (begin < end) {
        const int64_t middle = begin + (end - begin) / 2, seen = oar_row_key_at(sorted, middle);
        if (seen < key || (equal && seen == key))
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

// Keys give back one zero and one NaN. This restores the row's own in the sorted `values`.
static void restore_bits(const oar_word_kernels *kernels, const oar_row *row, char *values) {
    const int size = oar_dtype_size(row->dtype);
    const oar_row sorted = {values, row->length, 1, row->dtype, row->descending};
    const uint64_t zero_and_nan[] = {0, size == 8   ? UINT64_MAX
                                        : size == 4 ? UINT32_MAX
                                                    : UINT16_MAX};
    for (int i = 0; i < 2; i++) {
        const int64_t key = oar_row_key(row, zero_and_nan[i]),
                      first = keys_before(&sorted, key, false);
        copy_equals(kernels, row, key, keys_before(&sorted, key, true) - first,
                    values + first * size);
    }
}

int64_t oar_sort_values_scratch(const oar_team *team, const oar_row *row) {
    if (oar_takes_counting(team, row, false))
        return oar_counting_scratch(team, row, false);
    return oar_dtype_size(row->dtype) < 4 ? oar_scratch_bytes(4 * row->length) : 0;
}

// Returns whether the row's own bits may differ from those written.
static bool sort_keys(job *j) {
    const int64_t length = j->row->length;
    const bool lossy = encode_row(j).lossy;
    oar_sort_words(j->team, j->kernels, j->words, length, (oar_ranks){0, length});
    oar_team_for(j->team, length, OAR_WORD_GRAIN, decode_range, j);
    return lossy;
}

void oar_sort_values(const oar_team *team, const oar_row *row, char *values, char *scratch) {
    job j = {team, row, oar_key_kernels(team, row),
             oar_dtype_size(row->dtype) < 4 ? scratch : values, .out = values};
    bool lossy;
    if (!oar_presorted_values(team, row, values, &lossy))
        lossy = oar_takes_counting(team, row, false) ? oar_count_values(team, row, values, scratch)
                                                     : sort_keys(&j);
    if (lossy)
        restore_bits(j.kernels, row, values);
}

static void pack_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    j->kernels->pack(word_address(j, begin), end - begin, begin, &j->packing);
}

static void pack_wide_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const oar_word_kernels *narrow = j->team->words32;
    uint64_t buffer[OAR_RUN];
    _Alignas(64) int32_t keys[OAR_RUN];
    oar_key_bounds unused = OAR_NO_KEYS;
    for (int64_t at = begin; at < end; at += OAR_RUN) {
        const int64_t count = oar_min_i64(OAR_RUN, end - at);
        narrow->encode(j->row, oar_row_run(j->kernels, j->row, at, count, buffer), count, keys,
                       &unused);
        narrow->pack_wide(keys, count, at, j->packing.index_bits, (int64_t *)j->words + at);
    }
}

static void unpack_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    j->kernels->unpack(word_address(j, j->ranks.begin + begin), end - begin, j->packing.index_bits,
                       (int64_t *)j->out + begin);
}

// Shares of the words between which none tie.
typedef struct segments {
    const job *job;
    int64_t starts[MOST_SEGMENTS + 1];
} segments;

static void settle_segments(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const segments *s = opaque;
    const job *j = s->job;
    const int64_t first = s->starts[begin], last = s->starts[end];
    const oar_ranks inside = {oar_max_i64(j->ranks.begin, first) - first,
                              oar_min_i64(j->ranks.end, last) - first};
    if (inside.begin < inside.end)
        j->kernels->settle(j->row, word_address(j, first), last - first, inside,
                           j->packing.index_bits);
}

static void settle_row(const job *j) {
    const int64_t wanted = j->ranks.end - j->ranks.begin,
                  mask = (INT64_C(1) << j->packing.index_bits) - 1;
    const int64_t count =
        j->team->threads > 1 ? oar_min_i64(wanted / OAR_WORD_GRAIN + 1, MOST_SEGMENTS) : 1;
    segments s;
    s.job = j;
    s.starts[0] = 0;
    for (int64_t i = 1; i < count; i++) {
        const int64_t at = j->ranks.begin + wanted / count * i;
        const int64_t start = oar_first_above(j->kernels, j->words, at, j->ranks.end,
                                              oar_word_at(j->kernels, j->words, at) | mask);
        s.starts[i] = start < j->ranks.end ? start : j->row->length;
    }
    s.starts[count] = j->row->length;
    oar_team_for(j->team, count, 1, settle_segments, &s);
}

static int index_bits_of(const oar_row *row) { return oar_bit_width((uint64_t)row->length - 1); }

static bool takes_narrow_words(const oar_team *team, const oar_row *row) {
    const int size = oar_dtype_size(row->dtype);
    return size <= 4 && (row->length <= NARROW_LENGTH || 8 * size + index_bits_of(row) <= 32) &&
           oar_route(team->call, "rank.narrow_words", true);
}

// For some of the ranks a partial sort is faster, while its words are narrow.
static bool counts_indices(const oar_team *team, const oar_row *row, oar_ranks ranks) {
    return oar_takes_counting(team, row, true) &&
           (oar_is_whole(row, ranks) || !takes_narrow_words(team, row));
}

int64_t oar_sort_indices_scratch(const oar_team *team, const oar_row *row, oar_ranks ranks) {
    if (counts_indices(team, row, ranks))
        return oar_counting_scratch(team, row, true);
    return oar_scratch_bytes(row->length * (takes_narrow_words(team, row) ? 4
                                            : oar_is_whole(row, ranks)    ? 0
                                                                          : 8));
}

void oar_sort_indices(const oar_team *team, const oar_row *row, oar_ranks ranks, int64_t *indices,
                      char *scratch) {
    if (counts_indices(team, row, ranks)) {
        oar_count_indices(team, row, ranks, indices, scratch);
        return;
    }
    const bool narrow = takes_narrow_words(team, row);
    job j = {team,
             row,
             narrow ? team->words32 : team->words64,
             !narrow && oar_is_whole(row, ranks) ? (char *)indices : scratch,
             ranks,
             .out = indices};
    const int index_bits = index_bits_of(row);
    if (j.kernels == oar_key_kernels(team, row)) {
        const oar_key_bounds bounds = encode_row(&j);
        j.packing = oar_packing_for(&bounds, 8 * j.kernels->word_size, index_bits);
        oar_team_for(team, row->length, OAR_WORD_GRAIN, pack_range, &j);
    } else {
        j.packing = (oar_packing){.index_bits = index_bits, .exact = index_bits <= 32};
        oar_team_for(team, row->length, OAR_WORD_GRAIN, pack_wide_range, &j);
    }
    const int64_t margin = !j.packing.exact;
    oar_sort_words(team, j.kernels, j.words, row->length,
                   (oar_ranks){ranks.begin - margin, ranks.end + margin});
    if (!j.packing.exact)
        settle_row(&j);
    oar_team_for(team, ranks.end - ranks.begin, OAR_WORD_GRAIN, unpack_range, &j);
}
