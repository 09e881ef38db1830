#include "core/view.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/error.h"

static __attribute__((cold, noinline)) oar_status refuse_shape(const char *name,
                                                               const oar_tensor *tensor) {
    return oar_fail(OAR_BAD_VALUE,
                    "%s has shape %s; extents must not be negative, nor hold over 2^48 elements",
                    name, oar_format_shape(tensor).text);
}

static __attribute__((cold, noinline)) oar_status
refuse_strides(const char *name, const oar_tensor *tensor, const char *why) {
    return oar_fail(OAR_BAD_VALUE, "%s has shape %s, strides %s and offset %" PRId64 ", which %s",
                    name, oar_format_shape(tensor).text,
                    oar_format_ints(tensor->strides, tensor->rank).text, tensor->offset, why);
}

oar_status oar_view_measure(const char *name, const oar_tensor *tensor, oar_span *span) {
    const int64_t size = oar_dtype_size(tensor->dtype);
    if (size == 0)
        return oar_fail(OAR_BAD_TYPE, "%s has no valid dtype (%d)", name, (int)tensor->dtype);
    if (tensor->rank < 0 || tensor->rank > OAR_MAX_RANK)
        return oar_fail(OAR_BAD_VALUE, "%s has rank %d; the limit is %d", name, tensor->rank,
                        OAR_MAX_RANK);

    const int64_t farthest = INT64_C(1) << 54; // 16 such steps of 16 bytes still fit in 63 bits
    int64_t count = 1, below = 0, above = 0;
    bool empty = false, dense = true;
    bool too_far = tensor->offset < -farthest || tensor->offset > farthest;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        const int64_t extent = tensor->shape[axis], stride = tensor->strides[axis];
        if (extent < 0)
            return refuse_shape(name, tensor);
        empty |= extent == 0;
        if (extent <= 1)
            continue;
        dense &= stride == count;
        if (__builtin_mul_overflow(count, extent, &count) || count > OAR_MAX_ELEMENTS)
            return refuse_shape(name, tensor);
        int64_t reach;
        if (__builtin_mul_overflow(extent - 1, stride, &reach) || reach < -farthest ||
            reach > farthest)
            too_far = true;
        else if (reach < 0)
            below += reach;
        else
            above += reach;
    }
    if (empty)
        *span = (oar_span){0, 0, true};
    else if (too_far)
        return refuse_strides(name, tensor, "reach past any memory");
    else
        *span =
            (oar_span){tensor->offset + below * size, tensor->offset + (above + 1) * size, dense};
    return OAR_OK;
}

oar_status oar_view_check_data(const char *name, const oar_tensor *tensor, const oar_span *span,
                               bool handles) {
    if (span->begin == span->end)
        return OAR_OK;
    if (!tensor->data)
        return oar_fail(OAR_BAD_VALUE, "%s has elements but its data is NULL", name);
    if (handles && span->begin < 0)
        return refuse_strides(name, tensor, "reach before the start of its memory");
    const unsigned alignment =
        (unsigned)oar_dtype_size(tensor->dtype) >> (tensor->dtype >= OAR_C64);
    const uintptr_t start = (handles ? 0 : (uintptr_t)tensor->data) + (uintptr_t)tensor->offset;
    if (start & (alignment - 1))
        return oar_fail(OAR_BAD_VALUE, "%s is unaligned: %s data must start at a multiple of %u",
                        name, oar_dtype_name(tensor->dtype), alignment);
    return OAR_OK;
}

oar_status oar_view_check_writable(const char *name, const oar_tensor *tensor) {
    // Each axis must step over all that the axes with shorter steps cover.
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] <= 1)
            continue;
        const int64_t step = llabs(tensor->strides[axis]);
        int64_t covered = 0;
        for (int other = 0; other < tensor->rank; other++)
            if (other != axis && tensor->shape[other] > 1 && llabs(tensor->strides[other]) <= step)
                covered += llabs(tensor->strides[other]) * (tensor->shape[other] - 1);
        if (step <= covered)
            return refuse_strides(name, tensor, "make it overlap itself");
    }
    return OAR_OK;
}

oar_status oar_check_axis(const char *name, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s %" PRId64 " is out of range for a tensor of rank %d", name,
                    axis, rank);
}

oar_status oar_check_distinct_axes(const char *name, const oar_arg *axes, int rank,
                                   bool scalar_has_axis) {
    const int64_t *list = axes->kind == OAR_ARG_INT ? &axes->integer : axes->integers;
    const int32_t count = axes->kind == OAR_ARG_INTS ? axes->count : axes->kind == OAR_ARG_INT;
    const int room = rank > 0 || !scalar_has_axis ? rank : 1;
    uint32_t seen = 0;
    for (int32_t i = 0; i < count; i++) {
        if (list[i] < -room || list[i] >= room)
            return oar_check_axis(name, list[i], rank);
        const int axis = (int)(list[i] < 0 ? list[i] + room : list[i]);
        if (seen >> axis & 1)
            return oar_fail(OAR_BAD_VALUE, "%s %s names axis %d twice", name,
                            oar_format_ints(list, count).text, axis);
        seen |= 1U << axis;
    }
    return OAR_OK;
}

oar_text oar_format_ints(const int64_t *values, int count) {
    oar_text result = {"["};
    for (int i = 0; i < count && i < OAR_MAX_RANK; i++)
        oar_append(result.text, sizeof result.text, "%s%" PRId64, i ? ", " : "", values[i]);
    oar_append(result.text, sizeof result.text, "%s]", count > OAR_MAX_RANK ? ", ..." : "");
    return result;
}

oar_text oar_format_shape(const oar_tensor *tensor) {
    return oar_format_ints(tensor->shape, tensor->rank);
}

oar_text oar_format_dtypes(uint32_t dtypes) {
    if ((dtypes & OAR_DTYPES_ALL) == OAR_DTYPES_ALL)
        return (oar_text){"every dtype"};
    oar_text result = {""};
    for (oar_dtype dtype = OAR_BOOL; dtype < OAR_DTYPE_COUNT; dtype++)
        if (dtypes & OAR_DTYPE(dtype))
            oar_append(result.text, sizeof result.text, "%s%s", result.text[0] ? ", " : "",
                       oar_dtype_name(dtype));
    return result;
}
