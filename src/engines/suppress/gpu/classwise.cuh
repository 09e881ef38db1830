// The candidates of each image and class, for multiclass_nms3 and matrix_nms. A segment is one
// image's class, and an entry's index is the class times the image's boxes, plus the box.
#pragma once

#include "engines/suppress/gpu/block_plan.cuh"
#include "engines/suppress/gpu/grid_nms.cuh"

namespace gpu::nms {

// An oar_classwise as kernels take it.
template <typename Real>
struct classwise {
    using Entry = entry_of<Real>;

    reals<Real> bboxes, scores;
    bool by_rows;
    // With rois_num: each image's first row and then the rows in use, or -1 there after a fault.
    const int32_t *firsts = nullptr;
    int64_t images, background;
    int classes, boxes, per_class, per_image;
    Real score_threshold;
    entry_format<Entry> format;

    explicit classwise(const oar_classwise &of)
        : bboxes(of.bboxes), scores(of.scores), by_rows(of.by_rows), images(of.images),
          background(of.background), classes(int(of.classes)), boxes(int(of.boxes)),
          per_class(int(of.per_class)), per_image(int(of.per_image)),
          score_threshold(Real(of.score_threshold)), format(of.classes * of.boxes) {}

    __host__ __device__ int64_t segments() const { return images * classes; }
    __device__ bool has_failed() const { return firsts && firsts[images] < 0; }
    __device__ int64_t first_box(int64_t image) const {
        return firsts ? firsts[image] : image * boxes;
    }
    __device__ int boxes_of(int64_t image) const {
        return firsts ? firsts[image + 1] - firsts[image] : boxes;
    }
};

// One segment's scores and boxes.
template <typename Real>
struct class_row {
    using Entry = entry_of<Real>;

    const classwise<Real> &all;
    int64_t image, first_score, first_box;
    int label, length, step;

    __device__ class_row(const classwise<Real> &of, int64_t in_image, int with_label)
        : all(of), image(in_image), label(with_label), length(of.boxes_of(in_image)),
          step(of.by_rows ? of.classes : 1) {
        first_box = all.first_box(image) * step + (all.by_rows ? label : 0);
        first_score = all.by_rows ? first_box : (image * all.classes + label) * length;
    }
    __device__ class_row(const classwise<Real> &of, int64_t segment)
        : class_row(of, segment / of.classes, int(segment % of.classes)) {}

    __device__ Real score(int m) const { return all.scores[first_score + int64_t(m) * step]; }
    __device__ int64_t box_index(int m) const { return first_box + int64_t(m) * step; }
    __device__ box<Real> corners(int m) const { return all.bboxes.box_at(box_index(m)); }

    __device__ Entry entry(Real value, int m) const {
        return all.format.make(score_key(value), label * length + m);
    }
    __device__ Entry entry_if_passing(int m) const {
        const Real value = score(m);
        return value > all.score_threshold ? entry(value, m) : no_entry<Entry>;
    }
    __device__ int box_of(Entry of) const { return int(all.format.index(of)) - label * length; }

    // The boxes to look at: none of the background, or after a fault.
    __device__ int candidates() const {
        return all.has_failed() || label == all.background ? 0 : length;
    }

    // For all threads, as block_plan::stage asks.
    template <typename Add>
    __device__ void offer(Add add) const {
        const auto add_box = [&](Real value, int m) { return add(entry(value, m)); };
        if (!all.scores.are_halves())
            visit<Real>(*this, add_box);
        else if constexpr (sizeof(Real) == 4)
            all.scores.dtype == OAR_F16 ? visit<f16>(*this, add_box) : visit<bf16>(*this, add_box);
    }

  private:
    // Calls add(score, box) for those that pass in this thread's share, until it returns false.
    template <typename T, typename Add>
    __device__ static void visit(const class_row<Real> &row, Add add) {
        constexpr int each = 16 / sizeof(T), together = 4;
        const T *scores = static_cast<const T *>(row.all.scores.data) + row.first_score;
        const int misaligned = int(-reinterpret_cast<uintptr_t>(scores) % 16 / sizeof(T));
        const int head = row.step == 1 ? min(misaligned, row.length) : row.length;
        const int packs = (row.length - head) / each, stride = int(blockDim.x);
        const Real threshold = row.all.score_threshold;
#pragma unroll 1
        for (int first = threadIdx.x; first < packs; first += together * stride) {
            pack<T, each> loaded[together];
#pragma unroll
            for (int i = 0; i < together; i++)
                loaded[i] = reinterpret_cast<const pack<T, each> *>(
                    scores + head)[min(first + i * stride, packs - 1)];
            uint32_t passing = 0;
#pragma unroll
            for (int i = 0; i < together * each; i++)
                passing |= widen(loaded[i / each].items[i % each]) > threshold ? 1U << i : 0;
            for (; passing; passing &= passing - 1) {
                const int i = __ffs(int(passing)) - 1, at = first + i / each * stride;
                const int m = head + at * each + i % each;
                if (at < packs && !add(widen(scores[m]), m))
                    return;
            }
        }
#pragma unroll 1
        for (int i = threadIdx.x; i < row.length - packs * each; i += stride) {
            const int m = i < head ? i : i + packs * each;
            const Real score = widen(scores[int64_t(m) * row.step]);
            if (score > threshold && !add(score, m))
                return;
        }
    }
};

// Writes each segment's `per_class` best candidates to `ranked`, with their places in the image as
// sources, and their number to `lengths`. Also clears `image_totals`.
template <typename Real>
oar_status rank_classes(const oar_call *call, const classwise<Real> &all,
                        const ranked_boxes<Real> &ranked, int32_t *lengths, int32_t *image_totals);

} // namespace gpu::nms
