// Writing padded results on the CPU.
#pragma once

#include "core/kernel.h"
#include "math/scalar.h"

// `value` is of the type in which `dtype` is computed.
static inline void oar_store_computed(void *data, oar_dtype dtype, int64_t i, double value) {
    switch (dtype) {
    case OAR_F16: ((uint16_t *)data)[i] = oar_f32_to_f16((float)value); break;
    case OAR_BF16: ((uint16_t *)data)[i] = oar_f32_to_bf16((float)value); break;
    case OAR_F32: ((float *)data)[i] = (float)value; break;
    default: ((double *)data)[i] = value; break;
    }
}

static inline oar_dtype oar_computed_dtype(oar_dtype dtype) {
    return dtype == OAR_F64 ? OAR_F64 : OAR_F32;
}

// Writes box `from` of `boxes`, which are of the type computed in, from element `to` of `data` on.
static inline void oar_store_computed_box(void *data, oar_dtype dtype, int64_t to,
                                          const void *boxes, int64_t from) {
    if (dtype == OAR_F32)
        memcpy((float *)data + to, (const float *)boxes + 4 * from, 4 * sizeof(float));
    else if (dtype == OAR_F64)
        memcpy((double *)data + to, (const double *)boxes + 4 * from, 4 * sizeof(double));
    else
        for (int corner = 0; corner < 4; corner++)
            oar_store_computed(data, dtype, to + corner, ((const float *)boxes)[4 * from + corner]);
}

// Sets every byte of a dense result's padding, which begins at row `first`.
static inline void oar_pad_rows(const oar_call *call, const oar_tensor *rows, int64_t first,
                                int byte) {
    const int64_t row_bytes = oar_tensor_extent(rows, 1, rows->rank) * oar_dtype_size(rows->dtype);
    const int64_t end = oar_padding_end(call, rows->shape[0]);
    if (first < end)
        memset((char *)oar_tensor_data(rows) + first * row_bytes, byte,
               (size_t)((end - first) * row_bytes));
}

// Hands out the next `bytes` of a block, which stays aligned to 64. From NULL it only measures.
static inline void *oar_carve(char *block, size_t *used, size_t bytes) {
    void *part = (void *)((uintptr_t)block + *used);
    *used += (bytes + 63) & ~(size_t)63;
    return part;
}
