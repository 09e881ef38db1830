// argmax and argmin with vectors along a row. Each lane marks where its best came from: in a long
// row only the group of vectors, which is then read again. No branch depends on the data.
#include "engines/reduce/cpu/grades.h"
#include "simd/transpose_lanes.h"

enum {
    GROUP = 4 * VEC_BYTES,
    ALIGNED_FROM = 8 * GROUP,                 // bytes of a span that repay one more group
    MOST_VECTORS = VEC_BYTES == 64 ? 16 : 12, // of a row whose every element has a mark
    BATCH = 16,                               // rows whose lanes are compared together
    AHEAD = 8192
};

// Marks of 16 bits, or of 8 for bytes, can tell the groups of a span and a half apart.
VEC_INLINE int64_t span_bytes(int size) { return (int64_t)GROUP * (size == 1 ? 160 : 1024); }

VEC_INLINE vu8 lower_marks(vu8 marks, uint8_t by, int size) {
    return size == 1 ? marks - by : (vu8)((vu16)marks - by);
}

// INT8_MAX in the lanes of marks.
VEC_INLINE vu8 top_marks(int size) {
    return size == 1 ? INT8_MAX + (vu8){0} : (vu8)(INT8_MAX + (vu16){0});
}

// Leaves the best lanes of `count` vectors side by side from the start of `v`.
VEC_INLINE void gather_best_lanes(vu8 v[BATCH + 1], int count, grading g) {
    const int rounds = __builtin_ctz(VEC_BYTES / g.size);
#pragma GCC unroll 6
    for (int round = 0; round < rounds; round++) {
        v[count] = v[0];
        count = (count + 1) / 2;
#pragma GCC unroll 1
        for (int i = 0; i < count; i++) {
            const vu8 a = v[2 * i], b = v[2 * i + 1];
            vu8 low = (vu8)__builtin_shufflevector((vu64)a, (vu64)b, V_DEAL_EVEN);
            vu8 high = (vu8)__builtin_shufflevector((vu64)a, (vu64)b, V_DEAL_ODD);
            if (g.size << round < 16)
                v_interleave(a, b, g.size << round, &low, &high);
            v[i] = better(low, high, g);
        }
    }
}

VEC_INLINE vu8 splat_lane(const vu8 *v, int lane, int size) {
    switch (size) {
    case 1: return ((const uint8_t *)v)[lane] + (vu8){0};
    case 2: return (vu8)(((const uint16_t *)v)[lane] + (vu16){0});
    case 4: return (vu8)v_splat_i32(((const int32_t *)v)[lane]);
    default: return (vu8)v_splat_i64(((const int64_t *)v)[lane]);
    }
}

// Where `g` expects no NaNs, any are flagged.
VEC_INLINE void load_pair(const char *a, const char *b, grading g, vu8 pair[2], vu8 *nans) {
    pair[0] = grades_of(v_load(a), g), pair[1] = grades_of(v_load(b), g);
    if (v_is_float(g.type) && !g.nans)
        *nans = v_flag_nans(*nans, pair[0], pair[1], g.type);
}

VEC_INLINE vu8 best_of_group(const char *from, grading g, vu8 *nans) {
    vu8 v[4];
    load_pair(from, from + VEC_BYTES, g, v, nans);
    load_pair(from + 2 * VEC_BYTES, from + 3 * VEC_BYTES, g, v + 2, nans);
    return better(better(v[0], v[1], g), better(v[2], v[3], g), g);
}

// The first element of a group that `top` does not beat. If the group has changed and has none, 0.
VEC_INLINE int find_in_group(const char *from, vu8 top, grading g) {
    const int lanes = VEC_BYTES / g.size;
    uint64_t beaten = 0;
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const vu8 v = grades_of(v_load(from + i * VEC_BYTES), g);
        const int first = i * lanes;
        beaten |=
            (g.least ? v_less_bits(top, v, g.type, g.nans) : v_less_bits(v, top, g.type, g.nans))
            << first % 64;
        if (i == 3 || (first + lanes) % 64 == 0) {
            if (~beaten)
                return (first / 64 * 64 + __builtin_ctzll(~beaten)) & (4 * lanes - 1);
            beaten = 0;
        }
    }
    return 0;
}

