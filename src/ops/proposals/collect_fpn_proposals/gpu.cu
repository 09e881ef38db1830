// Rows are numbered through all levels. The best are selected by (score, position) and then sorted
// by (image, rank): in one block if they fit its shared memory, else by the device-wide engine.
#include "engines/rank/gpu/block_select.cuh"
#include "engines/rank/gpu/engine.cuh"

#include "gpu/created.cuh"
#include "ops/proposals/args.h"

namespace {

using namespace gpu;
using namespace gpu::rank;

constexpr int launch_levels = 16, small_threads = 1024, large_threads = 256;

struct level {
    const void *boxes, *scores, *counts;
    uint32_t start, end; // positions
};

// As many levels as travel with one launch.
struct level_batch {
    level levels[launch_levels];
    int first, count;
};

struct collection {
    key_codec codec;
    int levels, images;
    uint32_t rows, kept;
    bool wide_counts, padded;
    void *rois;
    int32_t *rois_num;
    gpu::fault_site bad_counts;
    gpu::created_outputs<2> results;
};

// No score has this key, which ranks last.
template <typename Bits>
constexpr Bits padding_key = Bits(~Bits(0));

// For one warp. Returns where the level's rows in use end, or -1 if its counts are bad. Writes to
// `ends`, unless NULL, where each image's rows end.
__device__ int64_t scan_counts(const collection &job, const level &own, int number,
                               uint32_t *ends) {
    const int64_t rows = own.end - own.start;
    int64_t used = 0;
    for (int64_t base = 0; base < job.images; base += gpu::warp_width) {
        const int64_t image = base + gpu::lane();
        int64_t count = 0;
        if (image < job.images)
            count = job.wide_counts ? static_cast<const int64_t *>(own.counts)[image]
                                    : static_cast<const int32_t *>(own.counts)[image];
        used += gpu::warp_inclusive_sum(count < 0 || count > rows ? rows + 1 : count);
        if (ends && image < job.images)
            ends[image] = own.start + uint32_t(min(used, rows));
        used = port::shuffle(used, gpu::warp_width - 1);
    }
    if (used == rows || (used < rows && job.padded))
        return own.start + used;
    if (ends && gpu::lane() == 0)
        job.bad_counts.report(number, rows);
    return -1;
}

// How many of `count` ascending values are at most `limit`.
template <typename Value>
__device__ uint32_t count_up_to(uint32_t count, uint32_t limit, Value value) {
    uint32_t passed = 0;
    for (uint32_t step = ceil_power(count + 1) / 2; step > 0; step /= 2)
        if (passed + step <= count && value(passed + step - 1) <= limit)
            passed += step;
    return passed;
}

// The place in `ends` [levels, images] of the level and image that hold a position in use.
__device__ uint32_t cell_of(const collection &job, const uint32_t *ends, uint32_t position) {
    return count_up_to(job.levels * job.images, position, [&](uint32_t i) { return ends[i]; });
}

// Writes one row of the result: zeros if `from` is NULL.
template <typename Bits>
__device__ void write_box(const collection &job, int64_t row, const level *from,
                          uint32_t position) {
    using box = gpu::pack<Bits, 4>;
    const Bits *source =
        from ? static_cast<const Bits *>(from->boxes) + 4 * int64_t(position - from->start)
             : nullptr;
    Bits *target = static_cast<Bits *>(job.rois) + 4 * row;
    if ((reinterpret_cast<uintptr_t>(source) | reinterpret_cast<uintptr_t>(target)) % alignof(box))
        for (int i = 0; i < 4; i++)
            target[i] = source ? source[i] : 0;
    else
        *reinterpret_cast<box *>(target) = source ? *reinterpret_cast<const box *>(source) : box{};
}

// `image_at` gives the image of each of `found` rows of the result.
template <typename Image>
__device__ void write_counts(const collection &job, uint32_t found, Image image_at) {
    for (int64_t image = gpu::grid_thread(); image < job.images; image += gpu::grid_threads())
        job.rois_num[image] = int32_t(count_up_to(found, image, image_at) -
                                      (image ? count_up_to(found, image - 1, image_at) : 0));
}

template <typename Bits>
__device__ void stage_keys(const collection &job, const level *levels, Bits *keys) {
    constexpr int together = 8;
    const level *own = levels;
    for (uint32_t base = threadIdx.x; base < job.rows; base += together * small_threads) {
        const Bits *from[together];
#pragma unroll
        for (int i = 0; i < together; i++) {
            const uint32_t position = min(base + i * small_threads, job.rows - 1);
            while (position >= own->end)
                own++;
            from[i] = static_cast<const Bits *>(own->scores) + (position - own->start);
        }
        Bits scores[together];
#pragma unroll
        for (int i = 0; i < together; i++)
            scores[i] = __ldg(from[i]);
#pragma unroll
        for (int i = 0; i < together; i++)
            if (base + i * small_threads < job.rows)
                keys[base + i * small_threads] = Bits(job.codec.key(scores[i]));
    }
}

// The parts of a block's dynamic shared memory, after the selector's.
template <typename Bits>
struct small_layout {
    using selector = block_selector<entry_of<Bits>>;
    int capacity;
    size_t keys, ends, bytes;

