// All boxes are one segment, whose kept numbers are the result.
#include "engines/suppress/gpu/suppressor.cuh"
#include "math/scalar.h"

#include <algorithm>

#include "ops/suppression/args.h"

namespace {

using namespace gpu::nms;

constexpr int flat_threads = 256;

// What the kernels need of the arguments, apart from boxes and scores.
struct request {
    int count;
    const void *categories; // or NULL
    oar_dtype category_dtype;
    uint8_t *listed; // for each box, or NULL if all are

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
template <typename Real, typename Entry>
struct scored_boxes : source<Real, Entry, supply::all, int64_t> {
    static constexpr bool allows_blocks = sizeof(Entry) == 8;

    request job;
    reals<Real> boxes;
    reals<float> scores; // or f64, if Entry is wide
    entry_format<Entry> format;

    __device__ int length(int64_t) const { return job.count; }
    __device__ Entry entry(int64_t, int i) const {
        if (!scores.data)
            return format.make(0, i);
        if (sizeof(Entry) > 8 && scores.dtype == OAR_F64)
            return format.make(score_key(static_cast<const double *>(scores.data)[i]), i);
        return format.make(score_key(scores[i]), i);
    }
    __device__ int32_t number(Entry of) const { return int32_t(format.index(of)); }
    __device__ bool fetch(int64_t, Entry of, candidate<Real, int64_t> &own) const {
        own = {boxes.box_at(number(of)), job.label(number(of))};
        return job.takes(number(of));
    }

    oar_status order(const oar_call *call, int64_t *&numbers) const {
        if (!scores.data)
            return numbers = nullptr, OAR_OK;
        return gpu::rank::rank_dense(call, scores.data, scores.dtype, 1, job.count, job.count, true,
                                     nullptr, numbers);
    }
};

template <typename Real, typename Entry>
oar_status suppress(const oar_call *call, const request &job, const oar_nms_rule &rule) {
    const auto &args = gpu::args<oar_nms_args>(call);
    const oar_tensor *scores = args.scores.tensor;
    const kept_numbers result = {gpu::data<int32_t>(args.count.output),
                                 gpu::data<int64_t>(args.indices.output),
                                 oar_padding_end(call, rule.limit)};
    suppressor<scored_boxes<Real, Entry>> nms(
        call, {1, job.count, job.count, job.categories != nullptr}, rule, result);
    OAR_TRY(nms.reserve(call));
    return nms.run(call, {{},
                          job,
                          reals<Real>(args.boxes.tensor),
                          scores ? reals<float>(scores) : reals<float>{},
                          entry_format<Entry>(job.count)});
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_nms_args>(call);
    const oar_tensor *boxes = args.boxes.tensor, *scores = args.scores.tensor;
    const oar_tensor *categories = args.category_idxs.tensor;
    const oar_nms_rule rule = oar_nms_rule_for(&args);
    if (rule.limit == 0)
        return gpu::fill_bytes(call, oar_tensor_data(args.count.output), 0, sizeof(int32_t));
    request job = {int(boxes->shape[0]), gpu::data<void>(categories),
                   categories ? categories->dtype : OAR_I64, nullptr};
    if (oar_nms_filters(&args))
        OAR_TRY(find_listed(call, args.categories, job));
    if (boxes->dtype == OAR_F64)
        return suppress<double, gpu::uint128_t>(call, job, rule);
    return scores && scores->dtype == OAR_F64 ? suppress<float, gpu::uint128_t>(call, job, rule)
                                              : suppress<float, uint64_t>(call, job, rule);
}

} // namespace

OAR_GPU_KERNELS(nms) = {
    {"nms", "nms_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
