// Choosing a weave's windows, and picking from them.
#include "engines/copy/cpu/weave.h"
#include "simd/pick.h"

enum { PLACE_BITS = 6 };

// A key is a byte's address, followed by PLACE_BITS for its place in the vector, so that the least
// key tells both. Opens a window at that byte, and strikes out the keys of all bytes in the window.
// Returns the byte's place, or -1 if none is left.
static int open_window(int64_t *restrict keys, const int64_t *restrict steps, int window,
                       uint8_t *restrict picks) {
    int64_t lowest = INT64_MAX;
    for (int i = 0; i < VEC_BYTES; i++)
        lowest = keys[i] < lowest ? keys[i] : lowest;
    if (lowest == INT64_MAX)
        return -1;
    const int place = (int)(lowest & (VEC_BYTES - 1));
    const int64_t step = steps[place];
    for (int i = 0; i < VEC_BYTES; i++) {
        const int64_t pick = (int64_t)((uint64_t)(keys[i] - (lowest - place)) >> PLACE_BITS);
        const bool inside = (pick < window) & (steps[i] == step);
        picks[i] = (uint8_t)(inside ? pick : OAR_NO_PICK);
        keys[i] = inside ? INT64_MAX : keys[i];
    }
    return place;
}

int OAR_SIMD_NAME(oar_weave_cover)(const intptr_t *addresses, const int64_t *steps, int size,
                                   int window, int most, uint8_t (*picks)[64], int *places) {
    _Alignas(VEC_BYTES) int64_t keys[VEC_BYTES];
    for (int64_t i = 0; i < VEC_BYTES; i++)
        keys[i] =
            i < size ? (int64_t)((uint64_t)addresses[i] << (PLACE_BITS + 1) >> 1) | i : INT64_MAX;
    uint8_t spare[VEC_BYTES];
    for (int used = 0; used <= most; used++) {
        const int place = open_window(keys, steps, window, used < most ? picks[used] : spare);
        if (place < 0)
            return used;
        places[used] = place;
    }
    return 0;
}

VEC_INLINE vu8 pick_windows(const intptr_t *firsts, const intptr_t *steps, const vu8 *picks,
                            intptr_t shift, int64_t cell, int windows, v_picking picking) {
    vu8 woven = {0};
#pragma GCC unroll 8
    for (int w = 0; w < windows; w++)
        woven |= v_pick((const void *)(firsts[w] + shift + cell * steps[w]), picks[w], picking);
    return woven;
}

// A period that falls short of its vector spills into the next, if there is one.
VEC_INLINE void store_last(char *to, int bytes, vu8 v) {
    bytes < VEC_BYTES ? v_store_part(to, bytes, v) : v_store(to, v);
}

