// The compact engine on the CPU.
#pragma once

#include "engines/compact/compact.h"

enum { OAR_COMPACT_TILE = 4096 }; // a batch comes from so many elements

// Rows from `row` on, for the elements at `first + offsets[i]`.
typedef struct oar_compact_batch {
    int64_t row, count, first;
    const uint32_t *offsets;
    const uint64_t *bits; // of the whole tensor: set for each element that is listed
    int64_t end;          // the first listed position of a later tile, or the tensor's end
} oar_compact_batch;

typedef struct oar_compact_writer {
    void (*write)(const oar_compact_batch *batch, const void *user);
    void (*pad)(int64_t begin, int64_t end, const void *user); // rows past the count
    const void *user;
    // If this is not 0, a batch of so many rows or more has no offsets: the writer reads its bits.
    int64_t crowd;
} oar_compact_writer;

oar_status oar_compact_cpu(const oar_call *call, const oar_compaction *compaction,
                           const oar_compact_writer *writer);
