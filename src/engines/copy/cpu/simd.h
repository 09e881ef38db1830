// The inner loops of the CPU's copies.
#pragma once

#include "engines/copy/plan.h"
#include "simd/dispatch.h"

// Two axes of a copy.
typedef struct oar_copy_block {
    const char *source;
    char *target;
    oar_copy_axis inner, outer;
    int64_t next_from, next_to; // how far on a block lies that is worth prefetching, or 0
} oar_copy_block;

enum {
    OAR_COPY_BLOCK_BYTES = 8192, // this block and the next stay in the first cache
    OAR_COPY_GRAIN_BYTES = 131072,
    OAR_CACHED_BYTES = 1 << 20, // a copy no larger stays in the second cache, or near it
    OAR_LINE_BYTES = 64,
    OAR_TILE_ROW_BYTES = 16, // of the narrowest tile
    OAR_STREAMED_ROW_BYTES = 256
};

// Whether a copy of so many bytes gains by prefetching its next block. AMD's third cache is close
// enough for the hardware to keep up alone.
static inline bool oar_copy_fetches(const oar_call *call, int64_t bytes) {
    int64_t cached = OAR_CACHED_BYTES;
#ifdef __x86_64__
    cached *= __builtin_cpu_is("amd") ? 12 : 1;
#endif
    return oar_route(call, "copy.prefetch", bytes > cached);
}

static inline bool oar_is_power_of_two(int64_t n) { return (n & (n - 1)) == 0; }

// How many items come before the first line boundary, in rows that all have it in one place; else
// 0.
static inline int64_t oar_items_to_line(const char *row, int64_t pitch, int64_t item) {
    const int64_t bytes = (int64_t)(-(uintptr_t)row % OAR_LINE_BYTES);
    return pitch % OAR_LINE_BYTES == 0 && oar_is_power_of_two(item) && (bytes & (item - 1)) == 0
               ? bytes >> __builtin_ctzll((uint64_t)item)
               : 0;
}

// Whether `move` has a vector loop for the axis: small items that are dense in the target, and
// reversed, every other one or always the same one in the source.
static inline bool oar_copy_is_regular(oar_copy_axis axis, int64_t item, int vector_bytes) {
    enum { ODD_REPEATS = 64 }; // fewer items of 3 or 12 bytes do not repay making their vector
    if (axis.from == 0)
        return axis.to == item && item <= OAR_TILE_ROW_BYTES &&
               axis.extent * item >=
                   (oar_is_power_of_two(item) ? vector_bytes : ODD_REPEATS * item);
    return (axis.from == -item || axis.from == 2 * item) && axis.to == item &&
           item <= OAR_TILE_ROW_BYTES && oar_is_power_of_two(item) &&
           (axis.extent - (axis.from > 0)) * item >= vector_bytes;
}

// Cuts the range evenly, into grains of up to `most` that the threads can share alike. Each is a
// multiple of `multiple`. Does not ask the host where there is one thread, so a task of another
// loop may copy with such a `call` of its own.
static inline void oar_copy_parallel_for(const oar_call *call, int64_t count, int64_t most,
                                         int64_t multiple, oar_range_fn body, void *job) {
    if (call->threads <= 1 || count <= 2 * most) { // two grains are done before a thread could help
        body(job, 0, count, 0);
        return;
    }
    const int64_t least = oar_ceil_div(count, most);
    const int64_t grains = least > call->threads ? oar_round_up(least, call->threads) : least;
    oar_parallel_for(call, count, oar_round_up(oar_ceil_div(count, grains), multiple), body, job);
}

struct oar_weave;
struct oar_weave_block;

// Covers the `size` bytes of a vector, each with its address and its step from cell to cell, by
// windows of `window` bytes: fills in their picks, and the places of the bytes at which they open.
// Returns how many, or 0 if `most` are too few. The arrays may be read for a whole vector, and
// `places` has a spare.
typedef int oar_weave_cover_fn(const intptr_t *addresses, const int64_t *steps, int size,
                               int window, int most, uint8_t (*picks)[64], int *places);
OAR_SIMD_DECLARE(oar_weave_cover_fn, oar_weave_cover);

// Each row has at least a period of cells, and every window may be read.
typedef void oar_weave_pick_fn(const struct oar_weave *weave, const struct oar_weave_block *block);
OAR_SIMD_DECLARE(oar_weave_pick_fn, oar_weave_pick);

typedef struct oar_copy_loops {
    int vector_bytes;
    int window_bytes; // 0 where weaving does not pay; for runs of 4 bytes it is a vector
    void (*move)(const oar_copy_block *block, int64_t item);
    // Of a block that stays in the caches. `item` is 1, 2, 4, 8 or 16, as are `inner.to` and
    // `outer.from`.
    void (*transpose)(const oar_copy_block *block, int64_t item);
    oar_weave_cover_fn *cover;
    oar_weave_pick_fn *weave;
} oar_copy_loops;

OAR_SIMD_DECLARE(const oar_copy_loops, oar_copy_loops);

// The engine. It spoils the plan.
void oar_cpu_copy(const oar_call *call, oar_copy_plan *plan);
// The same for a copy that stays in the caches, on the calling thread. Axes may be left unmerged.
void oar_cpu_copy_cached(const oar_call *call, oar_copy_plan *plan);
