// The forward kernels find each bin's greatest pixel again. A block then owns a chunk of the
// result, which is a strip of one plane or several whole planes, and adds the bins' gradients to it
// in shared memory, as totals that no order of threads changes. It does so for a few chunks in
// turn, which differ only in their channels.
//
// Where chunks are too few to fill the device, several blocks divide a chunk's boxes among them,
// and a last kernel adds up their shares.
#include <algorithm>

#include "gpu/totals.cuh"
#include "ops/roi/pooling.cuh"

namespace gpu::roi {
namespace {

constexpr int most_threads = 512;
constexpr int boxes_per_thread = 2; // in each batch that a block lists
constexpr int at_once = 4;          // boxes whose loads a thread has in flight
constexpr int alignment = 16;       // elements; totals are aligned as the output is, modulo this

struct job {
    oar_roi_pooling pooling;
    count_vector counts;
    const uint32_t *winners; // laid out as out_grad
    int plane, chunk_channels, capacity;
    int64_t block_channels, box_bins; // `box_bins` is the number of a box's bins in one chunk
    divisor<uint32_t> strips, strip_size, channel_groups, width;
    // `team` is the threads that take one box. `area` is the bins of one channel, or `team` if that
    // is less.
    divisor<uint32_t> team, area;
    bool dense;   // whether each image of x_grad is dense
    void *shares; // [share][block][element], or NULL if a chunk has one block
};

template <typename T>
struct terms {
    uint32_t positions[at_once];
    T values[at_once];
};

template <typename T>
struct chunk {
    using real = wide<T>;
    const job &work;
    int image, begin, pixels; // of the strip
    int64_t channel, end_channel;
    T *first_plane;
    int lead; // where the first element lies among the totals

    __device__ explicit chunk(const job &work) : work(work) {
        const uint32_t group = work.strips.quotient(blockIdx.x);
        image = int(work.channel_groups.quotient(group));
        const int64_t first = work.channel_groups.remainder(group) * work.block_channels;
        end_channel = min(first + work.block_channels, work.pooling.channels);
        begin = int(work.strips.remainder(blockIdx.x) * work.strip_size.value);
        pixels = min(int(work.strip_size.value), work.plane - begin);
        move_to(first);
    }

    __device__ int channels() const {
        return int(min(int64_t(work.chunk_channels), end_channel - channel));
    }

    __device__ void move_to(int64_t first_channel) {
        const oar_roi_maps &maps = work.pooling.features;
        channel = first_channel;
        first_plane =
            static_cast<T *>(maps.data) + image * maps.item_stride + channel * maps.channel_stride;
        lead = int((reinterpret_cast<uintptr_t>(first_plane) / sizeof(T) + begin) % alignment);
    }

    __device__ bool is_reached(uint32_t box) const {
        if (!oar_roi_belongs(&work.pooling, box, image))
            return false;
        if (work.strips.value == 1)
            return true;
        const oar_roi_axis rows = axis_of<T, true>(work.pooling, box, true);
        const int width = work.pooling.features.width;
        return oar_roi_pool_span(&rows, 0).begin * width < begin + pixels &&
               oar_roi_pool_span(&rows, work.pooling.pooled.height - 1).end * width > begin;
    }

    // Lists the offsets in out_grad of those boxes in [first, end) that reach the strip, in any
    // order, and returns their number.
    __device__ int list(uint32_t first, uint32_t end, int64_t *boxes) const {
        __shared__ int count;
        __syncthreads();
        if (threadIdx.x == 0)
            count = 0;
        __syncthreads();
        for (uint32_t box = first + threadIdx.x; box < end; box += blockDim.x)
            if (is_reached(box))
                boxes[atomicAdd(&count, 1)] = box * work.pooling.pooled.item_stride;
        __syncthreads();
        return count;
    }

    // A team of threads takes a box in all the chunk's channels, each thread the same bin of every
    // box, and several bins only if the team is too small.
    __device__ int teams() const { return int(work.team.quotient(blockDim.x)); }
    __device__ uint32_t member() const { return work.team.remainder(threadIdx.x); }

