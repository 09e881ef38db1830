// The CPU's search, for keys of KEY_BITS. A block of queries goes through one stage at a time, so
// that the cache misses of many queries overlap.
#include "engines/search/bound.h"
#include "engines/search/cpu/rank_tmpl.h"

enum { BLOCKS_BETWEEN_TRIES = 15 }; // of search_nearby, once it has failed

typedef struct block {
    _Alignas(64) key bounds[PADDED];
    _Alignas(64) int64_t places[PADDED]; // a node, a window's start and at last the answer
    // Bit i of word v: query v * LANES + i goes after every key, which no bound can say.
    uint16_t last[BLOCK / LANES];
} block;

VEC_INLINE void widen_as(const char *from, oar_dtype dtype, int count, double *restrict high,
                         double *restrict low) {
    const int size = oar_dtype_size(dtype);
    for (int q = 0; q < count; q++) {
        const oar_exact x = oar_exact_of(load_bits(from + q * size, size), dtype);
        high[q] = x.high;
        low[q] = x.low;
    }
}

VEC_INLINE void narrow_as(const double *high, const double *low, oar_dtype dtype, bool right,
                          int count, key *restrict keys, key *restrict inclusive) {
    for (int q = 0; q < count; q++) {
        const oar_bound bound = oar_bound_of((oar_exact){high[q], low[q]}, dtype, right);
        keys[q] = (key)bound.key ^ KEY_MIN; // signed, as lanes.h has them
        inclusive[q] = bound.inclusive;
    }
}

// Two passes, so that no pair of dtypes needs code of its own.
static void convert_mixed(const oar_search *s, const char *from, int count, key *keys,
                          key *inclusive) {
    double high[BLOCK], low[BLOCK];
    switch (s->value_dtype) {
    case OAR_I32: widen_as(from, OAR_I32, count, high, low); break;
    case OAR_I64: widen_as(from, OAR_I64, count, high, low); break;
    case OAR_F32: widen_as(from, OAR_F32, count, high, low); break;
    case OAR_F64: widen_as(from, OAR_F64, count, high, low); break;
    case OAR_U8: widen_as(from, OAR_U8, count, high, low); break;
    case OAR_BF16: widen_as(from, OAR_BF16, count, high, low); break;
    default: widen_as(from, s->value_dtype, count, high, low); break;
    }
    WITH_DTYPE(s->table_dtype, constant,
               narrow_as(high, low, constant, s->right, count, keys, inclusive))
    for (int q = count; q % LANES != 0; q++)
        keys[q] = inclusive[q] = 0;
}

// Returns whether any bit of `last` is set.
static bool set_bounds(const oar_search *s, int64_t first, int count, block *b) {
    const char *from = s->values + first * s->value_size;
    const bool mixed = s->value_dtype != s->table_dtype;
    key inclusive[BLOCK];
    if (mixed)
        convert_mixed(s, from, count, b->bounds, inclusive);
    else
        convert(from, s->value_dtype, count, b->bounds);
    // An inclusive bound is the next key up. If that wraps around, the query goes last.
    uint32_t any = 0;
    for (int q = 0; (mixed || s->right) && q < count; q += LANES) {
        const vkey keys = (vkey)v_load(b->bounds + q);
        const vukey raised =
            (vukey)keys + (vukey)(mixed ? (vkey)v_load(inclusive + q) : v_splat(1));
        v_store(b->bounds + q, (vu8)raised);
        any |= b->last[q / LANES] = (uint16_t)v_bits(v_lt((vkey)raised, keys));
    }
    return any != 0;
}

static void search_by_halving(const oar_search *s, int64_t first, int count, block *b) {
    const row_view row = table_row(s, first / s->queries);
    memset(b->places, 0, (size_t)count * sizeof *b->places);
    if (s->rows == 1) {
        search_windows(&row, NULL, s->length, count, b->bounds, b->places);
        return;
    }
    const int64_t row_bytes = s->row_stride * s->table_size;
    row_offsets offsets;
    int64_t rows = 0;
    if (s->queries == 1) {
        for (; rows < count; rows++)
            offsets.bytes[rows] = rows * row_bytes, offsets.indices[rows] = rows * s->length;
    } else {
        for (int64_t q = 0, column = first % s->queries; q < count; q++) {
            offsets.bytes[q] = rows * row_bytes, offsets.indices[q] = rows * s->length;
            const bool ends = ++column == s->queries;
            rows += ends;
            column = ends ? 0 : column;
        }
    }
    const int64_t rows_left = s->rows - (first + count - 1) / s->queries;
    offsets.padded = s->row_stride == s->length && rows_left * row_bytes >= OAR_SEARCH_LINE;
    search_windows(&row, &offsets, s->length, count, b->bounds, b->places);
}

