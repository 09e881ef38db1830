// What the GPU's ways to find quantiles share.
#pragma once

#include "gpu/key.cuh"

#include "ops/selection/quantile/args.h"

namespace gpu::quantile {

constexpr int batch = 8; // loads in flight per thread

struct job {
    const void *x; // [outer, length, inner]
    int64_t rows, length, inner;
    oar_dtype dtype, out_dtype;
    key_codec codec;
    int key_bits;
    void *out; // [spots, rows]
    int64_t *indices;

    __device__ int64_t start(int64_t row) const {
        return inner == 1 ? row * length : row / inner * length * inner + row % inner;
    }

    // Reads up to a batch of elements, `step` apart.
    template <typename Key>
    __device__ void fetch(int64_t first, int64_t step, int count, Key (&bits)[batch]) const {
        const auto fetch_as = [&](auto word) {
            const auto *from = static_cast<const decltype(word) *>(x) + first;
#pragma unroll
            for (int i = 0; i < batch; i++)
                bits[i] = i < count ? from[i * step] : 0;
        };
        if (sizeof(Key) == 8 || key_bits == 32)
            fetch_as(Key());
        else if (key_bits == 16)
            fetch_as(uint16_t());
        else
            fetch_as(uint8_t());
    }

    // A NaN has the key no_entry, whatever its width.
    template <typename Key>
    __device__ bool is_nan(Key key) const {
        return codec.sign && key == no_entry<Key>;
    }

    // Writes the result that lies between the elements of two keys.
    template <typename Key>
    __device__ void blend(int64_t at, Key lower, Key upper, double share, bool has_nan) const {
        const auto value_of = [&](Key key) {
            const uint64_t bits = codec.element<Key>(key);
            return oar_load_f64(&bits, dtype, 0);
        };
        oar_store_f64(out, out_dtype, at,
                      has_nan ? double(NAN) : oar_between(value_of(lower), value_of(upper), share));
    }

    // Writes an element as it is, and its index.
    __device__ void choose(int64_t row, int64_t index) const {
        const int64_t size = key_bits / 8, at = start(row) + index * inner;
#pragma unroll 1
        for (int byte = 0; byte < size; byte++)
            static_cast<char *>(out)[row * size + byte] =
                static_cast<const char *>(x)[at * size + byte];
        indices[row] = index;
    }
};

constexpr int spots_per_launch = 32;

struct spots {
    oar_spot of[spots_per_launch];
    int64_t first, count; // among those of the call
};

// Calls launch(spots) for all that are wanted.
template <typename Launch>
oar_status for_spots(const oar_quantiles &wanted, int64_t length, Launch launch) {
    for (int32_t first = 0; first < wanted.count; first += spots_per_launch) {
        spots some = {{}, first, oar_min_i64(wanted.count - first, spots_per_launch)};
        for (int32_t i = 0; i < some.count; i++)
            some.of[i] = oar_spot_of(&wanted, first + i, length);
        OAR_TRY(launch(some));
    }
    return OAR_OK;
}

// bisect.cu: for rows that the registers of one block can hold.
int64_t most_bisected(oar_dtype dtype);
oar_status bisect_rows(const oar_call *call, const oar_quantiles &wanted, const job &j);

// digits.cu: for dense rows of any length, without indices.
oar_status count_digits(const oar_call *call, const oar_quantiles &wanted, const job &j);

} // namespace gpu::quantile
