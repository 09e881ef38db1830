// Boxes for the GPU's suppression kernels, and the test of one box against many.
#pragma once

#include "gpu/kernel.cuh"
#include "engines/suppress/suppression.h"

namespace gpu::nms {

// A bit for each lane, and no more.
using warp_bits = std::conditional_t<warp_width == 16, uint16_t, lane_mask>;

// Greedy NMS within a warp, where each lane has a box and the better lanes that it clashes with.
// Starting from any `guess` at the kept lanes, every lane asks whether a kept one blocks it, until
// no answer changes. Each round puts right at least the first lane that is wrong.
__device__ inline lane_mask settle_warp(bool alive, lane_mask blockers, lane_mask guess) {
    for (lane_mask before = ~guess; guess != before;)
        before = guess, guess = port::ballot(alive && !(blockers & guess));
    return guess;
}

// Real is float or double throughout: the type in which the boxes' dtype is computed.
template <typename Real>
using plain_box = std::conditional_t<sizeof(Real) == 4, oar_box_f32, oar_box_f64>;

template <typename Real>
struct alignas(16) box : plain_box<Real> {};

// Only boxes of one label meet. Without classes, leave every label 0.
template <typename Real, typename Label = int32_t>
struct candidate {
    box<Real> corners;
    Label label;
};

// Calls the one of a shared formula's two forms that suits Real.
template <typename Real, auto Narrow, auto Wide, typename... Args>
__device__ auto formula(Args... args) {
    if constexpr (sizeof(Real) == 4)
        return Narrow(args...);
    else
        return Wide(args...);
}

// Calls `body` with a value of the type in which a float dtype is computed.
template <typename Body>
oar_status for_real(oar_dtype dtype, Body body) {
    return dtype == OAR_F64 ? body(double{}) : body(float{});
}

// Elements of any float dtype that is computed in Real, so that one kernel serves three dtypes.
template <typename Real>
struct reals {
    void *data;
    oar_dtype dtype;

    reals() = default;
    explicit reals(const oar_tensor *of) : data(oar_tensor_data(of)), dtype(of->dtype) {}

    __device__ bool are_halves() const { return sizeof(Real) == 4 && dtype != OAR_F32; }

    __device__ Real operator[](int64_t i) const {
        if (!are_halves())
            return static_cast<const Real *>(data)[i];
        const uint16_t bits = static_cast<const uint16_t *>(data)[i];
        return dtype == OAR_F16 ? widen(f16{bits}) : widen(bf16{bits});
    }

    __device__ void set(int64_t i, Real value) const {
        if (!are_halves())
            static_cast<Real *>(data)[i] = value;
        else
            static_cast<uint16_t *>(data)[i] =
                dtype == OAR_F16 ? narrow<f16>(float(value)).bits : narrow<bf16>(float(value)).bits;
    }

    // By the whole grid.
    __device__ void clear(int64_t first, int64_t end) const {
        for (int64_t i = first + grid_thread(); i < end; i += grid_threads())
            set(i, 0);
    }

    // Row `row` of a dense [rows, 4].
    __device__ box<Real> box_at(int64_t row) const {
        if (!are_halves() && reinterpret_cast<uintptr_t>(data) % alignof(box<Real>) == 0)
            return static_cast<const box<Real> *>(data)[row];
        const reals &all = *this;
        return {{all[4 * row], all[4 * row + 1], all[4 * row + 2], all[4 * row + 3]}};
    }

    __device__ void set_box(int64_t first, const box<Real> &corners) const {
        set(first, corners.x1), set(first + 1, corners.y1);
        set(first + 2, corners.x2), set(first + 3, corners.y2);
    }
};

// When two boxes clash.
template <typename Real>
struct criterion {
    oar_iou_variant variant;
    Real threshold, pixel;
    Real of_both; // the share of the sum of two areas that is common to them at the threshold

