// Each thread owns one pixel in a few channels and adds up what the boxes give it, in their order.
// So there are no atomic sums, and the result is the same from run to run.
//
// A block has one tile of pixels. It picks out the patches of bins that reach the tile, and works
// out the weights of a batch of them at once, a thread to each row or column of bins. Where
// tiles are too few to fill the device, several blocks divide a tile's patches among them, and a
// second kernel adds up their shares.
#include "ops/roi/pooling.cuh"

#include OAR_PORT_CUB(block, block_scan)

namespace gpu::roi {
namespace {

constexpr int tile_side = 16, block_threads = tile_side * tile_side, most_in_batch = 32;
constexpr int few_channels = 8;

struct job {
    oar_roi_pooling pooling;
    count_vector counts;
    patching patches;
    divisor<uint32_t> channel_groups, tiles_across, tiles_down;
    void *shares; // [share][block][channel][thread], or NULL if a tile has one block
    bool zeroed;  // the output, already
    bool packed_out;
};

template <typename Real>
struct tile_state {
    placement place;
    typename port::cub::BlockScan<int, block_threads>::TempStorage scan;
    uint32_t queue[2 * block_threads]; // patches, numbered over all boxes, that may reach the tile
    int64_t first_bins[most_in_batch]; // each patch's element of out_grad, in channel 0
    // Bit b: the patch's column (0) or row (1) of bins b gives to this column or row of the tile.
    uint32_t givers[most_in_batch][2][tile_side];
    // For each patch its columns and then its rows of bins. Only what `givers` names is set.
    Real weights[block_threads][tile_side + 1];
};

template <typename T, int Channels>
struct tile {
    using real = wide<T>;
    const job &work;
    tile_state<real> &state;
    int64_t image, channel;
    int channels;
    int top, left, y, x; // the tile's corner, and the thread's pixel from there

    __device__ tile(const job &work, tile_state<real> &state) : work(work), state(state) {
        const uint32_t number = work.channel_groups.quotient(blockIdx.x);
        const uint32_t row = work.tiles_across.quotient(number);
        image = work.tiles_down.quotient(row);
        channel = int64_t(work.channel_groups.remainder(blockIdx.x)) * Channels;
        channels = int(min(int64_t(Channels), work.pooling.channels - channel));
        top = int(work.tiles_down.remainder(row)) * tile_side;
        left = int(work.tiles_across.remainder(number)) * tile_side;
        y = int(threadIdx.x / tile_side);
        x = int(threadIdx.x % tile_side);
    }

    // False if the counts are bad.
    __device__ bool open() const {
        if (warp() == 0)
            work.counts.locate(-1, image, state.place);
        __syncthreads();
        return state.place.valid;
    }

    __device__ real &share_of(int64_t share, int c) const {
        const int64_t block = share * gridDim.x + blockIdx.x;
        return static_cast<real *>(
            work.shares)[(block * Channels + c) * block_threads + threadIdx.x];
    }

    __device__ bool is_reached(uint32_t number) const {
        patch bins;
        const int64_t box = work.patches.locate(work.pooling.pooled, number, bins);
        if (!oar_roi_belongs(&work.pooling, box, image))
            return false;
        const oar_roi_axis rows = axis_of<T, false>(work.pooling, box, true);
        const oar_roi_span down = oar_roi_reach(&rows, bins.top, bins.top + bins.height);
        if (down.end <= top || down.begin >= top + tile_side)
            return false;
        const oar_roi_axis columns = axis_of<T, false>(work.pooling, box, false);
        const oar_roi_span across = oar_roi_reach(&columns, bins.left, bins.left + bins.width);
        return across.end > left && across.begin < left + tile_side;
    }

    __device__ void weigh(const uint32_t *numbers, int count) const {
        const int sides = work.patches.width + work.patches.height;
        const int own = small_divisor(sides).quotient(int(threadIdx.x));
        if (own >= count)
            return;
        const bool vertical = int(threadIdx.x) - own * sides >= work.patches.width;
        const int bin = int(threadIdx.x) - own * sides - vertical * work.patches.width;
        const oar_roi_maps &pooled = work.pooling.pooled;
        patch bins;
        const int64_t box = work.patches.locate(pooled, numbers[own], bins);
        if (bin == 0 && vertical)
            state.first_bins[own] =
                box * pooled.item_stride + bins.top * pooled.row_stride + bins.left;
        if (bin >= (vertical ? bins.height : bins.width))
            return;
        const oar_roi_axis axis = axis_of<T, false>(work.pooling, box, vertical);
        const real share = real(oar_roi_share(&axis));
        const int from = vertical ? top : left;
        oar_roi_walk walk = oar_roi_walk_of(&axis, (vertical ? bins.top : bins.left) + bin, from);
        while (walk.pixel < from + tile_side) {
            const int pixel = walk.pixel - from;
            const real weight = real(oar_roi_step(&axis, &walk)) * share;
            if (pixel < 0)
                continue;
            state.weights[threadIdx.x][pixel] = weight;
            atomicOr(&state.givers[own][vertical][pixel], 1U << bin);
        }
    }

