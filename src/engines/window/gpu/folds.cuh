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
    return !(later <= most) && !isnan(most);
}

template <typename Real>
__device__ Real greater(Real a, Real b) {
    return b > a || isnan(b) ? b : a;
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

// Divides numbers of any size that are not negative, and those below 2^31 quickly.
struct long_divisor {
    int64_t value;
    divisor<uint32_t> quick;

    long_divisor() = default;
    explicit long_divisor(int64_t by) : value(by), quick(oar_min_i64(by, int64_t(1) << 31)) {}

    __device__ int64_t quotient(int64_t n) const {
        return n <= INT32_MAX ? quick.quotient(uint32_t(n)) : slowly(n, value);
    }

  private:
    __device__ __attribute__((noinline)) static int64_t slowly(int64_t n, int64_t by) {
        return n / by;
    }
};

// Divides `number` by an extent, and gives the remainder.
template <typename Index, typename Divisor>
__device__ std::make_signed_t<Index> take_digit(Index &number, const Divisor &extent) {
    const Index whole = number;
    number = extent.quotient(whole);
    return whole - number * extent.value;
}

// As oar_intervals.
template <typename Index>
struct intervals {
    Index step, begin, end, least, most;
    std::conditional_t<sizeof(Index) == 4, divisor<uint32_t>, long_divisor> by;

    intervals() = default;
    explicit intervals(const oar_intervals &all)
        : step(Index(all.step)), begin(Index(all.begin)), end(Index(all.end)),
          least(Index(all.least)), most(Index(all.most)), by(all.divisor) {}

    struct interval {
        Index begin, length; // an empty one's length may be negative
    };

    // Without `Divides`, the divisor must be 1.
    template <bool Divides = true>
    __device__ interval at(Index i) const {
        Index first = max(i * step + begin, least), last = i * step + end;
        if (Divides && by.value > 1) { // then `least` is 0
            first = Index(by.quotient(first));
            last = Index(by.quotient(last));
        }
        return {first, min(last, most) - first};
    }
};

// As oar_window_axis.
template <typename Index>
struct axis {
    Index inputs, outputs;
    intervals<Index> taken, counted;

    axis() = default;
    explicit axis(const oar_window_axis &a)
        : inputs(Index(a.inputs)), outputs(Index(a.outputs)), taken(a.taken), counted(a.counted) {}
};

// As oar_windows.
template <typename Index>
struct windows {
    const void *x;
    void *out;
    int32_t *mask;
    bool takes_max;
    Index planes, channels, in_plane, out_plane; // the last two in elements
    std::conditional_t<sizeof(Index) == 4, float, double> divisor;
    axis<Index> rows, columns;

    windows() = default;
    explicit windows(const oar_windows &w)
        : x(w.x), out(w.out), mask(w.mask), takes_max(w.takes_max), planes(Index(w.planes)),
          channels(Index(w.channels)),
          in_plane(Index(w.rows.inputs * w.columns.inputs * w.channels)),
          out_plane(Index(w.rows.outputs * w.columns.outputs * w.channels)),
          divisor(decltype(divisor)(w.divisor)), rows(w.rows), columns(w.columns) {}

    template <typename Real>
    __device__ Real divisor_at(Index row, Index column) const {
        return divisor != 0
                   ? Real(divisor)
                   : Real(rows.counted.at(row).length) * Real(columns.counted.at(column).length);
    }
};

// These routes take halves and f32, in a request that windows<int> can hold.
bool strips_serve(const oar_windows &w);
bool strips_pack(const oar_windows &w); // whether they can take several channels at once
oar_status run_strips(const oar_call *call, const oar_windows &w);
bool bands_serve(const oar_windows &w);
oar_status run_bands(const oar_call *call, const oar_windows &w);

} // namespace gpu::window