    // Loads this thread's winners and gradients for `at_once` boxes from the listed box `first` on,
    // in the chunk that begins at channel `from`, and `skipped` bins into each box.
    __device__ terms<T> load(const int64_t *boxes, int count, int64_t from, int64_t skipped,
                             int first) const {
        const oar_roi_maps &pooled = work.pooling.pooled;
        const int64_t bin = from * pooled.channel_stride + skipped + member();
        const int team = int(work.team.quotient(threadIdx.x));
        const bool exists = team < teams() && bin < end_channel * pooled.channel_stride &&
                            skipped + member() < work.box_bins;
        const T *grad = static_cast<const T *>(pooled.data) + bin;
        const uint32_t *winners = work.winners + bin;
        terms<T> found;
#pragma unroll
        for (int i = 0; i < at_once; i++) {
            const int nth = first + team + i * teams();
            const bool wanted = exists && nth < count;
            const int64_t box = wanted ? boxes[nth] : 0;
            found.positions[i] = wanted ? winners[box] : UINT32_MAX;
            found.values[i] = wanted ? grad[box] : T{};
        }
        return found;
    }

    // Calls visit(total, gradient) for each bin of the boxes whose winner lies in the strip. `held`
    // is the first load's result.
    template <typename Visit>
    __device__ void for_bins(const int64_t *boxes, int count, const terms<T> &held,
                             Visit visit) const {
        const int first_total = lead + int(work.area.quotient(member())) * pixels;
        const auto visit_all = [&](const terms<T> &some) {
#pragma unroll
            for (int i = 0; i < at_once; i++)
                if (some.positions[i] - begin < uint32_t(pixels))
                    visit(first_total + int(some.positions[i] - begin), widen(some.values[i]));
        };
        visit_all(held);
        const int step = at_once * teams();
        for (int64_t skipped = 0; skipped < work.box_bins; skipped += work.team.value)
#pragma unroll 1
            for (int first = skipped ? 0 : step; first < count; first += step)
                visit_all(load(boxes, count, channel, skipped, first));
    }

    __device__ real *share(int64_t nth) const {
        return static_cast<real *>(work.shares) + (nth * gridDim.x + blockIdx.x) * work.capacity;
    }

    __device__ void store(int element, real sum) const {
        const oar_roi_maps &maps = work.pooling.features;
        const uint32_t pixel = begin + work.strip_size.remainder(element);
        first_plane[work.strip_size.quotient(element) * maps.channel_stride +
                    work.width.quotient(pixel) * maps.row_stride +
                    work.width.remainder(pixel) * maps.column_stride] = narrow<T>(sum);
    }

