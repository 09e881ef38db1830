// After the scan, a block ranks and suppresses an image's candidates, and only as many as it takes
// to fill the result. Few images have several blocks each, which divide the classes among them.
// Where the result may hold very many boxes, the whole device suppresses instead.
#include "scan.cuh"

#include "engines/suppress/gpu/block_nms.cuh"
#include "engines/suppress/gpu/grid_nms.cuh"
#include "engines/suppress/gpu/long_ranking.cuh"
#include "gpu/arrival.cuh"
#include "ops/heads/detect/planning.h"

namespace {

using namespace gpu::nms;
using gpu::detect::candidate_lists;
using ranking = block_ranking<uint64_t>;
using suppressor = block_suppressor<float>;

constexpr int block_limit = 1024; // the most boxes that one block keeps by suppression
constexpr int ranked_most = 4096; // and without it
constexpr int most_parts = 32;    // blocks for one image
constexpr int alone_most = 192;   // so few candidates do not repay dividing

// As much of the class filter as travels with one launch.
struct wanted_words {
    static constexpr int most = 256;
    uint32_t words[most];
};

__global__ void store_wanted(const __grid_constant__ wanted_words from, int count, uint32_t *to) {
    if (int(threadIdx.x) < count)
        to[threadIdx.x] = from.words[threadIdx.x];
}

oar_status send_wanted(const oar_call *call, int64_t words, uint32_t *to) {
    for (int64_t first = 0; first < words; first += wanted_words::most) {
        wanted_words part;
        oar_mark_wanted(&gpu::args<oar_detect_args>(call), first, wanted_words::most, part.words);
        OAR_TRY(gpu::launch(call, store_wanted, {1, wanted_words::most}, part,
                            int(oar_min_i64(words - first, wanted_words::most)), to + first));
    }
    return OAR_OK;
}

// The candidates and results of one image.
struct image_view {
    const oar_detect_plan &plan;
    const oar_detect_results &results;
    int64_t image;
    bool refused;
    uint32_t count;
    const uint64_t *words;
    const box<float> *boxes;

    __device__ image_view(const oar_detect_plan &of, const candidate_lists &lists,
                          const oar_detect_results &to, int64_t number = blockIdx.x)
        : plan(of), results(to), image(number), refused(lists.tallies[0].refused),
          count(refused ? 0 : lists.tallies[image].found),
          words(lists.words + image * plan.most_candidates),
          boxes(lists.boxes + image * plan.cells) {}

    __device__ uint64_t operator()(uint32_t i) const { return words[i]; }

    __device__ candidate<float> rival(uint64_t word) const {
        const bool per_class = plan.suppression == OAR_SUPPRESS_PER_CLASS;
        return {boxes[oar_candidate_cell(&plan, word)],
                per_class ? oar_listed_label(&plan, image, word) : 0};
    }

    __device__ void write(int64_t rank, uint64_t word, const box<float> &corners) const {
        oar_write_detection(&plan, &results, image, rank, word,
                            oar_listed_label(&plan, image, word), corners);
    }

    // Gives the image's part of an output that the call created NaN or -1, as gpu/created.cuh does.
    template <typename T>
    __device__ void mark_undefined(int output, T *data, int64_t per_image) const {
        int32_t *own = reinterpret_cast<int32_t *>(data + image * per_image);
        const int64_t end = results.created >> output & 1 ? per_image * int64_t(sizeof(T) / 4) : 0;
#pragma unroll 1
        for (int64_t i = threadIdx.x; i < end; i += blockDim.x)
            own[i] = -1;
    }

    __device__ void fill_rows(int64_t begin, int64_t end) const {
        const int64_t first = image * plan.max_detections;
        for (int64_t row = first + begin + threadIdx.x; row < first + end; row += blockDim.x) {
            reinterpret_cast<oar_box_f32 *>(results.boxes)[row] = {};
            results.scores[row] = 0;
            results.labels[row] = results.indices[row] = -1;
        }
    }

    __device__ void pad(int32_t kept) const {
        if (refused) {
            mark_undefined(0, results.boxes, 4 * plan.max_detections);
            mark_undefined(1, results.scores, plan.max_detections);
            mark_undefined(2, results.labels, plan.max_detections);
            mark_undefined(3, results.indices, plan.max_detections);
            mark_undefined(4, results.counts, 1);
            return;
        }
        if (!(results.created & OAR_CALL_TRIMMED))
            fill_rows(kept, plan.max_detections);
        if (threadIdx.x == 0)
            results.counts[image] = kept;
    }

    __device__ void write(int64_t rank, uint64_t word) const {
        write(rank, word, boxes[oar_candidate_cell(&plan, word)]);
    }

    __device__ void write_best(int batch) const {
        pad(int32_t(ranking(port::dynamic_shared(), batch)
                        .walk(count, uint32_t(plan.nms.limit), *this, endless_appetite{},
                              [&](uint32_t rank, uint64_t word) {
                                  if (word != no_entry<uint64_t>)
                                      write(rank, word);
                              })));
    }
};

__global__ void __launch_bounds__(1024, 1)
    keep_best(const __grid_constant__ oar_detect_plan plan, candidate_lists lists,
              const __grid_constant__ oar_detect_results results, int batch) {
    image_view(plan, lists, results).write_best(batch);
}

// The candidates whose labels are `part` modulo `parts`, a power of two.
struct class_share {
    const uint64_t *words;
    uint32_t count, part, parts;

