// The forward kernels find each bin's greatest pixel again. A block then owns a strip of one plane,
// and adds the bins' gradients to it in shared memory, as totals that no order of threads changes.
//
// Where strips are too few to fill the device, several blocks divide a strip's boxes among them,
// and a last kernel adds up their shares.
#include "ops/roi/pooling.cuh"
#include "ops/roi/roi_pool_grad/totals.cuh"

namespace gpu::roi {
namespace {

constexpr int most_threads = 1024, longest_run = max_patch_side * max_patch_side;
constexpr int runs_per_thread = 2; // that a block lists at once

struct job {
    oar_roi_pooling pooling;
    count_vector counts;
    const uint32_t *winners; // laid out as out_grad
    uint32_t last_bin;       // of a box
    // A box's bins are cut into runs, which are numbered through all boxes, below 2^31.
    divisor<uint32_t> run_length, box_runs;
    divisor<uint32_t> strips, channels, width;
    int plane, strip_size; // pixels
    bool dense_planes;     // of x_grad
    void *shares;          // [share][block][pixel], or NULL if a strip has one block
};

struct run_of_bins {
    uint32_t box, first;
};

// Consecutive pixels of one plane.
template <typename T>
struct strip {
    using real = wide<T>;
    const job &work;
    int64_t image, channel;
    int begin, size;

    __device__ explicit strip(const job &work) : work(work) {
        const uint32_t plane = work.strips.quotient(blockIdx.x);
        image = work.channels.quotient(plane);
        channel = work.channels.remainder(plane);
        begin = int(work.strips.remainder(blockIdx.x)) * work.strip_size;
        size = min(work.strip_size, work.plane - begin);
    }

    __device__ bool is_reached(run_of_bins run) const {
        if (!oar_roi_belongs(&work.pooling, run.box, image))
            return false;
        if (work.strips.value == 1)
            return true;
        const uint32_t last = run.first + min(work.run_length.value - 1, work.last_bin - run.first);
        const uint32_t columns = work.pooling.pooled.width;
        const oar_roi_axis rows = axis_of<T, true>(work.pooling, run.box, true);
        const oar_roi_span down =
            work.box_runs.value == 1
                ? oar_roi_reach(&rows, 0, work.pooling.pooled.height)
                : oar_roi_reach(&rows, int(run.first / columns), int(last / columns) + 1);
        const int width = work.pooling.features.width;
        return down.end * width > begin && down.begin * width < begin + size;
    }

    // Lists those of the runs [first, end) that may reach the strip, in any order.
    __device__ int list(uint32_t first, uint32_t end, run_of_bins *runs) const {
        __shared__ int count;
        __syncthreads();
        if (threadIdx.x == 0)
            count = 0;
        __syncthreads();
        for (uint32_t number = first + threadIdx.x; number < end; number += blockDim.x) {
            const run_of_bins run{work.box_runs.quotient(number),
                                  work.box_runs.remainder(number) * work.run_length.value};
            if (is_reached(run))
                runs[atomicAdd(&count, 1)] = run;
        }
        __syncthreads();
        return count;
    }

    // Calls visit(pixel, gradient) for each bin of the runs whose winner lies in the strip.
    template <typename Visit>
    __device__ void for_bins(const run_of_bins *runs, int count, Visit visit) const {
        constexpr int at_once = 4;
        const oar_roi_maps &pooled = work.pooling.pooled;
        const T *grad = static_cast<const T *>(pooled.data) + channel * pooled.channel_stride;
        const uint32_t *winners = work.winners + channel * pooled.channel_stride;
        const uint32_t bins = count * work.run_length.value;
        for (uint32_t next = threadIdx.x; next < bins; next += at_once * blockDim.x) {
            uint32_t positions[at_once];
            T values[at_once];
#pragma unroll
            for (int i = 0; i < at_once; i++) {
                const uint32_t nth = next + i * blockDim.x, within = min(nth, bins - 1);
                const run_of_bins run = runs[work.run_length.quotient(within)];
                const uint32_t bin = work.run_length.remainder(within);
                const bool exists = nth < bins && bin <= work.last_bin - run.first;
                const int64_t at = run.box * pooled.item_stride + (run.first + bin);
                positions[i] = exists ? winners[at] : UINT32_MAX;
                values[i] = exists ? grad[at] : T{};
            }
#pragma unroll
            for (int i = 0; i < at_once; i++)
                if (positions[i] - begin < uint32_t(size))
                    visit(int(positions[i] - begin), widen(values[i]));
        }
    }

    __device__ real *share(int64_t nth) const {
        return static_cast<real *>(work.shares) + (nth * gridDim.x + blockIdx.x) * work.strip_size;
    }

