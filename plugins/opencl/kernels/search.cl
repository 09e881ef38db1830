// searchsorted on dense tensors. KEY is uint or ulong; DTYPE is defined where the table and the
// values share it.

#ifdef DTYPE
#define TABLE_DTYPE DTYPE
#define TABLE_SIZE SIZE
#else
#define TABLE_DTYPE plan.table_dtype
#define TABLE_SIZE plan.table_size
#endif
#define LAST_KEY ((KEY)-1)
#define NODE (SEARCH_NODE_BYTES / sizeof(KEY))

typedef union node {
    uint8 whole;
    KEY items[NODE];
} node;

static inline KEY key_of(ulong bits, oar_dtype dtype) {
    return sizeof(KEY) == 8 ? oar_key64(bits, dtype) : oar_key32(bits, dtype);
}

static inline KEY key_at(global const char *data, long size, oar_dtype dtype, long i) {
    return key_of(load_bits(data, size, i), dtype);
}

// Counts the elements of an aligned node that are below `bound`.
static inline int rank_in_node(global const KEY *elements, oar_dtype dtype, KEY bound) {
    const node loaded = {*(global const uint8 *)elements};
    int rank = 0;
#pragma unroll
    for (int i = 0; i < NODE; i++)
        rank += key_of(loaded.items[i], dtype) < bound;
    return rank;
}

kernel void check_sorter(TENSOR(sorter), long width, long count, long length, global int *bad,
                         global opencl_fault *fault) {
    if (get_global_id(0) >= count)
        return;
    const long index = load_index(DATA(char, sorter), width, get_global_id(0));
    if (index < 0 || index >= length) {
        *bad = 1;
        report_fault(fault, OPENCL_BAD_SORTER, index, length);
    }
}

// The key at `place` in the order of a row that starts at element `row`. The sorter has been
// checked, but another queue may have rewritten it since.
#define SORTED(row, place)                                                                         \
    (long)min((ulong)load_index(DATA(char, sorter), plan.sorter_size, (row) + (place)),            \
              (ulong)plan.length - 1)
#define TABLE_KEY(row, place)                                                                      \
    key_at(DATA(char, table), TABLE_SIZE, TABLE_DTYPE,                                             \
           (row) + (plan.sorter_size ? SORTED(row, place) : (place)))

static inline KEY slot_key(TENSOR(table), TENSOR(sorter), opencl_search_plan plan, long row,
                           long slot) {
    const long source = oar_tree_slot_source(&plan.tree, plan.depth, slot);
    return source < 0 ? LAST_KEY : TABLE_KEY(row * plan.length, source);
}
#define SLOT_KEY(row, slot)                                                                        \
    slot_key(table_buffer, table_offset, sorter_buffer, sorter_offset, plan, row, slot)

static inline void store_answer(global char *out, bool is_int32, long i, long answer) {
    if (is_int32)
        ((global int *)out)[i] = answer;
    else
        ((global long *)out)[i] = answer;
}

kernel void build_trees(TENSOR(table), TENSOR(sorter), global const int *bad, global KEY *trees,
                        opencl_search_plan plan) {
    const long row = get_group_id(1), slot = get_global_id(0);
    if (slot < plan.slots && !(plan.sorter_size && *bad))
        trees[row * plan.slots + slot] = SLOT_KEY(row, slot);
}