    __device__ uint64_t operator()(uint32_t i) const {
        const uint64_t word = words[i];
        return (word & (parts - 1)) == part ? word : no_entry<uint64_t>;
    }

    // Leaves the others' words behind, if its own fit a blockful of shared memory.
    __device__ void compact(uint64_t *room) {
        __shared__ uint32_t found;
        if (threadIdx.x == 0)
            found = 0;
        __syncthreads();
#pragma unroll 4
        for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
            const uint64_t word = (*this)(i);
            const uint32_t at = word != no_entry<uint64_t> ? atomicAdd(&found, 1U) : UINT32_MAX;
            if (at < blockDim.x)
                room[at] = word;
        }
        __syncthreads();
        if (found <= blockDim.x)
            words = room, count = found;
    }
};

// An image's parts pool what they keep in `finalists`, and the last to finish takes the best.
__global__ void __launch_bounds__(1024, 1)
    suppress_in_blocks(const __grid_constant__ oar_detect_plan plan, candidate_lists lists,
                       const __grid_constant__ oar_detect_results results, int batch,
                       uint32_t parts, uint64_t *finalists) {
    image_view own(plan, lists, results, blockIdx.x / parts);
    // With very many, every part would fill the result by itself, and no sooner than one for all.
    const bool divided = own.count > alone_most && own.count <= 2 * parts * blockDim.x;
    class_share share = {own.words, own.count, blockIdx.x % parts, divided ? parts : 1};
    if (share.part >= share.parts)
        return;
    const int threads = int(blockDim.x);
    char *for_ranking = static_cast<char *>(port::dynamic_shared());
    char *for_share = for_ranking + ranking::shared_bytes(batch, threads);
    char *for_nms = for_share + threads * sizeof(uint64_t);
    if (share.parts > 1) {
        share.compact(reinterpret_cast<uint64_t *>(for_share));
        finalists += own.image * parts * plan.nms.limit;
    }
    gpu::detect::image_tally &tally = lists.tallies[own.image];
    ranking order(for_ranking, batch);
    suppressor nms(for_nms, for_nms + suppressor::shared_bytes(threads), plan.nms);
    nms.run(
        order, share.count, plan.most_ranked, share,
        [&](uint64_t word, candidate<float> &rival) { return rival = own.rival(word), true; },
        [&](int place, uint64_t word, const candidate<float> &kept) {
            if (share.parts == 1)
                own.write(place, word, kept.corners);
            else
                finalists[atomicAdd(&tally.finalists, 1U)] = word;
        });
    if (share.parts == 1) {
        own.pad(nms.kept());
    } else if (gpu::arrives_last(&tally.finished, parts)) {
        own.words = finalists, own.count = __ldcg(&tally.finalists);
        own.write_best(batch);
    }
}

// The images' candidates as rows for the whole device to rank.
struct image_rows {
    oar_detect_plan plan;
    candidate_lists lists;
    oar_detect_results results;

    __device__ image_view view(int64_t image) const { return {plan, lists, results, image}; }
    __device__ int length(int64_t image) const { return int(view(image).count); }
    __device__ uint64_t entry(int64_t image, int i) const { return view(image)(i); }
};

// Without suppression, they rank straight into the result.
struct result_rows : image_rows {
    __device__ void place(int64_t image, int rank, uint64_t word) const {
        view(image).write(rank, word);
    }
    __device__ void finish(int64_t image, int count) const { view(image).pad(count); }
};

// What the whole device's suppression takes and gives, beside its own arrays.
struct ranked_lists : image_rows {
    ranked_boxes<float> boxes = {};
    int32_t *lengths = nullptr;
    uint64_t *words = nullptr;
    kept_ranks kept = {};

    __device__ void place(int64_t image, int rank, uint64_t word) const {
        const candidate<float> rival = view(image).rival(word);
        boxes.set(image, rank, rank, rival.corners, rival.label);
        words[image * plan.most_ranked + rank] = word;
    }
    __device__ void finish(int64_t image, int count) const {
        if (threadIdx.x == 0)
            lengths[image] = count;
    }
};

__global__ void __launch_bounds__(1024, 1) write_kept(const __grid_constant__ ranked_lists from) {
    const oar_detect_plan &plan = from.plan;
    const image_view own = from.view(blockIdx.x);
    const int32_t kept = from.kept.counts[own.image];
    for (int place = int(threadIdx.x); place < kept; place += int(blockDim.x)) {
        const int64_t at =
            own.image * plan.most_ranked + from.kept.ranks[own.image * plan.nms.limit + place];
        own.write(place, from.words[at], from.boxes.boxes[at]);
    }
    own.pad(kept);
}

// One block for each image, as large as the device's shared memory allows.
struct block_shape {
    gpu::grid grid;
    int batch;