// Groups but the first and the last begin this much early, to be aligned.
VEC_INLINE int64_t skew_of(const char *from, int64_t bytes) {
    return bytes >= ALIGNED_FROM ? (int64_t)((uintptr_t)from % VEC_BYTES) : 0;
}

VEC_INLINE void prefetch(const char *from, int bytes, bool wanted) {
    if (!wanted)
        return;
#pragma GCC unroll 4
    for (int line = 0; line < bytes; line += 64)
        __builtin_prefetch((const void *)((uintptr_t)from + AHEAD + line));
}

// Marks fall from INT8_MAX, so that the greatest is the first. Here each group has one.
VEC_INLINE leaders scan_groups(const char *from, int64_t bytes, bool ahead, grading g, vu8 *nans) {
    vu8 mark = top_marks(g.size);
    prefetch(from, GROUP, ahead);
    leaders l = {best_of_group(from, g, nans), mark};
    const char *last = from + bytes - GROUP;
    for (from += GROUP - skew_of(from, bytes); from < last; from += GROUP) {
        prefetch(from, GROUP, ahead);
        mark = lower_marks(mark, 1, g.size);
        challenge(&l, best_of_group(from, g, nans), mark, g);
    }
    prefetch(last, GROUP, ahead);
    challenge(&l, best_of_group(last, g, nans), lower_marks(mark, 1, g.size), g);
    return l;
}

// Here each element has one.
VEC_INLINE leaders scan_elements(const char *from, int64_t bytes, bool ahead, grading g,
                                 vu8 *nans) {
    const uint8_t lanes = VEC_BYTES / g.size;
    const vu8 byte_numbers = (vu8)((vu32)v_iota_i32() * 0x04040404 + 0x03020100);
    const vu8 first_marks = g.size == 1
                                ? INT8_MAX - byte_numbers
                                : (vu8)(INT8_MAX - ((vu16)byte_numbers & 0xFF) / (uint16_t)g.size);
    const char *last = from + bytes - VEC_BYTES;
    vu8 ends[2], pair[2], marks = first_marks;
    prefetch(from, 2 * VEC_BYTES, ahead);
    load_pair(from, last, g, ends, nans);
    leaders l = {ends[0], marks};
    for (from += VEC_BYTES; from + VEC_BYTES <= last; from += 2 * VEC_BYTES) {
        prefetch(from + VEC_BYTES, 2 * VEC_BYTES, ahead);
        load_pair(from, from + VEC_BYTES, g, pair, nans);
        challenge(&l, pair[0], marks = lower_marks(marks, lanes, g.size), g);
        challenge(&l, pair[1], marks = lower_marks(marks, lanes, g.size), g);
    }
    if (from < last) {
        load_pair(from, from, g, pair, nans);
        challenge(&l, pair[0], lower_marks(marks, lanes, g.size), g);
    }
    challenge(&l, ends[1],
              lower_marks(first_marks, (uint8_t)((uint64_t)bytes / g.size - lanes), g.size), g);
    return l;
}

// The same stretch of `rows` rows that are `pitch` bytes apart.
typedef struct spans {
    const char *first;
    int64_t pitch, bytes;
    bool prefetch;
    int rows;
} spans;

