// What the window engine's kernels share, and the routes that window.cu chooses from.
#pragma once

#include "engines/window/gpu/window.cuh"

#define LANE_TEMPLATE "engines/scan/carry_tmpl.h"
#include "math/for_scalars.h"

namespace gpu::window {

constexpr int block_threads = 256;

enum class fold { sum, max, first_max };

// Whether `later` takes the place of `most`: it is greater, or the first NaN.
template <typename Real>
__device__ bool beats(Real later, Real most) {
    return !(later <= most) && most == most;
}

template <typename Real>
__device__ Real greater(Real a, Real b) {
    return b > a || b != b ? b : a;
}

// A long fold takes its values four at a time.
constexpr int batch = 4;

template <typename Real>
__device__ void fold_batch(bool takes_max, Real &fold, Real &lost, Real a, Real b, Real c, Real d) {
    if (takes_max)
        fold = greater(fold, greater(greater(a, b), greater(c, d)));
    else if constexpr (sizeof(Real) == 4)
        oar_add_carefully_f32(&fold, &lost, (a + b) + (c + d));
    else
        oar_add_carefully_f64(&fold, &lost, (a + b) + (c + d));
}

// Adding 0 leaves one kind of zero, in whatever order the values met.
template <typename T>
__device__ T finished(bool takes_max, wide<T> fold, wide<T> divisor) {
    return narrow<T>(takes_max ? fold + 0 : fold / divisor);
}

// Divides `number` by an extent, and gives the remainder.
__device__ inline int take_digit(uint32_t &number, divisor<uint32_t> extent) {
    const uint32_t whole = number;
    number = extent.quotient(whole);
    return int(whole - number * extent.value);
}

// As oar_intervals, for an axis that `fits`.
struct short_intervals {
    int step, begin, end, least, most;
    divisor<uint32_t> by;

    short_intervals() = default;
    explicit short_intervals(const oar_intervals &all)
        : step(int(all.step)), begin(int(all.begin)), end(int(all.end)), least(int(all.least)),
          most(int(all.most)), by(all.divisor) {}

    static bool fits(const oar_window_axis &axis) {
        const auto reach = [&](const oar_intervals &all) {
            return axis.outputs * all.step + (all.end - all.begin) + all.divisor + all.most;
        };
        return oar_max_i64(reach(axis.taken), reach(axis.counted)) < INT32_MAX / 4;
    }

    struct interval {
        int begin, length;
    };

    // Without `Divides`, the divisor must be 1.
    template <bool Divides>
    __device__ interval at(int i) const {
        int first = max(i * step + begin, least), last = i * step + end;
        if (Divides && by.value > 1) { // then `least` is 0
            first = int(by.quotient(first));
            last = int(by.quotient(last));
        }
        return {first, min(last, most) - first};
    }
};

// A request of halves or f32 whose planes can be indexed in 32 bits.
struct short_windows {
    const void *x;
    void *out;
    int32_t *mask;
    int channels, in_plane, out_plane; // in elements
    float divisor;
    struct axis {
        int inputs, outputs;
        short_intervals taken, counted;

        axis() = default;
        explicit axis(const oar_window_axis &a)
            : inputs(int(a.inputs)), outputs(int(a.outputs)), taken(a.taken), counted(a.counted) {}
    } rows, columns;

    short_windows() = default;
    explicit short_windows(const oar_windows &w)
        : x(w.x), out(w.out), mask(w.mask), channels(int(w.channels)),
          in_plane(int(w.rows.inputs * w.columns.inputs * w.channels)),
          out_plane(int(w.rows.outputs * w.columns.outputs * w.channels)),
          divisor(float(w.divisor)), rows(w.rows), columns(w.columns) {}

    static bool fits(const oar_windows &w) {
        return w.dtype != OAR_F64 && short_intervals::fits(w.rows) &&
               short_intervals::fits(w.columns) &&
               w.rows.inputs * w.columns.inputs * w.channels <= INT32_MAX / 4 &&
               w.planes * w.rows.outputs * w.columns.outputs * w.channels <= INT32_MAX;
    }

    template <bool Divides>
    __device__ float divisor_at(int row, int column) const {
        return divisor != 0 ? divisor
                            : float(rows.counted.at<Divides>(row).length) *
                                  float(columns.counted.at<Divides>(column).length);
    }
};

// Each route takes a request that fits short_windows, and that it says it can serve.
bool strips_serve(const oar_windows &w);
oar_status run_strips(const oar_call *call, const oar_windows &w);
bool bands_serve(const oar_windows &w);
oar_status run_bands(const oar_call *call, const oar_windows &w);

} // namespace gpu::window
