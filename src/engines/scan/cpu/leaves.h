// The loops of the scan engine's leaves, for SIMD sources. Every argument after the first is a
// constant that describes the formula. Lanes are moved as words of 4 bytes, whatever their size.
#pragma once

#include "engines/scan/cpu/scan.h"
#include "simd/vec.h"

#define LANE_TEMPLATE "engines/scan/carry_tmpl.h"
#include "simd/for_vectors.h"

typedef vi32 oar_scan_formula(vi32 earlier, vi32 later);

// `summed` is the dtype of the lanes if the formula is a sum, and otherwise OAR_DTYPE_NONE.
VEC_INLINE void oar_scan_take(vi32 *before, vi32 *lost, vi32 total, oar_scan_formula *combine,
                              oar_dtype summed) {
    if (summed == OAR_F32) {
        vf32 sum = (vf32)*before, rest = (vf32)*lost;
        v_add_carefully_f32(&sum, &rest, (vf32)total);
        *before = (vi32)sum, *lost = (vi32)rest;
    } else if (summed == OAR_F64) {
        vf64 sum = (vf64)*before, rest = (vf64)*lost;
        v_add_carefully_f64(&sum, &rest, (vf64)total);
        *before = (vi32)sum, *lost = (vi32)rest;
    } else {
        *before = combine(*before, total);
    }
}

VEC_INLINE void oar_scan_carry(char *before, char *lost, const char *totals, int64_t bytes,
                               oar_scan_formula *combine, vi32 identity, oar_dtype summed) {
    for (int64_t at = 0; at < bytes; at += VEC_BYTES) {
        vi32 all = identity, rest = {0};
        if (totals) {
            all = (vi32)v_load(before + at), rest = (vi32)v_load(lost + at);
            oar_scan_take(&all, &rest, (vi32)v_load(totals + at), combine, summed);
        }
        v_store(before + at, (vu8)all);
        v_store(lost + at, (vu8)rest);
    }
}

// One step in each of the columns, which either `continues` the totals or begins them.
VEC_INLINE void oar_scan_step(const oar_scan_piece p, bool continues, oar_scan_formula *combine) {
    int64_t at = 0;
    for (; at + VEC_BYTES <= p.bytes; at += VEC_BYTES) {
        // The hardware does not foresee the jump from one step of a strip to the next.
        __builtin_prefetch((const char *)((uintptr_t)p.x + p.x_step + at));
        __builtin_prefetch((const char *)((uintptr_t)p.out + p.out_step + at), 1);
        const vi32 x = (vi32)v_load(p.x + at);
        const vi32 total = continues ? combine((vi32)v_load(p.totals + at), x) : x;
        v_store(p.totals + at, (vu8)total);
        v_store(p.out + at, (vu8)combine((vi32)v_load(p.before + at), total));
    }
    if (at < p.bytes) {
        const int rest = (int)(p.bytes - at) & -4;
        const vi32 x = (vi32)v_load_part(p.x + at, rest);
        const vi32 total = continues ? combine((vi32)v_load(p.totals + at), x) : x;
        v_store(p.totals + at, (vu8)total);
        v_store_part(p.out + at, rest, (vu8)combine((vi32)v_load(p.before + at), total));
    }
}

VEC_INLINE void oar_scan_wide(const oar_scan_piece *piece, oar_scan_formula *combine) {
    for (oar_scan_piece p = *piece; p.slabs > 0; p.slabs--)
        for (int64_t step = 0; step < p.steps; step++, p.x += p.x_step, p.out += p.out_step)
            step > 0 || p.resumes ? oar_scan_step(p, true, combine)
                                  : oar_scan_step(p, false, combine);
}

enum { OAR_SCAN_DOUBLINGS = __builtin_ctz(LANES32) };

// A scan within a vector. In each doubling, a word meets the one `from` if its mask is set.
typedef struct oar_scan_network {
    vi32 from[OAR_SCAN_DOUBLINGS], masks[OAR_SCAN_DOUBLINGS];
    int doublings;
} oar_scan_network;

// Each word's position modulo `period`.
VEC_INLINE vi32 oar_scan_phases(int period) {
    const vi32 periods = __builtin_convertvector(
        (__builtin_convertvector(v_iota_i32(), vf32) + 0.5F) * (1.0F / (float)period), vi32);
    return v_iota_i32() - periods * period;
}

// For steps of `bytes`, in slabs of `slab` bytes that share a vector or else fill it.
VEC_INLINE oar_scan_network oar_scan_network_of(int bytes, int slab) {
    const vi32 phases = slab < VEC_BYTES ? oar_scan_phases(slab / 4) : v_iota_i32();
    oar_scan_network network = {0};
#pragma GCC unroll 4
    for (int i = 0; i < OAR_SCAN_DOUBLINGS; i++) {
        network.from[i] = v_iota_i32() - (bytes / 4 << i);
        network.masks[i] = phases >= bytes / 4 << i;
        network.doublings += (bytes << i) + bytes <= slab;
    }
    return network;
}

VEC_INLINE vi32 oar_scan_meet(vi32 earlier, vi32 mask, vi32 v, oar_scan_formula *combine,
                              vi32 identity) {
    return combine((earlier & mask) | (identity & ~mask), v);
}