    // Writes sum(pixel) to every pixel.
    template <typename Sum>
    __device__ void store(Sum sum) const {
        const oar_roi_maps &maps = work.pooling.features;
        T *plane =
            static_cast<T *>(maps.data) + image * maps.item_stride + channel * maps.channel_stride;
        if (work.dense_planes) {
#pragma unroll 4
            for (int pixel = int(threadIdx.x); pixel < size; pixel += int(blockDim.x))
                plane[begin + pixel] = narrow<T>(sum(pixel));
            return;
        }
        for (int pixel = int(threadIdx.x); pixel < size; pixel += int(blockDim.x))
            plane[work.width.quotient(begin + pixel) * maps.row_stride +
                  work.width.remainder(begin + pixel) * maps.column_stride] = narrow<T>(sum(pixel));
    }
};

template <typename T>
__global__ void __launch_bounds__(most_threads, sizeof(T) == 8 ? 1 : 2)
    scatter_gradient(const __grid_constant__ job work) {
    using real = wide<T>;
    __shared__ placement place;
    const strip<T> own(work);
    if (!work.counts.locate_for_block(own.image, place))
        return;
    const part_range share = share_of_rows(place, work.box_runs.value);
    const uint32_t begin = share.begin, end = share.end, batch = runs_per_thread * blockDim.x;

    auto *runs = static_cast<run_of_bins *>(port::dynamic_shared());
    const bool one_batch = end - begin <= batch;
    const int listed = one_batch ? own.list(begin, end, runs) : -1;
    if (listed == 0 && !work.shares)
        return own.store([](int) { return real(0); });
    const auto for_all_bins = [&](auto visit) {
        for (uint32_t first = begin; first < end; first += batch)
            own.for_bins(runs, one_batch ? listed : own.list(first, min(first + batch, end), runs),
                         visit);
        __syncthreads();
    };

    auto *memory = reinterpret_cast<pack<int, 4> *>(runs + batch);
    const totals<real> sums(memory, work.strip_size);
    for (int i = int(threadIdx.x); i < work.strip_size * sums.bytes_each / 16; i += int(blockDim.x))
        memory[i] = {};
    __syncthreads();
    for_all_bins([&](int pixel, real gradient) { sums.announce(pixel, gradient); });
    for_all_bins([&](int pixel, real gradient) { sums.add(pixel, gradient); });
    if (!work.shares)
        return own.store([&](int pixel) { return sums.result(pixel); });
    for (int pixel = int(threadIdx.x); pixel < own.size; pixel += int(blockDim.x))
        own.share(blockIdx.y)[pixel] = sums.result(pixel);
}

template <typename T>
__global__ void __launch_bounds__(most_threads)
    add_shares(const __grid_constant__ job work, int shares) {
    __shared__ placement place;
    const strip<T> own(work);
    if (!work.counts.locate_for_block(own.image, place))
        return;
    own.store([&](int pixel) {
        wide<T> sum = 0;
#pragma unroll 8
        for (int share = 0; share < shares; share++)
            sum += own.share(share)[pixel];
        return sum;
    });
}

template <typename T>
oar_status scatter(const oar_call *call, job &work) {
    using sums = totals<wide<T>>;
    const oar_counts &counts = work.pooling.counts;
    const int64_t room = oar_min_i64(limits(call).shared_bytes - 20480, knob("ROOM", 48) << 10);
    const int64_t strips = oar_ceil_div(work.plane, room / sums::bytes_each / 32 * 32);
    work.strip_size = int(oar_round_up(oar_ceil_div(work.plane, strips), 32));
    work.strips = divisor<uint32_t>(strips);
    const int64_t blocks = counts.images * work.pooling.channels * strips;

    const int64_t all_bins = counts.rows * (work.last_bin + int64_t(1));
    const int64_t bins = all_bins / counts.images / strips; // of a strip, if boxes lie evenly
    const int64_t processors = limits(call).processors;
    const int64_t wanted =
        oar_min_i64(knob("FILL", 2) * processors / blocks, oar_min_i64(bins / 8192, 64));
    const int64_t shares = oar_max_i64(wanted, 1 + all_bins / (sums::most_terms / 2));
    if (shares > 1) {
        wide<T> *memory;
        OAR_WORKSPACE(call, memory, shares * blocks * work.strip_size);
        work.shares = memory;
    }
    // A block grows to match its shared memory, and beyond that while the device has idle threads.
    int threads = 64;
    while (threads < most_threads &&
           (threads * knob("PIX", 8) < work.strip_size ||
            (threads * 4 < bins / shares &&
             threads * blocks * shares <= knob("RES", 1024) * processors)))
        threads *= 2;
    const size_t bytes = sizeof(run_of_bins) * runs_per_thread * threads +
                         size_t(work.strip_size) * sums::bytes_each;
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
    work.last_bin = uint32_t(area - 1);
    work.box_runs = divisor<uint32_t>(oar_ceil_div(area, longest_run));
    work.run_length = divisor<uint32_t>(oar_ceil_div(area, work.box_runs.value));
    work.channels = divisor<uint32_t>(pooling.channels);
    work.width = divisor<uint32_t>(features.width);
    work.plane = features.height * features.width;
    work.dense_planes = features.column_stride == 1 && features.row_stride == features.width;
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
