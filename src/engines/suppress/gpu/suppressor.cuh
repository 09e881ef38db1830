// Greedy NMS of a source's segments (source.cuh): the way into the engine on a GPU.
//
//     suppressor<my_source> nms(call, sizes, rule);
//     OAR_TRY(arena::divide(call, [&](arena &memory) { nms.reserve(memory); ... }));
//     OAR_TRY(nms.run(call, source));
//     ...a kernel reads nms.kept, unless the source delivers...
//
// In general the whole device ranks the candidates (long_ranking.cuh), and then suppresses them
// (grid_nms.cuh). These routes do better for some sizes:
//
//     suppress.blocks     a block for each segment does it all in one launch (block_driver.cuh)
//     suppress.staging    ...and first copies the candidates that pass to shared memory
//     suppress.parts      ...or several blocks divide a segment's labels
//     suppress.counting   short segments are ranked in one launch (grid_ranking.cuh)
//     suppress.dense      the rank engine orders scores that all take part
//     suppress.tree       a tree finds each box's neighbours among very many (box_tree.cu)
#pragma once

#include "engines/suppress/gpu/block_driver.cuh"
#include "engines/suppress/gpu/grid_nms.cuh"
#include "engines/suppress/gpu/long_ranking.cuh"

namespace gpu::nms {

// A source's segments as rows to rank, into the input of a grid_suppressor.
template <typename Source>
struct source_rows {
    using Entry = typename Source::Entry;

    Source source;
    ranked_boxes<typename Source::Real> ranked;
    int32_t *lengths; // those of `ranked`, or NULL
    Entry *entries;   // beside `ranked`, if the source delivers
    kept_numbers kept;
    int64_t limit;

    __device__ int length(int64_t segment) const { return source.length(segment); }
    __device__ Entry entry(int64_t segment, int i) const { return source.entry(segment, i); }

    __device__ void place(int64_t segment, int rank, Entry own) const {
        if (rank >= ranked.capacity)
            return;
        typename Source::item found = {};
        const bool present = source.fetch(segment, own, found);
        int32_t number = rank;
        if constexpr (Source::delivers)
            entries[segment * ranked.capacity + rank] = own;
        else
            number = source.number(own);
        ranked.set(segment, rank, present ? number : -1, found.corners, found.label);
        if (rank < kept.padding_end)
            kept.numbers[segment * limit + rank] = -1;
    }

    __device__ void finish(int64_t segment, int count) const {
        if (lengths && threadIdx.x == 0)
            lengths[segment] = min(count, ranked.capacity);
    }
};

template <typename Source>
__global__ void place_in_order(const __grid_constant__ source_rows<Source> rows,
                               const int64_t *order) {
    const int most = rows.ranked.capacity;
    for (int64_t i = grid_thread(); i < rows.ranked.segments * most; i += grid_threads())
        rows.place(i / most, int(i % most), typename Source::Entry(order ? order[i] : i % most));
}

template <typename Source>
__global__ void __launch_bounds__(1024, 1)
    deliver_kept(const __grid_constant__ source_rows<Source> rows, kept_ranks kept) {
    const int64_t segment = blockIdx.x;
    rows.source.deliver(segment, kept.counts[segment], [&](int place) {
        const int64_t at =
            segment * rows.ranked.capacity + kept.ranks[segment * rows.limit + place];
        return winner<typename Source::Real, typename Source::Entry>{rows.entries[at],
                                                                     rows.ranked.boxes[at]};
    });
}

template <typename Source>
class suppressor {
    using Real = typename Source::Real;
    using Entry = typename Source::Entry;
    static constexpr supply supplies = Source::supplies;

  public:
    kept_numbers kept;

    // Kept numbers go to `outputs` if there are any, and otherwise to workspace.
    suppressor(const oar_call *call, const extents &of, const oar_nms_rule &by,
               const kept_numbers &outputs = {})
        : kept(outputs), sizes(of), rule(by), in_blocks(call, of, by),
          owns_kept(!Source::delivers && !outputs.numbers) {
        const bool is_empty = rule.limit == 0 || sizes.segments == 0;
        by_blocks = Source::allows_blocks &&
                    in_blocks.plan.shared_bytes <= rank::shared_budget(call) &&
                    (is_empty || oar_route(call, "suppress.blocks", blocks_pay(call)));
        if (by_blocks)
            return;
        in_grid = {call, sizes.segments, sizes.most,
                   rule, sizes.labelled, supplies == supply::listed};
        counts = supplies != supply::passing && sizes.longest <= long_row &&
                 oar_route(call, "suppress.counting", counting_pays());
        dense =
            supplies == supply::all && !counts && oar_route(call, "suppress.dense", dense_pays());
    }