    // For channels-last features, with neighbouring threads on neighbouring bytes.
    template <int Width>
    __device__ void zero_pixels(T *corner) const {
        const oar_roi_maps &features = work.pooling.features;
        const small_divisor pieces(channels / Width);
        for (int i = int(threadIdx.x); i < pieces.value * block_threads; i += block_threads) {
            const int pixel = pieces.quotient(i), row = pixel / tile_side,
                      column = pixel % tile_side;
            T *to = corner + row * features.row_stride + column * features.column_stride;
            if (top + row < features.height && left + column < features.width)
                reinterpret_cast<pack<T, Width> *>(to)[i - pixel * pieces.value] = {};
        }
    }

    __device__ void gather(int count, int used_channels, real (&sums)[Channels]) const {
        const oar_roi_maps &pooled = work.pooling.pooled;
        const int sides = work.patches.width + work.patches.height;
        const T *grad = static_cast<const T *>(pooled.data) + channel * pooled.channel_stride;
        const int64_t plane_bytes = pooled.channel_stride * int64_t(sizeof(T));
        // Each thread goes through its own patches, so a warp is not held up by every one in turn.
        uint32_t patches = 0, all_columns = 0, columns = 0, rows = 0;
        for (int own = 0; own < count; own++)
            patches |= uint32_t(state.givers[own][0][x] && state.givers[own][1][y]) << own;
        for (int own = 0; rows || patches;) {
            if (!rows) {
                own = __ffs(int(patches)) - 1;
                patches &= patches - 1;
                columns = all_columns = state.givers[own][0][x];
                rows = state.givers[own][1][y];
            }
            const int row = __ffs(int(rows)) - 1, column = __ffs(int(columns)) - 1;
            const int bin = row * pooled.width + column;
            const T *from = past<T>(grad, (state.first_bins[own] + bin) * int64_t(sizeof(T)));
            T values[Channels];
#pragma unroll
            for (int c = 0; c < Channels; c++, from = past<T>(from, plane_bytes))
                values[c] = c < used_channels ? *from : T{};
            const real weight = state.weights[own * sides + column][x] *
                                state.weights[own * sides + work.patches.width + row][y];
#pragma unroll
            for (int c = 0; c < Channels; c++)
                sums[c] = fma(weight, widen(values[c]), sums[c]);
            columns &= columns - 1;
            rows &= columns ? rows : rows - 1;
            columns = columns ? columns : all_columns;
        }
    }

    // Adds this block's share of the image's patches. False if none reaches the tile.
    __device__ bool gather_all(real (&sums)[Channels]) const {
        const int batch =
            min(most_in_batch, block_threads / (work.patches.width + work.patches.height));
        const uint32_t all = (state.place.end - state.place.begin) * work.patches.per_box.value;
        const uint32_t each = (all + gridDim.y - 1) / gridDim.y,
                       before = min(blockIdx.y * each, all);
        const uint32_t begin = state.place.begin * work.patches.per_box.value + before;
        const uint32_t end = begin + min(each, all - before);
        int queued = 0;
        bool any = false;
        for (uint32_t next = begin; next < end;) {
            const uint32_t number = next + threadIdx.x;
            const bool reached = number < end && is_reached(number);
            int place, found;
            port::cub::BlockScan<int, block_threads>(state.scan)
                .ExclusiveSum(int(reached), place, found);
            if (reached)
                state.queue[queued + place] = number;
            queued += found;
            any |= found > 0;
            next += block_threads;
            __syncthreads();
            if (next < end && queued <= block_threads)
                continue;
            for (int first = 0; first < queued; first += batch) {
                const int count = min(batch, queued - first);
                for (int i = int(threadIdx.x); i < count * 2 * tile_side; i += block_threads)
                    state.givers[i / (2 * tile_side)][i / tile_side % 2][i % tile_side] = 0;
                __syncthreads();
                weigh(state.queue + first, count);
                __syncthreads();
                if (channels == Channels)
                    gather(count, Channels, sums);
                else
                    gather(count, channels, sums);
                __syncthreads();
            }
            queued = 0;
        }
        return any;
    }

