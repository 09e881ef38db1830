// For windows that slide. A thread takes a strip of windows, one below the other. It folds each of
// their rows across just once, in registers, and then folds those down. On an H100 the count of
// instructions sets the speed, unless the windows are far apart.
#include "engines/window/gpu/folds.cuh"
#include "gpu/residency.cuh"

namespace gpu::window {
namespace {

constexpr int packed_lanes = 4; // neighbouring channels
constexpr int widest = 16;      // of a window, whose columns are added one after another

// The input rows that a thread holds, and the resident threads that leave it the registers to load
// them all at once.
template <int Lanes>
constexpr int held_rows = Lanes == 1 ? 16 : 8;
template <int Lanes, fold Fold>
[[maybe_unused]] constexpr int strip_blocks = resident_blocks(block_threads, Fold == fold::first_max
                                                                                 ? 512
                                                                             : Lanes == 1 ? 1024
                                                                                          : 768);

struct job : windows<int> {
    uint32_t threads;
    gpu::divisor<uint32_t> by_spots, by_columns, by_strips;
    int in_strip;  // windows
    uint32_t tops; // bit y says whether one begins in a strip's row y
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

// Divides with no branch. The correction, which a half would not show, makes exact quotients so.
template <typename T>
__device__ float mean_of(float sum, float divisor) {
    const float inverse = __fdividef(1, divisor), near = sum * inverse;
    const float corrected = fmaf(fmaf(-near, divisor, sum), inverse, near);
    return sizeof(T) == 2 || isnan(corrected) ? near : corrected;
}

// Gives each window of a strip that has a NaN that value.
template <typename T>
__device__ void restore_nans(const job &j, int lanes, const T *x, int width, int row, int count,
                             T *out) {
#pragma unroll 1
    for (; count > 0; count--, row++, out += j.columns.outputs * j.channels) {
        const auto rows = j.rows.taken.at<false>(row);
#pragma unroll 1
        for (int y = rows.begin; y < rows.begin + rows.length; y++) {
#pragma unroll 1
            for (int k = 0; k < width * lanes; k++) {
                const T value = x[(y * j.columns.inputs + k / lanes) * j.channels + k % lanes];
                if (isnan(widen(value)))
                    out[k % lanes] = value;
            }
        }
    }
}

template <typename T, int Lanes, fold Fold>
__global__ void __launch_bounds__(block_threads, strip_blocks<Lanes, Fold>)
    fold_strips(const __grid_constant__ job j) {
    constexpr int Rows = held_rows<Lanes>;
    using stored = pack<T, Lanes>;
    uint32_t plane = blockIdx.x * block_threads + threadIdx.x;
    if (plane >= j.threads)
        return;
    const int channel = take_digit(plane, j.by_spots) * Lanes;
    const int column = take_digit(plane, j.by_columns);
    const int first_row = take_digit(plane, j.by_strips) * j.in_strip;
    const int count = min(j.in_strip, j.rows.outputs - first_row);
    const int step = j.rows.taken.step, height = j.rows.taken.end - j.rows.taken.begin;
    const int top = first_row * step + j.rows.taken.begin;
    const int last = min(top + (count - 1) * step + height, j.rows.inputs) - 1;
    const auto columns = j.columns.taken.at<false>(column);
    const T *x = static_cast<const T *>(j.x) + int64_t(plane) * j.in_plane +
                 (columns.begin * j.channels + channel);

    // A row outside the strip is replaced by the nearest inside, which only a sum has to skip.
    const int pixel_bytes = j.channels * int(sizeof(T));
    const int pitch = j.columns.inputs * (Fold == fold::first_max ? 1 : pixel_bytes);
    int starts[Rows]; // in pixels for a mask, and otherwise in bytes
    part<Fold> across[Rows][Lanes];
#pragma unroll
    for (int y = 0, start = top * pitch; y < Rows; y++, start += pitch) {
        starts[y] = max(min(start, last * pitch), 0);
        for (part<Fold> &one : across[y])
            one = {Fold == fold::sum ? 0 : -INFINITY, starts[y]};
    }
    float magnitudes = 0; // NaN only if a pixel is
    const char *from = reinterpret_cast<const char *>(x);
#pragma unroll 1
    for (int k = 0; k < columns.length; k++, from += pixel_bytes) {
        stored loaded[Rows];
#pragma unroll
        for (int y = 0; y < Rows; y++)
            loaded[y] = *reinterpret_cast<const stored *>(
                from + uint32_t(starts[y] * (Fold == fold::first_max ? pixel_bytes : 1)));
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
    const uint32_t tops = j.tops & ((2U << (count - 1) * step) - 1);
    const float width =
        j.divisor != 0 ? j.divisor : float(j.columns.counted.at<false>(column).length);
    T *out = static_cast<T *>(j.out);
    uint32_t at = first_at;
#pragma unroll
    for (int y = 0, row = first_row; y < Rows; y++) {
        if (!(tops >> y & 1))
            continue;
        const float divisor = width * float(j.rows.counted.at<false>(row++).length);
        stored results;
        pack<int32_t, Lanes> pixels;
        for (int i = 0; i < Lanes; i++) {
            const float fold = down[y][i].value;
            results.items[i] = narrow<T>(Fold == fold::sum ? mean_of<T>(fold, divisor) : fold + 0);
            pixels.items[i] = down[y][i].pixel + columns.begin;
        }
        *reinterpret_cast<stored *>(out + at) = results;
        if (Fold == fold::first_max)
            *reinterpret_cast<pack<int32_t, Lanes> *>(j.mask + at) = pixels;
        at += out_pitch;
    }
    if (Fold == fold::max && isnan(magnitudes))
        restore_nans(j, Lanes, x, columns.length, first_row, count, out + first_at);
}

int64_t height_of(const oar_windows &w) { return w.rows.taken.end - w.rows.taken.begin; }

template <typename T, int Lanes>
oar_status run_lanes(const oar_call *call, const oar_windows &w) {
    const int64_t step = w.rows.taken.step, spots = w.channels / Lanes;
    const int64_t strips =
        oar_ceil_div(w.rows.outputs, (held_rows<Lanes> - height_of(w)) / step + 1);
    job j = {windows<int>(w),           uint32_t(w.planes * strips * w.columns.outputs * spots),
             divisor<uint32_t>(spots),  divisor<uint32_t>(w.columns.outputs),
             divisor<uint32_t>(strips), int(oar_ceil_div(w.rows.outputs, strips))};
    for (int i = 0; i < j.in_strip; i++)
        j.tops |= 1U << i * step;
    if (w.divisor != 0) // the kernel takes it for the width
        j.rows.counted = intervals<int>({0, 0, 1, 1, 0, 1});
    auto *kernel =
        w.takes_max ? fold_strips<T, Lanes, fold::max> : fold_strips<T, Lanes, fold::sum>;
    if constexpr (Lanes == 1)
        kernel = w.mask ? fold_strips<T, Lanes, fold::first_max> : kernel;
    return launch(call, kernel, {oar_ceil_div(j.threads, block_threads), block_threads}, j);
}

} // namespace

bool strips_serve(const oar_windows &w) {
    const auto slides = [](const oar_window_axis &axis) {
        return axis.taken.divisor == 1 && axis.counted.divisor == 1;
    };
    const bool has_inverse = w.divisor == 0 || (fabs(w.divisor) > 1e-30 && fabs(w.divisor) < 1e30);
    const int64_t rows = w.rows.inputs + 2 * held_rows<1>; // whose offsets are computed
    return slides(w.rows) && slides(w.columns) && has_inverse && height_of(w) <= held_rows<1> &&
           oar_longest_interval(&w.columns.taken) <= widest &&
           rows * w.columns.inputs * w.channels <= INT32_MAX / 4;
}

bool strips_pack(const oar_windows &w) {
    return w.channels % packed_lanes == 0 && !w.mask && height_of(w) <= held_rows<packed_lanes> &&
           aligned(packed_lanes * (w.dtype == OAR_F32 ? sizeof(float) : sizeof(f16)), w.x, w.out);
}

oar_status run_strips(const oar_call *call, const oar_windows &w) {
    return for_float(w.dtype, [&](auto element) {
        using T = std::conditional_t<sizeof element == 8, float, decltype(element)>;
        return strips_pack(w) && oar_route(call, "window.packs", true)
                   ? run_lanes<T, packed_lanes>(call, w)
                   : run_lanes<T, 1>(call, w);
    });
}

} // namespace gpu::window
