// The rows of a result of data-dependent length that are past its count.
#pragma once

#include <oarlock/plugin.h>
#include <oarlock/trimmed.h>

// A kernel fills the rows from its count up to this one.
static inline int64_t oar_padding_end(const oar_call *call, int64_t capacity) {
    return call->created & OAR_CALL_TRIMMED ? 0 : capacity;
}