    criterion() = default;
    __host__ __device__ criterion(double iou_threshold, oar_iou_variant iou_variant)
        : variant(iou_variant), threshold(Real(iou_threshold)), pixel(variant == OAR_IOU_PIXELS),
          of_both(threshold / (1 + threshold)) {}
};

// A search reads boxes in whole groups of this many, past its end too.
constexpr int read_together = 4;

// One box, made ready to meet many. Four comparisons dismiss most of them: with an IoU above t,
// the other box covers more than t of this one's width and height, from whichever side.
template <typename Real>
class probe {
  public:
    __device__ probe(const box<Real> &of, const criterion<Real> &by)
        : own(of), test(by), area(area_of(of)) {
        const Real threshold = test.threshold, pixel = test.pixel;
        // The share leaves room for rounding. Where products underflow, only touching is sure.
        const Real share = threshold * area > OAR_TINY_AREA ? threshold * Real(1 - 0x1p-10) : 0;
        const Real x = max(share * (own.x2 - own.x1 + pixel) - pixel, Real(0));
        const Real y = max(share * (own.y2 - own.y1 + pixel) - pixel, Real(0));
        core = {{own.x1 + x, own.y1 + y, own.x2 - x, own.y2 - y}};
    }

    // A box that clashes with this one touches its core, which may be inverted.
    __device__ const box<Real> &inner() const { return core; }

    // False only if neither `other` nor any box inside it clashes with this one.
    __device__ bool reaches(const box<Real> &other) const {
        const box<Real> whole = other;
        return (whole.x1 <= core.x2) & (whole.y1 <= core.y2) & (core.x1 <= whole.x2) &
               (core.y1 <= whole.y2);
    }

    // Calls near(i) for the boxes of [first, end) that this one reaches, until it returns true.
    // The calls are put off, so that the lanes of a warp make theirs together.
    template <typename Near>
    __device__ bool search(const box<Real> *boxes, int first, int end, Near near) const {
        for (; first < end; first += 32) {
            const int count = min(end - first, 32);
            uint32_t reached = 0;
#pragma unroll 2
            for (int group = 0; group < count; group += read_together) {
                uint32_t bits = 0;
#pragma unroll
                for (int i = 0; i < read_together; i++)
                    bits |= reaches(boxes[first + group + i]) ? 1U << i : 0;
                reached |= bits << group;
            }
            for (reached &= UINT32_MAX >> (32 - count); reached; reached &= reached - 1)
                if (near(first + __ffs(int(reached)) - 1))
                    return true;
        }
        return false;
    }

    // IoU > t where the intersection exceeds t / (1 + t) of both areas together. That needs no
    // division, and decides unless it is so close that rounding might turn it.
    __device__ bool clashes(const box<Real> &other) const {
        const Real width = min(own.x2, other.x2) - max(own.x1, other.x1);
        const Real height = min(own.y2, other.y2) - max(own.y1, other.y1);
        const Real other_area = area_of(other), both = area + other_area;
        const Real excess = fma(width + test.pixel, height + test.pixel, -test.of_both * both);
        if (fabs(excess) > fma(fabs(both), Real(OAR_ESTIMATE_ERROR), Real(OAR_TINY_AREA)))
            return (excess > 0) & (width >= 0) & (height >= 0);
        return formula<Real, oar_clash_f32, oar_clash_f64>(own, area, other, other_area,
                                                           test.threshold, test.variant);
    }

    __device__ Real iou(const box<Real> &other) const {
        return formula<Real, oar_iou_f32, oar_iou_f64>(own, area, other, area_of(other),
                                                       test.variant);
    }

  private:
    // The value of oar_area, with no branch.
    __device__ Real area_of(const box<Real> &any) const {
        return (any.x2 - any.x1 + test.pixel) * (any.y2 - any.y1 + test.pixel);
    }

    box<Real> own, core;
    criterion<Real> test;
    Real area;
};

} // namespace gpu::nms
