#include "ops/selection/picking.h"

static inline __attribute__((always_inline)) void pick(const oar_compact_batch *batch,
                                                       const oar_picking *p, int64_t size) {
    const char *x = p->x + batch->first * size;
    char *restrict values = p->values + batch->row * size;
    const uint32_t *offsets = batch->offsets;
    const int64_t count = batch->count;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memcpy(values + i * size, x + offsets[i] * size, (size_t)size);
}

void oar_pick_elements(const oar_compact_batch *batch, const void *user) {
    const oar_picking *p = user;
    const int64_t lowest = batch->offsets[0], size = p->size;
    if (batch->offsets[batch->count - 1] - lowest + 1 == batch->count) {
        memcpy(p->values + batch->row * size, p->x + (batch->first + lowest) * size,
               (size_t)(batch->count * size));
        return;
    }
    switch (size) {
    case 1: pick(batch, p, 1); break;
    case 2: pick(batch, p, 2); break;
    case 4: pick(batch, p, 4); break;
    case 8: pick(batch, p, 8); break;
    default: pick(batch, p, size); break;
    }
}

void oar_pad_elements(int64_t begin, int64_t end, const void *user) {
    const oar_picking *p = user;
    memset(p->values + begin * p->size, 0, (size_t)((end - begin) * p->size));
}
