// A ranking as the engine's kernels see it, and the methods that rank.cu chooses among.
#pragma once

#include "engines/rank/gpu/engine.cuh"

namespace gpu::rank {

// Where rows lie, in elements. Row r is (r / inner, r % inner) of two batch axes; if there
// are two, the rows number at most 2^31.
struct row_layout {
    int64_t step; // along a row
    int64_t inner, outer_stride, inner_stride;
    divisor<uint32_t> by_inner;

    row_layout() = default;
    row_layout(int64_t along, int64_t between_outer, int64_t inner_rows = 1,
               int64_t between_inner = 0)
        : step(along), inner(inner_rows), outer_stride(between_outer), inner_stride(between_inner),
          by_inner(inner_rows) {}

    static row_layout dense(int64_t length) { return {1, length}; }

    __device__ int64_t start(int64_t row) const {
        if (inner == 1)
            return row * outer_stride;
        const int64_t outer = by_inner.quotient(uint32_t(row));
        return outer * outer_stride + (row - outer * inner) * inner_stride;
    }
};

// Writes the elements of ranks [first, last) of each row.
struct row_job {
    const void *data;
    oar_dtype dtype;
    key_codec codec;
    int64_t rows, length, first, last;
    row_layout in, out;
    void *values;          // or NULL
    int64_t *indices;      // or NULL
    const int64_t *labels; // [rows, length], written in place of the indices; or NULL
    int64_t room;          // bytes of workspace that the steps still to come should stay within

    template <typename Bits>
    __device__ const Bits *row_data(int64_t row) const {
        return static_cast<const Bits *>(data) + in.start(row);
    }

    template <typename Bits>
    __device__ void emit(int64_t row, int64_t rank, key_of<Bits> key, int64_t index) const {
        emit_at<Bits>(out.start(row) + (rank - first) * out.step, row, key, index);
    }

    template <typename Bits>
    __device__ void emit_at(int64_t at, int64_t row, key_of<Bits> key, int64_t index) const {
        if (values)
            static_cast<Bits *>(values)[at] = element<Bits>(row, key, index);
        if (indices)
            indices[at] = label(row, index);
    }

    // Decoding the key saves a scattered read of the input.
    template <typename Bits>
    __device__ Bits element(int64_t row, key_of<Bits> key, int64_t index) const {
        return codec.is_shared<Bits>(key) ? row_data<Bits>(row)[index * in.step]
                                          : codec.element<Bits>(key);
    }

    __device__ int64_t label(int64_t row, int64_t index) const {
        return labels ? labels[row * length + index] : index;
    }
};

// A cost is a time, counted in the elements that one block could visit in it: about 0.2 ns on an
// H100. The factors in each method's cost are fitted to the workloads of `oarlock bench` there.
constexpr int64_t no_plan = INT64_MAX / 4; // the method cannot serve
inline int64_t launch_cost(const oar_call *call) { return 128 * int64_t(limits(call).processors); }
// Of visiting every element once, on the whole device.
inline int64_t sweep_cost(const oar_call *call, const row_job &job) {
    return job.rows * job.length / limits(call).processors;
}

// tile_sort.cu: blocks sort whole rows, or pieces of them that are then merged.
enum class merging { none, by_search, in_pairs };
struct tile_plan {
    merging merge;
    int64_t segment, cost; // a row or a piece takes `segment` slots, a power of two
};
constexpr int64_t shortest_piece = 1024;
tile_plan plan_tiles(const oar_call *call, const row_job &job, merging merge);
oar_status sort_in_tiles(const oar_call *call, const row_job &job, const tile_plan &plan);

// merge_pairs.cu: finishes rows [rows, length] that are sorted in runs of `run`, a power of two.
struct sorted_runs {
    void *values;
    uint32_t *indices; // NULL if the job wants none
};
int64_t pair_merge_cost(const oar_call *call, const row_job &job, int64_t run);
oar_status reserve_runs(const oar_call *call, const row_job &job, sorted_runs &runs);
oar_status merge_in_pairs(const oar_call *call, const row_job &job, sorted_runs runs, int64_t run);

// long_sort.cu: rows of any length, though the cost is no_plan where there is no room.
int64_t radix_sort_cost(const oar_call *call, const row_job &job);
oar_status sort_by_radix(const oar_call *call, const row_job &job);

// rank.cu: sorts whole rows, by the cheapest of the above.
int64_t sort_cost(const oar_call *call, row_job job);
oar_status sort_rows(const oar_call *call, row_job job);

// lane_select.cu: a few ranks of a row that a warp can hold.
bool takes_lanes(const oar_call *call, const row_job &job);
oar_status select_by_lanes(const oar_call *call, const row_job &job);

// tree_select.cu: one block finishes each row. It finds one rank, or gathers all up to the last,
// with or without the help of `levels` of minima of groups of 2^group_bits.
struct tree_plan {
    bool one_rank;
    int levels, group_bits;
    int64_t cost;
};
tree_plan plan_one_rank(const oar_call *call, const row_job &job);
tree_plan plan_block(const oar_call *call, const row_job &job);
tree_plan plan_minima(const oar_call *call, const row_job &job);
oar_status select_by_tree(const oar_call *call, const row_job &job, const tree_plan &plan);

// radix_select.cu: many blocks to a row, for any rank and length.
int64_t radix_select_cost(const oar_call *call, const row_job &job);
oar_status select_by_radix(const oar_call *call, row_job job);

} // namespace gpu::rank
