// Selects a few elements from each row, reading the row once.
//
// The k least elements lie in the k groups whose minima are least. So the whole GPU reduces each
// row to its groups' minima, and those to theirs if they are still many; then one block per row
// descends the levels, looking only inside the groups that it has selected.
#include "engines/rank/gpu/block_select.cuh"
#include "engines/rank/gpu/rows.cuh"

namespace gpu::rank {
namespace {

constexpr int max_levels = 3, minima_threads = 256;
constexpr int vector_bytes = 16, thread_vectors = 4;
constexpr int most_lanes_bits = 4; // a group spans at most the narrowest warp

// Rows of minima are keys, which this codec leaves as they are.
__host__ __device__ constexpr key_codec plain_keys() { return {OAR_U64, 8, false}; }

// Groups start at aligned addresses, so a row's first group lacks this many elements.
template <typename Bits>
__device__ int skew_of(const Bits *row, int64_t step) {
    return step == 1 ? int(reinterpret_cast<uintptr_t>(row) % vector_bytes / sizeof(Bits)) : 0;
}

struct level {
    void *minima; // [rows, pitch], each row aligned to a vector
    uint32_t groups, pitch;
};

struct tree {
    int depth, group_bits;
    level levels[max_levels];
};

struct reduction {
    const void *data;
    row_layout in;
    key_codec codec;
    int64_t rows;
    uint32_t length;
    int group_bits;
    level out;
    divisor<uint32_t> row_threads; // of the kernel for contiguous rows
};

// Each thread takes a few vectors of one group, and neighbouring lanes take the others.
template <typename Bits>
__global__ void __launch_bounds__(minima_threads) minima_along_rows(reduction job) {
    using Key = key_of<Bits>;
    constexpr int width = vector_bytes / sizeof(Bits);
    using vector = pack<Bits, width>;
    const uint32_t thread = blockIdx.x * minima_threads + threadIdx.x;
    const uint32_t row = job.row_threads.quotient(thread);
    const uint32_t in_row = thread - row * job.row_threads.value;
    const uint32_t lanes = (1U << job.group_bits) / (width * thread_vectors);
    const uint32_t in_group = in_row & (lanes - 1),
                   begin = (in_row - in_group) * width * thread_vectors;
    Key least = Bits(~Bits(0));
    if (row < job.rows) {
        const Bits *data = static_cast<const Bits *>(job.data) + job.in.start(row);
        const int64_t first = int64_t(begin + in_group * width) - skew_of(data, 1);
        const int64_t stride = lanes * width;
        if (first >= 0 && first + (thread_vectors - 1) * stride + width <= job.length) {
            vector loaded[thread_vectors];
#pragma unroll
            for (int v = 0; v < thread_vectors; v++)
                loaded[v] = *reinterpret_cast<const vector *>(data + first + v * stride);
#pragma unroll
            for (const vector &items : loaded)
#pragma unroll
                for (const Bits bits : items.items)
                    least = min(least, job.codec.key(bits));
        } else {
#pragma unroll 8
            for (int i = 0; i < thread_vectors * width; i++) {
                const int64_t index = first + i / width * stride + i % width;
                if (index >= 0 && index < job.length)
                    least = min(least, job.codec.key(data[index]));
            }
        }
    }
    for (uint32_t bit = 1; bit < lanes; bit *= 2)
        least = min(least, port::shuffle_xor(least, int(bit)));
    if (row < job.rows && in_group == 0)
        static_cast<Bits *>(
            job.out.minima)[int64_t(row) * job.out.pitch + (begin >> job.group_bits)] = Bits(least);
}

// For strided rows: each thread takes a group, and its neighbours that group of the next rows.
template <typename Bits>
__global__ void __launch_bounds__(minima_threads) minima_across_rows(reduction job) {
    const int64_t group = grid_thread() / job.rows, row = grid_thread() - group * job.rows;
    if (group >= job.out.groups)
        return;
    const Bits *data = static_cast<const Bits *>(job.data) + job.in.start(row);
    const int64_t end = min((group + 1) << job.group_bits, int64_t(job.length));
    key_of<Bits> least = Bits(~Bits(0));
#pragma unroll 8
    for (int64_t index = group << job.group_bits; index < end; index++)
        least = min(least, job.codec.key(data[index * job.in.step]));
    static_cast<Bits *>(job.out.minima)[row * job.out.pitch + group] = Bits(least);
}

template <typename Bits>
__global__ void __launch_bounds__(1024)
    descend(row_job job, const __grid_constant__ tree above, int capacity) {
    using Entry = entry_of<Bits>;
    const int64_t row = blockIdx.x;
    const entry_format<Entry> format(job.length + vector_bytes);
    const Bits *elements = job.row_data<Bits>(row);
    const uint32_t row_skew = above.depth ? skew_of(elements, job.in.step) : 0;
    const auto emit = [&](int64_t rank, Entry entry) {
        job.emit<Bits>(row, rank, key_of<Bits>(format.key(entry)), format.index(entry) - row_skew);
    };
    block_selector<Entry> best(port::dynamic_shared(), capacity);
    uint32_t *parents = reinterpret_cast<uint32_t *>(static_cast<char *>(port::dynamic_shared()) +
                                                     best.shared_bytes(capacity, int(blockDim.x)));
    const int k = int(job.last);
    int found = 0;
    Entry guess = no_entry<Entry>;
    for (int depth = above.depth;; depth--) {
        const level &minima = above.levels[max(depth - 1, 0)];
        const Bits *data =
            depth ? static_cast<const Bits *>(minima.minima) + row * minima.pitch : elements;
        const int64_t step = depth ? 1 : job.in.step;
        const uint32_t length = depth ? minima.groups : uint32_t(job.length);
        const key_codec codec = depth ? plain_keys() : job.codec;
        if (depth == above.depth) {
            found = best.gather(
                length, k, [&](uint32_t i) { return format.make(codec.key(data[i * step]), i); });
        } else {
            const uint32_t skew = depth ? 0 : row_skew, in_group = (1U << above.group_bits) - 1;
            const auto load = [&](uint32_t i) {
                const uint32_t place = parents[i >> above.group_bits] | (i & in_group);
                const Entry entry =
                    format.make(codec.key(data[min(place - skew, length - 1) * step]), place);
                return place - skew < length ? entry : no_entry<Entry>;
            };
            found = best.gather(uint32_t(found) << above.group_bits, k, load, guess);
        }
        if (depth == 0)
            break;
#pragma unroll 1
        for (int slot = threadIdx.x; slot < found; slot += int(blockDim.x))
            parents[slot] = format.index(best.gathered(slot)) << above.group_bits;
        __syncthreads();
        // Each selected group has an element that is no greater than this.
        const Entry ceiling = best.gathered_ceiling();
        const uint64_t end = (uint64_t(format.index(ceiling)) + 1) << above.group_bits;
        guess = ceiling == no_entry<Entry> - 1
                    ? ceiling
                    : format.make(format.key(ceiling),
                                  uint32_t(min(end - 1, uint64_t(format.last_index()))));
    }
    best.sort(found);
    // Fewer than k are found in a row that has changed since its minima were taken.
#pragma unroll 1
    for (int rank = int(job.first + threadIdx.x); rank < k; rank += int(blockDim.x))
        emit(rank, rank < found ? best[rank] : format.make(0, row_skew));
}

template <typename Bits>
__global__ void __launch_bounds__(1024) find_one_rank(row_job job, int capacity) {
    using Entry = entry_of<Bits>;
    const entry_format<Entry> format(job.length);
    const Bits *data = job.row_data<Bits>(blockIdx.x);
    block_selector<Entry> best(port::dynamic_shared(), capacity);
    const Entry entry = best.at_rank(uint32_t(job.length), uint32_t(job.first), [&](uint32_t i) {
        return format.make(job.codec.key(data[i * job.in.step]), i);
    });
    if (threadIdx.x == 0)
        job.emit<Bits>(blockIdx.x, job.first, key_of<Bits>(format.key(entry)), format.index(entry));
}

// Entries that a block keeps.
int64_t kept_by(const row_job &job, const tree_plan &plan) { return plan.one_rank ? 1 : job.last; }

int capacity_of(int64_t kept) { return block_selector<uint64_t>::capacity_for(int(kept)); }

size_t shared_bytes_of(const row_job &job, int64_t kept, int threads, int levels) {
    const int capacity = capacity_of(kept);
    return (levels ? capacity * sizeof(uint32_t) : 0) +
           (oar_dtype_size(job.dtype) == 8
                ? block_selector<uint128_t>::shared_bytes(capacity, threads)
                : block_selector<uint64_t>::shared_bytes(capacity, threads));
}

// A contiguous row is counted with its greatest skew. A last group that turns out empty has the
// greatest key and index, so it is selected only if all are.
int64_t first_level_length(const row_job &job) {
    return job.length + (job.in.step == 1 ? vector_bytes / oar_element_bytes(job.dtype) - 1 : 0);
}

template <typename Bits>
oar_status build_levels(const oar_call *call, const row_job &job, tree &above) {
    constexpr int width = vector_bytes / sizeof(Bits);
    int64_t length = first_level_length(job), pitches = 0;
    for (int depth = 0; depth < above.depth; depth++) {
        length = oar_ceil_div(length, int64_t(1) << above.group_bits);
        above.levels[depth] = {nullptr, uint32_t(length), uint32_t(oar_round_up(length, width))};
        pitches += above.levels[depth].pitch;
    }
    Bits *memory;
    OAR_WORKSPACE(call, memory, job.rows * pitches);
    reduction pass = {job.data,        job.in, job.codec, job.rows, uint32_t(job.length),
                      above.group_bits};
    for (int depth = 0; depth < above.depth; depth++) {
        level &next = above.levels[depth];
        next.minima = memory;
        memory += job.rows * next.pitch;
        pass.out = next;
        const bool along = pass.in.step == 1;
        const int64_t row_threads =
            along ? (int64_t(next.groups) << above.group_bits) / (width * thread_vectors)
                  : next.groups;
        pass.row_threads = divisor<uint32_t>(row_threads);
        OAR_TRY(launch(call, along ? minima_along_rows<Bits> : minima_across_rows<Bits>,
                       {oar_ceil_div(job.rows * row_threads, minima_threads), minima_threads},
                       pass));
        pass.data = next.minima;
        pass.in = row_layout::dense(next.pitch);
        pass.codec = plain_keys();
        pass.length = next.groups;
    }
    return OAR_OK;
}

// Few rows want the shortest wait, and many the least work in barriers and histograms.
int threads_for(const oar_call *call, const row_job &job, const tree_plan &plan) {
    const int64_t k = kept_by(job, plan);
    const int64_t widest = plan.levels ? oar_max_i64(job.length >> (plan.levels * plan.group_bits),
                                                     k << plan.group_bits)
                                       : job.length;
    const int64_t crowd = oar_ceil_div(job.rows, limits(call).processors);
    const int64_t per_thread = crowd == 1 ? 4 : crowd <= 4 ? 16 : 32;
    return int(
        ceil_power(oar_min_i64(oar_max_i64(oar_max_i64(widest / per_thread, k / 2), 64), 1024)));
}

constexpr int64_t most_kept = 8192;
// Up to this k, a block's threads have minima enough to bound the row without a histogram.
constexpr int64_t most_bounded = 1024 * thread_bins / 2;
// Passes over a row: to bound and collect it, or to survey, narrow twice and collect it.
constexpr int64_t bounded_passes = 2, narrowed_passes = 4;
// What else a block does, in visits: reading a strided element, and sorting a kept one.
constexpr int64_t strided_visits = 2, kept_visits = 16;

bool block_can_keep(const oar_call *call, const row_job &job, int64_t kept, int levels) {
    return job.length <= INT32_MAX - vector_bytes && kept <= most_kept &&
           shared_bytes_of(job, kept, 1024, levels) <= shared_budget(call);
}

int64_t passes_for(int64_t k) { return k > most_bounded ? narrowed_passes : bounded_passes; }

// Of `visits` in each row, by one block to a row.
int64_t block_cost(const oar_call *call, const row_job &job, int64_t visits) {
    const int64_t processors = limits(call).processors;
    return launch_cost(call) + visits * oar_max_i64(job.rows, processors) / processors;
}

// Entries of 64-bit keys are twice as wide.
int64_t descent_cost(const oar_call *call, const row_job &job, int64_t visits) {
    return block_cost(call, job, visits * (oar_dtype_size(job.dtype) == 8 ? 2 : 1));
}

int64_t row_visits(const row_job &job, int64_t passes) {
    return job.length * (passes + (job.in.step == 1 ? 0 : strided_visits));
}

} // namespace

tree_plan plan_one_rank(const oar_call *call, const row_job &job) {
    const bool serves = job.last - job.first == 1 && block_can_keep(call, job, 1, 0);
    return {true, 0, 0,
            serves ? descent_cost(call, job, row_visits(job, narrowed_passes)) : no_plan};
}

tree_plan plan_block(const oar_call *call, const row_job &job) {
    const int64_t k = job.last, visits = row_visits(job, passes_for(k)) + kept_visits * k;
    return {false, 0, 0,
            block_can_keep(call, job, k, 0) ? descent_cost(call, job, visits) : no_plan};
}

tree_plan plan_minima(const oar_call *call, const row_job &job) {
    constexpr int64_t most_bytes = int64_t(1) << 36; // for threads numbered in 32 bits
    constexpr int64_t barrier_visits = 2048;         // of each level
    const int64_t bytes = oar_element_bytes(job.dtype), k = job.last;
    tree_plan best = {false, 0, 0, no_plan};
    if (!block_can_keep(call, job, k, 1) || job.rows * job.length * bytes > most_bytes)
        return best;
    const int64_t reading = sweep_cost(call, job) * bytes / 4;
    const int least_bits = bit_width(vector_bytes * thread_vectors / bytes - 1);
    for (int levels = 1; levels <= max_levels; levels++) {
        for (int bits = least_bits; bits <= least_bits + most_lanes_bits; bits++) {
            const int64_t top = job.length >> (levels * bits);
            if (top < 2 * k)
                break;
            // With a large k, a guess from few minima lets in more than there is room for.
            const bool overflows = k > most_bounded && top < 6 * k;
            const int64_t level_visits = (k << bits) * (overflows ? 10 : 3) / 2;
            const int64_t visits = top * passes_for(k) + levels * level_visits + kept_visits * k;
            const int64_t cost = reading + levels * block_cost(call, job, barrier_visits) +
                                 descent_cost(call, job, visits);
            if (cost < best.cost)
                best = {false, levels, bits, cost};
        }
    }
    return best;
}

oar_status select_by_tree(const oar_call *call, const row_job &job, const tree_plan &plan) {
    const int threads = threads_for(call, job, plan);
    const int64_t kept = kept_by(job, plan);
    const grid blocks = {job.rows, threads, shared_bytes_of(job, kept, threads, plan.levels)};
    return for_width(job.dtype, [&](auto bits) {
        using Bits = decltype(bits);
        if (plan.one_rank)
            return launch(call, find_one_rank<Bits>, blocks, job, capacity_of(kept));
        tree above = {plan.levels, plan.group_bits, {}};
        if (plan.levels > 0)
            OAR_TRY(build_levels<Bits>(call, job, above));
        return launch(call, descend<Bits>, blocks, job, above, capacity_of(kept));
    });
}

} // namespace gpu::rank