// A group first stages the top of its row's tree in local memory. With no top it may serve many
// rows.
kernel void search(TENSOR(table), TENSOR(sorter), global const int *bad, global const KEY *trees,
                   opencl_search_plan plan, TENSOR(values), TENSOR(out)) {
    local KEY top[SEARCH_TOP_BYTES / sizeof(KEY)];
    const oar_search_tree tree = plan.tree;
    const int depth = plan.depth;
    const long part = get_group_id(0) / plan.groups_per_part;
    const long part_row = part * plan.length;
    const bool refused = plan.sorter_size && *bad;
    const int staged = refused || depth == 0 ? 0 : 1 << depth;
    if (plan.slots) {
        trees += part * plan.slots;
#pragma unroll 4
        for (int slot = get_local_id(0); slot < staged; slot += GROUP)
            top[slot] = trees[slot];
    } else {
        for (int slot = get_local_id(0); slot < staged; slot += GROUP)
            top[slot] = SLOT_KEY(part, slot);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    if (refused && plan.out_is_created)
        for (long i = get_group_id(0) % plan.groups_per_part * GROUP + get_local_id(0);
             i < plan.part_size; i += plan.groups_per_part * GROUP)
            store_answer(DATA(char, out), plan.out_int32, part * plan.part_size + i, -1);
    const long end = refused ? 0 : (part + 1) * plan.part_size;
    for (long first = part * plan.part_size +
                      get_group_id(0) % plan.groups_per_part * (GROUP * SEARCH_PER_ITEM) +
                      get_local_id(0);
         first < end; first += plan.groups_per_part * (GROUP * SEARCH_PER_ITEM)) {
        KEY bound[SEARCH_PER_ITEM];
        bool past_all[SEARCH_PER_ITEM];
        int at[SEARCH_PER_ITEM];
        long row[SEARCH_PER_ITEM], place[SEARCH_PER_ITEM];
#pragma unroll
        for (int q = 0; q < SEARCH_PER_ITEM; q++) {
            const long i = min(first + q * GROUP, end - 1);
#ifdef DTYPE
            const struct {
                KEY key;
                bool inclusive;
            } b = {key_at(DATA(char, values), SIZE, DTYPE, i), plan.right};
#else
            const ulong bits = load_bits(DATA(char, values), plan.value_size, i);
            const oar_bound b =
                oar_bound_of(oar_exact_of(bits, plan.value_dtype), TABLE_DTYPE, plan.right);
#endif
            past_all[q] = b.inclusive && (KEY)b.key == LAST_KEY;
            bound[q] = (KEY)b.key + b.inclusive;
            row[q] = depth ? part_row : quotient(i, plan.queries) * plan.length;
            at[q] = 1;
        }
        for (int step = 0; step < depth; step++) {
#pragma unroll
            for (int q = 0; q < SEARCH_PER_ITEM; q++)
                at[q] = 2 * at[q] + (top[at[q]] < bound[q]);
        }
#pragma unroll
        for (int q = 0; q < SEARCH_PER_ITEM; q++)
            place[q] = at[q] - (1 << depth);
        long start = 1 << depth;
        for (int level = tree.levels - 1; level >= 0; start += oar_tree_slots(&tree, level--)) {
#pragma unroll
            for (int q = 0; q < SEARCH_PER_ITEM; q++)
                place[q] =
                    place[q] * NODE + rank_in_node(trees + start + place[q] * NODE,
                                                   sizeof(KEY) == 8 ? OAR_U64 : OAR_U32, bound[q]);
        }
        const long window = 1L << tree.window_bits;
        bool in_leaves = plan.has_leaves && window >= NODE;
#pragma unroll
        for (int q = 0; q < SEARCH_PER_ITEM; q++) {
            place[q] *= window;
            in_leaves &= place[q] + window <= plan.length;
        }
        for (long step = window / 2; step >= (in_leaves ? NODE : 1); step /= 2) {
            KEY probe[SEARCH_PER_ITEM];
#pragma unroll
            for (int q = 0; q < SEARCH_PER_ITEM; q++)
                probe[q] = TABLE_KEY(row[q], min(place[q] + step, plan.length) - 1);
#pragma unroll
            for (int q = 0; q < SEARCH_PER_ITEM; q++)
                place[q] += probe[q] < bound[q] ? step : 0;
        }
        if (in_leaves) {
#pragma unroll
            for (int q = 0; q < SEARCH_PER_ITEM; q++)
                place[q] +=
                    rank_in_node(DATA(KEY, table) + row[q] + place[q], TABLE_DTYPE, bound[q]);
        }
#pragma unroll
        for (int q = 0; q < SEARCH_PER_ITEM; q++) {
            const long i = first + q * GROUP,
                       answer = past_all[q] ? plan.length : min(place[q], plan.length);
            if (i < end)
                store_answer(DATA(char, out), plan.out_int32, i, answer);
        }
    }
}
