// What the GPU kernels of the box operators share.
#pragma once

#include "gpu/kernel.cuh"

#include "math/decode.h"

// Calls the instance of a shared formula for the type in which T is computed.
#define OAR_FORMULA(T, name, ...)                                                                  \
    gpu::boxes::in_precision<T>([&](auto... values) { return oar_##name##_f32(values...); },       \
                                [&](auto... values) { return oar_##name##_f64(values...); },       \
                                __VA_ARGS__)

namespace gpu::boxes {

constexpr int block_threads = 256;

template <typename T, typename Single, typename Double>
using by_precision = std::conditional_t<std::is_same_v<T, double>, Double, Single>;

template <typename T>
using box = by_precision<T, oar_box_f32, oar_box_f64>;

template <typename T>
using xywh = by_precision<T, oar_xywh_f32, oar_xywh_f64>;

template <typename T, typename Single, typename Double, typename... Values>
__device__ auto in_precision(Single for_f32, Double for_f64, Values... values) {
    if constexpr (std::is_same_v<T, double>)
        return for_f64(values...);
    else
        return for_f32(values...);
}

template <typename T>
box<T> four_of(const double *values) {
    return {wide<T>(values[0]), wide<T>(values[1]), wide<T>(values[2]), wide<T>(values[3])};
}

// A dense tensor of boxes. One moves in a single instruction where the address allows.
template <typename T>
struct rows {
    using row = pack<T, 4>;
    row *packed; // NULL unless aligned
    T *elements; // NULL for an absent tensor

    rows() = default;
    explicit rows(const oar_tensor *tensor) : packed(nullptr), elements(data<T>(tensor)) {
        if (aligned(alignof(row), elements))
            packed = reinterpret_cast<row *>(elements);
    }

    __device__ row load_stored(int64_t i) const {
        const T *at = elements + 4 * i;
        return packed ? packed[i] : row{{at[0], at[1], at[2], at[3]}};
    }

    static __device__ box<T> widened(row read) {
        return {widen(read.items[0]), widen(read.items[1]), widen(read.items[2]),
                widen(read.items[3])};
    }

    __device__ box<T> load(int64_t i) const { return widened(load_stored(i)); }

    __device__ void store(int64_t i, box<T> value) const {
        const row stored = {
            {narrow<T>(value.x1), narrow<T>(value.y1), narrow<T>(value.x2), narrow<T>(value.y2)}};
        if (packed) {
            packed[i] = stored;
            return;
        }
#pragma unroll
        for (int k = 0; k < 4; k++)
            elements[4 * i + k] = stored.items[k];
    }
};

// Divides numbers below `bound`: by a multiplication, unless they need 64 bits.
struct splitter {
    struct parts {
        int64_t quotient, remainder;
    };
    int64_t by;
    divisor<uint32_t> small;
    bool is_small;

    splitter() = default;
    splitter(int64_t value, int64_t bound)
        : by(value), small(1), is_small(oar_max_i64(value, bound) <= INT32_MAX) {
        if (is_small)
            small = divisor<uint32_t>(value);
    }

    __device__ parts operator()(int64_t n) const {
        const int64_t quotient = is_small ? small.quotient(uint32_t(n)) : n / by;
        return {quotient, n - quotient * by};
    }
};

// Shares out a batch of matrices. A thread keeps to one column, so that it loads that column's box
// once, and visits rows `groups` apart, so that neighbours write side by side at any width.
struct matrix_plan {
    struct start {
        int64_t matrix, row, column;
    };
    int64_t height, threads;
    splitter columns, groups;

    matrix_plan(const oar_call *call, int64_t matrices, int64_t row_count, int64_t column_count,
                int64_t most_rows_each)
        : height(row_count) {
        const int64_t resident = int64_t(limits(call).processors) * 2048;
        const int64_t each = oar_ceil_div(matrices * height * column_count, resident);
        const int64_t group_count = oar_ceil_div(height, oar_min_i64(each, most_rows_each));
        threads = matrices * group_count * column_count;
        columns = splitter(column_count, threads);
        groups = splitter(group_count, threads);
    }

    grid shape() const { return {oar_ceil_div(threads, block_threads), block_threads}; }

    // For a thread below `threads`.
    __device__ start start_of(int64_t thread) const {
        const auto [line, column] = columns(thread);
        const auto [matrix, row] = groups(line);
        return {matrix, row, column};
    }
};

} // namespace gpu::boxes