static key *lower_levels(void *tree) { return (key *)((char *)tree + OAR_SEARCH_TOP_BYTES); }

// The row that the tree's windows refer to.
static row_view leaves_of(const oar_search_job *job, int64_t row, void *tree) {
    if (!job->copy_row)
        return table_row(&job->search, row);
    const key *copy = lower_levels(tree) + oar_tree_lower_slots(&job->tree);
    return (row_view){(const char *)copy, NULL,      job->search.length,
                      sizeof(key),        KEY_DTYPE, .size = sizeof(key)};
}

static void sample_level(const oar_search_tree *tree, const row_view *row, int level, int64_t begin,
                         int64_t end, key *keys) {
    const int64_t count = oar_min_i64(end, oar_tree_separators(tree, level)) - begin;
    sample(row, oar_tree_source(tree, level, begin), (int64_t)1 << oar_tree_shift(tree, level),
           oar_max_i64(count, 0), end - begin, keys + begin);
}

static void build_top(const oar_search_job *job, int64_t row, void *tree) {
    const row_view source = table_row(&job->search, row), leaves = leaves_of(job, row, tree);
    if (job->copy_row)
        sample(&source, 0, 1, source.length, 0, (key *)leaves.elements);
    sample_level(&job->tree, &leaves, job->tree.levels, 0, TOP, tree);
}

// `begin` and `end` count the slots of all levels, and are multiples of NODE.
static void build_slots(const oar_search_job *job, int64_t row, void *tree, int64_t begin,
                        int64_t end) {
    const row_view leaves = leaves_of(job, row, tree);
    key *keys = lower_levels(tree);
    for (int level = job->tree.levels - 1; level >= 0 && end > 0; level--) {
        const int64_t slots = oar_tree_slots(&job->tree, level);
        const int64_t from = oar_max_i64(begin, 0), to = oar_min_i64(end, slots);
        if (from < to)
            sample_level(&job->tree, &leaves, level, from, to, keys);
        for (int64_t node = from; node < to; node += NODE)
            keys[node + NODE - 1] = KEY_MAX;
        keys += slots, begin -= slots, end -= slots;
    }
}

static void build_lower(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const oar_search_job *job = opaque;
    build_slots(job, job->first_row, job->trees, begin, end);
}

// `lower` holds the levels below the top.
static void search_tree(const oar_search_tree *given, const key *top, const key *lower,
                        const row_view *leaves, int count, const key *bounds, int64_t *places) {
    const oar_search_tree tree = *given;
    const int64_t window = (int64_t)1 << tree.window_bits;
    rank_in_top(top, (int)oar_tree_separators(&tree, tree.levels), count, bounds, places);
    for (int level = tree.levels - 1; level > 0; level--) {
        const key *next = lower + oar_tree_slots(&tree, level);
        descend(lower, (uintptr_t)next, OAR_SEARCH_LINE, count, bounds, places);
        lower = next;
    }
    if (tree.levels > 0) {
        // The first probe of a window is the last element of its first half.
        const int64_t step = leaves->sorter ? oar_dtype_size(leaves->sorter_dtype) : leaves->step;
        const uintptr_t row = (uintptr_t)(leaves->sorter ? leaves->sorter : leaves->elements);
        descend(lower, row + (uintptr_t)((window / 2 - 1 - tree.skew) * step), window * step, count,
                bounds, places);
    }
    // A window's last element is its separator, which needs no second look unless whole lines are
    // read. The windows at the row's ends are moved inside it.
    const int64_t reach = window - !is_contiguous(leaves), last = leaves->length - reach;
    for (int q = 0; q < count; q++)
        places[q] = oar_max_i64(oar_min_i64((places[q] << tree.window_bits) - tree.skew, last), 0);
    search_windows(leaves, NULL, reach, count, bounds, places);
}