    block_shape(const oar_call *call, const oar_detect_plan &plan, bool suppressing)
        : grid{plan.images, plan.most_candidates <= 512 ? 256 : 1024} {
        for (;; grid.threads /= 2) {
            batch = int(oar_min_i64(4 * grid.threads, oar_max_i64(plan.most_candidates, 1)));
            grid.shared_bytes = ranking::shared_bytes(batch, grid.threads);
            if (suppressing)
                grid.shared_bytes += grid.threads * sizeof(uint64_t) +
                                     suppressor::shared_bytes(grid.threads) +
                                     suppressor::kept_bytes(plan.nms.limit);
            if (grid.shared_bytes <= gpu::rank::shared_budget(call))
                return;
        }
    }
};

oar_status suppress_in_grid(const oar_call *call, const oar_detect_plan &plan,
                            const candidate_lists &lists, const oar_detect_results &results) {
    grid_suppressor<float> nms(call, plan.images, plan.most_ranked, plan.nms,
                               plan.suppression == OAR_SUPPRESS_PER_CLASS);
    ranked_lists ranked = {{plan, lists, results}};
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        nms.reserve(memory);
        memory.take(ranked.lengths, plan.images);
        memory.take(ranked.words, plan.images * plan.most_ranked);
    }));
    nms.input.lengths = ranked.lengths;
    ranked.boxes = nms.input;
    ranked.kept = nms.output;
    OAR_TRY(rank_long_rows(call, ranked, plan.images, plan.most_candidates, plan.most_ranked));
    OAR_TRY(nms.run(call));
    return gpu::launch(call, write_kept, {plan.images, 1024}, ranked);
}

// Classes are independent unless a limit on the candidates ties them together.
int parts_for(const oar_call *call, const oar_detect_plan &plan) {
    int parts = 1;
    if (plan.suppression == OAR_SUPPRESS_PER_CLASS && plan.most_ranked == plan.most_candidates)
        while (parts < most_parts && parts < plan.classes &&
               2 * parts * plan.images <= gpu::limits(call).processors)
            parts *= 2;
    return parts;
}

oar_status find(const oar_call *call, oar_detect_plan &plan, const oar_detect_results &results,
                candidate_lists &lists) {
    const int64_t filter_words = oar_ceil_div(plan.wanted_end, 32);
    const bool suppressing = plan.suppression != OAR_SUPPRESS_NONE && plan.nms.limit > 1;
    const bool in_grid = suppressing && plan.nms.limit > block_limit;
    const int parts = suppressing && !in_grid ? parts_for(call, plan) : 1;
    uint64_t *finalists = nullptr;
    uint32_t *wanted = nullptr;
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        memory.take(lists.tallies, plan.images);
        memory.take(lists.words, plan.images * plan.most_candidates);
        memory.take(lists.boxes, plan.images * plan.cells);
        memory.take(finalists, parts > 1 ? plan.images * parts * plan.nms.limit : 0);
        memory.take(wanted, filter_words);
    }));
    plan.wanted = wanted;
    OAR_TRY(send_wanted(call, filter_words, wanted));
    OAR_TRY(gpu::detect::scan(call, plan, lists));

    if (in_grid)
        return suppress_in_grid(call, plan, lists, results);
    if (plan.nms.limit > ranked_most)
        return rank_long_rows(call, result_rows{{plan, lists, results}}, plan.images,
                              plan.most_candidates, plan.nms.limit);
    block_shape block(call, plan, suppressing);
    if (!suppressing)
        return gpu::launch(call, keep_best, block.grid, plan, lists, results, block.batch);
    block.grid.blocks *= parts;
    return gpu::launch(call, suppress_in_blocks, block.grid, plan, lists, results, block.batch,
                       uint32_t(parts), finalists);
}

// A trimmed result ends with the longest image's rows.
__global__ void pad_to_longest(const __grid_constant__ oar_detect_plan plan, candidate_lists lists,
                               const __grid_constant__ oar_detect_results results) {
    int32_t longest = 0;
    for (int64_t image = gpu::lane(); image < plan.images; image += gpu::warp_width)
        longest = max(longest, results.counts[image]);
    longest = gpu::warp_reduce(longest, [](int32_t a, int32_t b) { return max(a, b); });
    const image_view own(plan, lists, results);
    if (!own.refused)
        own.fill_rows(results.counts[own.image], longest);
}

oar_status run(const oar_call *call) {
    const oar_detect_results results = oar_detect_results_of(call);
    oar_detect_plan plan;
    oar_plan_detect(&gpu::args<oar_detect_args>(call), &plan);
    candidate_lists lists = {};
    OAR_TRY(find(call, plan, results, lists));
    if (oar_padding_end(call, plan.max_detections) == plan.max_detections || plan.images == 1)
        return OAR_OK;
    return gpu::launch(call, pad_to_longest, {plan.images, 256}, plan, lists, results);
}

} // namespace

OAR_GPU_KERNELS(detect) = {
    {"detect", "detect_gpu", run, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_detect_args, outputs)},
    {},
};
