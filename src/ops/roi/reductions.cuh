// The three ways to reduce a bin's pixels. `add` takes one pixel with its `weight`, which `join`
// makes from the weights of its row and its column. A `partial` is the result for one line of
// pixels, and `merge` takes that in.
#pragma once

#include "ops/roi/pooling.cuh"

namespace gpu::roi::forward {

// What the two reductions with a value as their result have in common.
template <typename T>
struct to_value {
    using input = T;
    using output = T;
    using real = wide<T>;
    using weight = real;
    using partial = real;
    static constexpr bool ordered = false; // whether `add` needs the pixels in row-major order

    __device__ static weight weigh(real share, int, int) { return share; }
    __device__ static weight join(weight row, weight column) { return row * column; }
};

template <typename T>
struct weighted_sum : to_value<T> {
    using real = wide<T>;
    static constexpr bool maximum = false;
    real sum;

    __device__ void start(bool, real = 0) { sum = 0; }
    __device__ void add(real weight, real value) { sum = fma(weight, value, sum); }
    __device__ void merge(real weight, real line) { add(weight, line); }
    __device__ real so_far() const { return sum; }
    __device__ T result() const { return narrow<T>(sum); }
};

// fmax ignores NaN, so `sizes` sums the absolute values, and is NaN exactly if one of them is. An
// addition costs less here than a comparison.
template <typename T>
struct greatest_value : to_value<T> {
    using real = wide<T>;
    static constexpr bool maximum = true;
    real greatest, sizes;

    __device__ void start(bool empty, real = 0) {
        greatest = empty ? 0 : real(-INFINITY);
        sizes = 0;
    }
    __device__ void add(real, real value) {
        greatest = fmax(greatest, value);
        sizes += fabs(value);
    }
    __device__ void merge(real weight, real line) { add(weight, line); }
    __device__ real so_far() const { return sizes == sizes ? greatest : sizes; }
    __device__ T result() const { return narrow<T>(so_far()); }
};

// Finds where the first of the greatest pixels lies in its plane, or 2^31 or more for an empty bin.
// A tap's weight is here its row's or its column's term of that position, so `join` adds.
template <typename T>
struct greatest_position {
    using input = T;
    using output = uint32_t;
    using real = wide<T>;
    using weight = uint32_t;
    struct partial {
        real value;
        uint32_t position;
    };
    static constexpr bool maximum = true, ordered = true;
    static constexpr uint32_t nowhere = 1U << 31;
    partial best;

    __device__ static weight weigh(real, int pixel, int pitch) { return weight(pixel * pitch); }
    __device__ static weight join(weight row, weight column) { return row + column; }

    // `first` is the position that the first call of `add` will bring.
    __device__ void start(bool empty, weight first = nowhere) {
        best = {real(-INFINITY), empty ? nowhere : first};
    }
    __device__ static bool beats(real value, real other) {
        return !(value <= other) & (other >= -INFINITY); // NaN beats all but itself
    }
    __device__ void add(weight position, real value) {
        best = beats(value, best.value) ? partial{value, position} : best;
    }
    __device__ void merge(weight across, partial line) {
        line.position += across;
        const bool wins = line.position < best.position ? !beats(best.value, line.value)
                                                        : beats(line.value, best.value);
        best = wins ? line : best;
    }
    __device__ partial so_far() const { return best; }
    __device__ uint32_t result() const { return best.position; }
};

} // namespace gpu::roi::forward
