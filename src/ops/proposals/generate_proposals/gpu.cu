// Either engine gives each image's kept candidates, and a last kernel decodes those again to pack
// them. A candidate is decoded only once it is among the best.
#include "engines/rank/gpu/engine.cuh"
#include "engines/suppress/gpu/block_nms.cuh"
#include "engines/suppress/gpu/grid_nms.cuh"
#include "engines/suppress/gpu/grid_ranking.cuh"
#include "engines/suppress/gpu/packed_rows.cuh"
#include "math/scalar.h"

#include "args.h"

namespace {

using namespace gpu::nms;

constexpr int flat_threads = 256, block_threads = 512, block_batch = 512;

template <typename Real>
struct proposals {
    using Entry = entry_of<Real>;
    using xywh = std::conditional_t<sizeof(Real) == 4, oar_xywh_f32, oar_xywh_f64>;

    reals<Real> scores, deltas, anchors, variances;
    const void *sizes;
    oar_dtype size_dtype;
    gpu::divisor<uint32_t> per_cell, plane;
    int count, selected; // candidates of one image
    Real offset, min_size;
    entry_format<Entry> format;

    proposals(const oar_generate_proposals_args &args, const oar_proposal_plan &plan)
        : scores(args.scores.tensor), deltas(args.bbox_deltas.tensor), anchors(args.anchors.tensor),
          variances(args.variances.tensor), sizes(oar_tensor_data(args.img_size.tensor)),
          size_dtype(args.img_size.tensor->dtype), per_cell(plan.anchors), plane(plan.plane),
          count(int(plan.anchors * plan.plane)), selected(int(plan.selected)),
          offset(Real(args.pixel_offset.integer)), min_size(Real(args.min_size.real)),
          format(count) {}

    // The entry of an image's i-th score in memory.
    __device__ Entry entry(int64_t image, int i) const {
        const uint32_t number = plane.remainder(i) * per_cell.value + plane.quotient(i);
        return format.make(score_key(scores[image * count + i]), number);
    }

    __device__ Real score(int64_t image, uint32_t number) const {
        return scores[image * count + per_cell.remainder(number) * plane.value +
                      per_cell.quotient(number)];
    }

    // False if the proposal is dropped.
    __device__ bool decode(int64_t image, uint32_t number, box<Real> &corners) const {
        const int64_t step = plane.value, anchor = per_cell.remainder(number);
        const int64_t at = 4 * (image * count + anchor * step) + per_cell.quotient(number);
        const xywh delta = {deltas[at], deltas[at + step], deltas[at + 2 * step],
                            deltas[at + 3 * step]};
        const box<Real> four = variances.box_at(number);
        const Real height = Real(oar_load_f64(sizes, size_dtype, 2 * image));
        const Real width = Real(oar_load_f64(sizes, size_dtype, 2 * image + 1));
        const auto moved = formula<Real, oar_decode_deltas_f32, oar_decode_deltas_f64>(
            anchors.box_at(number), delta, xywh{four.x1, four.y1, four.x2, four.y2}, offset,
            Real(OAR_PROPOSAL_MAX_LOG_GROWTH));
        corners = {formula<Real, oar_clamp_box_f32, oar_clamp_box_f64>(moved, width - offset,
                                                                       height - offset)};
        return formula<Real, oar_proposal_fits_f32, oar_proposal_fits_f64>(corners, offset,
                                                                           min_size, width, height);
    }
};

template <typename Real>
__global__ void __launch_bounds__(block_threads)
    suppress_in_block(const __grid_constant__ proposals<Real> all, oar_nms_rule rule,
                      char *kept_boxes, kept_ranks kept) {
    using Entry = entry_of<Real>;
    using suppressor = block_suppressor<Real>;
    const int64_t image = blockIdx.x;
    char *shared = static_cast<char *>(port::dynamic_shared());
    suppressor nms(shared, kept_boxes + image * suppressor::kept_bytes(rule.limit), rule);
    block_ranking<Entry> best(shared + suppressor::shared_bytes(block_threads), block_batch);
    nms.run(
        best, all.count, all.selected, [&](uint32_t i) { return all.entry(image, int(i)); },
        [&](Entry entry, candidate<Real> &own) {
            return all.decode(image, all.format.index(entry), own.corners);
        },
        [&](int place, Entry entry, const auto &) {
            kept.sources[image * rule.limit + place] = all.format.index(entry);
        });
    if (threadIdx.x == 0)
        kept.counts[image] = nms.kept();
}

template <typename Real>
oar_status keep_by_blocks(const oar_call *call, const proposals<Real> &all, int64_t images,
                          const oar_nms_rule &rule, kept_ranks &kept) {
    using suppressor = block_suppressor<Real>;
    char *kept_boxes = nullptr;
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        memory.take(kept_boxes, images * suppressor::kept_bytes(rule.limit));
        memory.take(kept.sources, images * rule.limit);
        memory.take(kept.counts, images);
    }));
    const size_t bytes = suppressor::shared_bytes(block_threads) +
                         block_ranking<entry_of<Real>>::shared_bytes(block_batch, block_threads);
    return gpu::launch(call, suppress_in_block<Real>, {images, block_threads, bytes}, all, rule,
                       kept_boxes, kept);
}

