// Checking the `dtype` in which an operator is to give positions along an axis.
#pragma once

#include "ops/describe.h"

static inline oar_status oar_check_position_dtype(oar_dtype dtype, int64_t length) {
    if (dtype != OAR_I32 && dtype != OAR_I64)
        return oar_fail(OAR_BAD_TYPE, "dtype is %s; it must be int32 or int64",
                        oar_dtype_name(dtype));
    if (dtype == OAR_I32 && length - 1 > INT32_MAX)
        return oar_fail(OAR_BAD_VALUE,
                        "dtype int32 cannot hold positions among %" PRId64 " elements", length);
    return OAR_OK;
}
