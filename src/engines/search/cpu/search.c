#include "engines/search/cpu/simd.h"

enum {
    MOST_COPIED_BYTES = 65536, // a longer copy would crowd the row itself out of the caches
    KEYS_PER_QUERY = 4,        // converting so many costs what a query gains from them
    // The queries that repay loading a row into registers. Halving is quicker for a row of one
    // line.
    REGISTER_QUERIES = 3,
    ONE_LINE_QUERIES = 6,
    TREE_QUERIES = 16,
    WIDEST_WINDOW = 2048,      // bytes; separators further apart would share one set of the cache
    MOST_PRIVATE_SLOTS = 2048, // past this, building a tree costs more than waking threads twice
    BYTE_QUERIES = 1024,       // which repay searching for all 256 values
    BYTE_LENGTH = 32,          // a shorter row is searched as fast as an answer is looked up
    // A query takes longer as the rows outgrow the second and the third cache, so a thread's grain
    // shrinks.
    NEAR_KEYS = 1 << 18,
    FAR_KEYS = 1 << 22,
    CACHED_GRAIN = 8192,
    NEAR_GRAIN = 1024,
    FAR_GRAIN = 256,
    BUILD_GRAIN = 4096,
    BYTE_GRAIN = 32768
};

static int bit_length(int64_t n) { return n > 0 ? 64 - __builtin_clzll((uint64_t)n) : 0; }

// Keys are quicker to compare than floats, and than anything scattered.
static bool copies_row(const oar_call *call, const oar_search *s, int key_size) {
    const int64_t bytes = s->length * key_size;
    const bool quick = oar_search_is_contiguous(s) && s->table_size == key_size &&
                       (OAR_DTYPE(s->table_dtype) & OAR_DTYPES_INTEGER);
    return bytes >= 2 * OAR_SEARCH_LINE && bytes <= MOST_COPIED_BYTES &&
           oar_route(call, "search.keys", !quick && s->length <= s->queries * KEYS_PER_QUERY);
}

static oar_search_method choose_method(const oar_call *call, oar_search_job *job, int key_size,
                                       int top) {
    const oar_search *s = &job->search;
    const bool one_line =
        oar_search_is_contiguous(s) && s->length * s->table_size <= OAR_SEARCH_LINE;
    const bool repays_loading =
        s->rows == 1 || s->queries >= (one_line ? ONE_LINE_QUERIES : REGISTER_QUERIES);
    if (s->length == 0 || (s->length <= top && oar_route(call, "search.registers", repays_loading)))
        return OAR_SEARCH_IN_REGISTERS;
    if (s->queries < TREE_QUERIES)
        return OAR_SEARCH_BY_HALVING;
    job->copy_row = copies_row(call, s, key_size);
    const int64_t bytes = s->length * (job->copy_row ? key_size : s->table_size);
    // A row that is shorter than two leaves has no windows to choose among.
    return bytes >= 2 * OAR_SEARCH_LINE &&
                   oar_route(call, "search.tree", bytes / WIDEST_WINDOW < s->queries)
               ? OAR_SEARCH_IN_TREE
               : OAR_SEARCH_BY_HALVING;
}

// Returns the bytes of one tree.
static int64_t plan_tree(oar_search_job *job, int key_size, int top) {
    const oar_search *s = &job->search;

    const int leaf = OAR_SEARCH_LINE / (job->copy_row ? key_size : s->table_size);
    const int skew = job->copy_row ? 0 : (int)oar_max_i64(oar_search_skew(s, OAR_SEARCH_LINE), 0);
    job->tree = (oar_search_tree){s->length + skew, skew,
                                  .node_bits = bit_length(OAR_SEARCH_LINE / key_size - 1)};
    // Doubling the separators saves each query one probe, and a separator costs about one.
    oar_tree_fit(&job->tree, bit_length(leaf - 1), s->queries, top);
    const int64_t slots = oar_tree_lower_slots(&job->tree) + (job->copy_row ? s->length : 0);
    return OAR_SEARCH_TOP_BYTES + oar_round_up(slots * key_size, OAR_SEARCH_LINE);
}

