// How a batch of patches of bins adds to a tile of pixels, in steps with barriers between:
// `weigh` gives each row and column of bins its weights, `stage` copies the gradients that matter
// to shared memory, and `add` multiplies them by the rows' weights and then by the columns'.
#pragma once

#include "ops/roi/pooling.cuh"

namespace gpu::roi {

constexpr int tile_side = 16, tile_area = tile_side * tile_side, block_threads = tile_area;
constexpr int most_in_batch = 16, threads_per_patch = block_threads / most_in_batch;

// A thread sums a piece of the tile in one channel. Lanes run along the channels, so those of a
// warp go through the same bins.
template <int Channels>
struct piece {
    static constexpr int height = Channels >= 16 ? 4 : 2, width = Channels / height;
    int channel = int(threadIdx.x % Channels);
    int across = int(threadIdx.x / Channels % (tile_side / width));
    int down = int(threadIdx.x / Channels / (tile_side / width));
};

// Which rows (or columns) of a patch's bins contribute to one row (or column) of pieces.
struct alignas(4) givers {
    uint8_t first, count;
    // `staged` of them contribute to the whole tile, and `skipped` of those come before `first`.
    uint8_t skipped, staged;
};

// Lies in shared memory. Index 0 is across, 1 is down.
template <typename T, int Channels>
struct batch {
    using real = wide<T>;
    using own_piece = piece<Channels>;
    using piece_sums = real[own_piece::height][own_piece::width];
    static constexpr int most_lines = 4 * block_threads / sizeof(real);

    // For each patch its columns and then its rows of bins.
    pack<real, tile_side> weights[most_lines];
    // Bit b: the patch's column or row of bins b gives to this column or row of pieces.
    uint32_t giving[most_in_batch][2][tile_side / 2];
    givers lines[most_in_batch][2][tile_side / 2];
    // The rectangle of a patch's bins that give to the tile has consecutive slots.
    int first_slots[most_in_batch], widths[most_in_batch];
    int64_t first_bins[most_in_batch]; // the element of out_grad at that rectangle, in channel 0
    real slots[Channels][tile_area + 1];

    __device__ void clear(int count, int sides) {
        giving[threadIdx.x / threads_per_patch][threadIdx.x % 2]
              [threadIdx.x % threads_per_patch / 2] = 0;
        constexpr int at_once = 16 / sizeof(real);
        for (int i = int(threadIdx.x); i < count * sides * tile_side / at_once; i += block_threads)
            reinterpret_cast<pack<real, at_once> *>(weights)[i] = {};
    }

    // Each thread weighs one row or column of bins. `top` and `left` are the tile's.
    __device__ void weigh(const oar_roi_pooling &pooling, const patching &cut,
                          const uint32_t *numbers, int count, int top, int left) {
        const int sides = cut.width + cut.height;
        const int own = small_divisor(sides).quotient(int(threadIdx.x));
        if (own >= count)
            return;
        const bool vertical = int(threadIdx.x) - own * sides >= cut.width;
        const int bin = int(threadIdx.x) - own * sides - vertical * cut.width;
        const oar_roi_maps &pooled = pooling.pooled;
        patch bins;
        const int64_t box = cut.locate(pooled, numbers[own], bins);
        if (bin == 0 && vertical)
            first_bins[own] = box * pooled.item_stride + bins.top * pooled.row_stride + bins.left;
        if (bin >= (vertical ? bins.height : bins.width))
            return;
        const oar_roi_axis axis = axis_of<T, false>(pooling, box, vertical);
        const real share = real(oar_roi_share(&axis));
        const int from = vertical ? top : left;
        oar_roi_walk walk = oar_roi_walk_of(&axis, (vertical ? bins.top : bins.left) + bin, from);
        while (walk.pixel < from + tile_side) {
            const int pixel = walk.pixel - from;
            const real weight = real(oar_roi_step(&axis, &walk)) * share;
            if (pixel < 0)
                continue;
            weights[threadIdx.x].items[pixel] = weight;
            const int line = vertical ? pixel / own_piece::height : pixel / own_piece::width;
            atomicOr(&giving[own][vertical][line], 1U << bin);
        }
    }

