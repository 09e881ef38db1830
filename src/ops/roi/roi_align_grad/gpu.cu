// Each thread owns a few pixels of one channel and adds up what the boxes give them, in their
// order. So there are no atomic sums, and the result is the same from run to run.
//
// A block has one tile of pixels in a group of channels. It picks out the patches of bins that
// reach the tile, and adds them batch by batch. Where tiles are too few to fill the device, several
// blocks divide a tile's patches among them, and a second kernel adds up their shares.
#include <algorithm>

#include "ops/roi/roi_align_grad/batch.cuh"

#include OAR_PORT_CUB(block, block_scan)

namespace gpu::roi {
namespace {

constexpr int few_channels = 8;

// A band is a row of tiles. Bit t of its map says that some box reaches its tile t.
constexpr int band_words = 16;
using band_map = uint32_t[band_words];

struct job {
    oar_roi_pooling pooling;
    count_vector counts;
    patching patches;
    divisor<uint32_t> channel_groups, tiles_across, tiles_down;
    void *shares;  // [share][tile][channel][pixel], or NULL if a tile has one block
    bool by_bands; // whether zeros are written by `clear_band`
    divisor<uint32_t> width;
};

template <typename T, int Channels>
struct tile {
    using real = wide<T>;
    const job &work;
    uint32_t number;
    int image, channels, top, left;
    int64_t channel;

    __device__ explicit tile(const job &work)
        : work(work), number(work.channel_groups.quotient(blockIdx.x)) {
        const uint32_t row = work.tiles_across.quotient(number);
        image = int(work.tiles_down.quotient(row));
        channel = int64_t(work.channel_groups.remainder(blockIdx.x)) * Channels;
        channels = int(min(int64_t(Channels), work.pooling.channels - channel));
        top = int(work.tiles_down.remainder(row)) * tile_side;
        left = int(work.tiles_across.remainder(number)) * tile_side;
    }

    // The `nth` share of this tile's sums, from the block's first channel on.
    __device__ real *share(int64_t nth) const {
        const int64_t tiles = work.channel_groups.quotient(gridDim.x);
        return static_cast<real *>(work.shares) +
               ((nth * tiles + number) * work.pooling.channels + channel) * tile_area;
    }

    __device__ T *corner() const {
        const oar_roi_maps &maps = work.pooling.features;
        return static_cast<T *>(maps.data) + image * maps.item_stride +
               channel * maps.channel_stride + top * maps.row_stride + left * maps.column_stride;
    }

    __device__ bool is_reached(uint32_t nth, band_map &band) const {
        patch bins;
        const int64_t box = work.patches.locate(work.pooling.pooled, nth, bins);
        if (!oar_roi_belongs(&work.pooling, box, image))
            return false;
        const oar_roi_axis rows = axis_of<T, false>(work.pooling, box, true);
        const oar_roi_span down = oar_roi_reach(&rows, bins.top, bins.top + bins.height);
        if (down.end <= top || down.begin >= top + tile_side)
            return false;
        const oar_roi_axis columns = axis_of<T, false>(work.pooling, box, false);
        const oar_roi_span across = oar_roi_reach(&columns, bins.left, bins.left + bins.width);
        if (across.begin >= across.end)
            return false;
        const int first = across.begin / tile_side, last = (across.end - 1) / tile_side;
        for (int word = first / 32; work.by_bands && word <= last / 32; word++)
            atomicOr(&band[word],
                     (~0U << max(first - 32 * word, 0)) & (~0U >> max(32 * word + 31 - last, 0)));
        return across.end > left && across.begin < left + tile_side;
    }

