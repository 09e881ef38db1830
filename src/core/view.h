// Checking and describing tensor views.
#pragma once

#include <oarlock/operator.h>

// Far above any memory, and low enough that a count times a small factor cannot overflow.
#define OAR_MAX_ELEMENTS (INT64_C(1) << 48)

// The bytes [begin, end) that a view reaches, counted from its `data`. Empty for an empty view.
typedef struct oar_span {
    int64_t begin, end;
    bool dense;
} oar_span;

// Refuses a view whose dtype, rank, shape or strides make no sense. Does not look at `data`.
oar_status oar_view_measure(const char *name, const oar_tensor *tensor, oar_span *span);
// Refuses a measured view whose data is missing or unaligned.
oar_status oar_view_check_data(const char *name, const oar_tensor *tensor, const oar_span *span,
                               bool handles);
// Refuses a measured view in which two indices could name one element.
oar_status oar_view_check_writable(const char *name, const oar_tensor *tensor);

// Both of the checks above for a dense view with data and elements, as most are. False for any
// other.
static inline bool oar_view_is_plain(const oar_tensor *tensor, oar_span *span) {
    const uint64_t size = (uint64_t)oar_dtype_size(tensor->dtype);
    if ((unsigned)tensor->rank > OAR_MAX_RANK || size == 0 || tensor->offset != 0 ||
        !tensor->data || ((uintptr_t)tensor->data & (size - 1)))
        return false;
    uint64_t count = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        const uint64_t extent = (uint64_t)tensor->shape[axis];
        if (((uint64_t)tensor->strides[axis] != count && extent != 1) ||
            __builtin_mul_overflow(count, extent, &count))
            return false;
    }
    *span = (oar_span){0, (int64_t)(count * size), true};
    return count - 1 < OAR_MAX_ELEMENTS;
}

static inline bool oar_views_overlap(const oar_tensor *a, const oar_span *a_span,
                                     const oar_tensor *b, const oar_span *b_span, bool handles) {
    if (a_span->begin == a_span->end || b_span->begin == b_span->end ||
        (handles && a->data != b->data))
        return false;
    const uintptr_t a_base = (uintptr_t)a->data, b_base = (uintptr_t)b->data;
    return a_base + (uintptr_t)a_span->begin < b_base + (uintptr_t)b_span->end &&
           b_base + (uintptr_t)b_span->begin < a_base + (uintptr_t)a_span->end;
}

static inline bool oar_same_shape(const oar_tensor *a, const oar_tensor *b) {
    bool same = a->rank == b->rank;
    for (int axis = 0; same && axis < a->rank; axis++)
        same = a->shape[axis] == b->shape[axis];
    return same;
}

// `axis` must be in [-rank, rank).
oar_status oar_check_axis(const char *name, int64_t axis, int rank);
// So must each of an integer or a list, with none named twice. With `scalar_has_axis` a 0-d tensor
// passes for one of shape [1].
oar_status oar_check_distinct_axes(const char *name, const oar_arg *axes, int rank,
                                   bool scalar_has_axis);

// Text for messages, valid to the end of the expression: oar_format_shape(t).text.
typedef struct oar_text {
    char text[352];
} oar_text;

oar_text oar_format_ints(const int64_t *values, int count);
oar_text oar_format_shape(const oar_tensor *tensor);
oar_text oar_format_dtypes(uint32_t dtypes);
