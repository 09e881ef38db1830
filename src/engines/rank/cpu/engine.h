// The CPU's selection and sort, for other operators' kernels.
//
// The plain forms run on the calling thread and cannot fail, so they fit inside a parallel loop.
// The `_threaded` forms use the call's threads and workspace, and are for the kernel's own thread.
#pragma once

#include "core/kernel.h"
#include "math/key.h"

// `count` scores of a float dtype, `stride` elements apart.
typedef struct oar_scores {
    const void *data;
    oar_dtype dtype;
    int64_t count, stride;
    // If set, only scores greater than `threshold` take part, which NaN never is. Otherwise NaN is
    // the best score.
    bool thresholded;
    double threshold;
} oar_scores;

// The bytes of scratch that oar_best needs for up to `count` scores and up to `k`: a multiple
// of 64.
size_t oar_best_scratch(int64_t count, int64_t k);

// Writes the indices of the `k` greatest scores, best first and the lower index first among equals,
// and returns how many there are: at most min(k, count), for which `indices` must have room.
// `scratch` is aligned to 64 bytes.
int64_t oar_best(const oar_call *call, const oar_scores *scores, int64_t k, int64_t *indices,
                 void *scratch);
oar_status oar_best_threaded(const oar_call *call, const oar_scores *scores, int64_t k,
                             int64_t *indices, int64_t *found);

// An item orders by its key and then by its index. Invert the key's bits to put the best first.
static inline uint64_t oar_item(uint32_t key, uint32_t index) {
    return (uint64_t)key << 32 | index;
}
static inline uint32_t oar_item_key(uint64_t item) { return (uint32_t)(item >> 32); }
static inline uint32_t oar_item_index(uint64_t item) { return (uint32_t)item; }

// Brings the `k` least of `count` items, which may be any 64-bit words, to the front in ascending
// order. The others follow in no set order, so a later call on them continues the sort. Pass
// `count` as `k` to sort all. Needs no scratch.
void oar_sort_items(const oar_call *call, uint64_t *items, int64_t count, int64_t k);
oar_status oar_sort_items_threaded(const oar_call *call, uint64_t *items, int64_t count, int64_t k);