// Gives the best grade of each span, and its position. False if a NaN turns up that `g` does not
// expect.
VEC_INLINE bool scan_spans(spans s, grading g, vu8 tops[BATCH + 1], int32_t positions[BATCH]) {
    const bool grouped = s.bytes > oar_min_i64(MOST_VECTORS * VEC_BYTES, 256 * g.size);
    vu8 best[BATCH], marks[BATCH + 1], nans = {0};
#pragma GCC unroll 1
    for (int i = 0; i < s.rows; i++) {
        const char *from = s.first + i * s.pitch;
        const leaders l = grouped ? scan_groups(from, s.bytes, s.prefetch, g, &nans)
                                  : scan_elements(from, s.bytes, s.prefetch, g, &nans);
        tops[i] = best[i] = l.best, marks[i] = l.marks;
    }
    if (v_is_float(g.type) && v_bits_m32(v_lt_i32((vi32)nans, v_splat_i32(0))))
        return false;
    gather_best_lanes(tops, s.rows, g);
#pragma GCC unroll 1
    for (int i = 0; i < s.rows; i++)
        marks[i] = if_beats(splat_lane(tops, i, g.size), best[i], g, 0x80 + (vu8){0}, marks[i]);
    gather_best_lanes(marks, s.rows,
                      (grading){.type = g.size == 1 ? OAR_I8 : OAR_I16, .size = g.size});
#pragma GCC unroll 1
    for (int i = 0; i < s.rows; i++) {
        positions[i] = INT8_MAX - (g.size == 1 ? ((const int8_t *)marks)[i]
                                               : ((const int16_t *)marks)[i * g.size / 2]);
        if (!grouped)
            continue;
        const char *from = s.first + i * s.pitch;
        const int64_t start =
            oar_min_i64(oar_max_i64((int64_t)positions[i] * GROUP - skew_of(from, s.bytes), 0),
                        s.bytes - GROUP);
        positions[i] = (int32_t)((uint64_t)start / g.size) +
                       find_in_group(from + start, splat_lane(tops, i, g.size), g);
    }
    return true;
}

// `batch` has whole parts of rows, and only one if that is more than a span.
VEC_INLINE void scan_batch(const oar_reduce_piece *piece, int64_t output, spans batch, grading g) {
    const uint64_t unbeatable = UINT64_MAX >> (g.least ? 0 : 64 - 8 * g.size);
    grading hopeful = g;
    hopeful.nans = false;
    const int64_t span = span_bytes(g.size);
    oar_candidate best = {0, 0};
    spans s = batch;
    for (int64_t at = 0; at < batch.bytes && best.key != unbeatable; at += s.bytes) {
        s.first = batch.first + at;
        s.bytes = batch.bytes - at < span + span / 2 ? batch.bytes - at : span;
        vu8 tops[BATCH + 1];
        int32_t positions[BATCH] = {0};
        if (!scan_spans(s, hopeful, tops, positions))
            scan_spans(s, g, tops, positions);
        if (s.bytes == batch.bytes && piece->pass.out_dtype != OAR_DTYPE_NONE) {
            put_positions(&piece->pass, output, s.rows, positions);
            return;
        }
        const uint64_t key = key_of_grade(tops, g);
        if (at == 0 || key > best.key)
            best = (oar_candidate){key, positions[0] + at / g.size};
    }
    oar_extreme_put(piece, output, best);
}

VEC_INLINE void scan_rows_as(oar_reduce_piece piece, grading g) {
    const oar_reduce_pass *e = &piece.pass;
    spans batch = {NULL, e->inner_stride * g.size, e->length * g.size, piece.prefetch};
    const int most =
        batch.bytes <= span_bytes(g.size) && e->out_dtype != OAR_DTYPE_NONE ? BATCH : 1;
    for (int64_t outer = 0; outer < e->outer; outer++) {
        for (int64_t row = 0; row < e->inner; row += most) {
            batch.first = e->x + outer * e->outer_stride * g.size + row * batch.pitch;
            batch.rows = (int)oar_min_i64(e->inner - row, most);
            scan_batch(&piece, outer * e->inner + row, batch, g);
        }
    }
}

void OAR_SIMD_NAME(oar_extreme_long_rows)(const oar_reduce_piece *piece) {
    WITH_GRADING(&piece->pass, scan_rows_as, *piece);
}
