// One block ranks and decides few boxes, or many under a low limit, in one launch. Otherwise the
// boxes are put in order for the whole device.
#include "engines/rank/gpu/engine.cuh"
#include "engines/suppress/gpu/block_nms.cuh"
#include "engines/suppress/gpu/grid_nms.cuh"
#include "engines/suppress/gpu/grid_ranking.cuh"
#include "math/scalar.h"

#include <algorithm>

#include "ops/suppression/args.h"

namespace {

using namespace gpu::nms;

constexpr int flat_threads = 256, block_batch = 1024;

// What the kernels need of the arguments, apart from boxes and scores.
struct request {
    int count, limit, padding_end;
    const void *categories; // or NULL
    oar_dtype category_dtype;
    uint8_t *listed; // for each box, or NULL if all are
    int64_t *indices;

    __device__ int64_t label(int64_t i) const {
        return categories ? oar_load_index(categories, category_dtype, i) : 0;
    }
    __device__ bool takes(int64_t i) const { return !listed || listed[i]; }
};

// As many of `categories` as travel with one launch, in ascending order.
struct category_batch {
    static constexpr int most = 256;
    int count;
    int64_t sorted[most];
};

__global__ void mark_listed(request job, const __grid_constant__ category_batch batch, bool first) {
    for (int64_t i = gpu::grid_thread(); i < job.count; i += gpu::grid_threads()) {
        const int64_t label = job.label(i);
        int at = 0;
        for (int left = batch.count; left > 1; left -= left / 2)
            at += batch.sorted[at + left / 2] <= label ? left / 2 : 0;
        job.listed[i] = (batch.count > 0 && batch.sorted[at] == label) || (!first && job.listed[i]);
    }
}

oar_status find_listed(const oar_call *call, const oar_arg &categories, request &job) {
    OAR_WORKSPACE(call, job.listed, job.count);
    int done = 0;
    do {
        category_batch batch = {std::min(categories.count - done, int(category_batch::most)), {}};
        std::partial_sort_copy(categories.integers + done, categories.integers + done + batch.count,
                               batch.sorted, batch.sorted + batch.count);
        OAR_TRY(gpu::launch(call, mark_listed,
                            {gpu::blocks_for(job.count, flat_threads), flat_threads}, job, batch,
                            done == 0));
        done += batch.count;
    } while (done < categories.count);
    return OAR_OK;
}

// Without scores all keys are equal, which leaves the boxes as they are.
template <typename Real>
struct score_entries {
    reals<Real> scores = {};
    entry_format<entry_of<Real>> format;

    score_entries(const oar_tensor *of, int64_t count) : format(count) {
        if (of)
            scores = reals<Real>(of);
    }
    __device__ entry_of<Real> operator()(uint32_t i) const {
        return format.make(scores.data ? score_key(scores[i]) : 0, i);
    }
};

using suppressor = block_suppressor<float, int64_t>;
using ranking = block_ranking<uint64_t>;

__global__ void __launch_bounds__(1024, 1)
    suppress_in_block(request job, reals<float> boxes, score_entries<float> entries,
                      oar_nms_rule rule, int32_t *count) {
    char *shared = static_cast<char *>(port::dynamic_shared());
    char *after = shared + ranking::shared_bytes(block_batch, int(blockDim.x));
    ranking order(shared, block_batch);
    suppressor nms(after, after + suppressor::shared_bytes(int(blockDim.x)), rule);
    nms.run(
        order, job.count, job.count, entries,
        [&](uint64_t entry, candidate<float, int64_t> &own) {
            const uint32_t i = entries.format.index(entry);
            own = {boxes.box_at(i), job.label(i)};
            return job.takes(i);
        },
        [&](int place, uint64_t entry, const auto &) {
            job.indices[place] = entries.format.index(entry);
        });
    for (int place = nms.kept() + int(threadIdx.x); place < job.padding_end;
         place += int(blockDim.x))
        job.indices[place] = -1;
    if (threadIdx.x == 0)
        *count = nms.kept();
}

// Puts a box at its rank, and pads the result.
template <typename Real>
struct placement {
    request job;
    reals<Real> boxes;
    ranked_boxes<Real> ranked;

