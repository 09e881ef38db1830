// A walk over indices, on the CPU. At each position it pairs an item that the index picks with one
// that comes in order: taking copies the first to the second, and putting goes the other way.
#pragma once

#include "engines/copy/cpu/simd.h"
#include "engines/index/indices.h"

enum {
    OAR_WALK_AXES = 3,
    OAR_WALK_WIDEST_ITEM = 128, // bytes

    OAR_WALK_GROUP = 8,       // items between prefetches
    OAR_WALK_SWEEP = 4096,    // the least bytes by which a sweep is ahead
    OAR_WALK_PACE_BITS = 20,  // of fraction
    OAR_WALK_TURNED_RUN = 64, // items of a line, where the short axes go outside it
};

// Strides are in bytes.
typedef struct oar_walk_axis {
    int64_t extent, picked, ordered, index;
} oar_walk_axis;

typedef struct oar_walk {
    // The caller's part. The innermost axis comes first.
    oar_walk_axis axes[OAR_WALK_AXES];
    const oar_index_list *indices;
    int64_t step, size; // from one index to the next, and of a picked item

    int order[OAR_WALK_AXES]; // of the loops
    bool turned;              // a longer axis has gone inside short ones
    // Picks come in no order that the hardware could foresee, so the walk prefetches in one of two
    // ways. Where the picks use most of their memory, a sweep fetches all of it in order,
    // `sweep_ahead` bytes in front and `pace` bytes (with a fraction) for each item. Otherwise each
    // pick is announced: the index that lies `ahead` is read early, and its item fetched.
    int64_t sweep_ahead;
    uint64_t pace;
    oar_walk_axis ahead;
    // Each group of items fetches one line of the sweep. A group whose indices lie no further than
    // this address does more: it fetches the rest of a fast sweep, or announces. One comparison
    // thus asks both whether there is more to do and whether the indices ahead exist.
    uintptr_t last_fetching;
} oar_walk;

// `cold_bytes` of picked memory are not in the caches yet. A sweep may fetch `most_swept` bytes for
// each item, which must be 0 unless the axes are all there is to walk.
void oar_walk_plan(const oar_call *call, oar_walk *walk, int64_t cold_bytes, int most_swept);

// A box of positions.
typedef struct oar_walk_part {
    char *picked, *ordered;
    const char *indices;
    int64_t extents[OAR_WALK_AXES];
    uintptr_t sweep;
    intptr_t origin; // a put also sweeps the memory this much further on, which it will copy
} oar_walk_part;

// All return false at an index that is out of range. `adds` is OAR_DTYPE_NONE to assign, or an
// unsigned or float dtype other than f16. Items of bf16 are added to f32, and those of f32 to a
// float of the walk's size.
bool oar_walk_take(const oar_walk *walk, const oar_walk_part *part);
bool oar_walk_put(const oar_walk *walk, const oar_walk_part *part, oar_dtype adds);
// Puts f32 where they are greater, or else lesser, than what is there. NaN is the greatest value.
bool oar_walk_put_extremes(const oar_walk *walk, const oar_walk_part *part, bool greatest);

// What a group of items at these addresses does up to `last_fetching`. Such a walk waits for
// memory, so all loops share this one. The sweep is repeated `origin` bytes further on, unless that
// is 0.
void oar_walk_fetch_more(const oar_walk *walk, const char *picked, const char *indices,
                         uintptr_t sweep, uint64_t origin);

// The bytes by which the sweep moves on for each group.
static inline uint64_t oar_walk_group_pace(const oar_walk *walk) {
    return (OAR_WALK_GROUP * walk->pace + (1U << (OAR_WALK_PACE_BITS - 1))) >> OAR_WALK_PACE_BITS;
}

// Where the sweep over `picked` stands after so many items.
static inline uintptr_t oar_walk_sweep(const oar_walk *walk, const char *picked, int64_t items) {
    return (uintptr_t)picked + (uintptr_t)walk->sweep_ahead +
           ((uint64_t)items * walk->pace >> OAR_WALK_PACE_BITS);
}
