// A writer for the CPU's compact engine that copies the elements at the listed positions.
#pragma once

#include "engines/compact/cpu/compact.h"

typedef struct oar_picking {
    const char *x;
    char *values;
    int64_t size; // of an element, which may be a whole slice
} oar_picking;

// `user` is an oar_picking.
void oar_pick_elements(const oar_compact_batch *batch, const void *user);
void oar_pad_elements(int64_t begin, int64_t end, const void *user);
