// collect_fpn_proposals as two merge sorts of unique items: all rows by (key, position), cut to the
// rows kept, and then those by (image, rank). WIDTH is the size of a score, in bytes.

#if WIDTH == 8
typedef ulong2 item;
static inline item make_item(ulong high, uint low) { return (item)(high, low); }
static inline uint high_of(item own) { return own.x; }
static inline uint low_of(item own) { return own.y; }
static inline bool before(item a, item b) { return (a.x < b.x) | ((a.x == b.x) & (a.y < b.y)); }
#else
typedef ulong item;
static inline item make_item(ulong high, uint low) { return high << 32 | low; }
static inline uint high_of(item own) { return own >> 32; }
static inline uint low_of(item own) { return own; }
static inline bool before(item a, item b) { return a < b; }
#endif

#define LAST_ITEM ((item)(ULONG_MAX))

// A launch serves COLLECT_LEVELS_PER_LAUNCH levels, one per row of work-groups.
#define LEVELS(what) what(0), what(1), what(2), what(3), what(4), what(5)
#define COUNTS_LEVEL(n) TENSOR(counts##n), long rows##n
#define ROWS_LEVEL(n) TENSOR(rois##n), TENSOR(scores##n), long rows##n, long first##n
#define PICK(row, a, b)                                                                            \
    (row == 0   ? a##0##b                                                                          \
     : row == 1 ? a##1##b                                                                          \
     : row == 2 ? a##2##b                                                                          \
     : row == 3 ? a##3##b                                                                          \
     : row == 4 ? a##4##b                                                                          \
                : a##5##b)
#define PICK_DATA(row, name) (PICK(row, name, _buffer) + PICK(row, name, _offset))

// `ends` gets each level's running sums, and `bad` whether its counts are wrong.
kernel void sum_counts(LEVELS(COUNTS_LEVEL), long first_level, long images, long count_width,
                       long padded, global int *ends, global int *bad, global opencl_fault *fault) {
    local long sums[GROUP];
    const int row = get_group_id(1), self = get_local_id(0);
    global const char *counts = PICK_DATA(row, counts);
    const long rows = PICK(row, rows, ), level = first_level + row;
    const long share = (images + GROUP - 1) / GROUP, begin = self * share,
               end = min(begin + share, images);
    long sum = 0;
    for (long i = begin; i < end; i++) {
        const ulong count = load_index(counts, count_width, i);
        sum += min(count, (ulong)rows + 1); // a negative count, too, makes the total too large
    }
    sums[self] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int other = 0; other < self && other * share < images; other++)
        sum += sums[other];
    const long total = sum + sums[self];
    for (long i = begin; i < end; i++)
        ends[level * images + i] = sum += load_index(counts, count_width, i);
    if (self == GROUP - 1) {
        bad[level] = padded ? total > rows : total != rows;
        if (bad[level])
            report_fault(fault, padded ? OPENCL_BAD_PADDED_COUNTS : OPENCL_BAD_COUNTS, level, rows);
    }
}

// A row that is padding gets the last key, and `images` as its image.
kernel void gather_rows(LEVELS(ROWS_LEVEL), long first_level, long images, long dtype,
                        global const int *ends, global item *items, global uint *image_of,
                        global BITS *boxes) {
    const int row = get_group_id(1);
    const long i = get_global_id(0), position = PICK(row, first, ) + i;
    if (i >= PICK(row, rows, ))
        return;
    const ulong bits = load_bits(PICK_DATA(row, scores), WIDTH, i);
    vstore4(vload4(i, (global const BITS *)PICK_DATA(row, rois)), position, boxes);
    ends += (first_level + row) * images;
    long image = 0;
    for (long span = images; span > 0; span /= 2)
        if (ends[image + span / 2] <= i)
            image += span - span / 2;
    const ulong key = WIDTH == 8 ? oar_key64(bits, dtype) : oar_key32(bits, dtype);
    items[position] = make_item(image < images ? ~key : ULONG_MAX, position);
    image_of[position] = image;
}

