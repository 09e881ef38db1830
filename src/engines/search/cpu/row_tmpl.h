// Reading the rows of a table as keys of KEY_BITS.
#pragma once

#include "engines/search/cpu/lanes.h"
#include "engines/search/cpu/simd.h"
#include "math/scalar.h"

enum { BLOCK = OAR_SEARCH_BLOCK };

// A row of the table, or the copy of its keys.
typedef struct row_view {
    const char *elements, *sorter;
    int64_t length, step; // the step is in bytes
    oar_dtype dtype, sorter_dtype;
    int size;
} row_view;

VEC_INLINE row_view table_row(const oar_search *s, int64_t row) {
    const char *sorter = s->sorter;
    return (row_view){s->table + row * s->row_stride * s->table_size,
                      sorter ? sorter + row * s->length * oar_dtype_size(s->sorter_dtype) : NULL,
                      s->length,
                      s->stride * s->table_size,
                      s->table_dtype,
                      s->sorter_dtype,
                      s->table_size};
}

VEC_INLINE bool is_contiguous(const row_view *row) {
    return !row->sorter && row->step == row->size;
}

VEC_INLINE uint64_t load_bits(const char *from, int size) {
    switch (size) {
    case 1: return *(const uint8_t *)from;
    case 2: return *(const uint16_t *)from;
    case 4: return *(const uint32_t *)from;
    default: return *(const uint64_t *)from;
    }
}

VEC_INLINE void convert_as(const char *from, oar_dtype dtype, int64_t count, key *keys) {
    const int size = oar_dtype_size(dtype);
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        v_store(keys + i, (vu8)v_load_keys(from + i * size, dtype));
    if (i < count)
        v_store(keys + i, (vu8)v_load_some_keys(from + i * size, dtype, (int)(count - i), KEY_MAX));
}

// Fills the last vector up with KEY_MAX.
static void convert(const char *from, oar_dtype dtype, int64_t count, key *keys) {
    WITH_DTYPE(dtype, constant, convert_as(from, constant, count, keys))
}

// Where the queries of a block lie in different rows: how far each one's is from the first.
typedef struct row_offsets {
    int64_t bytes[BLOCK], indices[BLOCK];
    bool padded; // the table has a line's worth of elements from the start of each of these rows
} row_offsets;

VEC_INLINE void fetch_as(row_view row, oar_dtype dtype, const row_offsets *offsets,
                         const int64_t *places, int64_t ahead, int count, key *keys) {
    const int size = oar_dtype_size(dtype);
    if (row.sorter) {
        int64_t sorted[BLOCK];
        for (int q = 0; q < count; q++)
            sorted[q] =
                oar_sorter_at(row.sorter, row.sorter_dtype,
                              places[q] + ahead + (offsets ? offsets->indices[q] : 0), row.length);
        for (int q = 0; q < count; q++)
            keys[q] = (key)load_bits(
                row.elements + sorted[q] * row.step + (offsets ? offsets->bytes[q] : 0), size);
    } else {
        const char *elements = row.elements + ahead * row.step;
        for (int q = 0; q < count; q++)
            keys[q] = (key)load_bits(
                elements + places[q] * row.step + (offsets ? offsets->bytes[q] : 0), size);
    }
}

VEC_INLINE void encode_as(oar_dtype dtype, int count, key *keys) {
    for (int i = 0; i < count; i += LANES)
        v_store(keys + i, (vu8)v_keys_of_bits((vukey)v_load(keys + i), dtype));
}

// The keys at places[q] + ahead. What follows them in the last vector is arbitrary.
static void fetch(const row_view *row, const row_offsets *offsets, const int64_t *places,
                  int64_t ahead, int count, key *keys) {
    if (KEY_BITS == 64 || row->size == 4)
        fetch_as(*row, KEY_DTYPE, offsets, places, ahead, count, keys);
    else if (row->size == 2)
        fetch_as(*row, OAR_U16, offsets, places, ahead, count, keys);
    else
        fetch_as(*row, OAR_U8, offsets, places, ahead, count, keys);
    WITH_DTYPE(row->dtype, constant, encode_as(constant, count, keys))
}

// The keys at first, first + step, ...; then KEY_MAX up to `slots`, a multiple of LANES.
static void sample(const row_view *row, int64_t first, int64_t step, int64_t count, int64_t slots,
                   key *keys) {
    int64_t filled = count;
    if (step == 1 && is_contiguous(row)) {
        convert(row->elements + first * row->size, row->dtype, count, keys);
    } else {
        for (int64_t done = 0; done < count; done += BLOCK) {
            const int now = (int)oar_min_i64(count - done, BLOCK);
            int64_t places[BLOCK];
            for (int i = 0; i < now; i++)
                places[i] = first + (done + i) * step;
            fetch(row, NULL, places, 0, now, keys + done);
        }
        for (; filled % LANES != 0; filled++)
            keys[filled] = KEY_MAX;
    }
    for (filled = oar_round_up(filled, LANES); filled < slots; filled += LANES)
        v_store(keys + filled, (vu8)v_splat(KEY_MAX));
}
