// For large or uneven windows in short rows. A band is the input rows of one output row. A block
// folds some bands down into shared memory, reading whole rows, and then folds those across.
// A thread works on the same place in several planes, which share its geometry.
#include "engines/window/gpu/folds.cuh"

namespace gpu::window {
namespace {

constexpr int lanes = 4;          // planes
constexpr int usual_places = 512; // in the rows of a block's bands
constexpr int most_places = 2048;

using folds = pack<float, lanes>;

struct job : windows<int> {
    int bands, block_bands;
    gpu::divisor<uint32_t> by_in_row, by_out_row, by_channels, by_rows;
};

// `load(k, lane)` gives value k.
template <typename Load>
__device__ folds fold_run(bool takes_max, int count, Load load) {
    const float neutral = takes_max ? -INFINITY : 0;
    folds all, lost = {};
    for (float &one : all.items)
        one = neutral;
#pragma unroll 1
    for (int first = 0; first < count; first += batch) {
        float values[lanes][batch];
#pragma unroll
        for (int k = 0; k < batch; k++)
            for (int i = 0; i < lanes; i++)
                values[i][k] = load(min(first + k, count - 1), i);
#pragma unroll
        for (int i = 0; i < lanes; i++) {
            for (int k = 1; k < batch; k++)
                values[i][k] = first + k < count ? values[i][k] : neutral;
            fold_batch(takes_max, all.items[i], lost.items[i], values[i][0], values[i][1],
                       values[i][2], values[i][3]);
        }
    }
    return all;
}

template <typename T>
__global__ void __launch_bounds__(block_threads) fold_bands(const __grid_constant__ job j) {
    folds *folded = static_cast<folds *>(port::dynamic_shared());
    const int first_band = int(blockIdx.x) * j.block_bands;
    const int bands = min(j.block_bands, j.bands - first_band), in_row = int(j.by_in_row.value);
#pragma unroll 1
    for (int place = int(threadIdx.x); place < bands * in_row; place += block_threads) {
        uint32_t number = place;
        const int in_band = take_digit(number, j.by_in_row);
        number += first_band;
        const auto rows = j.rows.taken.at(take_digit(number, j.by_rows));
        const char *x[lanes]; // a missing plane repeats the last
        for (int i = 0; i < lanes; i++)
            x[i] = static_cast<const char *>(j.x) +
                   sizeof(T) * int64_t(min(int(number) * lanes + i, j.planes - 1)) * j.in_plane;
        folded[place] = fold_run(j.takes_max, rows.length, [&](int k, int i) {
            const uint32_t offset = ((rows.begin + k) * in_row + in_band) * int(sizeof(T));
            return widen(*reinterpret_cast<const T *>(x[i] + offset));
        });
    }
    __syncthreads();
    const int out_row = int(j.by_out_row.value);
#pragma unroll 1
    for (int place = int(threadIdx.x); place < bands * out_row; place += block_threads) {
        uint32_t number = place;
        const int in_band = take_digit(number, j.by_out_row);
        uint32_t column = in_band;
        const int channel = take_digit(column, j.by_channels);
        const auto columns = j.columns.taken.at(int(column));
        const int first = int(number) * in_row + columns.begin * j.channels + channel;
        const folds all = fold_run(j.takes_max, columns.length, [&](int k, int i) {
            return folded[first + k * j.channels].items[i];
        });
        number += first_band;
        const int row = take_digit(number, j.by_rows), plane = int(number) * lanes;
        const float divisor = j.divisor_at<float>(row, int(column));
        T *out = static_cast<T *>(j.out) + (plane * j.out_plane + row * out_row + in_band);
        for (int i = 0; i < lanes; i++)
            if (plane + i < j.planes)
                out[i * j.out_plane] = finished<T>(j.takes_max, all.items[i], divisor);
    }
}

} // namespace

bool bands_serve(const oar_windows &w) {
    return !w.mask && w.columns.inputs * w.channels <= most_places;
}

oar_status run_bands(const oar_call *call, const oar_windows &w) {
    const int64_t in_row = w.columns.inputs * w.channels, out_row = w.columns.outputs * w.channels;
    const job j = {windows<int>(w),
                   int(oar_ceil_div(w.planes, lanes) * w.rows.outputs),
                   int(oar_max_i64(usual_places / oar_max_i64(in_row, out_row), 1)),
                   divisor<uint32_t>(in_row),
                   divisor<uint32_t>(out_row),
                   divisor<uint32_t>(w.channels),
                   divisor<uint32_t>(w.rows.outputs)};
    return for_float(w.dtype, [&](auto element) {
        using T = std::conditional_t<sizeof element == 8, float, decltype(element)>;
        return launch(call, fold_bands<T>,
                      {oar_ceil_div(j.bands, j.block_bands), block_threads,
                       size_t(j.block_bands * in_row) * sizeof(folds)},
                      j);
    });
}

} // namespace gpu::window
