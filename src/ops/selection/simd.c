#include "ops/selection/simd.h"

#include "simd/compress.h"
#include "simd/widths.h"

static void unravel_each(const oar_compact_batch *batch, const oar_unraveller *restrict u) {
    int64_t *restrict row = u->indices + batch->row * u->rank;
    for (int64_t i = 0; i < batch->count; i++, row += u->rank) {
        int64_t position = batch->first + batch->offsets[i];
        for (int axis = u->rank - 1; axis > 0; axis--)
            row[axis] = oar_unravel_axis(u, u->small, axis, &position);
        row[0] = position;
    }
}

// An axis as a tile sees it. Steps from the tile's start are so few that f32 divides them exactly,
// once a long axis is cut down to its last REACH places.
typedef struct tile_axis {
    int32_t start, extent;
    float lead, inverse;
} tile_axis;

enum { REACH = 2 * OAR_COMPACT_TILE, MOST_VECTOR_RANK = 4 };

VEC_INLINE tile_axis tile_axis_of(int64_t start, int64_t extent) {
    const int64_t cut = oar_max_i64(extent - REACH, 0);
    return (tile_axis){(int32_t)start, (int32_t)extent, (float)oar_max_i64(start - cut, 0) + 0.5F,
                       1 / (float)(extent - cut)};
}

// Returns the indices after `steps` along the axis, and leaves the steps along the one before it.
VEC_INLINE vi32 advance(tile_axis axis, vi32 *steps) {
    const vi32 own = *steps;
    *steps = v_truncate_f32((__builtin_convertvector(own, vf32) + axis.lead) * axis.inverse);
    return (vi32)((vu32)own + (uint32_t)axis.start - (vu32)*steps * (uint32_t)axis.extent);
}

VEC_INLINE void store_wide(int64_t *to, vi32 v) {
    v_store(to, (vu8)v_widen_i32(v, false));
    v_store(to + LANES64, (vu8)v_widen_i32(v, true));
}

// For positions below 2^31, and at least a vector of rows. The last vector overlaps the one before.
VEC_INLINE void unravel(const oar_compact_batch *batch, const oar_unraveller *u, int rank) {
    tile_axis axes[MOST_VECTOR_RANK];
    int64_t outermost = batch->first;
    for (int axis = rank - 1; axis > 0; axis--)
        axes[axis] =
            tile_axis_of(oar_unravel_axis(u, true, axis, &outermost), u->axes[axis].extent);
    // Cell c of a vector's rows is in lane c / rank of the indices along axis c % rank.
    vi32 lanes[MOST_VECTOR_RANK], columns[MOST_VECTOR_RANK];
    for (int part = 0; part < rank; part++) {
        lanes[part] = (v_iota_i32() + part * LANES32) / rank;
        columns[part] = (v_iota_i32() + part * LANES32) % rank;
    }
    int64_t *rows = u->indices + batch->row * rank;
    const uint32_t *offsets = batch->offsets;
    for (int64_t next = 0, count = batch->count; next < count; next += LANES32) {
        const int64_t i = oar_min_i64(next, count - LANES32);
        vi32 steps = (vi32)v_load(offsets + i), indices[MOST_VECTOR_RANK];
#pragma GCC unroll 4
        for (int axis = rank - 1; axis > 0; axis--)
            indices[axis] = advance(axes[axis], &steps);
        indices[0] = steps + (int32_t)outermost;
#pragma GCC unroll 4
        for (int part = 0; part < rank; part++) {
            vi32 cells = rank == 1 ? indices[0] : v_permute_i32(indices[0], lanes[part]);
#pragma GCC unroll 4
            for (int axis = 1; axis < rank; axis++)
                cells = v_select_i32(v_eq_i32(columns[part], v_splat_i32(axis)),
                                     v_permute_i32(indices[axis], lanes[part]), cells);
            store_wide(rows + i * rank + part * LANES32, cells);
        }
    }
}

void OAR_SIMD_NAME(oar_unravel)(const oar_compact_batch *batch, const void *user) {
    const oar_unraveller *u = user;
    if (u->rank == 0)
        return;
    switch (u->small && batch->count >= LANES32 ? u->rank : 0) {
    case 1: unravel(batch, u, 1); break;
    case 2: unravel(batch, u, 2); break;
    case 3: unravel(batch, u, 3); break;
    case 4: unravel(batch, u, 4); break;
    default: unravel_each(batch, u); break;
    }
}

// Stores a vector's worth of elements, with those of `lanes` first.
VEC_INLINE void compress(const char *x, int size, uint32_t lanes, char *to) {
    typedef uint8_t vbytes __attribute__((vector_size(LANES32)));
    if (size >= 4) {
        v_store(to, size == 4 ? (vu8)v_compress_f32((vf32)v_load(x), lanes)
                              : (vu8)v_compress_f64((vf64)v_load(x), lanes));
        return;
    }
    vhalves halves = {0};
    if (size == 2)
        memcpy(&halves, x, sizeof halves);
    const vu32 wide = size == 2 ? v_widen_halves(halves) : v_load_u8_as_u32((const uint8_t *)x);
    halves = v_narrow_halves((vu32)v_compress_f32((vf32)wide, lanes));
    const vbytes bytes = __builtin_convertvector(halves, vbytes);
    memcpy(to, size == 2 ? (const void *)&halves : (const void *)&bytes, (size_t)LANES32 * size);
}

// Without `vectors`, `size` need not be a constant.
VEC_INLINE void pick(const oar_compact_batch *batch, const oar_picking *p, int64_t size,
                     bool vectors) {
    const char *x = p->x + batch->first * size;
    char *to = p->values + batch->row * size, *end = to + batch->count * size;
    for (const uint32_t *offset = batch->offsets; offset && to < end; to += size)
        memcpy(to, x + *offset++ * size, (size_t)size);
    const int lanes = size == 8 ? LANES64 : LANES32;
    for (const uint64_t *bits = batch->bits + batch->first / 64; to < end; x += 64 * size) {
        uint64_t word = *bits++;
        // Rows of a later word prove that this one's elements all exist, and cover the surplus.
        if (!vectors || end - to < (__builtin_popcountll(word) + lanes) * size) {
            for (; word && to < end; word &= word - 1, to += size)
                memcpy(to, x + __builtin_ctzll(word) * size, (size_t)size);
        } else if (word == UINT64_MAX) {
            for (int at = 0; at < 64 * size; at += VEC_BYTES, to += VEC_BYTES)
                v_store(to, v_load(x + at));
        } else if (word) {
#pragma GCC unroll 2
            for (int i = 0; i < 64; i += lanes, word >>= lanes) {
                const uint32_t chosen = word & ((1U << lanes) - 1);
                compress(x + i * size, (int)size, chosen, to);
                to += __builtin_popcount(chosen) * size;
            }
        }
    }
}

void OAR_SIMD_NAME(oar_pick)(const oar_compact_batch *batch, const void *user) {
    const oar_picking *p = user;
    const bool vectors = VEC_BYTES > 16; // narrower ones are no faster than scalars
    switch (p->size) {
    case 1: pick(batch, p, 1, vectors); break;
    case 2: pick(batch, p, 2, vectors); break;
    case 4: pick(batch, p, 4, vectors); break;
    case 8: pick(batch, p, 8, vectors); break;
    default: pick(batch, p, p->size, false); break;
    }
}