    // For an operator that has no workspace of its own.
    oar_status reserve(const oar_call *call) {
        if (by_blocks && !owns_kept && !Source::delivers)
            return OAR_OK;
        return arena::divide(call, [&](arena &memory) { reserve(memory); });
    }

    void reserve(arena &memory) {
        if (owns_kept) {
            memory.take(kept.counts, sizes.segments);
            memory.take(kept.numbers, sizes.segments * rule.limit);
        }
        if (by_blocks)
            return in_blocks.reserve(memory);
        in_grid.reserve(memory);
        if (supplies != supply::all)
            memory.take(lengths, sizes.segments);
        memory.take(entries, Source::delivers ? sizes.segments * sizes.most : 0);
        memory.take(order, dense ? sizes.segments * sizes.most : 0);
    }

    oar_status run(const oar_call *call, const Source &source) {
        if constexpr (Source::allows_blocks)
            if (by_blocks)
                return launch(
                    call, suppress_in_blocks<Source>,
                    {in_blocks.blocks, in_blocks.plan.threads, in_blocks.plan.shared_bytes}, source,
                    in_blocks, kept);
        in_grid.input.lengths = lengths;
        if (!Source::delivers)
            in_grid.output.counts = kept.counts, in_grid.output.sources = kept.numbers;
        const source_rows<Source> rows = {source,  in_grid.input, lengths,
                                          entries, kept,          rule.limit};
        OAR_TRY(rank_rows(call, rows));
        OAR_TRY(in_grid.run(call));
        if constexpr (Source::delivers)
            return launch(call, deliver_kept<Source>,
                          {sizes.segments, rule.limit <= 1024 ? 256 : 1024}, rows, in_grid.output);
        return OAR_OK;
    }

  private:
    extents sizes;
    oar_nms_rule rule;
    block_driver<Source> in_blocks;
    grid_suppressor<Real> in_grid;
    bool owns_kept, by_blocks, counts = false, dense = false;
    int32_t *lengths = nullptr;
    Entry *entries = nullptr;
    int64_t *order = nullptr;

    // A block's time goes with the boxes offered times the boxes kept. The cases are from an H100.
    bool blocks_pay(const oar_call *call) const {
        // The two are level at 1,000 boxes in crowds. For the best 300 of 30,000 a block takes
        // 0.8x.
        constexpr int64_t limit_most = 512, longest_most = 1 << 15;
        // A detector lists few, and seldom reaches its limit: 300, or 1,000 in crowded scenes.
        constexpr int64_t listed_limit_most = 1024;
        // Few classes may each be too much for a block to suppress, or to read.
        constexpr int64_t pairs_most = 1 << 21, read_most = 1 << 18;
        if (supplies == supply::all)
            return rule.limit <= limit_most && sizes.longest <= longest_most;
        if (supplies == supply::listed)
            return rule.limit <= listed_limit_most;
        return !are_few(call, sizes.segments) ||
               (sizes.most * rule.limit < pairs_most && sizes.longest < read_most);
    }

    // Lists are seldom a tenth full, so they may have room for many more pairs: 8 images of YOLOv3.
    bool counting_pays() const {
        constexpr int64_t listed_pairs_most = int64_t(1) << 32;
        const int64_t pairs = sizes.segments * sizes.longest * sizes.longest;
        return pairs <=
               (supplies == supply::listed ? listed_pairs_most : counted_most * counted_most);
    }

    // It gains 1.3x in selecting from 8 x 201,600 anchors, and loses 5% on 63,000. For a whole sort
    // the two are level, but boxes without scores need none.
    bool dense_pays() const {
        constexpr int64_t dense_least = 1 << 18;
        return sizes.most == sizes.longest || sizes.segments * sizes.longest >= dense_least;
    }

    oar_status rank_rows(const oar_call *call, const source_rows<Source> &rows) {
        if constexpr (supplies != supply::passing)
            if (counts)
                return rank_by_counting(call, rows, sizes.segments, sizes.longest);
        if constexpr (supplies == supply::all)
            if (dense) {
                constexpr int threads = 256;
                OAR_TRY(rows.source.order(call, order));
                return launch(call, place_in_order<Source>,
                              {blocks_for(sizes.segments * sizes.most, threads), threads}, rows,
                              order);
            }
        return rank_long_rows(call, rows, sizes.segments, sizes.longest, sizes.most);
    }
};

} // namespace gpu::nms
