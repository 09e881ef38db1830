// What the GPU's two searches share: reading a row, and halving windows of it.
#pragma once

#include "engines/search/gpu/queries.cuh"

#include "engines/index/gpu/bounds.cuh"
#include "gpu/created.cuh"

namespace gpu::search {

constexpr int sector_bytes = 32, block_threads = 256, most_threads = 1024;
constexpr int batch = 4;                    // queries that one thread has in flight
constexpr int64_t longest_unstored = 65536; // rows up to this never get a tree in workspace

template <typename Bits>
struct row_view {
    const Bits *elements;
    int64_t first; // in the sorter

    __device__ row_view(const oar_search &s, int64_t row)
        : elements(reinterpret_cast<const Bits *>(s.table) + row * s.row_stride),
          first(row * s.length) {}

    __device__ Bits at(const oar_search &s, int64_t i) const {
        if (s.sorter)
            i = oar_sorter_at(s.sorter, s.sorter_dtype, first + i, s.length);
        return elements[i * s.stride];
    }
};

// Narrows windows of `window` elements until they have at most `leaf`.
template <typename Tag, typename Limit, typename Index, int Count, typename Load>
__device__ void halve(Index window, Index leaf, const Limit (&limits)[Count],
                      Index (&places)[Count], Load load) {
#pragma unroll 1
    while (window > leaf) {
        const Index half = (window + 1) / 2;
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const Index next = places[i] + half;
            places[i] = Tag::is_below(load(next - 1), limits[i]) ? next : places[i];
        }
        window -= half;
    }
}

struct sorter_guard {
    index_guard indices;
    created_outputs<1> result;

    // Every thread of the grid must call this. If it fails, the result is marked.
    __device__ bool passes() const {
        const bool good = indices.passes();
        if (!good)
            result.mark_undefined();
        return good;
    }
};

inline oar_status guard_sorter(const oar_call *call, const oar_search &s, int64_t blocks,
                               sorter_guard *guard) {
    *guard = {};
    if (!s.sorter)
        return OAR_OK;
    guard->result = created_outputs<1>::of(call);
    return guard_indices(call, oar_sorter_list(&s), blocks, &guard->indices);
}

// For rows below 2^31 - sector_bytes elements, with many queries each.
oar_status search_by_tree(const oar_call *call, const oar_search &s);

} // namespace gpu::search