// Writes vector `v` of every period in the block, so that its picks stay in registers. A row's last
// period is moved back to fit, as is a period's last vector.
VEC_INLINE void weave_vector(const oar_weave *weave, const oar_weave_block *block, int v,
                             int windows, v_picking picking, bool one_step) {
    const oar_window *own = &weave->windows[v * OAR_WEAVE_WINDOWS];
    const oar_copy_axis rows = block->rows;
    const int64_t period = weave->period, cell_bytes = weave->cell_bytes,
                  last = block->cells - period;
    vu8 picks[OAR_WEAVE_WINDOWS];
    intptr_t firsts[OAR_WEAVE_WINDOWS], steps[OAR_WEAVE_WINDOWS];
#pragma GCC unroll 8
    for (int w = 0; w < windows; w++) {
        picks[w] = v_load(weave->picks[v * OAR_WEAVE_WINDOWS + w]);
        steps[w] = own[one_step ? 0 : w].step;
        firsts[w] = own[w].first + block->shift + block->first * steps[w];
    }
    const int bytes = (int)oar_min_i64(period * cell_bytes, VEC_BYTES);
    char *const target = block->target + oar_min_i64(v * VEC_BYTES, period * cell_bytes - bytes);
    // Each vector's pass prefetches a share of the next block, upwards so that the hardware joins
    // in. Where there are planes, its share is one of them. Where all vectors read the same memory,
    // it is a stretch of that.
    const oar_window fetcher = own[(unsigned)v % (unsigned)windows];
    const int64_t source_period = oar_abs_i64(fetcher.step) * period;
    const bool stretches =
        one_step && weave->vectors > 1 && oar_abs_i64(fetcher.step) == cell_bytes;
    const int64_t fetch_step = stretches ? VEC_BYTES : source_period;
    const int64_t stretch = weave->vectors > 1 ? v * VEC_BYTES * (last / period) : 0;
    const intptr_t next_target = block->next_target + stretch;
    const int64_t fetch_pitch =
        oar_abs_i64(rows.from) < OAR_LINE_BYTES ? OAR_LINE_BYTES : rows.from;
    const intptr_t next_source =
        fetcher.first + block->shift + block->next_shift +
        (block->first + block->next_cells + (fetcher.step < 0 ? last : 0)) * fetcher.step +
        (stretches ? stretch : 0);
    const bool fetches = weave->fetches;
    if (last == 0) {
        for (int64_t row = 0; row < rows.extent; row++) {
            __builtin_prefetch((const void *)(next_source + row * fetch_pitch));
            __builtin_prefetch((const void *)((intptr_t)target + next_target + row * rows.to), 1);
            store_last(target + row * rows.to, bytes,
                       pick_windows(firsts, steps, picks, row * rows.from, 0, windows, picking));
        }
        return;
    }
    for (int64_t row = 0; row < rows.extent; row++) {
        intptr_t fetch = next_source + row * fetch_pitch;
        char *to = target + row * rows.to;
        intptr_t fetch_to = (intptr_t)to + next_target;
        for (int64_t cell = 0; cell < last;
             cell += period, fetch += fetch_step, fetch_to += bytes) {
            if (fetches) {
                __builtin_prefetch((const void *)fetch);
                __builtin_prefetch((const void *)fetch_to, 1);
            }
            v_store(to + cell * cell_bytes,
                    pick_windows(firsts, steps, picks, row * rows.from, cell, windows, picking));
        }
        __builtin_prefetch((const void *)fetch);
        __builtin_prefetch((const void *)fetch_to, 1);
        store_last(to + last * cell_bytes, bytes,
                   pick_windows(firsts, steps, picks, row * rows.from, last, windows, picking));
    }
}

VEC_INLINE void weave_by(const oar_weave *weave, const oar_weave_block *block, int windows,
                         v_picking picking) {
    for (int v = 0; v < weave->vectors; v++)
        weave->one_step ? weave_vector(weave, block, v, windows, picking, true)
                        : weave_vector(weave, block, v, windows, picking, false);
}

VEC_INLINE void weave_vectors(const oar_weave *weave, const oar_weave_block *block, int windows) {
    switch (v_best_picking(weave->unit)) {
    case PICK_BYTES: weave_by(weave, block, windows, PICK_BYTES); break;
    case PICK_PAIRS: weave_by(weave, block, windows, PICK_PAIRS); break;
    case PICK_QUADS: weave_by(weave, block, windows, PICK_QUADS); break;
    case PICK_VBMI: weave_by(weave, block, windows, PICK_VBMI); break;
    }
}

void OAR_SIMD_NAME(oar_weave_pick)(const oar_weave *weave, const oar_weave_block *block) {
    if (!WINDOW_IS_FAST)
        return;
    switch (weave->windows_each) {
    case 1: weave_vectors(weave, block, 1); break;
    case 2: weave_vectors(weave, block, 2); break;
    case 3: weave_vectors(weave, block, 3); break;
    case 4: weave_vectors(weave, block, 4); break;
    case 6: weave_vectors(weave, block, 6); break;
    default: weave_vectors(weave, block, OAR_WEAVE_WINDOWS); break;
    }
}