    // Writes all elements to the result or to the block's share. four(n) gives the nth four totals.
    template <typename Four>
    __device__ void store_all(Four four) const {
        const int size = channels() * pixels, threads = int(blockDim.x);
        // The groups of four in [inner, outer) are whole and aligned, and take one store each.
        const bool packed = work.dense && !work.shares && size >= 8;
        const int inner = packed ? (lead + 3) / 4 : 0, outer = packed ? (lead + size) / 4 : 0;
        auto *packs = reinterpret_cast<pack<T, 4> *>(first_plane + begin - lead);
#pragma unroll 2
        for (int nth = int(threadIdx.x); nth < outer; nth += threads) {
            if (nth < inner)
                continue;
            const pack<real, 4> sums = four(nth);
            pack<T, 4> results;
#pragma unroll
            for (int i = 0; i < 4; i++)
                results.items[i] = narrow<T>(sums.items[i]);
            packs[nth] = results;
        }
        for (int rest = int(threadIdx.x); rest < inner + (lead + size + 3) / 4 - outer;
             rest += threads) {
            const int nth = rest < inner ? rest : rest - inner + outer;
            const pack<real, 4> sums = four(nth);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int element = 4 * nth + i - lead;
                if (element >= 0 && element < size && work.shares)
                    share(blockIdx.y)[element] = sums.items[i];
                else if (element >= 0 && element < size)
                    store(element, sums.items[i]);
            }
        }
    }
};

template <typename T>
__global__ void __launch_bounds__(most_threads, 2)
    scatter_gradient(const __grid_constant__ job work) {
    using real = wide<T>;
    __shared__ placement place;
    chunk<T> own(work);
    if (!work.counts.locate_for_block(own.image, place))
        return;
    const part_range share = share_of_rows(place, 1);
    const uint32_t begin = share.begin, end = share.end, batch = boxes_per_thread * blockDim.x;

    auto *boxes = static_cast<int64_t *>(port::dynamic_shared());
    const bool one_batch = end - begin <= batch;
    const int listed = one_batch ? own.list(begin, end, boxes) : -1;
    if (listed == 0) {
        for (; own.channel < own.end_channel; own.move_to(own.channel + work.chunk_channels))
            own.store_all([](int) { return pack<real, 4>{}; });
        return;
    }
    // Each chunk's first loads are issued before the previous chunk's stores, which would delay
    // them.
    terms<T> held = own.load(boxes, listed, own.channel, 0, 0);
    const auto for_all_bins = [&](auto visit) {
        __syncthreads();
        for (uint32_t first = begin; first < end; first += batch) {
            const int count = one_batch ? listed : own.list(first, min(first + batch, end), boxes);
            if (!one_batch)
                held = own.load(boxes, count, own.channel, 0, 0);
            own.for_bins(boxes, count, held, visit);
        }
    };

    auto *memory = reinterpret_cast<pack<int, 4> *>(boxes + batch);
    const totals<real> sums(memory, work.capacity);
    for (int i = int(threadIdx.x); i < work.capacity * sums.bytes_each / 16; i += int(blockDim.x))
        memory[i] = {};
    for (; own.channel < own.end_channel; own.move_to(own.channel + work.chunk_channels)) {
        for_all_bins([&](int total, real gradient) { sums.announce(total, gradient); });
        for_all_bins([&](int total, real gradient) { sums.add(total, gradient); });
        held = own.load(boxes, listed, own.channel + work.chunk_channels, 0, 0);
        __syncthreads();
        own.store_all([&](int nth) { return sums.take_four(nth); });
    }
}

template <typename T>
__global__ void __launch_bounds__(most_threads)
    add_shares(const __grid_constant__ job work, int shares) {
    __shared__ placement place;
    const chunk<T> own(work);
    if (!work.counts.locate_for_block(own.image, place))
        return;
    for (int i = int(threadIdx.x); i < own.channels() * own.pixels; i += int(blockDim.x)) {
        wide<T> sum = 0;
#pragma unroll 8
        for (int share = 0; share < shares; share++)
            sum += own.share(share)[i];
        own.store(i, sum);
    }
}

// Returns the number of chunks.
int64_t cut_into_chunks(const oar_call *call, job &work, int bytes_each) {
    const oar_roi_pooling &pooling = work.pooling;
    const int64_t images = pooling.counts.images, channels = pooling.channels;
    const int64_t area = int64_t(pooling.pooled.height) * pooling.pooled.width;
    // Large strips read fewer boxes twice. Small ones let more blocks write at once.
    const bool crowded = 4 * pooling.counts.rows * area > images * work.plane;
    const int64_t room =
        std::min(limits(call).shared_bytes - 10 * 1024, (crowded ? 96 : 56) * 1024) / bytes_each;
    work.strip_size = divisor<uint32_t>(oar_ceil_div(work.plane, oar_ceil_div(work.plane, room)));
    work.strips = divisor<uint32_t>(oar_ceil_div(work.plane, work.strip_size.value));
    // A chunk takes several planes as long as enough chunks remain to fill the device, and at least
    // so many that a box's bins fill two 32-byte sectors.
    const int64_t wanted = std::max(images * channels / limits(call).processors / 4, 16 / area);
    work.chunk_channels = int(
        std::max<int64_t>(std::min({wanted, channels, room / work.plane, most_threads / area}), 1));
    work.box_bins = work.chunk_channels * area;
    work.capacity =
        int(oar_round_up(int64_t(work.chunk_channels) * work.strip_size.value + alignment, 4));
    return images * oar_ceil_div(channels, work.chunk_channels) * work.strips.value;
}

// Returns the threads of a block: one for every 16 totals or every `at_once` of the `bins`,
// whichever is more, in whole teams.
int form_teams(job &work, int64_t bins) {
    const int64_t wanted = std::clamp<int64_t>(
        std::max<int64_t>(work.capacity / 16, bins / at_once), 64, most_threads);
    const int64_t team = oar_ceil_div(work.box_bins, oar_ceil_div(work.box_bins, most_threads));
    work.team = divisor<uint32_t>(team);
    work.area = divisor<uint32_t>(std::min(work.box_bins / work.chunk_channels, team));
    return int(oar_round_up(std::max<int64_t>(wanted / team, 1) * team, 64));
}

template <typename T>
oar_status scatter(const oar_call *call, job &work) {
    using sums = totals<wide<T>>;
    const oar_counts &counts = work.pooling.counts;
    const int64_t processors = limits(call).processors;
    const int64_t chunks = cut_into_chunks(call, work, sums::bytes_each);
    const int64_t boxes = oar_ceil_div(counts.rows, counts.images);
    const int64_t bins =
        boxes * work.box_bins / work.strips.value; // of a chunk, if they lie evenly
    const int64_t shares =
        std::max(std::min({3 * processors / chunks, bins / 4096, boxes, int64_t(64)}),
                 1 + counts.rows * work.box_bins / (sums::most_terms / 2));
    if (shares > 1) {
        wide<T> *memory;
        OAR_WORKSPACE(call, memory, shares * chunks * work.capacity);
        work.shares = memory;
    }
    // A block that takes several chunks in turn lists the boxes only once. That matters only where
    // the boxes have few bins.
    const int64_t turns = shares > 1 ? 1 : std::min(chunks / (6 * processors), 8192 / (bins + 1));
    work.block_channels = std::max<int64_t>(turns, 1) * work.chunk_channels;
    work.channel_groups =
        divisor<uint32_t>(oar_ceil_div(work.pooling.channels, work.block_channels));

    const int64_t blocks = counts.images * work.channel_groups.value * work.strips.value;
    const int threads = form_teams(work, bins / shares);
    const size_t bytes =
        sizeof(int64_t) * boxes_per_thread * threads + size_t(work.capacity) * sums::bytes_each;
    OAR_TRY(launch(call, scatter_gradient<T>, {blocks, threads, bytes, shares}, work));
    return launch(call, add_shares<T>, {shares > 1 ? blocks : 0, threads}, work, int(shares));
}

oar_status run(const oar_call *call) {
    const oar_tensor *x = args<oar_roi_pool_grad_args>(call).x.tensor;
    job work{oar_roi_pool_grad_pooling(call)};
    const oar_roi_pooling &pooling = work.pooling;
    const oar_roi_maps &features = pooling.features, &pooled = pooling.pooled;
    const int64_t area = int64_t(pooled.height) * pooled.width;
    OAR_TRY(work.counts.prepare(call, pooling.counts));

    uint32_t *winners;
    OAR_WORKSPACE(call, winners, pooling.counts.rows * pooling.channels * area);
    oar_roi_pooling search = pooling;
    search.features = oar_roi_maps_of(x);
    search.pooled.data = winners;
    if (pooling.counts.rows > 0)
        OAR_TRY(find_winners(call, x, search, work.counts));

    work.winners = winners;
    work.width = divisor<uint32_t>(features.width);
    work.plane = features.height * features.width;
    work.dense = features.column_stride == 1 && features.row_stride == features.width &&
                 features.channel_stride == work.plane;
    return for_float(pooling.dtype,
                     [&](auto sample) { return scatter<decltype(sample)>(call, work); });
}

} // namespace
} // namespace gpu::roi

OAR_GPU_KERNELS(roi_pool_grad) = {
    {"roi_pool_grad", "roi_pool_grad_gpu", gpu::roi::run, OAR_DTYPES_FLOAT,
     OAR_STRIDED(oar_roi_pool_grad_args, x) | OAR_STRIDED(oar_roi_pool_grad_args, x_grad)},
    {},
};
