// Each image is a segment. A candidate is decoded only once it is among the best, and a last kernel
// decodes the kept ones again to pack them.
#include "engines/suppress/gpu/packed_rows.cuh"
#include "engines/suppress/gpu/suppressor.cuh"
#include "math/scalar.h"

#include "args.h"

namespace {

using namespace gpu::nms;

template <typename Real>
struct proposals : source<Real, entry_of<Real>, supply::all> {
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

    __device__ int length(int64_t) const { return count; }

    // The entry of an image's i-th score in memory.
    __device__ Entry entry(int64_t image, int i) const {
        return format.make(score_key(scores[image * count + i]),
                           plane.remainder(i) * per_cell.value + plane.quotient(i));
    }
    __device__ int32_t number(Entry of) const { return int32_t(format.index(of)); }
    __device__ bool fetch(int64_t image, Entry of, candidate<Real> &own) const {
        return decode(image, format.index(of), own.corners);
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

    // Ties go by candidate, so the scores are first put in that order.
    oar_status order(const oar_call *call, int64_t *numbers) const {
        const int64_t images = gpu::args<oar_generate_proposals_args>(call).scores.tensor->shape[0];
        const int64_t shape[] = {images, per_cell.value, plane.value};
        oar_tensor from = oar_tensor_view(scores.data, scores.dtype, 3, shape);
        from.place = call->place;
        oar_tensor to = from;
        if (shape[1] > 1) {
            char *spare = nullptr;
            OAR_WORKSPACE(call, spare, oar_tensor_bytes(&from));
            to.data = spare, to.strides[1] = 1, to.strides[2] = shape[1];
            OAR_TRY(gpu::relayout(call, &from, &to));
        }
        return gpu::rank::rank_dense(call, to.data, scores.dtype, images, count, selected, true,
                                     nullptr, numbers);
    }
};

template <typename Real>
__global__ void __launch_bounds__(1024, 1)
    write_rows(const __grid_constant__ proposals<Real> all, kept_numbers kept, int64_t limit,
               packing pack, reals<Real> rois, reals<Real> probs) {
    pack.run([&](int64_t image) { return kept.counts[image]; },
             [&](int64_t image, int64_t first_row, int rows) {
                 for (int i = threadIdx.x; i < rows; i += int(blockDim.x)) {
                     const uint32_t number =
                         min(uint32_t(kept.numbers[image * limit + i]), uint32_t(all.count - 1));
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
    suppressor<proposals<Real>> nms(call, {pack.images, all.count, all.selected}, plan.rule);
    OAR_TRY(nms.reserve(call));
    OAR_TRY(nms.run(call, all));
    return gpu::launch(call, write_rows<Real>, pack.blocks(call, 1024), all, nms.kept,
                       plan.rule.limit, pack, reals<Real>(args.rpn_rois.output),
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
