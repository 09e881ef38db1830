// A count vector: how many consecutive rows of boxes belong to each image.
#pragma once

#include "core/kernel.h"
#include "math/scalar.h"

typedef struct oar_counts {
    const void *data; // NULL: one image has all rows
    oar_dtype dtype;
    bool padded; // the counts may add up to fewer than the rows
    bool mixed;  // there are no counts, as each row names its own image
    int64_t images, rows;
    const char *bad_count; // a message that takes the image, its count and the rows, as long long
    const char *bad_sum;   // one that takes the sum and the rows
} oar_counts;

// The two messages, for the parameters with these names.
#define OAR_COUNTS_MESSAGES(counts, boxes)                                                         \
    counts "[%lld] is %lld; it must be from 0 to the %lld rows of " boxes,                         \
        counts " adds up to %lld, but " boxes " has %lld rows"

static inline oar_counts oar_counts_of(const oar_tensor *vector, int64_t rows, bool padded,
                                       const char *bad_count, const char *bad_sum) {
    const oar_counts counts = {vector ? oar_tensor_data(vector) : NULL,
                               vector ? vector->dtype : OAR_I64,
                               padded,
                               false,
                               vector ? vector->shape[0] : 1,
                               rows,
                               bad_count,
                               bad_sum};
    return counts;
}

OAR_SHARED int64_t oar_count_at(const oar_counts *counts, int64_t image) {
    return counts->data ? oar_load_index(counts->data, counts->dtype, image) : counts->rows;
}

OAR_SHARED bool oar_count_fits(const oar_counts *counts, int64_t count) {
    return count >= 0 && count <= counts->rows;
}

OAR_SHARED bool oar_counts_sum_fits(const oar_counts *counts, int64_t sum) {
    return counts->padded ? sum <= counts->rows : sum == counts->rows;
}

// Checks counts in host memory, and gives the rows in use.
static inline oar_status oar_counts_check(const oar_call *call, const oar_counts *counts,
                                          int64_t *used) {
    *used = counts->mixed ? counts->rows : 0;
    for (int64_t image = 0; !counts->mixed && image < counts->images; image++) {
        const int64_t count = oar_count_at(counts, image);
        if (!oar_count_fits(counts, count))
            return call->host->fail(OAR_BAD_VALUE, counts->bad_count, (long long)image,
                                    (long long)count, (long long)counts->rows);
        *used += count;
    }
    if (oar_counts_sum_fits(counts, *used))
        return OAR_OK;
    return call->host->fail(OAR_BAD_VALUE, counts->bad_sum, (long long)*used,
                            (long long)counts->rows);
}