// Sorts each tile. With `image_of`, ranked items first become (image, rank).
kernel void sort_tiles(global const item *from, global item *to, long count,
                       global const uint *image_of) {
    enum { PAIRS = COLLECT_TILE / 2 / GROUP };
    local item tile[COLLECT_TILE];
    const long first = get_group_id(0) * COLLECT_TILE;
    const int self = get_local_id(0);
#pragma unroll
    for (int k = 0; k < 2 * PAIRS; k++) {
        const long at = first + k * GROUP + self;
        const item own = from[min(at, count - 1)];
        const item wanted = image_of ? make_item(image_of[low_of(own)], at) : own;
        tile[k * GROUP + self] = at < count ? wanted : LAST_ITEM;
    }
    for (int size = 2; size <= COLLECT_TILE; size *= 2) {
        for (int gap = size / 2; gap > 0; gap /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            item a[PAIRS], b[PAIRS];
            int low[PAIRS];
#pragma unroll
            for (int k = 0; k < PAIRS; k++) {
                low[k] = 2 * (k * GROUP + self) - ((k * GROUP + self) & (gap - 1));
                a[k] = tile[low[k]], b[k] = tile[low[k] + gap];
            }
#pragma unroll
            for (int k = 0; k < PAIRS; k++)
                if (before(b[k], a[k]) == !(low[k] & size))
                    tile[low[k]] = b[k], tile[low[k] + gap] = a[k];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = self; i < COLLECT_TILE && first + i < count; i += GROUP)
        to[first + i] = tile[i];
}

// Runs start every 2^run_bits items, and only the first `kept` of each matter. Each item counts
// those before it in the runs that merge with its own, and leaves once they are `kept`.
kernel void merge_runs(global const item *from, global item *to, long count, long run_bits,
                       long kept) {
    const long i = get_global_id(0), run = 1L << run_bits;
    if (i >= count || (i & (run - 1)) >= kept)
        return;
    const long first = i & -(run * COLLECT_FAN_IN);
    const item own = from[i];
    uint at[COLLECT_FAN_IN], ends[COLLECT_FAN_IN], rank = 0;
#pragma unroll
    for (int r = 0; r < COLLECT_FAN_IN; r++) {
        at[r] = min(first + r * run, count);
        ends[r] = min(at[r] + min(run, kept), count);
    }
    for (uint step = 0x80000000U >> clz((uint)min(run, kept)); step > 0 && rank < kept; step /= 2) {
        item probes[COLLECT_FAN_IN];
#pragma unroll
        for (int r = 0; r < COLLECT_FAN_IN; r++)
            probes[r] = from[at[r] + step <= ends[r] ? at[r] + step - 1 : (uint)i];
#pragma unroll
        for (int r = 0; r < COLLECT_FAN_IN; r++) {
            const uint passed = before(probes[r], own) ? step : 0;
            at[r] += passed, rank += passed;
        }
    }
    if (rank < kept)
        to[first + rank] = own;
}

// With one image there is no `grouped`, as the ranks are the rows.
kernel void write_rows(global const item *ranked, global const item *grouped,
                       global const uint *image_of, global const BITS *boxes, global const int *bad,
                       long levels, long kept, long images, long created, TENSOR(rois),
                       TENSOR(rois_num)) {
    int failed = 0;
    for (long level = 0; level < levels; level++)
        failed |= bad[level];
    const long i = get_global_id(0);
    if (failed) {
        if (created & 1 && i < kept)
            vstore4((BITS)-1, i, DATA(BITS, rois)); // NaN
        if (created & 2 && i < images)
            DATA(int, rois_num)[i] = -1;
        return;
    }
    if (i < kept) {
        const uint position = low_of(ranked[grouped ? low_of(grouped[i]) : i]);
        vstore4(image_of[position] < images ? vload4(position, boxes) : (BITS)0, i,
                DATA(BITS, rois));
    }
    if (i >= images)
        return;
    long rows[2] = {0, 0}; // before this image, and before the next
    for (long span = kept; span > 0; span /= 2) {
#pragma unroll
        for (int next = 0; next < 2; next++) {
            const long probe = rows[next] + span / 2;
            const uint image = grouped ? high_of(grouped[probe]) : image_of[low_of(ranked[probe])];
            rows[next] += image < i + next ? span - span / 2 : 0;
        }
    }
    DATA(int, rois_num)[i] = rows[1] - rows[0];
}
