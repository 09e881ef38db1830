// For engines that take a group of a tensor's axes only if it merges into one.
#pragma once

#include "core/kernel.h"

// Whether one stride walks axes [first, last) in order. It is in elements, and 0 if the axes hold
// a single element.
static inline bool oar_single_stride(const oar_tensor *x, int first, int last, int64_t *stride) {
    int64_t covered = 1;
    *stride = 0;
    for (int a = last - 1; a >= first; covered *= x->shape[a--]) {
        if (x->shape[a] == 1) // NOLINT(clang-analyzer-core.*): the axes are within the rank
            continue;
        if (covered == 1)
            *stride = x->strides[a];
        else if (x->strides[a] != *stride * covered)
            return false;
    }
    return true;
}