// Queries that are sorted, or otherwise close together, need only the part of the row between the
// answers of the least and the greatest. False if that is too long for a tree without levels,
// or is most of the row, whose own tree is ready.
static bool search_nearby(const oar_search_tree *tree, void *memory, const row_view *leaves,
                          const key *bounds, int64_t *places) {
    _Alignas(64) key ends[LANES] = {KEY_MAX, KEY_MIN}, top[TOP];
    for (int q = 0; q < BLOCK; q++) {
        ends[0] = bounds[q] < ends[0] ? bounds[q] : ends[0];
        ends[1] = bounds[q] > ends[1] ? bounds[q] : ends[1];
    }
    search_tree(tree, memory, lower_levels(memory), leaves, 2, ends, places);
    const int64_t first = places[0], length = places[1] - first,
                  line = OAR_SEARCH_LINE / leaves->size;
    if (length < 0 || length > oar_min_i64(2 * TOP * line, leaves->length / 2))
        return false;
    row_view part = *leaves;
    part.elements += first * part.step, part.length = length;
    if (length <= TOP) {
        sample(&part, 0, 1, length, TOP, top);
        rank_in_top(top, (int)length, BLOCK, bounds, places);
    } else {
        oar_search_tree small = {length};
        oar_tree_fit(&small, __builtin_ctzll((uint64_t)oar_min_i64(line, TOP)), TOP, TOP);
        sample_level(&small, &part, 0, 0, TOP, top);
        search_tree(&small, top, NULL, &part, BLOCK, bounds, places);
    }
    for (int q = 0; q < BLOCK; q++)
        places[q] += first;
    return true;
}

static void store_answers(const oar_search *s, int64_t first, int count, bool any_last, block *b) {
    for (int q = 0; any_last && q < count; q += LANES)
        for (uint32_t lanes = b->last[q / LANES]; lanes; lanes &= lanes - 1)
            b->places[q + __builtin_ctz(lanes)] = s->length;
    if (s->out_int32) {
        int32_t *restrict out = (int32_t *)s->out + first;
        for (int q = 0; q < count; q++)
            out[q] = (int32_t)b->places[q];
    } else {
        int64_t *out = (int64_t *)s->out + first;
        int q = 0;
        for (; q + LANES64 <= count; q += LANES64)
            v_store(out + q, v_load(b->places + q));
        v_store_part(out + q, (count - q) * 8, v_load(b->places + q));
    }
}

// What a thread keeps from one block to the next.
typedef struct cursor {
    _Alignas(64) key top[TOP];
    char *tree;
    int64_t row, column, prepared_row;
    int blocks_apart; // to go before search_nearby is tried again
} cursor;

// Searches `count` queries of the cursor's row.
VEC_INLINE void search_run(const oar_search_job *job, cursor *c, int count, const key *bounds,
                           int64_t *places) {
    const oar_search *s = &job->search;
    const bool new_row = c->row != c->prepared_row;
    c->prepared_row = c->row;
    if (job->method == OAR_SEARCH_IN_REGISTERS) {
        if (new_row) {
            const row_view row = table_row(s, c->row);
            if (is_contiguous(&row))
                convert(row.elements, row.dtype, s->length, c->top);
            else
                sample(&row, 0, 1, s->length, 0, c->top);
        }
        rank_in_top(c->top, (int)s->length, count, bounds, places);
        return;
    }
    if (new_row && job->tree_bytes > 0) {
        build_top(job, c->row, c->tree);
        build_slots(job, c->row, c->tree, 0, INT64_MAX);
    }
    const row_view leaves = leaves_of(job, c->row, c->tree);
    if (count == BLOCK && job->tries_nearby && is_contiguous(&leaves) && c->blocks_apart-- == 0) {
        const bool near = search_nearby(&job->tree, c->tree, &leaves, bounds, places);
        c->blocks_apart = near ? 0 : BLOCKS_BETWEEN_TRIES;
        if (near)
            return;
    }
    search_tree(&job->tree, (const key *)c->tree, lower_levels(c->tree), &leaves, count, bounds,
                places);
}

static void search(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const oar_search_job *job = opaque;
    const oar_search *s = &job->search;
    cursor c;
    c.tree = job->trees ? job->trees + worker * job->tree_bytes : NULL;
    c.row = job->first_row + begin / s->queries, c.column = begin % s->queries;
    c.prepared_row = -1, c.blocks_apart = 0;
    for (int i = 0; i < TOP; i++)
        c.top[i] = KEY_MAX;
    begin += job->first_row * s->queries, end += job->first_row * s->queries;
    block b;
    for (; begin < end; begin += BLOCK) {
        const int count = (int)oar_min_i64(end - begin, BLOCK);
        const bool any_last = set_bounds(s, begin, count, &b);
        if (job->method == OAR_SEARCH_BY_HALVING)
            search_by_halving(s, begin, count, &b);
        for (int q = 0, run; job->method != OAR_SEARCH_BY_HALVING && q < count; q += run) {
            run = (int)oar_min_i64(count - q, s->queries - c.column);
            search_run(job, &c, run, b.bounds + q, b.places + q);
            c.column += run;
            if (c.column == s->queries)
                c.row++, c.column = 0;
        }
        store_answers(s, begin, count, any_last, &b);
    }
}

const oar_search_kernels OAR_SIMD_NAME(FOR_KEYS(oar_search)) = {TOP, build_lower, build_top,
                                                                search};
