// After the scan, each image's candidates are a segment for the suppressor. Without suppression
// they are ranked straight into the result.
#include "scan.cuh"

#include "engines/suppress/gpu/suppressor.cuh"
#include "ops/heads/detect/planning.h"

namespace {

using namespace gpu::nms;
using gpu::detect::candidate_lists;

// The most results of one image that a block ranks by itself, which gains 1.1x on RT-DETR.
constexpr int block_ranked_most = 4096;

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

// The images' candidates and results.
struct image_lists : source<float, uint64_t, supply::listed> {
    static constexpr bool delivers = true, divisible = true;

    oar_detect_plan plan;
    candidate_lists lists;
    oar_detect_results results;

    __device__ bool refused() const { return lists.tallies[0].refused; }
    __device__ int length(int64_t image) const {
        const int found = int(lists.tallies[image].found);
        return refused() ? 0 : found;
    }
    __device__ uint64_t entry(int64_t image, int i) const {
        return lists.words[image * plan.most_candidates + i];
    }
    __device__ uint32_t *counters(int64_t image) const { return lists.tallies[image].counters; }

    __device__ box<float> corners(int64_t image, uint64_t word) const {
        return lists.boxes[image * plan.cells + oar_candidate_cell(&plan, word)];
    }
    __device__ bool fetch(int64_t image, uint64_t word, item &own) const {
        const bool per_class = plan.suppression == OAR_SUPPRESS_PER_CLASS;
        own = {corners(image, word), per_class ? oar_listed_label(&plan, image, word) : 0};
        return true;
    }

    template <typename Winner>
    __device__ void deliver(int64_t image, int count, Winner winner) const {
        for (int rank = int(threadIdx.x); rank < count; rank += int(blockDim.x))
            write(image, rank, winner(rank).entry, winner(rank).corners);
        finish(image, count);
    }

    // These two make the lists rows to rank.
    __device__ void place(int64_t image, int rank, uint64_t word) const {
        write(image, rank, word, corners(image, word));
    }
    __device__ void finish(int64_t image, int count) const {
        if (count == 0 && refused()) { // the count spares most calls a read of memory
            mark_undefined(image, 0, results.boxes, 4 * plan.max_detections);
            mark_undefined(image, 1, results.scores, plan.max_detections);
            mark_undefined(image, 2, results.labels, plan.max_detections);
            mark_undefined(image, 3, results.indices, plan.max_detections);
            mark_undefined(image, 4, results.counts, 1);
            return;
        }
        if (!(results.created & OAR_CALL_TRIMMED))
            fill_rows(image, count, plan.max_detections);
        if (threadIdx.x == 0)
            results.counts[image] = count;
    }

    __device__ void write(int64_t image, int rank, uint64_t word, const box<float> &found) const {
        oar_write_detection(&plan, &results, image, rank, word,
                            oar_listed_label(&plan, image, word), found);
    }

    __device__ void fill_rows(int64_t image, int64_t begin, int64_t end) const {
        const int64_t first = image * plan.max_detections;
        for (int64_t row = first + begin + threadIdx.x; row < first + end; row += blockDim.x) {
            reinterpret_cast<oar_box_f32 *>(results.boxes)[row] = {};
            results.scores[row] = 0;
            results.labels[row] = results.indices[row] = -1;
        }
    }

    // Gives the image's part of an output that the call created NaN or -1, as gpu/created.cuh does.
    template <typename T>
    __device__ void mark_undefined(int64_t image, int output, T *data, int64_t per_image) const {
        int32_t *own = reinterpret_cast<int32_t *>(data + image * per_image);
        const int64_t end = results.created >> output & 1 ? per_image * int64_t(sizeof(T) / 4) : 0;
#pragma unroll 1
        for (int64_t i = threadIdx.x; i < end; i += blockDim.x)
            own[i] = -1;
    }
};

__global__ void __launch_bounds__(1024, 1)
    keep_best(const __grid_constant__ image_lists all, block_plan<uint64_t> block) {
    const int64_t image = blockIdx.x;
    const uint32_t kept = block.make_ranking().walk(
        all.length(image), uint32_t(all.plan.nms.limit),
        [&](uint32_t i) { return all.entry(image, int(i)); }, endless_appetite{},
        [&](uint32_t rank, uint64_t word) {
            if (word != no_entry<uint64_t>)
                all.place(image, int(rank), word);
        });
    all.finish(image, int(kept));
}

// Takes the lists' workspace, with whatever more(arena &) does, and fills them.
template <typename More>
oar_status scan(const oar_call *call, image_lists &all, More more) {
    oar_detect_plan &plan = all.plan;
    const int64_t filter_words = oar_ceil_div(plan.wanted_end, 32);
    uint32_t *wanted = nullptr;
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        memory.take(all.lists.tallies, plan.images);
        memory.take(all.lists.words, plan.images * plan.most_candidates);
        memory.take(all.lists.boxes, plan.images * plan.cells);
        memory.take(wanted, filter_words);
        more(memory);
    }));
    plan.wanted = wanted;
    OAR_TRY(send_wanted(call, filter_words, wanted));
    return gpu::detect::scan(call, plan, all.lists);
}

oar_status find(const oar_call *call, image_lists &all) {
    const oar_detect_plan &plan = all.plan;
    if (plan.suppression != OAR_SUPPRESS_NONE && plan.nms.limit > 1) {
        suppressor<image_lists> nms(call,
                                    {plan.images, plan.most_candidates, plan.most_ranked,
                                     plan.suppression == OAR_SUPPRESS_PER_CLASS, plan.classes},
                                    plan.nms);
        OAR_TRY(scan(call, all, [&](gpu::arena &memory) { nms.reserve(memory); }));
        return nms.run(call, all);
    }
    OAR_TRY(scan(call, all, [](gpu::arena &) {}));
    if (plan.nms.limit > 0 &&
        !oar_route(call, "detect.one_block", plan.nms.limit <= block_ranked_most))
        return rank_long_rows(call, all, plan.images, plan.most_candidates, plan.nms.limit);
    const block_plan<uint64_t> block(call, plan.images, plan.most_candidates, plan.most_candidates,
                                     false, [](int) { return size_t(0); });
    return gpu::launch(call, keep_best, {plan.images, block.threads, block.shared_bytes}, all,
                       block);
}

// A trimmed result ends with the longest image's rows.
__global__ void pad_to_longest(const __grid_constant__ image_lists all) {
    int32_t longest = 0;
    for (int64_t image = gpu::lane(); image < all.plan.images; image += gpu::warp_width)
        longest = max(longest, all.results.counts[image]);
    longest = gpu::warp_reduce(longest, [](int32_t a, int32_t b) { return max(a, b); });
    if (!all.refused())
        all.fill_rows(blockIdx.x, all.results.counts[blockIdx.x], longest);
}

oar_status run(const oar_call *call) {
    image_lists all = {};
    all.results = oar_detect_results_of(call);
    oar_plan_detect(&gpu::args<oar_detect_args>(call), &all.plan);
    OAR_TRY(find(call, all));
    const int64_t rows = all.plan.max_detections;
    if (oar_padding_end(call, rows) == rows || all.plan.images == 1)
        return OAR_OK;
    return gpu::launch(call, pad_to_longest, {all.plan.images, 256}, all);
}

} // namespace

OAR_GPU_KERNELS(detect) = {
    {"detect", "detect_gpu", run, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_detect_args, outputs)},
    {},
};
