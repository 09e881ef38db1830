// What the host code and the kernels agree on. Both compile this file.
#pragma once

#include "engines/search/tree.h"

enum {
    OPENCL_NO_FAULT,
    OPENCL_BAD_SORTER,
    OPENCL_BAD_COUNTS,
    OPENCL_BAD_PADDED_COUNTS,
};

typedef struct opencl_fault {
    int64_t values[2]; // for the message
    int32_t kind;
} opencl_fault;

enum {
    COPY_MAX_AXES = 17,
    COPY_BYTES_PER_ITEM = 16,
    YOLO_PER_ITEM = 8,
    SEARCH_PER_ITEM = 4,
    SEARCH_NODE_BYTES = 32,
    SEARCH_TOP_BYTES = 16384,
    COLLECT_LEVELS_PER_LAUNCH = 6,
    COLLECT_TILE = 1024,
    COLLECT_FAN_IN = 16,
};

// Divides numbers below 2^31 by a multiplication and a shift; `multiplier` 0 means by division.
typedef struct opencl_divisor {
    int64_t value;
    uint32_t multiplier, shift;
} opencl_divisor;

// Axes go from the innermost out, and there are at least two. Strides are in elements.
typedef struct opencl_copy_plan {
    int64_t rank;
    opencl_divisor extents[COPY_MAX_AXES];
    int64_t from[COPY_MAX_AXES], to[COPY_MAX_AXES];
} opencl_copy_plan;

// The queries are cut into parts: one per row, or with no top a single one.
typedef struct opencl_search_plan {
    opencl_divisor queries; // per row
    int64_t length, part_size, groups_per_part;
    int64_t depth; // the top has 2^depth slots, of which the first is not used
    int64_t slots; // of one row's tree in workspace; 0 where groups take the top from the table
    oar_search_tree tree;
    int32_t table_dtype, value_dtype;
    int32_t table_size, value_size, sorter_size; // of an element; 0 for no sorter
    int32_t right, out_int32;
    int32_t out_is_created;
    int32_t has_leaves; // the table's aligned nodes can be read whole
} opencl_search_plan;

#ifdef __OPENCL_VERSION__
static inline long quotient(long n, opencl_divisor by) {
    return by.multiplier ? (mul_hi((uint)n, by.multiplier) + (uint)n) >> by.shift : n / by.value;
}

// Keeps the first fault only.
static inline void report_fault(global opencl_fault *record, int kind, long first, long second) {
    if (atomic_cmpxchg(&record->kind, OPENCL_NO_FAULT, kind) == OPENCL_NO_FAULT) {
        record->values[0] = first;
        record->values[1] = second;
    }
}
#else
static inline opencl_divisor opencl_divide_by(int64_t by, int64_t largest_dividend) {
    opencl_divisor divisor = {by, 0, 0};
    if (by <= INT32_MAX && largest_dividend <= INT32_MAX)
        divisor.multiplier = oar_division_multiplier(by, &divisor.shift);
    return divisor;
}
#endif
