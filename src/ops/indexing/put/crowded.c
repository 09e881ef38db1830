#include "crowded.h"

// One index in SAMPLED is read. An element with FEW_TERMS expects twice CROWDED_HITS of them, and
// one with a few dozen terms almost never has that many.
enum { SAMPLED = 256, CROWDED_HITS = 8, FEW_TERMS = 2 * CROWDED_HITS * SAMPLED };

// The top bits depend on all of `x`.
static uint64_t scatter_bits(uint64_t x) {
    x *= UINT64_C(0x9E3779B97F4A7C15);
    return (x ^ x >> 32) * UINT64_C(0x9E3779B97F4A7C15);
}

oar_status oar_put_is_crowded(const oar_call *call, const oar_put *put, bool *crowded) {
    *crowded = false;
    if (put->reduce != OAR_PUT_ADD || put->dtype < OAR_F16 || put->dtype == OAR_F64 ||
        put->count < FEW_TERMS)
        return OAR_OK;
    const oar_put_strides strides = put->index_strides;
    const int64_t outer = strides.outer ? put->outer : 1, inner = strides.inner ? put->inner : 1;
    const int64_t samples = outer * put->count * inner / SAMPLED;
    const int bucket_bits = 65 - __builtin_clzll((uint64_t)samples);
    uint8_t *hits;
    OAR_WORKSPACE(call, hits, INT64_C(1) << bucket_bits);
    memset(hits, 0, (size_t)1 << bucket_bits);
    for (int64_t sample = 0; sample < samples && !*crowded; sample++) {
        // An uneven step, so that no pattern of the indices can hide from it.
        const int64_t at = sample * SAMPLED + (int64_t)(scatter_bits(sample) >> 32) % SAMPLED;
        const int64_t column = at % inner, along = at / inner % put->count,
                      row = at / inner / put->count;
        const int64_t index =
            oar_load_index(put->indices.data, put->indices.dtype,
                           row * strides.outer + along * strides.along + column * strides.inner);
        const uint64_t element =
            (uint64_t)(row * inner + column) * put->length + index + (index < 0 ? put->length : 0);
        *crowded = ++hits[scatter_bits(element) >> (64 - bucket_bits)] == CROWDED_HITS;
    }
    return OAR_OK;
}