    // Clears the tiles of this band that no box reaches. A tile's rows would end inside 32-byte
    // sectors, which are slow to write in part. But a band is contiguous in each channel, so its
    // blocks divide it at the bounds of sectors instead.
    __device__ void clear_band(const band_map &band) const {
        constexpr int at_once = 16 / sizeof(T), packs = tile_area / at_once;
        const oar_roi_maps &maps = work.pooling.features;
        const int size = min(tile_side, maps.height - top) * maps.width;
        // Bit i: whether to clear the pixel `earliest + i`.
        constexpr int most_lead = 32 / sizeof(T) - 1;
        const int earliest = left * tile_side + int(threadIdx.x % packs) * at_once - most_lead;
        uint32_t window = 0;
#pragma unroll
        for (int i = 0; i < most_lead + at_once; i++) {
            const uint32_t own = work.width.remainder(max(earliest + i, 0)) / tile_side;
            const bool exists = uint32_t(earliest + i) < uint32_t(size);
            window |= (uint32_t(exists) & ~(band[own / 32] >> own % 32)) << i;
        }
        constexpr int step = block_threads / packs;
        T *rows = corner() - left + threadIdx.x / packs * maps.channel_stride;
        for (int c = int(threadIdx.x / packs); window && c < channels;
             c += step, rows += step * maps.channel_stride) {
            const int shift = most_lead - int(reinterpret_cast<uintptr_t>(rows) % 32 / sizeof(T));
            constexpr uint32_t all = (1U << at_once) - 1;
            const uint32_t wanted = window >> shift & all;
            if (wanted == all) {
                *reinterpret_cast<pack<T, at_once> *>(rows + earliest + shift) = {};
                continue;
            }
#pragma unroll
            for (int i = 0; i < at_once; i++)
                if (wanted >> i & 1)
                    rows[earliest + shift + i] = {};
        }
    }

    // Writes sum(channel, pixel) everywhere. Lanes run along whichever is dense.
    template <typename Sum>
    __device__ void store(Sum sum) const {
        const oar_roi_maps &maps = work.pooling.features;
        T *first = corner();
        const int height = maps.height - top, width = maps.width - left;
        if (maps.channel_stride == 1) {
            const int c = int(threadIdx.x % Channels);
#pragma unroll 4
            for (int pixel = int(threadIdx.x / Channels); pixel < tile_area;
                 pixel += block_threads / Channels) {
                const int y = pixel / tile_side, x = pixel % tile_side;
                if (c < channels && y < height && x < width)
                    first[y * maps.row_stride + x * maps.column_stride + c] =
                        narrow<T>(sum(c, pixel));
            }
            return;
        }
        const int y = int(threadIdx.x / tile_side), x = int(threadIdx.x % tile_side);
        if (y >= height || x >= width)
            return;
        T *to = first + y * maps.row_stride + x * maps.column_stride;
#pragma unroll 8
        for (int c = 0; c < channels; c++, to += maps.channel_stride)
            *to = narrow<T>(sum(c, int(threadIdx.x)));
    }
};

using block_scan = port::cub::BlockScan<int, block_threads>;

template <typename T, int Channels>
struct gathering {
    using batch_type = batch<T, Channels>;
    const job &work;
    const tile<T, Channels> &own;
    batch_type &shared;
    block_scan::TempStorage &scan;
    typename batch_type::piece_sums sums;

    __device__ void add_batch(const uint32_t *numbers, int count) {
        const oar_roi_maps &pooled = work.pooling.pooled;
        const int thread = int(threadIdx.x);
        shared.clear(count, work.patches.width + work.patches.height);
        __syncthreads();
        shared.weigh(work.pooling, work.patches, numbers, count, own.top, own.left);
        __syncthreads();
        const int needed = shared.find_givers(pooled);
        const bool leads = thread % threads_per_patch == 0 && thread / threads_per_patch < count;
        int before, all_slots;
        block_scan(scan).ExclusiveSum(needed, before, all_slots);
        if (leads)
            shared.first_slots[thread / threads_per_patch] = before;
        // Each round takes as many patches as fit in the slots.
        for (int first = 0, done = 0; done < all_slots;) {
            const int end = __syncthreads_count(leads && before + needed - done <= tile_area);
            const int taken = (end < count ? shared.first_slots[end] : all_slots) - done;
            const T *grad =
                static_cast<const T *>(pooled.data) + own.channel * pooled.channel_stride;
            if (__syncthreads_or(thread < taken &&
                                 shared.stage(pooled, grad, own.channels, first, end)))
                shared.template add<false>(work.patches, first, end, sums);
            else
                shared.template add<true>(work.patches, first, end, sums);
            first = end;
            done += taken;
        }
        __syncthreads();
    }