    __device__ void put(int rank, int i) const {
        ranked.set(0, rank, job.takes(i) ? i : -1, boxes.box_at(i), job.label(i));
        if (rank < job.padding_end)
            job.indices[rank] = -1;
    }
};

template <typename Real, typename Score>
struct counted_row : placement<Real> {
    score_entries<Score> entries;

    __device__ int length(int64_t) const { return this->job.count; }
    __device__ entry_of<Score> entry(int64_t, int i) const { return entries(i); }
    __device__ void place(int64_t, int rank, entry_of<Score> own) const {
        this->put(rank, int(entries.format.index(own)));
    }
};

template <typename Real>
__global__ void place_in_order(placement<Real> to, const int64_t *order) {
    for (int64_t rank = gpu::grid_thread(); rank < to.job.count; rank += gpu::grid_threads())
        to.put(int(rank), int(order ? order[rank] : rank));
}

template <typename Real>
oar_status suppress_in_grid(const oar_call *call, const request &job) {
    const auto &args = gpu::args<oar_nms_args>(call);
    const oar_tensor *scores = args.scores.tensor;
    const bool counts = scores && job.count <= counted_most;
    grid_suppressor<Real> nms(call, 1, job.count, oar_nms_rule_for(&args), job.categories);
    int64_t *order = nullptr;
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        nms.reserve(memory);
        if (scores && !counts)
            memory.take(order, job.count);
    }));
    nms.output.counts = gpu::data<int32_t>(args.count.output);
    nms.output.sources = job.indices;
    const placement<Real> to = {job, reals<Real>(args.boxes.tensor), nms.input};
    if (order)
        OAR_TRY(gpu::rank::rank_dense(call, oar_tensor_data(scores), scores->dtype, 1, job.count,
                                      job.count, true, nullptr, order));
    if (counts)
        OAR_TRY(for_real(scores->dtype, [&](auto score) {
            const counted_row<Real, decltype(score)> row = {to, {scores, job.count}};
            return rank_by_counting(call, row, 1, job.count);
        }));
    else
        OAR_TRY(gpu::launch(call, place_in_order<Real>,
                            {gpu::blocks_for(job.count, flat_threads), flat_threads}, to, order));
    return nms.run(call);
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_nms_args>(call);
    const oar_tensor *boxes = args.boxes.tensor, *scores = args.scores.tensor;
    const oar_tensor *categories = args.category_idxs.tensor;
    const oar_nms_rule rule = oar_nms_rule_for(&args);
    int32_t *count = gpu::data<int32_t>(args.count.output);
    if (rule.limit == 0)
        return gpu::fill_bytes(call, count, 0, sizeof *count);
    request job = {int(boxes->shape[0]),
                   int(rule.limit),
                   int(oar_padding_end(call, rule.limit)),
                   gpu::data<void>(categories),
                   categories ? categories->dtype : OAR_I64,
                   nullptr,
                   gpu::data<int64_t>(args.indices.output)};
    if (oar_nms_filters(&args))
        OAR_TRY(find_listed(call, args.categories, job));

    const int threads = job.count <= 32 ? 128 : job.count <= 128 ? 512 : 1024;
    const size_t bytes = ranking::shared_bytes(block_batch, threads) +
                         suppressor::shared_bytes(threads) + suppressor::kept_bytes(rule.limit);
    if (suits_block(job.count, job.limit) && bytes <= gpu::rank::shared_budget(call) &&
        boxes->dtype != OAR_F64 && (!scores || scores->dtype != OAR_F64))
        return gpu::launch(call, suppress_in_block, {1, threads, bytes}, job, reals<float>(boxes),
                           score_entries<float>(scores, job.count), rule, count);
    return for_real(boxes->dtype,
                    [&](auto real) { return suppress_in_grid<decltype(real)>(call, job); });
}

} // namespace

OAR_GPU_KERNELS(nms) = {
    {"nms", "nms_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