// With no network, the vector is one column of lanes of `size` bytes. Then the second half of each
// span meets the last lane of the first, which within 16 bytes needs no slow permutation.
VEC_INLINE vi32 oar_scan_vector(vi32 v, const oar_scan_network *network, int size,
                                oar_scan_formula *combine, vi32 identity) {
    const vi32 words = v_iota_i32();
#pragma GCC unroll 4
    for (int i = 0; network && i < OAR_SCAN_DOUBLINGS; i++)
        if (i < network->doublings)
            v = oar_scan_meet(v_permute_i32(v, network->from[i]), network->masks[i], v, combine,
                              identity);
#pragma GCC unroll 4
    for (int half = size / 4; !network && half < LANES32; half *= 2) {
        vu8 doubled, unused;
        v_interleave((vu8)v, (vu8)v, size, &doubled, &unused);
        const vi32 last = half == 1 ? (vi32)((vu64)v << 32)
                          : half == 2
                              ? (vi32)doubled
                              : v_permute_i32(v, (words & -half) - (~words & (size / 4 - 1)) - 1);
        v = oar_scan_meet(last, (words & half) != 0, v, combine, identity);
    }
    return v;
}

// Each vector holds as many whole slabs as fit. Its other words are stored too, and the next store
// puts them right.
VEC_INLINE void oar_scan_small_slabs(const oar_scan_piece p, oar_scan_formula *combine,
                                     vi32 identity) {
    const int slab = (int)(p.steps * p.bytes), advance = VEC_BYTES / slab * slab;
    const oar_scan_network network = oar_scan_network_of((int)p.bytes, slab);
    const int64_t end = p.slabs * slab;
    int64_t at = 0;
    for (; at + VEC_BYTES <= end; at += advance)
        v_store(p.out + at,
                (vu8)oar_scan_vector((vi32)v_load(p.x + at), &network, 0, combine, identity));
    const int rest = (int)(end - at);
    v_store_part(
        p.out + at, rest,
        (vu8)oar_scan_vector((vi32)v_load_part(p.x + at, rest), &network, 0, combine, identity));
}

// Each vector holds whole steps of one slab, and its other words are stored likewise.
VEC_INLINE void oar_scan_large_slabs(const oar_scan_piece *piece, int bytes,
                                     const oar_scan_network *network, oar_scan_formula *combine,
                                     vi32 identity, oar_dtype summed) {
    enum { BLOCK_VECTORS = 16 }; // summed plainly, which is quicker than carefully
    const int64_t slab = piece->steps * bytes, end = piece->slabs * slab;
    const int advance = VEC_BYTES / bytes * bytes;
    const char *x = piece->x;
    char *out = piece->out;
    const vi32 columns = oar_scan_phases(bytes / 4), last_step = columns + (advance - bytes) / 4;
    const vi32 before = v_permute_i32((vi32)v_load(piece->before), columns);
    for (int64_t at = 0, slab_end = slab; at < end; at = slab_end, slab_end += slab) {
        vi32 blocks = identity, lost = {0}, start = before, vectors = identity;
        // Less than a step lies past `advance`, so these vectors end within the slab.
        for (int left = BLOCK_VECTORS; at + advance < slab_end; at += advance) {
            const vi32 v = oar_scan_vector((vi32)v_load(x + at), network, bytes, combine, identity);
            v_store(out + at, (vu8)combine(start, combine(vectors, v)));
            vectors = combine(vectors, v_permute_i32(v, last_step));
            if (--left == 0) {
                oar_scan_take(&blocks, &lost, vectors, combine, summed);
                start = combine(before, blocks), vectors = identity, left = BLOCK_VECTORS;
            }
        }
        const int rest = (int)(slab_end - at) & -4;
        const bool is_last = at + VEC_BYTES > end || slab_end == end;
        vi32 v = (vi32)(is_last ? v_load_part(x + at, rest) : v_load(x + at));
        v = combine(vectors, oar_scan_vector(v, network, bytes, combine, identity));
        if (!is_last) {
            v_store(out + at, (vu8)combine(start, v));
            continue;
        }
        v_store_part(out + at, rest, (vu8)combine(start, v));
        v_store(piece->totals,
                (vu8)combine(blocks, v_permute_i32(v, columns + (rest - bytes) / 4)));
    }
}

VEC_INLINE void oar_scan_narrow(const oar_scan_piece *piece, oar_scan_formula *combine,
                                vi32 identity, oar_dtype summed, int size) {
    if (piece->slabs > 1 && piece->steps * piece->bytes <= VEC_BYTES) {
        oar_scan_small_slabs(*piece, combine, identity);
    } else if (piece->bytes == size) {
        oar_scan_large_slabs(piece, size, NULL, combine, identity, summed);
    } else {
        const oar_scan_network network = oar_scan_network_of((int)piece->bytes, VEC_BYTES);
        oar_scan_large_slabs(piece, (int)piece->bytes, &network, combine, identity, summed);
    }
}

// Defines `name` as the leaves of a formula for lanes of `dtype`.
#define OAR_SCAN_LEAVES(name, combine, identity, dtype, adds)                                      \
    static void name##_narrow(const oar_scan_piece *piece) {                                       \
        oar_scan_narrow(piece, combine, identity, (adds) ? (dtype) : OAR_DTYPE_NONE,               \
                        oar_dtype_size(dtype));                                                    \
    }                                                                                              \
    static void name##_wide(const oar_scan_piece *piece) { oar_scan_wide(piece, combine); }        \
    static void name##_carry(char *before, char *lost, const char *totals, int64_t bytes) {        \
        oar_scan_carry(before, lost, totals, bytes, combine, identity,                             \
                       (adds) ? (dtype) : OAR_DTYPE_NONE);                                         \
    }                                                                                              \
    static const oar_scan_leaves name = {VEC_BYTES, name##_narrow, name##_wide, name##_carry};