    // Adds this block's share of the image's patches. False if none reaches the tile.
    __device__ bool add_all(const placement &place, band_map &band) {
        __shared__ uint32_t queue[2 * block_threads]; // patches that may reach the tile
        const int most =
            min(most_in_batch, batch_type::most_lines / (work.patches.width + work.patches.height));
        const auto [begin, end] = share_of_rows(place, work.patches.per_box.value);
        int queued = 0;
        bool any = false;
        for (uint32_t next = begin; next < end;) {
            const uint32_t number = next + threadIdx.x;
            const bool reached = number < end && own.is_reached(number, band);
            int before, found;
            block_scan(scan).ExclusiveSum(int(reached), before, found);
            if (reached)
                queue[queued + before] = number;
            queued += found;
            any |= found > 0;
            next += block_threads;
            __syncthreads();
            if (next < end && queued <= block_threads)
                continue;
            for (int first = 0; first < queued; first += most)
                add_batch(queue + first, min(most, queued - first));
            queued = 0;
        }
        return any;
    }
};

template <typename T, int Channels>
__global__ void __launch_bounds__(block_threads, sizeof(T) == 8             ? 2
                                                 : Channels == few_channels ? 4
                                                                            : 3)
    gather_gradient(const __grid_constant__ job work) {
    __shared__ placement place;
    __shared__ block_scan::TempStorage scan;
    __shared__ band_map band;
    const tile<T, Channels> own(work);
    if (threadIdx.x < band_words)
        band[threadIdx.x] = 0;
    if (!work.counts.locate_for_block(own.image, place))
        return;
    auto &shared = *static_cast<batch<T, Channels> *>(port::dynamic_shared());
    gathering<T, Channels> all{work, own, shared, scan, {}};
    const bool reached = all.add_all(place, band);
    if (work.by_bands)
        own.clear_band(band);
    if (!reached && !work.shares) {
        if (!work.by_bands)
            own.store([](int, int) { return wide<T>(0); });
        return;
    }
    shared.deposit(all.sums);
    __syncthreads();
    if (!work.shares)
        return own.store([&](int c, int pixel) { return shared.slots[c][pixel]; });
    for (int c = 0; c < own.channels; c++)
        own.share(blockIdx.y)[c * tile_area + threadIdx.x] = shared.slots[c][threadIdx.x];
}

// Adds up the shares. Its blocks take few channels each, so that there are enough of them.
template <typename T>
__global__ void __launch_bounds__(block_threads)
    add_shares(const __grid_constant__ job work, int shares) {
    __shared__ placement place;
    __shared__ wide<T> turned[few_channels][tile_area + 4];
    const tile<T, few_channels> own(work);
    if (!work.counts.locate_for_block(own.image, place))
        return;
    wide<T> sums[few_channels] = {};
    const wide<T> *from = own.share(0) + threadIdx.x;
    const int64_t step = own.share(1) - own.share(0);
#pragma unroll 4
    for (int share = 0; share < shares; share++)
#pragma unroll
        for (int c = 0; c < few_channels; c++)
            sums[c] += from[share * step + min(c, own.channels - 1) * tile_area];
#pragma unroll
    for (int c = 0; c < few_channels; c++)
        turned[c][threadIdx.x] = sums[c];
    __syncthreads();
    own.store([&](int c, int pixel) { return turned[c][pixel]; });
}

// Gives each block `channels` channels, and returns the number of blocks.
int64_t group_channels(job &work, int64_t tiles, int channels) {
    work.channel_groups = divisor<uint32_t>(oar_ceil_div(work.pooling.channels, channels));
    return tiles * oar_ceil_div(work.pooling.channels, channels);
}

// Writing part of a sector costs little while the result stays in the cache, so only a large result
// needs clear_band. Its rows end inside a sector and hence inside the last tile, which leaves the
// room that clear_band needs to move its cuts back.
template <typename T>
bool clears_by_bands(const oar_call *call, const job &work) {
    const oar_roi_maps &maps = work.pooling.features;
    const int64_t rows = work.pooling.counts.images * work.pooling.channels * maps.height;
    const int64_t row_bytes = maps.width * int64_t(sizeof(T));
    return maps.column_stride == 1 && maps.row_stride == maps.width && row_bytes % 32 != 0 &&
           work.tiles_across.value <= 32 * band_words &&
           rows * row_bytes > limits(call).cache_bytes / 2;
}

template <typename T, int Channels>
oar_status launch_gather(const oar_call *call, job &work, int64_t tiles, int64_t most_shares) {
    const int64_t blocks = group_channels(work, tiles, Channels);
    // Shares fill the device once, or three times with few channels.
    const int64_t room = (Channels == few_channels ? 12 : 3) * limits(call).processors;
    const int64_t shares = oar_max_i64(oar_min_i64(room / blocks, most_shares), 1);
    work.by_bands = shares == 1 && clears_by_bands<T>(call, work);
    if (shares > 1) {
        wide<T> *sums;
        OAR_WORKSPACE(call, sums, shares * tiles * work.pooling.channels * tile_area);
        work.shares = sums;
    }
    OAR_TRY(launch(call, gather_gradient<T, Channels>,
                   {blocks, block_threads, sizeof(batch<T, Channels>), shares}, work));
    if (shares == 1)
        return OAR_OK;
    const grid shape{group_channels(work, tiles, few_channels), block_threads};
    return launch(call, add_shares<T>, shape, work, int(shares));
}

// How many blocks a tile's work is worth. Boxes crowd together, so the busiest tile is assumed to
// get as many bins as an average row of tiles.
int64_t useful_shares(const job &work) {
    const oar_roi_pooling &pooling = work.pooling;
    const double boxes = double(pooling.counts.rows) / double(pooling.counts.images);
    const double bins = boxes * (double(pooling.pooled.height) * pooling.pooled.width + 16);
    const double busiest = bins / sqrt(double(work.tiles_across.value) * work.tiles_down.value);
    return int64_t(
        std::max(std::min({busiest / 320, boxes * double(work.patches.count), 32.0}), 1.0));
}

oar_status run(const oar_call *call) {
    const oar_roi_pooling pooling = oar_roi_align_grad_pooling(call);
    job work{pooling, {}, patching(pooling.pooled, max_patch_side)};
    OAR_TRY(work.counts.prepare(call, pooling.counts));
    if (pooling.counts.rows * work.patches.count > INT32_MAX)
        return host->fail(OAR_BAD_VALUE, "out_grad has more than 2^31 patches of 16 x 16 bins");
    work.tiles_across = divisor<uint32_t>(oar_ceil_div(pooling.features.width, tile_side));
    work.tiles_down = divisor<uint32_t>(oar_ceil_div(pooling.features.height, tile_side));
    work.width = divisor<uint32_t>(pooling.features.width);
    const int64_t shares = useful_shares(work);
    const int64_t tiles = pooling.counts.images * work.tiles_across.value * work.tiles_down.value;
    return for_float(pooling.dtype, [&](auto sample) {
        using T = decltype(sample);
        // More channels to a block share the weights better, while the blocks fill the device.
        constexpr int many = 128 / sizeof(wide<T>);
        const int64_t blocks = tiles * oar_ceil_div(pooling.channels, many) * shares;
        return 2 * pooling.channels > many && blocks >= limits(call).processors
                   ? launch_gather<T, many>(call, work, tiles, shares)
                   : launch_gather<T, few_channels>(call, work, tiles, shares);
    });
}

} // namespace
} // namespace gpu::roi

OAR_GPU_KERNELS(roi_align_grad) = {
    {"roi_align_grad", "roi_align_grad_gpu", gpu::roi::run, OAR_DTYPES_FLOAT,
     OAR_STRIDED(oar_roi_align_grad_args, x) | OAR_STRIDED(oar_roi_align_grad_args, x_grad)},
    {},
};
