// Compares values, not keys, so that it checks key.h too.
#include "ops/order/ranking_ref.h"

#include <math.h>
#include <stdlib.h>

#include "ops/exact_ref.h"

typedef struct element {
    long double value; // holds every 64-bit integer exactly
    int64_t index;
} element;

static int compare(const element *a, const element *b, int direction) {
    const bool a_is_nan = isnan(a->value), b_is_nan = isnan(b->value);
    const int by_value =
        a_is_nan || b_is_nan ? a_is_nan - b_is_nan : (a->value > b->value) - (a->value < b->value);
    return by_value ? by_value * direction : (a->index > b->index) - (a->index < b->index);
}

static int ascending(const void *a, const void *b) { return compare(a, b, 1); }
static int descending(const void *a, const void *b) { return compare(a, b, -1); }

oar_status oar_ranking_ref(const oar_call *call, oar_ranking ranking) {
    const char *x = oar_tensor_data(ranking.x);
    const int64_t length = ranking.length, inner = ranking.inner;
    const int64_t size = oar_dtype_size(ranking.x->dtype);
    element *row;
    OAR_WORKSPACE(call, row, length);
    for (int64_t r = 0; r < ranking.outer * inner; r++) {
        const int64_t from = r / inner * length * inner + r % inner;
        const int64_t to = r / inner * ranking.count * inner + r % inner;
        for (int64_t i = 0; i < length; i++)
            row[i] = (element){oar_load_exact(x, ranking.x->dtype, from + i * inner), i};
        qsort(row, (size_t)length, sizeof *row, ranking.descending ? descending : ascending);
        for (int64_t i = 0; i < ranking.count; i++) {
            const int64_t index = row[ranking.first + i].index;
            if (ranking.indices)
                ranking.indices[to + i * inner] = index;
            if (ranking.values && ranking.x->dtype == OAR_BOOL)
                ((uint8_t *)ranking.values)[to + i * inner] = row[ranking.first + i].value != 0;
            else if (ranking.values)
                memcpy((char *)ranking.values + (to + i * inner) * size,
                       x + (from + index * inner) * size, (size_t)size);
        }
    }
    return OAR_OK;
}
