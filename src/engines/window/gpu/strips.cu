// For windows that slide. A thread takes a strip of windows, one below the other. It folds each of
// their rows across just once, in registers, and then folds those down.
#include "engines/window/gpu/folds.cuh"
#include "gpu/residency.cuh"

namespace gpu::window {
namespace {

constexpr int packed_lanes = 4; // neighbouring channels
constexpr int widest = 16;      // of a window, whose columns are added one after another

// The input rows that a thread holds.
constexpr int tall_rows = 16, packed_rows = 9;

// The blocks of a processor that leave a thread the registers for all its loads at once.
constexpr int blocks_of(int values, fold kind) {
    return resident_blocks(block_threads, (values <= 9    ? 1536
                                           : values <= 16 ? 1024
                                           : values <= 28 ? 768
                                                          : 512) /
                                              (kind == fold::first_max ? 2 : 1));
}

struct job : short_windows {
    uint32_t threads;
    gpu::divisor<uint32_t> by_spots, by_columns, by_strips;
    int windows; // in a strip
};

// The fold of some pixels, and for fold::first_max the winner among them.
template <fold Fold>
struct part {
    float value;
    int pixel;

    // A plain maximum drops NaN, which takes one instruction instead of three.
    __device__ part then(part later) const {
        if (Fold == fold::first_max)
            return beats(later.value, value) ? later : *this;
        return {Fold == fold::sum ? value + later.value : fmaxf(value, later.value), 0};
    }
};

// Gives each window of a strip that has a NaN that value.
template <typename T>
__device__ void restore_nans(const job &j, int lanes, const T *x, int width, int row, int windows,
                             T *out) {
#pragma unroll 1
    for (; windows > 0; windows--, row++, out += j.columns.outputs * j.channels) {
        const auto rows = j.rows.taken.at<false>(row);
#pragma unroll 1
        for (int y = rows.begin; y < rows.begin + rows.length; y++) {
#pragma unroll 1
            for (int k = 0; k < width * lanes; k++) {
                const T value = x[(y * j.columns.inputs + k / lanes) * j.channels + k % lanes];
                if (widen(value) != widen(value))
                    out[k % lanes] = value;
            }
        }
    }
}

template <typename T, int Lanes, int Rows, fold Fold>
__global__ void __launch_bounds__(block_threads, blocks_of(Rows *Lanes, Fold))
    fold_strips(const __grid_constant__ job j) {
    uint32_t plane = blockIdx.x * block_threads + threadIdx.x;
    if (plane >= j.threads)
        return;
    const int channel = take_digit(plane, j.by_spots) * Lanes;
    const int column = take_digit(plane, j.by_columns);
    const int first_row = take_digit(plane, j.by_strips) * j.windows;
    const int windows = min(j.windows, j.rows.outputs - first_row);
    const int step = j.rows.taken.step, height = j.rows.taken.end - j.rows.taken.begin;
    const int top = first_row * step + j.rows.taken.begin;
    const int last = min(top + (windows - 1) * step + height, j.rows.inputs) - 1;
    const auto columns = j.columns.taken.at<false>(column);
    const T *x = static_cast<const T *>(j.x) + int64_t(plane) * j.in_plane +
                 (columns.begin * j.channels + channel);

    // A row outside the strip is replaced by the nearest inside, which only a sum has to skip.
    int starts[Rows];
    part<Fold> across[Rows][Lanes];
#pragma unroll
    for (int y = 0; y < Rows; y++) {
        starts[y] = min(max(top + y, 0), last) * j.columns.inputs;
        for (part<Fold> &one : across[y])
            one = {Fold == fold::sum ? 0 : -INFINITY, starts[y]};
    }
    float magnitudes = 0; // NaN only if a pixel is
    const char *from = reinterpret_cast<const char *>(x);
    const uint32_t pixel_bytes = j.channels * sizeof(T);
#pragma unroll 1
    for (int k = 0; k < columns.length; k++, from += pixel_bytes) {
        pack<T, Lanes> loaded[Rows];
#pragma unroll
        for (int y = 0; y < Rows; y++)
            loaded[y] = *reinterpret_cast<const pack<T, Lanes> *>(from + starts[y] * pixel_bytes);
#pragma unroll
        for (int y = 0; y < Rows; y++) {
            for (int i = 0; i < Lanes; i++) {
                const float value = widen(loaded[y].items[i]);
                across[y][i] = across[y][i].then({value, starts[y] + k});
                magnitudes += fabsf(value);
            }
        }
    }

    // After n turns, down[y] is the fold of the n + 1 rows from y on.
    part<Fold> down[Rows][Lanes];
#pragma unroll
    for (int y = 0; y < Rows; y++) {
        for (int i = 0; i < Lanes; i++) {
            if (Fold == fold::sum && unsigned(top + y) > unsigned(last))
                across[y][i].value = 0;
            down[y][i] = across[y][i];
        }
    }
#pragma unroll 1
    for (int turn = 1; turn < height; turn++) {
#pragma unroll
        for (int y = 0; y + 1 < Rows; y++)
            for (int i = 0; i < Lanes; i++)
                down[y][i] = across[y][i].then(down[y + 1][i]);
    }

    const int out_pitch = j.columns.outputs * j.channels;
    const int first_at =
        int(plane) * j.out_plane + first_row * out_pitch + column * j.channels + channel;
    T *out = static_cast<T *>(j.out);
    int done = 0;
#pragma unroll
    for (int y = 0; y < Rows; y++) {
        if (y != done * step || done == windows)
            continue;
        const float divisor = Fold == fold::sum ? j.divisor_at<false>(first_row + done, column) : 1;
        const int at = first_at + done++ * out_pitch;
        pack<T, Lanes> results;
        pack<int32_t, Lanes> pixels;
        for (int i = 0; i < Lanes; i++) {
            results.items[i] = finished<T>(Fold != fold::sum, down[y][i].value, divisor);
            pixels.items[i] = down[y][i].pixel + columns.begin;
        }
        *reinterpret_cast<pack<T, Lanes> *>(out + at) = results;
        if (Fold == fold::first_max)
            *reinterpret_cast<pack<int32_t, Lanes> *>(j.mask + at) = pixels;
    }
    if (Fold == fold::max && magnitudes != magnitudes)
        restore_nans(j, Lanes, x, columns.length, first_row, windows, out + first_at);
}

int64_t height_of(const oar_windows &w) { return w.rows.taken.end - w.rows.taken.begin; }

template <typename T, int Lanes, int Rows>
oar_status run_lanes(const oar_call *call, const oar_windows &w) {
    const int64_t most_windows = (Rows - height_of(w)) / w.rows.taken.step + 1;
    const int64_t strips = oar_ceil_div(w.rows.outputs, most_windows), spots = w.channels / Lanes;
    const job j = {
        short_windows(w),          uint32_t(w.planes * strips * w.columns.outputs * spots),
        divisor<uint32_t>(spots),  divisor<uint32_t>(w.columns.outputs),
        divisor<uint32_t>(strips), int(oar_ceil_div(w.rows.outputs, strips))};
    return launch(call,
                  w.mask        ? fold_strips<T, Lanes, Rows, fold::first_max>
                  : w.takes_max ? fold_strips<T, Lanes, Rows, fold::max>
                                : fold_strips<T, Lanes, Rows, fold::sum>,
                  {oar_ceil_div(j.threads, block_threads), block_threads}, j);
}

} // namespace

bool strips_serve(const oar_windows &w) {
    const auto slides = [](const oar_window_axis &axis) {
        return axis.taken.divisor == 1 && axis.counted.divisor == 1;
    };
    return slides(w.rows) && slides(w.columns) && height_of(w) <= tall_rows &&
           oar_longest_interval(&w.columns.taken) <= widest;
}

oar_status run_strips(const oar_call *call, const oar_windows &w) {
    return for_float(w.dtype, [&](auto element) {
        using T = std::conditional_t<sizeof element == 8, float, decltype(element)>;
        const bool packs = w.channels % packed_lanes == 0 && height_of(w) <= packed_rows &&
                           aligned(packed_lanes * sizeof(T), w.x, w.out) && aligned(16, w.mask);
        const bool brief = height_of(w) <= 7 && oar_route(call, "window.brief", false);
        if (packs && oar_route(call, "window.packs", true))
            return brief ? run_lanes<T, packed_lanes, 7>(call, w)
                         : run_lanes<T, packed_lanes, packed_rows>(call, w);
        return brief ? run_lanes<T, 1, 9>(call, w) : run_lanes<T, 1, tall_rows>(call, w);
    });
}

} // namespace gpu::window