    __device__ void store(bool zero, const real (&sums)[Channels]) const {
        if (zero && work.zeroed)
            return;
        const oar_roi_maps &features = work.pooling.features;
        T *corner = static_cast<T *>(features.data) + image * features.item_stride +
                    channel * features.channel_stride + top * features.row_stride +
                    left * features.column_stride;
        if (zero && work.packed_out)
            return zero_pixels<16 / sizeof(T)>(corner);
        if (zero && features.channel_stride == 1)
            return zero_pixels<1>(corner);
        if (top + y >= features.height || left + x >= features.width)
            return;
        T *to = corner + y * features.row_stride + x * features.column_stride;
        pack<T, Channels> result;
#pragma unroll
        for (int c = 0; c < Channels; c++)
            result.items[c] = narrow<T>(sums[c]);
        if (work.packed_out) {
            *reinterpret_cast<pack<T, Channels> *>(to) = result;
            return;
        }
#pragma unroll
        for (int c = 0; c < Channels; c++, to += features.channel_stride)
            if (c < channels)
                *to = result.items[c];
    }
};

template <typename T, int Channels>
__global__ void __launch_bounds__(block_threads, sizeof(T) == 8 || Channels > few_channels ? 2 : 4)
    gather_gradient(const __grid_constant__ job work) {
    using real = wide<T>;
    __shared__ tile_state<real> state;
    const tile<T, Channels> own(work, state);
    if (!own.open())
        return;
    real sums[Channels] = {};
    const bool any = own.gather_all(sums);
    if (!work.shares)
        return own.store(!any, sums);
#pragma unroll
    for (int c = 0; c < Channels; c++)
        own.share_of(blockIdx.y, c) = sums[c];
}

template <typename T>
__global__ void __launch_bounds__(block_threads)
    add_shares(const __grid_constant__ job work, int shares) {
    __shared__ tile_state<wide<T>> state;
    const tile<T, few_channels> own(work, state);
    if (!own.open())
        return;
    wide<T> sums[few_channels] = {};
#pragma unroll 4
    for (int share = 0; share < shares; share++)
#pragma unroll
        for (int c = 0; c < few_channels; c++)
            sums[c] += own.share_of(share, c);
    own.store(false, sums);
}

template <typename T, int Channels>
oar_status launch_gather(const oar_call *call, job &work, int64_t tiles, int64_t shares) {
    const int64_t groups = oar_ceil_div(work.pooling.channels, Channels), blocks = tiles * groups;
    work.channel_groups = divisor<uint32_t>(groups);
    work.packed_out = packs_channels<T>(work.pooling, work.pooling.features, Channels);
    if (shares > 1) {
        wide<T> *sums;
        OAR_WORKSPACE(call, sums, shares * blocks * Channels * block_threads);
        work.shares = sums;
    }
    OAR_TRY(launch(call, gather_gradient<T, Channels>, {blocks, block_threads, 0, shares}, work));
    return launch(call, add_shares<T>, {shares > 1 ? blocks : 0, block_threads}, work, int(shares));
}

// Rows of tiles that end within a 32-byte sector are slow to write. If most tiles stay empty it is
// quicker to clear the output, which is allowed before the counts are checked only if it is new.
template <typename T>
oar_status clear_if_sparse(const oar_call *call, job &work, int64_t tiles) {
    const oar_roi_pooling &pooling = work.pooling;
    const oar_roi_maps &maps = pooling.features;
    const int64_t image_size = pooling.channels * maps.height * maps.width;
    const int64_t count = pooling.counts.images * image_size;
    const bool ragged = maps.column_stride == 1 && maps.width * sizeof(T) % 32 != 0;
    const bool sparse = pooling.counts.rows <= tiles && count > 1 << 20;
    work.zeroed = call->created && maps.item_stride == image_size && ragged && sparse;
    return work.zeroed ? fill_bytes(call, maps.data, 0, count * sizeof(T)) : OAR_OK;
}

oar_status run(const oar_call *call) {
    const oar_roi_pooling pooling = oar_roi_align_grad_pooling(call);
    job work{pooling, {}, patching(pooling.pooled, max_patch_side)};
    OAR_TRY(work.counts.prepare(call, pooling.counts));
    if (pooling.counts.rows * work.patches.count > INT32_MAX)
        return host->fail(OAR_BAD_VALUE, "out_grad has more than 2^31 patches of 16 x 16 bins");
    work.tiles_across = divisor<uint32_t>(oar_ceil_div(pooling.features.width, tile_side));
    work.tiles_down = divisor<uint32_t>(oar_ceil_div(pooling.features.height, tile_side));
    const int64_t tiles = pooling.counts.images * work.tiles_across.value * work.tiles_down.value;
    return for_float(pooling.dtype, [&](auto sample) {
        using T = decltype(sample);
        OAR_TRY(clear_if_sparse<T>(call, work, tiles));
        // More channels to a thread share the weights better, while the blocks fill the device.
        constexpr int many = 128 / sizeof(wide<T>);
        const int64_t processors = limits(call).processors;
        if (tiles * (pooling.channels / many) >= 2 * processors)
            return launch_gather<T, many>(call, work, tiles, 1);
        // A share has 24 patches or more, and together they fill the device at most three times.
        const int64_t blocks = tiles * oar_ceil_div(pooling.channels, few_channels);
        const int64_t patches = pooling.counts.rows * work.patches.count / pooling.counts.images;
        const int64_t shares = oar_min_i64(12 * processors / blocks, oar_min_i64(patches / 24, 32));
        return launch_gather<T, few_channels>(call, work, tiles, oar_max_i64(shares, 1));
    });
}

} // namespace
} // namespace gpu::roi

OAR_GPU_KERNELS(roi_align_grad) = {
    {"roi_align_grad", "roi_align_grad_gpu", gpu::roi::run, OAR_DTYPES_FLOAT,
     OAR_STRIDED(oar_roi_align_grad_args, x) | OAR_STRIDED(oar_roi_align_grad_args, x_grad)},
    {},
};
