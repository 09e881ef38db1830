// Greedy NMS by the whole device, for any number of boxes in each of several segments.
//
//     grid_suppressor<float> nms(call, segments, capacity, rule, labelled, sparse);
//     OAR_TRY(arena::divide(call, [&](arena &memory) { nms.reserve(memory); ... }));
//     ...a kernel calls nms.input.set for each rank...
//     OAR_TRY(nms.run(call));
//     ...a kernel reads nms.output...
//
// Every box first finds, in parallel, the better boxes that it clashes with: all of them within its
// chunk of ranks, and the best few before that. One block per segment then decides a chunk at
// a time. A box that outlives a full list is tested against all kept boxes, so no list is a cap.
//
// Where the threshold adapts, the links are made at the least that it may come to, and each is
// confirmed at the threshold of its box's turn.
#pragma once

#include "engines/suppress/gpu/clash.cuh"
#include "gpu/arena.cuh"

namespace gpu::nms {

// Each array is [segments, capacity], best first.
template <typename Real>
struct ranked_boxes {
    int64_t segments;
    int capacity;
    const int32_t *lengths; // of the segments, or NULL if they are full
    box<Real> *boxes;
    int64_t *labels;  // or NULL
    int32_t *sources; // the caller's number for each box; a negative one takes no part

    __device__ int length(int64_t segment) const { return lengths ? lengths[segment] : capacity; }

    __device__ void set(int64_t segment, int rank, int32_t source, const box<Real> &corners,
                        int64_t label = 0) const {
        const int64_t at = segment * capacity + rank;
        const Real nothing = Real(NAN);
        sources[at] = source;
        boxes[at] = source < 0 ? box<Real>{{nothing, nothing, nothing, nothing}} : corners;
        if (labels)
            labels[at] = label;
    }
};

struct kept_ranks {
    int32_t *counts;  // [segments]
    int32_t *ranks;   // [segments, limit]
    int64_t *sources; // the same boxes by the caller's numbers; NULL unless the caller sets it
};

constexpr int chunk = 1024;
using quad = pack<uint32_t, 4>;

// What each box of a window of ranks clashes with.
struct link_table {
    struct alignas(8) header {
        lane_mask in_warp; // better boxes of the same warp_width ranks
        uint16_t quads;    // which quads of `in_chunk` are not zero; the others are not written
        int16_t listed;    // how many are in `earlier`; -1 for a box that takes no part
    };
    static constexpr int chunk_quads = chunk / 128, most_listed = warp_width;

    int window;
    header *headers; // [segments, window]
    quad *in_chunk; // [segments, chunk_quads, window]: a bit for each other better box of the chunk
    quad *confirmed; // [segments, chunk_quads, chunk]: what holds of `in_chunk`, where it adapts
    quad *earlier;   // [segments, most_listed / 4, window]: the best ranks of earlier chunks
};

// The threshold after each number of kept boxes, as far as it adapts.
template <typename Real>
struct threshold_schedule {
    int steps;    // 0 if it never does
    Real *values; // [steps + 1]

    __device__ Real after(int kept) const { return values[min(kept, steps)]; }
};

// Levels of bounding boxes over each segment's boxes in spatial order, which are level 0. A node
// has warp_width children, and the last level is the children of the root.
template <typename Real>
struct box_tree {
    static constexpr int most_levels = 8;

    int levels; // 0 if there is no tree
    int64_t starts[most_levels + 1];
    box<Real> *boxes; // [segments, starts[levels]]
    int32_t *ranks;   // the least below each node; INT32_MAX for none

    void plan(int capacity);
    void reserve(arena &memory, int64_t segments);
    oar_status build(const oar_call *call, const ranked_boxes<Real> &input) const;
};

template <typename Real>
struct grid_suppressor {
    ranked_boxes<Real> input = {};
    kept_ranks output = {};
    oar_nms_rule rule = {};

    grid_suppressor() = default;
    // There is at least one segment, and the rule's limit is from 1 to `capacity`. Segments that
    // are `sparse` are usually far from full.
    grid_suppressor(const oar_call *call, int64_t segments, int64_t capacity,
                    const oar_nms_rule &by, bool with_labels, bool sparse);

    void reserve(arena &memory);
    oar_status run(const oar_call *call) const;

  private:
    bool labelled = false;
    int tree_from = 0;
    link_table links = {};
    threshold_schedule<Real> schedule = {};
    box_tree<Real> tree = {};
    uint32_t *kept_bits = nullptr; // [segments, capacity in whole chunks / 32]
};

} // namespace gpu::nms
