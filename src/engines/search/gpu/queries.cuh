// The queries of one GPU thread: loading them, turning them into bounds and storing their answers.
#pragma once

#include "engines/search/gpu/keys.cuh"

#include "engines/search/bound.h"
#include "engines/search/search.h"

namespace gpu::search {

template <typename Bits, int Count>
struct bound_set {
    key_of<Bits> keys[Count];
    unsigned last; // bit i: query i goes after every key, which no bound can say

    __device__ void raise(int i, bool inclusive) {
        last |= unsigned(inclusive && keys[i] == Bits(~Bits(0))) << i;
        keys[i] += inclusive;
    }
};

// Queries of another dtype than the table's. Those past `left` are taken as 0.
template <typename Bits, int Count>
__device__ __attribute__((noinline)) bound_set<Bits, Count>
mixed_bounds(const char *values, int left, int size, oar_dtype dtype, oar_dtype table, bool right) {
    oar_exact exact[Count];
    const auto load = [&](auto sample) {
        using Value = decltype(sample);
        Value loaded[Count];
#pragma unroll
        for (int i = 0; i < Count; i++)
            loaded[i] = i * int(blockDim.x) < left
                            ? reinterpret_cast<const Value *>(values)[i * blockDim.x]
                            : 0;
        with_dtype<Value>(dtype, [&](auto tag) {
#pragma unroll
            for (int i = 0; i < Count; i++)
                exact[i] = oar_exact_of(loaded[i], tag.dtype);
        });
    };
    size == 8   ? load(uint64_t{})
    : size == 4 ? load(uint32_t{})
    : size == 2 ? load(uint16_t{})
                : load(uint8_t{});
    bound_set<Bits, Count> bounds = {};
    with_dtype<Bits>(table, [&](auto tag) {
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const oar_bound bound = oar_bound_of(exact[i], tag.dtype, right);
            bounds.keys[i] = key_of<Bits>(bound.key);
            bounds.raise(i, bound.inclusive);
        }
    });
    return bounds;
}

// The queries at `first`, `first + blockDim.x`, ... that are below `end`.
template <typename Bits, int Count>
struct queries {
    int64_t first;
    int left; // end - first, capped
    bound_set<Bits, Count> bounds;

    __device__ bool has(int i) const { return i * int(blockDim.x) < left; }

    // Only starts the loads, so that other work can hide them.
    __device__ queries(const oar_search &s, int64_t from, int64_t end)
        : first(from), left(int(oar_max_i64(oar_min_i64(end - from, INT32_MAX), 0))), bounds() {
        if (s.value_dtype != s.table_dtype)
            return;
#pragma unroll
        for (int i = 0; i < Count; i++)
            if (has(i))
                bounds.keys[i] = (reinterpret_cast<const Bits *>(s.values) + first)[i * blockDim.x];
    }

    __device__ void set_bounds(const oar_search &s) {
        if (s.value_dtype != s.table_dtype) {
            bounds = mixed_bounds<Bits, Count>(s.values + first * s.value_size, left, s.value_size,
                                               s.value_dtype, s.table_dtype, s.right);
            return;
        }
        encode<Bits>(bounds.keys, s.table_dtype);
        if (s.right) {
#pragma unroll
            for (int i = 0; i < Count; i++)
                bounds.raise(i, true);
        }
    }

    template <typename Out, typename Index>
    __device__ void store(Out *out, const Index (&places)[Count]) const {
#pragma unroll
        for (int i = 0; i < Count; i++)
            if (has(i))
                (out + first)[i * blockDim.x] = Out(places[i]);
    }

    template <typename Index>
    __device__ void answer(const oar_search &s, Index (&places)[Count]) const {
        if (bounds.last != 0) {
#pragma unroll
            for (int i = 0; i < Count; i++)
                places[i] = bounds.last >> i & 1 ? Index(s.length) : places[i];
        }
        s.out_int32 ? store(static_cast<int32_t *>(s.out), places)
                    : store(static_cast<int64_t *>(s.out), places);
    }
};

} // namespace gpu::search