    __host__ __device__ explicit small_layout(const collection &job)
        : capacity(selector::capacity_for(int(job.kept))),
          keys(selector::shared_bytes(capacity, small_threads)),
          ends(keys + oar_round_up(int64_t(job.rows * sizeof(Bits)), 4)),
          bytes(ends + size_t(job.levels) * job.images * sizeof(uint32_t)) {}
};

template <typename Bits>
__global__ void __launch_bounds__(small_threads)
    collect_in_block(collection job, const __grid_constant__ level_batch batch) {
    using Entry = entry_of<Bits>;
    __shared__ level levels[launch_levels];
    __shared__ uint32_t used_ends[launch_levels];
    const small_layout<Bits> layout(job);
    char *shared = static_cast<char *>(port::dynamic_shared());
    Bits *keys = reinterpret_cast<Bits *>(shared + layout.keys);
    uint32_t *ends = reinterpret_cast<uint32_t *>(shared + layout.ends);

    if (threadIdx.x < launch_levels)
        levels[threadIdx.x] = batch.levels[threadIdx.x];
    __syncthreads();
    // The last warps have the fewest keys to stage.
    const int number = small_threads / gpu::warp_width - 1 - gpu::warp();
    int64_t used_end = 0;
    if (number < job.levels) {
        used_end = scan_counts(job, levels[number], number, ends + number * job.images);
        if (gpu::lane() == 0)
            used_ends[number] = uint32_t(used_end);
    }
    stage_keys(job, levels, keys);
    if (__syncthreads_or(used_end < 0))
        return job.results.mark_undefined();
    if (job.padded) {
        for (int i = 0; i < job.levels; i++)
            for (uint32_t at = used_ends[i] + threadIdx.x; at < levels[i].end; at += small_threads)
                keys[at] = padding_key<Bits>;
        __syncthreads();
    }

    const entry_format<Entry> format(job.rows);
    block_selector<Entry> best(shared, layout.capacity);
    const int found = best.sorted(job.rows, int(job.kept), [&](uint32_t i) {
        return keys[i] == padding_key<Bits> ? no_entry<Entry> : format.make(keys[i], i);
    });

    // A word is an image above a rank.
    uint32_t *words = best.scratch();
    const int ranks = ceil_power(found), rank_bits = bit_width(ranks - 1);
    const int word_count = int(oar_round_up(found, network_items));
    for (int rank = threadIdx.x; rank < word_count; rank += small_threads) {
        uint32_t image = 0;
        if (rank < found && job.images > 1)
            image = cell_of(job, ends, format.index(best[rank])) % job.images;
        words[rank] = rank < found ? image << rank_bits | rank : UINT32_MAX;
    }
    __syncthreads();
    if (job.images > 1)
        block_sort_words(words, word_count, ranks);

    for (int row = threadIdx.x; row < int(job.kept); row += small_threads) {
        const uint32_t position =
            row < found ? format.index(best[int(words[row]) & (ranks - 1)]) : 0;
        const level *own = levels;
        while (position >= own->end)
            own++;
        write_box<Bits>(job, row, row < found ? own : nullptr, position);
    }
    write_counts(job, found, [&](uint32_t row) { return words[row] >> rank_bits; });
}

// The workspace of a large call.
struct tables {
    level *levels;             // one with bad counts ends before it starts
    int64_t *best, *regrouped; // positions by rank, and ranks by row of the result
    uint32_t *ends, *images, *sorted_images;
    void *keys;
};

template <typename Bits>
__global__ void __launch_bounds__(large_threads)
    prepare_levels(collection job, const __grid_constant__ level_batch batch, tables work) {
    __shared__ int64_t used_end;
    const level &own = batch.levels[blockIdx.y];
    const int number = batch.first + int(blockIdx.y);
    const bool leads = blockIdx.x == 0;
    if (gpu::warp() == 0 && (leads || job.padded)) {
        const int64_t end =
            scan_counts(job, own, number, leads ? work.ends + number * job.images : nullptr);
        if (threadIdx.x == 0)
            used_end = end;
        if (threadIdx.x == 0 && leads)
            work.levels[number] = {own.boxes, nullptr, nullptr, end < 0 ? UINT32_MAX : own.start,
                                   own.end};
    }
    __syncthreads();
    const int64_t end = job.padded ? used_end : own.end;
    for (int64_t at = own.start + gpu::grid_thread(); at < own.end; at += gpu::grid_threads())
        static_cast<Bits *>(work.keys)[at] =
            at < end ? Bits(job.codec.key(static_cast<const Bits *>(own.scores)[at - own.start]))
                     : padding_key<Bits>;
}

// The level of a position, or NULL if it is padding; and its image, or the number of images.
__device__ const level *find_level(const collection &job, const tables &work, uint32_t position,
                                   uint32_t &image) {
    const uint32_t cell = cell_of(job, work.ends, position);
    const bool in_use = cell < uint32_t(job.levels * job.images) &&
                        work.levels[cell / job.images].start <= position;
    image = in_use ? cell % job.images : job.images;
    return in_use ? &work.levels[cell / job.images] : nullptr;
}

__global__ void __launch_bounds__(large_threads) label_images(collection job, tables work) {
    if (gpu::grid_thread() < job.kept)
        find_level(job, work, uint32_t(work.best[gpu::grid_thread()]),
                   work.images[gpu::grid_thread()]);
}

template <typename Bits>
__global__ void __launch_bounds__(large_threads) write_result(collection job, tables work) {
    bool bad = false;
    for (int i = threadIdx.x; i < job.levels; i += large_threads)
        bad |= work.levels[i].start > work.levels[i].end;
    if (__syncthreads_or(bad))
        return job.results.mark_undefined();
    const bool regrouped = job.images > 1;
    uint32_t image;
    for (int64_t row = gpu::grid_thread(); row < job.kept; row += gpu::grid_threads()) {
        const uint32_t position = uint32_t(work.best[regrouped ? work.regrouped[row] : row]);
        write_box<Bits>(job, row, find_level(job, work, position, image), position);
    }
    if (regrouped) {
        write_counts(job, job.kept, [&](uint32_t row) { return work.sorted_images[row]; });
    } else if (job.images == 1 && gpu::grid_thread() == 0) {
        uint32_t used = 0;
        for (int i = 0; i < job.levels; i++)
            used += work.ends[i] - work.levels[i].start;
        *job.rois_num = int32_t(min(used, job.kept));
    }
}

// `start` is the position of the batch's first row, and moves past its last.
level_batch batch_of(const oar_collect_fpn_proposals_args &args, int first, uint32_t &start) {
    level_batch batch = {{}, first, min(args.multi_rois.count - first, int(launch_levels))};
    for (int i = 0; i < batch.count; i++) {
        const oar_tensor *boxes = &args.multi_rois.tensor[first + i];
        batch.levels[i] = {oar_tensor_data(boxes),
                           oar_tensor_data(&args.multi_scores.tensor[first + i]),
                           oar_tensor_data(&args.multi_rois_num.tensor[first + i]), start,
                           start + uint32_t(boxes->shape[0])};
        start = batch.levels[i].end;
    }
    return batch;
}

oar_status reserve(const oar_call *call, const collection &job, size_t key_bytes, tables &work) {
    const size_t cells = size_t(job.levels) * job.images, kept = job.kept;
    const size_t keys_at = oar_round_up(
        int64_t(job.levels * sizeof(level) + 2 * kept * sizeof(int64_t) + (cells + 2 * kept) * 4),
        16);
    char *memory;
    OAR_WORKSPACE(call, memory, keys_at + job.rows * key_bytes);
    work.levels = reinterpret_cast<level *>(memory);
    work.best = reinterpret_cast<int64_t *>(work.levels + job.levels);
    work.regrouped = work.best + kept;
    work.ends = reinterpret_cast<uint32_t *>(work.regrouped + kept);
    work.images = work.ends + cells;
    work.sorted_images = work.images + kept;
    work.keys = memory + keys_at;
    return OAR_OK;
}

template <typename Bits>
oar_status collect_large(const oar_call *call, const collection &job) {
    const auto &args = gpu::args<oar_collect_fpn_proposals_args>(call);
    constexpr oar_dtype key_dtype = sizeof(Bits) == 2   ? OAR_U16
                                    : sizeof(Bits) == 4 ? OAR_U32
                                                        : OAR_U64;
    tables work;
    OAR_TRY(reserve(call, job, sizeof(Bits), work));
    const int64_t most_blocks = 4 * gpu::limits(call).processors;
    uint32_t end = 0;
    for (int first = 0; first < job.levels; first += launch_levels) {
        const level_batch batch = batch_of(args, first, end);
        const int64_t share = (end - batch.levels[0].start) / (large_threads * batch.count) + 1;
        OAR_TRY(gpu::launch(call, prepare_levels<Bits>,
                            {oar_min_i64(share, most_blocks), large_threads, 0, batch.count}, job,
                            batch, work));
    }
    OAR_TRY(
        rank_dense(call, work.keys, key_dtype, 1, job.rows, job.kept, false, nullptr, work.best));
    const int64_t blocks = oar_ceil_div(job.kept, large_threads);
    if (job.images > 1) {
        OAR_TRY(gpu::launch(call, label_images, {blocks, large_threads}, job, work));
        OAR_TRY(rank_dense(call, work.images, OAR_U32, 1, job.kept, job.kept, false,
                           work.sorted_images, work.regrouped));
    }
    const int64_t writers = oar_max_i64(blocks, oar_ceil_div(job.images, large_threads));
    return gpu::launch(call, write_result<Bits>, {oar_min_i64(writers, most_blocks), large_threads},
                       job, work);
}

template <typename Bits>
oar_status collect(const oar_call *call, const collection &job) {
    if (job.levels <= launch_levels && job.kept <= 8192) {
        const size_t bytes = small_layout<Bits>(job).bytes;
        uint32_t start = 0;
        if (bytes <= shared_budget(call))
            return gpu::launch(call, collect_in_block<Bits>, {1, small_threads, bytes}, job,
                               batch_of(gpu::args<oar_collect_fpn_proposals_args>(call), 0, start));
    }
    return collect_large<Bits>(call, job);
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_collect_fpn_proposals_args>(call);
    const oar_tensor *rois = args.rois.output;
    collection job = {};
    job.codec = key_codec(rois->dtype, true);
    job.levels = args.multi_rois.count;
    job.images = int(args.rois_num.output->shape[0]);
    for (int i = 0; i < job.levels; i++)
        job.rows += uint32_t(args.multi_rois.tensor[i].shape[0]);
    job.kept = uint32_t(rois->shape[0]);
    job.wide_counts = args.multi_rois_num.tensor->dtype == OAR_I64;
    job.padded = args.padded.integer;
    job.rois = oar_tensor_data(rois);
    job.rois_num = gpu::data<int32_t>(args.rois_num.output);
    job.bad_counts =
        gpu::fault_site_for(call, OAR_BAD_VALUE, OAR_COLLECT_BAD_COUNTS_FORMAT(job.padded));
    job.results = job.results.of(call);
    switch (oar_dtype_size(rois->dtype)) {
    case 2: return collect<uint16_t>(call, job);
    case 4: return collect<uint32_t>(call, job);
    default: return collect<uint64_t>(call, job);
    }
}

} // namespace

OAR_GPU_KERNELS(collect_fpn_proposals) = {
    {"collect_fpn_proposals", "collect_fpn_proposals_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