    // All threads call this, and each turns one word of `giving` into `lines`. It returns the
    // number of slots that a patch needs to the patch's first thread, and 0 to the others.
    __device__ int find_givers(const oar_roi_maps &pooled) {
        const int own = int(threadIdx.x / threads_per_patch),
                  nth = int(threadIdx.x % threads_per_patch);
        const uint32_t bits = giving[own][nth % 2][nth / 2];
        uint32_t all = bits;
#pragma unroll
        for (int distance = 2; distance < threads_per_patch; distance *= 2)
            all |= port::shuffle_xor(all, distance);
        const int first = __ffs(int(bits)) - 1, start = __ffs(int(all)) - 1;
        const int count = bits ? 32 - __clz(int(bits)) - first : 0;
        const int staged = all ? 32 - __clz(int(all)) - start : 0;
        lines[own][nth % 2][nth / 2] = {uint8_t(first), uint8_t(count), uint8_t(first - start),
                                        uint8_t(staged)};
        const int top = port::shuffle_xor(start, 1), needed = staged * port::shuffle_xor(staged, 1);
        if (nth != 0)
            return 0;
        if (needed > 0)
            first_bins[own] += top * pooled.row_stride + start;
        widths[own] = staged;
        return needed;
    }

    // Fills the thread's slot, which belongs to one of the patches [first, end). Returns whether a
    // value is infinite or NaN, or so large that a sum might overflow.
    __device__ bool stage(const oar_roi_maps &pooled, const T *grad, int channels, int first,
                          int end) {
        const int slot = first_slots[first] + int(threadIdx.x);
        while (end - first > 1) {
            const int middle = (first + end) / 2;
            (first_slots[middle] <= slot ? first : end) = middle;
        }
        const int nth = slot - first_slots[first], row = small_divisor(widths[first]).quotient(nth);
        const T *from = grad + first_bins[first] + row * (pooled.row_stride - widths[first]) + nth;
        const int64_t plane_bytes = pooled.channel_stride * int64_t(sizeof(T));
        constexpr int at_once = Channels < 16 ? Channels : 16;
        real sizes = 0;
#pragma unroll 1
        for (int next = 0; next < channels; next += at_once) {
            T values[at_once];
#pragma unroll
            for (int c = 0; c < at_once; c++, from = past<T>(from, plane_bytes))
                values[c] = next + c < channels ? *from : T{};
#pragma unroll
            for (int c = 0; c < at_once; c++) {
                slots[next + c][threadIdx.x] = widen(values[c]);
                sizes += fabs(widen(values[c]));
            }
        }
        return !(sizes * (2 * max_patch_side) < real(INFINITY));
    }

    // Unless all values are `Finite`, a weight of zero is skipped, as 0 times infinity is NaN.
    template <bool Finite>
    __device__ static real add_product(real weight, real value, real sum) {
        return Finite || weight != 0 ? fma(weight, value, sum) : sum;
    }

    template <int Count>
    __device__ pack<real, Count> weights_of(int line, int nth) const {
        return reinterpret_cast<const pack<real, Count> *>(weights + line)[nth];
    }

    // Adds the patches [first, end), which are staged.
    template <bool Finite>
    __device__ void add(const patching &cut, int first, int end, piece_sums &sums) const {
        constexpr int height = own_piece::height, width = own_piece::width;
        const own_piece mine;
#pragma unroll 1
        for (int own = first; own < end; own++) {
            const givers columns = lines[own][0][mine.across], rows = lines[own][1][mine.down];
            if (columns.count == 0 || rows.count == 0)
                continue;
            const real *values = slots[mine.channel] + (first_slots[own] - first_slots[first]) +
                                 rows.skipped * columns.staged + columns.skipped;
            const int first_column = own * (cut.width + cut.height) + columns.first;
            const int first_row = own * (cut.width + cut.height) + cut.width + rows.first;
#pragma unroll 1
            for (int column = 0; column < columns.count; column++) {
                real line[height] = {};
#pragma unroll 2
                for (int row = 0; row < rows.count; row++) {
                    const real value = values[row * columns.staged + column];
                    const auto down = weights_of<height>(first_row + row, mine.down);
#pragma unroll
                    for (int y = 0; y < height; y++)
                        line[y] = add_product<Finite>(down.items[y], value, line[y]);
                }
                const auto across = weights_of<width>(first_column + column, mine.across);
#pragma unroll
                for (int y = 0; y < height; y++)
#pragma unroll
                    for (int x = 0; x < width; x++)
                        sums[y][x] = add_product<Finite>(across.items[x], line[y], sums[y][x]);
            }
        }
    }

    // Puts the threads' sums in `slots`, by channel and pixel.
    __device__ void deposit(const piece_sums &sums) {
        const own_piece mine;
        real *corner = slots[mine.channel] + mine.down * own_piece::height * tile_side +
                       mine.across * own_piece::width;
#pragma unroll
        for (int y = 0; y < own_piece::height; y++)
#pragma unroll
            for (int x = 0; x < own_piece::width; x++)
                corner[y * tile_side + x] = sums[y][x];
    }
};

} // namespace gpu::roi