static oar_status search_each(const oar_call *call, const oar_search *s) {
    const int key_size = s->table_size == 8 ? 8 : 4;
    const oar_search_kernels *kernels = key_size == 8 ? OAR_SIMD_SELECT(call, oar_search_keys64)
                                                      : OAR_SIMD_SELECT(call, oar_search_keys32);
    if (s->sorter) {
        const oar_index_list sorter = oar_sorter_list(s);
        OAR_TRY(oar_cpu_check_indices(call, &sorter));
    }
    oar_search_job job = {*s};
    job.method = choose_method(call, &job, key_size, kernels->top);

    const int64_t count = s->rows * s->queries;

    const int64_t keys = s->rows * s->length;
    int64_t grain = keys > FAR_KEYS                                 ? FAR_GRAIN
                    : keys > NEAR_KEYS || s->queries < TREE_QUERIES ? NEAR_GRAIN
                                                                    : CACHED_GRAIN;
    if (job.method != OAR_SEARCH_IN_TREE) {
        oar_parallel_for(call, count, grain, kernels->search, &job);
        return OAR_OK;
    }

    const int64_t bytes = plan_tree(&job, key_size, kernels->top);
    const int64_t slots = oar_tree_lower_slots(&job.tree);
    job.tries_nearby = job.tree.levels > 0 && oar_route(call, "search.nearby", true);
    const bool many_rows = s->rows >= 2 * call->threads;
    if (s->rows > 1 && oar_route(call, "search.own_trees",
                                 count > grain && (many_rows || slots <= MOST_PRIVATE_SLOTS))) {
        job.tree_bytes = bytes;
        OAR_WORKSPACE(call, job.trees, bytes * call->threads);
        const int64_t whole_rows = oar_round_up(grain, s->queries);
        grain = many_rows ? whole_rows : oar_min_i64(whole_rows, oar_max_i64(grain, 16 * slots));
        oar_parallel_for(call, count, grain, kernels->search, &job);
        return OAR_OK;
    }
    OAR_WORKSPACE(call, job.trees, bytes);
    for (; job.first_row < s->rows; job.first_row++) {
        kernels->build_top(&job, job.first_row, job.trees);
        oar_parallel_for(call, slots, BUILD_GRAIN, kernels->build_lower, &job);
        oar_parallel_for(call, s->queries, grain, kernels->search, &job);
    }
    return OAR_OK;
}

typedef struct byte_job {
    const oar_search *search;
    int64_t answers[256];
} byte_job;

static void look_up_bytes(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const byte_job *job = opaque;
    const uint8_t *values = (const uint8_t *)job->search->values;
    if (job->search->out_int32) {
        int32_t *restrict out = job->search->out;
        for (int64_t i = begin; i < end; i++)
            out[i] = (int32_t)job->answers[values[i]];
    } else {
        int64_t *restrict out = job->search->out;
        for (int64_t i = begin; i < end; i++)
            out[i] = job->answers[values[i]];
    }
}

oar_status oar_search_cpu(const oar_call *call, const oar_search *s) {
    if (s->value_size > 1 || s->rows > 1 ||
        !oar_route(call, "search.bytes", s->queries >= BYTE_QUERIES && s->length >= BYTE_LENGTH))
        return search_each(call, s);
    // Bytes have so few values that each is searched for once.
    uint8_t bytes[256];
    for (int i = 0; i < 256; i++)
        bytes[i] = (uint8_t)i;
    byte_job job = {s};
    oar_search all = *s;
    all.values = (const char *)bytes, all.queries = 256;
    all.out = job.answers, all.out_int32 = false;
    OAR_TRY(search_each(call, &all));
    oar_parallel_for(call, s->queries, BYTE_GRAIN, look_up_bytes, &job);
    return OAR_OK;
}