// The rows of rank_by_counting.
template <typename Real>
struct decoder {
    proposals<Real> all;
    ranked_boxes<Real> ranked;

    __device__ int length(int64_t) const { return all.count; }
    __device__ entry_of<Real> entry(int64_t image, int i) const { return all.entry(image, i); }
    __device__ void place(int64_t image, int rank, entry_of<Real> own) const {
        if (rank < all.selected)
            decode(image, rank, all.format.index(own));
    }

    __device__ void decode(int64_t image, int rank, uint32_t number) const {
        box<Real> corners;
        const bool fits = all.decode(image, number, corners);
        ranked.set(image, rank, fits ? int32_t(number) : -1, corners);
    }
};

template <typename Real>
__global__ void decode_in_order(const __grid_constant__ decoder<Real> to, const int64_t *order) {
    const int selected = to.all.selected;
    for (int64_t i = gpu::grid_thread(); i < to.ranked.segments * selected;
         i += gpu::grid_threads())
        to.decode(i / selected, int(i % selected), uint32_t(order[i]));
}

// Ties go by candidate, so the scores are first put in that order.
oar_status select(const oar_call *call, const oar_tensor *scores, int64_t selected, char *spare,
                  int64_t *order) {
    const int64_t shape[] = {scores->shape[0], scores->shape[1], oar_tensor_extent(scores, 2, 4)};
    oar_tensor source = oar_tensor_view(oar_tensor_data(scores), scores->dtype, 3, shape);
    source.place = call->place;
    oar_tensor target = source;
    if (shape[1] > 1) {
        target.data = spare;
        target.strides[1] = 1;
        target.strides[2] = shape[1];
        OAR_TRY(gpu::relayout(call, &source, &target));
    }
    return gpu::rank::rank_dense(call, target.data, scores->dtype, shape[0], shape[1] * shape[2],
                                 selected, true, nullptr, order);
}

template <typename Real>
oar_status keep_by_grid(const oar_call *call, const proposals<Real> &all, int64_t images,
                        const oar_nms_rule &rule, kept_ranks &kept) {
    const oar_tensor *scores = gpu::args<oar_generate_proposals_args>(call).scores.tensor;
    const bool counts =
        all.count <= counted_most && images * all.count * all.count <= counted_most * counted_most;
    grid_suppressor<Real> nms(call, images, all.selected, rule, false);
    char *spare = nullptr;
    int64_t *order = nullptr;
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        nms.reserve(memory);
        memory.take(nms.output.sources, images * rule.limit);
        memory.take(spare, counts ? 0 : oar_tensor_bytes(scores));
        memory.take(order, counts ? 0 : images * all.selected);
    }));
    kept = nms.output;
    const decoder<Real> to = {all, nms.input};
    if (counts) {
        OAR_TRY(rank_by_counting(call, to, images, all.count));
    } else {
        OAR_TRY(select(call, scores, all.selected, spare, order));
        OAR_TRY(gpu::launch(call, decode_in_order<Real>,
                            {gpu::blocks_for(images * all.selected, flat_threads), flat_threads},
                            to, order));
    }
    return nms.run(call);
}

template <typename Real>
__global__ void __launch_bounds__(1024, 1)
    write_rows(const __grid_constant__ proposals<Real> all, kept_ranks kept, int64_t limit,
               packing pack, reals<Real> rois, reals<Real> probs) {
    pack.run([&](int64_t image) { return kept.counts[image]; },
             [&](int64_t image, int64_t first_row, int rows) {
                 for (int i = threadIdx.x; i < rows; i += int(blockDim.x)) {
                     const uint32_t number =
                         min(uint32_t(kept.sources[image * limit + i]), uint32_t(all.count - 1));
                     const Real score = all.score(image, number);
                     box<Real> corners;
                     all.decode(image, number, corners);
                     rois.set_box(4 * (first_row + i), corners);
                     probs.set(first_row + i, score);
                 }
             },
             [&](int64_t first, int64_t end) {
                 rois.clear(4 * first, 4 * end);
                 probs.clear(first, end);
             });
}

template <typename Real>
oar_status generate(const oar_call *call, const oar_proposal_plan &plan) {
    const auto &args = gpu::args<oar_generate_proposals_args>(call);
    const proposals<Real> all(args, plan);
    const packing pack(call, args.rpn_rois.output, args.rpn_rois_num.output);
    kept_ranks kept = {};
    OAR_TRY(suits_block(all.count, plan.rule.limit)
                ? keep_by_blocks(call, all, pack.images, plan.rule, kept)
                : keep_by_grid(call, all, pack.images, plan.rule, kept));
    return gpu::launch(call, write_rows<Real>, pack.blocks(call, 1024), all, kept, plan.rule.limit,
                       pack, reals<Real>(args.rpn_rois.output),
                       reals<Real>(args.rpn_roi_probs.output));
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_generate_proposals_args>(call);
    const oar_proposal_plan plan = oar_proposal_plan_of(&args);
    if (plan.rule.limit == 0)
        return clear_counts(call, args.rpn_rois_num.output);
    return for_real(plan.rule.dtype,
                    [&](auto real) { return generate<decltype(real)>(call, plan); });
}

} // namespace

OAR_GPU_KERNELS(generate_proposals) = {
    {"generate_proposals", "generate_proposals_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
