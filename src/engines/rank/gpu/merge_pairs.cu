// Merges the sorted runs of long rows in pairs, one pass for each doubling. A block finds which
// elements of a pair make up its stretch of the result, and its threads do the same within that.
#include "engines/rank/gpu/rows.cuh"

namespace gpu::rank {
namespace {

constexpr int merge_threads = 256, thread_items = 8, stretch = merge_threads * thread_items;

// Two sorted runs in one array.
template <typename Bits>
struct run_pair {
    const Bits *left, *right;
    int left_count, right_count;
    key_codec codec;

    // Whether the first `count` of the merge take more than `lefts` from the left run.
    __device__ bool takes_more(int count, int lefts) const {
        return codec.key(left[lefts]) <= codec.key(right[count - 1 - lefts]);
    }

    // How many of the first `count` are from the left run.
    __device__ int lefts_among(int count) const {
        int low = max(count - right_count, 0), high = min(count, left_count);
        while (low < high) {
            const int middle = (low + high) / 2;
            if (takes_more(count, middle))
                low = middle + 1;
            else
                high = middle;
        }
        return low;
    }

    // The same by a whole warp, which waits for far fewer loads.
    __device__ int warp_lefts_among(int count) const {
        int low = max(count - right_count, 0), high = min(count, left_count);
        while (low < high) {
            const int step = (high - low + warp_width - 1) / warp_width;
            const int probe = low + (lane() + 1) * step - 1;
            low += step * count_lanes(port::ballot(probe < high && takes_more(count, probe)));
            high = min(high, low + step - 1);
        }
        return low;
    }
};

// The slots of this thread's part of a merge, where the right run follows the left one.
template <typename Bits>
__device__ pack<uint16_t, thread_items> merge_slots(const run_pair<Bits> &pair) {
    const int total = pair.left_count + pair.right_count;
    const int first = min(int(threadIdx.x) * thread_items, total);
    const auto key_at = [&](int slot) { return pair.codec.key(pair.left[min(slot, total - 1)]); };
    int left = pair.lefts_among(first), right = pair.left_count + first - left;
    auto left_key = key_at(left), right_key = key_at(right);
    pack<uint16_t, thread_items> slots;
#pragma unroll
    for (uint16_t &slot : slots.items) {
        const bool from_left = left < pair.left_count && (right >= total || left_key <= right_key);
        slot = uint16_t(from_left ? left++ : right++);
        const auto next = key_at(slot + 1);
        left_key = from_left ? next : left_key;
        right_key = from_left ? right_key : next;
    }
    return slots;
}

// The last pass has no `to`, and writes the job's outputs. No run needs more than `job.last`.
template <typename Bits>
__global__ void __launch_bounds__(merge_threads)
    merge_pairs(row_job job, sorted_runs from, sorted_runs to, int run) {
    __shared__ int lefts[2];
    __shared__ Bits values[stretch];
    __shared__ uint32_t indices[stretch];
    __shared__ pack<uint16_t, thread_items> slots[merge_threads];
    const int64_t row = blockIdx.x;
    const int first = int(blockIdx.y) * stretch, begin = first & (2 * run - 1);
    const int rest = int(job.length) - (first - begin), kept = min(run, int(job.last));
    const int64_t start = row * job.length + (first - begin);
    const Bits *source = static_cast<const Bits *>(from.values) + start;
    const run_pair<Bits> pair = {source, source + run, min(rest, kept),
                                 max(min(rest - run, kept), 0), job.codec};
    const int count = min(min(pair.left_count + pair.right_count, int(job.last)) - begin, +stretch);
    if (count <= 0 || (!to.values && begin + count <= job.first))
        return;
    if (warp() < 2) {
        const int found = pair.warp_lefts_among(begin + warp() * count);
        if (lane() == 0)
            lefts[warp()] = found;
    }
    __syncthreads();

    const int left = lefts[0], left_count = lefts[1] - left;
    const int right = run + begin - left - left_count;
    Bits own_values[thread_items];
    uint32_t own_indices[thread_items];
#pragma unroll
    for (int i = 0; i < thread_items; i++) {
        const int slot = min(int(threadIdx.x) + i * merge_threads, count - 1);
        const int at = slot + (slot < left_count ? left : right);
        own_values[i] = source[at];
        own_indices[i] = from.indices ? from.indices[start + at] : 0;
    }
#pragma unroll
    for (int i = 0; i < thread_items; i++) {
        values[threadIdx.x + i * merge_threads] = own_values[i];
        if (from.indices)
            indices[threadIdx.x + i * merge_threads] = own_indices[i];
    }
    __syncthreads();
    slots[threadIdx.x] =
        merge_slots<Bits>({values, values + left_count, left_count, count - left_count, job.codec});
    __syncthreads();

    const auto for_each_place = [&](auto write) {
#pragma unroll 4
        for (int place = threadIdx.x; place < count; place += merge_threads)
            write(place, slots[place / thread_items].items[place % thread_items]);
    };
    if (to.values) {
        for_each_place([&](int place, int slot) {
            static_cast<Bits *>(to.values)[start + begin + place] = values[slot];
            if (to.indices)
                to.indices[start + begin + place] = indices[slot];
        });
        return;
    }
    const int64_t out = job.out.start(row) + (begin - job.first) * job.out.step;
    for_each_place([&](int place, int slot) {
        if (begin + place < job.first)
            return;
        if (job.values)
            static_cast<Bits *>(job.values)[out + place * job.out.step] = values[slot];
        if (job.indices)
            job.indices[out + place * job.out.step] = job.label(row, indices[slot]);
    });
}

int element_bytes(const row_job &job) { return oar_dtype_size(job.dtype) + (job.indices ? 4 : 0); }

int passes_for(const row_job &job, int64_t run) { return bit_width((job.length - 1) / run); }

} // namespace

int64_t pair_merge_cost(const oar_call *call, const row_job &job, int64_t run) {
    const int64_t total = job.rows * job.length, passes = passes_for(job, run);
    if (job.length > max_rows * stretch || run < stretch ||
        oar_min_i64(passes, 2) * total * element_bytes(job) > job.room)
        return no_plan;
    // A pass moves each element once, and however little there is, waits for its searches.
    const int64_t launch = launch_cost(call),
                  work = sweep_cost(call, job) * (6 + element_bytes(job)) / 3;
    return passes * oar_max_i64(launch * 3 / 2, launch * 7 / 8 + work);
}

oar_status reserve_runs(const oar_call *call, const row_job &job, sorted_runs &runs) {
    const int64_t total = oar_round_up(job.rows * job.length, 4);
    char *memory;
    OAR_WORKSPACE(call, memory, total * element_bytes(job));
    runs.values = memory;
    runs.indices = job.indices
                       ? reinterpret_cast<uint32_t *>(memory + total * oar_dtype_size(job.dtype))
                       : nullptr;
    return OAR_OK;
}

oar_status merge_in_pairs(const oar_call *call, const row_job &job, sorted_runs runs, int64_t run) {
    sorted_runs spare = {};
    if (passes_for(job, run) > 1)
        OAR_TRY(reserve_runs(call, job, spare));
    const grid blocks = {job.rows, merge_threads, 0, oar_ceil_div(job.length, stretch)};
    for (; run < job.length; run *= 2) {
        const sorted_runs to = 2 * run < job.length ? spare : sorted_runs{};
        OAR_TRY(for_width(job.dtype, [&](auto bits) {
            return launch(call, merge_pairs<decltype(bits)>, blocks, job, runs, to, int(run));
        }));
        spare = runs;
        runs = to;
    }
    return OAR_OK;
}

} // namespace gpu::rank
