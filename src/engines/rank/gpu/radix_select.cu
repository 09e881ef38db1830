// Selects from rows of any length with many blocks to a row, in a time that the data hardly moves.
//
// One histogram per digit finds the key of the last rank wanted. Each warp then counts the lesser
// and the equal keys in its stretch of the row, which tells it where to write them in index order.
#include "engines/rank/gpu/block_collectives.cuh"
#include "engines/rank/gpu/stretches.cuh"

namespace gpu::rank {
namespace {

constexpr int digit_bits = 11, bins = 1 << digit_bits;
static_assert(bins == stretch_threads * thread_bins);

enum { lesser, equal, kinds };

constexpr int passes_for(int bytes) { return (8 * bytes + digit_bits - 1) / digit_bits; }

// The leading digits of the key sought, and the number of keys with lesser ones.
struct progress {
    count_t prefix, below;
};

struct selection {
    stretches<kinds> parts;
    int passes;
    count_t *histograms; // [rows, passes, bins], zeroed
    progress *known;     // [rows, passes]: after each pass
    void *values;        // [rows, last]; NULL where one rank goes straight to the output
    int64_t *labels;
};

// The bits of a key that remain after `passes` digits.
template <typename Bits>
__device__ int bits_left(int passes) {
    return max(8 * int(sizeof(Bits)) - passes * digit_bits, 0);
}

// Every block reads the histogram of the pass before, as no block may wait for another.
template <typename Bits>
__device__ progress conclude_pass(const row_job &job, const selection &work, int pass) {
    const int64_t at = work.parts.row() * work.passes + pass;
    const progress before = pass ? work.known[at - 1] : progress{0, 0};
    using own_bins = pack<count_t, thread_bins>;
    const own_bins own = reinterpret_cast<own_bins *>(work.histograms + at * bins)[threadIdx.x];
    const located<count_t> spot = locate_rank(own, job.last - 1 - before.below);
    const int width = bits_left<Bits>(pass) - bits_left<Bits>(pass + 1);
    const progress after = {before.prefix << width | spot.bin, before.below + spot.below};
    if (work.parts.block() == 0 && threadIdx.x == 0)
        work.known[at] = after;
    return after;
}

template <typename Bits>
__global__ void __launch_bounds__(stretch_threads)
    count_digit(row_job job, selection work, int pass) {
    using Key = key_of<Bits>;
    __shared__ uint32_t histogram[bins];
    for (int bin = threadIdx.x; bin < bins; bin += stretch_threads)
        histogram[bin] = 0;
    __syncthreads();
    const int shift = bits_left<Bits>(pass + 1), width = bits_left<Bits>(pass) - shift;
    const Key first = pass ? Key(conclude_pass<Bits>(job, work, pass - 1).prefix << width) : 0;
    work.parts.sweep<Bits>(job, [&](Bits bits, int64_t, bool exists) {
        const Key digit = (job.codec.key(bits) >> shift) - first;
        if (exists && digit < 1U << width)
            atomicAdd(&histogram[digit], 1U);
    });
    __syncthreads();
    count_t *total = work.histograms + (work.parts.row() * work.passes + pass) * bins;
    for (int bin = threadIdx.x; bin < bins; bin += stretch_threads)
        if (histogram[bin])
            atomicAdd(&total[bin], count_t(histogram[bin]));
}

template <typename Bits>
__global__ void __launch_bounds__(stretch_threads) tally_stretches(row_job job, selection work) {
    const auto sought = key_of<Bits>(conclude_pass<Bits>(job, work, work.passes - 1).prefix);
    work.parts.take_tallies<Bits>(
        job,
        [&](key_of<Bits> key, int kind) { return kind == lesser ? key < sought : key == sought; },
        [](key_of<Bits>, int64_t) {});
    // In a row that changes meanwhile, the next kernel may find no element of the one rank.
    if (!work.values && work.parts.block() == 0 && threadIdx.x == 0)
        job.emit<Bits>(work.parts.row(), job.first, sought, 0);
}

template <typename Bits>
__global__ void __launch_bounds__(stretch_threads) write_selected(row_job job, selection work) {
    const int64_t row = work.parts.row();
    const progress found = work.known[(row + 1) * work.passes - 1];
    const auto sought = key_of<Bits>(found.prefix);
    const count_t ties = job.last - found.below; // the equal keys that are wanted
    const tally<kinds> own = work.parts.own();
    const bool writes_lesser = work.values && own.of[lesser] > 0;
    if (!writes_lesser && own.of[equal] == 0)
        return;
    const tally<kinds> before = work.parts.before();
    count_t next_tie = before.of[equal];
    if (!writes_lesser && (next_tie >= ties || (!work.values && next_tie + own.of[equal] < ties)))
        return;

    int64_t next = row * job.last + int64_t(before.of[lesser] + min(next_tie, ties));
    work.parts.sweep<Bits>(job, [&](Bits bits, int64_t index, bool exists) {
        const auto key = job.codec.key(bits);
        const bool tied = exists && key == sought;
        const count_t tie = own.of[equal] ? take_place(next_tie, tied) : 0;
        if (!work.values) {
            if (tied && tie + 1 == ties)
                job.emit<Bits>(row, job.first, key, index);
            return;
        }
        const bool taken = tied ? tie < ties : exists && key < sought;
        const int64_t at = take_place(next, taken);
        if (taken && at < (row + 1) * job.last) {
            static_cast<Bits *>(work.values)[at] = bits;
            work.labels[at] = index;
        }
    });
}

// One request for workspace, cut into the arrays of `work`. All are zeroed, as a row that changes
// between the passes may fill too few of its places.
oar_status reserve(const oar_call *call, row_job &job, selection &work) {
    const int64_t passes = job.rows * work.passes, tallies = work.parts.tally_count();
    const int64_t kept = job.last - job.first == 1 ? 0 : job.rows * job.last;
    const int64_t bytes = passes * (bins * sizeof(count_t) + sizeof(progress)) +
                          tallies * sizeof(tally<kinds>) +
                          kept * (sizeof(int64_t) + oar_dtype_size(job.dtype));
    char *memory;
    OAR_WORKSPACE(call, memory, bytes);
    job.room -= bytes;
    work.histograms = reinterpret_cast<count_t *>(memory);
    work.known = reinterpret_cast<progress *>(work.histograms + passes * bins);
    work.parts.tallies = reinterpret_cast<tally<kinds> *>(work.known + passes);
    work.labels = reinterpret_cast<int64_t *>(work.parts.tallies + tallies);
    work.values = kept ? work.labels + kept : nullptr;
    return fill_bytes(call, memory, 0, bytes);
}

// What remains to be done once the first `last` of each row are side by side.
row_job selected_of(row_job job) {
    job.length = job.last;
    job.in = row_layout::dense(job.last);
    return job;
}

} // namespace

int64_t radix_select_cost(const oar_call *call, const row_job &job) {
    const int64_t bytes = oar_dtype_size(job.dtype), sweeps = passes_for(int(bytes)) + 2;
    const int64_t sweep = job.rows * (job.length + 4 * bins) * oar_max_i64(bytes / 4, 1);
    const int64_t cost =
        (sweeps + 2) * launch_cost(call) + sweeps * sweep / limits(call).processors;
    return job.last - job.first == 1
               ? cost
               : oar_min_i64(cost + sort_cost(call, selected_of(job)), no_plan - 1);
}

oar_status select_by_radix(const oar_call *call, row_job job) {
    selection work = {stretches<kinds>::of_rows(call, job.rows, job.length),
                      passes_for(oar_dtype_size(job.dtype))};
    OAR_TRY(reserve(call, job, work));
    const grid blocks = work.parts.shape();
    OAR_TRY(for_width(job.dtype, [&](auto bits) {
        using Bits = decltype(bits);
        for (int pass = 0; pass < work.passes; pass++)
            OAR_TRY(launch(call, count_digit<Bits>, blocks, job, work, pass));
        OAR_TRY(launch(call, tally_stretches<Bits>, blocks, job, work));
        return launch(call, write_selected<Bits>, blocks, job, work);
    }));
    if (!work.values)
        return OAR_OK;
    row_job selected = selected_of(job);
    selected.data = work.values;
    selected.labels = work.labels;
    return sort_rows(call, selected);
}

} // namespace gpu::rank
