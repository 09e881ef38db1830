// Matrix NMS without the matrix. After each class is ranked, its boxes meet their betters twice:
// for their worst overlaps, and for their penalties. Those that stay go to their image's pool.
#include "engines/suppress/gpu/classwise.cuh"
#include "engines/suppress/gpu/long_ranking.cuh"
#include "engines/suppress/gpu/packed_rows.cuh"

#include "ops/suppression/args.h"

namespace {

using namespace gpu::nms;
using gpu::lane;
using gpu::warp;
using gpu::warp_width;

constexpr int final_threads = 512;

// A slot is a place in the arrays of `ranked`. A pool entry's index is its slot within the image.
template <typename Real>
struct decay_job {
    using Entry = entry_of<Real>;

    classwise<Real> all;
    ranked_boxes<Real> ranked;
    criterion<Real> touch;
    bool gaussian;
    Real sigma, post_threshold;
    Real *worsts, *scores; // for each slot
    Entry *pools;          // [images, classes * per_class]
    int32_t *totals;       // [images]
    Entry *sorted;         // [images, per_image]: the pools' best; NULL where one block ranks them

    __device__ int64_t first_slot(int64_t image) const {
        return image * all.classes * all.per_class;
    }

    // The pools as rows to rank.
    __device__ int length(int64_t image) const { return totals[image]; }
    __device__ Entry entry(int64_t image, int i) const { return pools[first_slot(image) + i]; }
    __device__ void place(int64_t image, int rank, Entry own) const {
        sorted[image * all.per_image + rank] = own;
    }
    __device__ void finish(int64_t, int) const {}
};

// A block takes warp_width boxes at a time, one to a lane, and its warps share their betters. Folds
// term(iou, better's slot) from `start` by `combine`, which must ignore a first argument of NaN,
// and has the first warp call finish(slot, whether it holds a box, result). Boxes that do not touch
// change nothing.
template <typename Real, typename Term, typename Combine, typename Finish>
__device__ void fold_betters(const decay_job<Real> &job, segment_grid blocks, Real start, Term term,
                             Combine combine, Finish finish) {
    __shared__ Real partial[1024];
    const int length = job.ranked.length(blocks.segment()), warps = int(blockDim.x) / warp_width;
    const int64_t base = blocks.segment() * job.ranked.capacity;
    const box<Real> *boxes = job.ranked.boxes + base;
    for (int tile = (length + warp_width - 1) / warp_width - 1 - blocks.split(); tile >= 0;
         tile -= blocks.splits) {
        const int rank = tile * warp_width + lane(), share = (tile + 1) * warp_width / warps + 1;
        Real result = start;
        if (rank < length) {
            const probe<Real> own(boxes[rank], job.touch);
            own.search(boxes, warp() * share, min((warp() + 1) * share, rank), [&](int better) {
                result = combine(term(own.iou(boxes[better]), base + better), result);
                return false;
            });
        }
        partial[threadIdx.x] = result;
        __syncthreads();
        if (warp() == 0) {
            for (int other = 1; other < warps; other++)
                result = combine(partial[other * warp_width + lane()], result);
            finish(base + rank, rank < length, result);
        }
        __syncthreads();
    }
}

template <typename Real>
__global__ void __launch_bounds__(1024, 1)
    find_worsts(const __grid_constant__ decay_job<Real> job, segment_grid blocks) {
    fold_betters(
        job, blocks, Real(0), [](Real iou, int64_t) { return iou; },
        [](Real a, Real b) { return formula<Real, oar_max_f32, oar_max_f64>(a, b); },
        [&](int64_t slot, bool exists, Real worst) {
            if (exists)
                job.worsts[slot] = worst;
        });
}

template <typename Real>
__global__ void __launch_bounds__(1024, 1)
    decay_scores(const __grid_constant__ decay_job<Real> job, segment_grid blocks) {
    const class_row<Real> row(job.all, blocks.segment());
    fold_betters(
        job, blocks, Real(job.gaussian ? 0 : 1),
        [&](Real iou, int64_t better) {
            return formula<Real, oar_penalty_f32, oar_penalty_f64>(iou, job.worsts[better],
                                                                   job.gaussian);
        },
        [](Real a, Real b) { return formula<Real, oar_min_f32, oar_min_f64>(a, b); },
        [&](int64_t slot, bool exists, Real least) {
            const Real score =
                (exists ? row.score(job.ranked.sources[slot]) : 0) *
                formula<Real, oar_decay_f32, oar_decay_f64>(least, job.gaussian, job.sigma);
            const bool stays = exists && score > job.post_threshold;
            const int at = warp_append(&job.totals[row.image], stays);
            if (!stays)
                return;
            const int64_t first = job.first_slot(row.image);
            job.scores[slot] = score;
            job.pools[first + at] = job.all.format.make(score_key(score), uint32_t(slot - first));
        });
}

template <typename Real>
__global__ void __launch_bounds__(final_threads)
    write_rows(const __grid_constant__ decay_job<Real> job, packing pack,
               labelled_rows<Real> result, int batch) {
    using Entry = entry_of<Real>;
    const auto write_image = [&](int64_t image, int64_t first_row, int rows) {
        const int64_t first = job.first_slot(image);
        const auto write = [&](uint32_t rank, Entry entry) {
            if (entry == no_entry<Entry>)
                return;
            const int index = int(job.all.format.index(entry));
            const int64_t slot = first + index;
            result.set(first_row + rank, index / job.all.per_class, job.scores[slot],
                       job.ranked.boxes[slot], job.all.first_box(image) + job.ranked.sources[slot]);
        };
        if (job.sorted)
            for (uint32_t rank = threadIdx.x; rank < uint32_t(rows); rank += final_threads)
                write(rank, job.sorted[image * job.all.per_image + rank]);
        else
            block_ranking<Entry>(port::dynamic_shared(), batch)
                .walk(
                    job.length(image), rows, [&](uint32_t i) { return job.entry(image, int(i)); },
                    endless_appetite{}, write);
    };
    pack.run([&](int64_t image) { return min(job.totals[image], job.all.per_image); }, write_image,
             [&](int64_t first, int64_t end) { result.pad(first, end); });
}

template <typename Real>
oar_status decay(const oar_call *call, const oar_classwise &problem) {
    using ranking = block_ranking<entry_of<Real>>;
    const auto &args = gpu::args<oar_matrix_nms_args>(call);
    const classwise<Real> all(problem);
    const int64_t segments = all.segments(), slots = segments * all.per_class;
    decay_job<Real> job = {all,
                           {segments, all.per_class, nullptr, nullptr, nullptr, nullptr},
                           {0, problem.variant},
                           args.use_gaussian.integer != 0,
                           Real(args.gaussian_sigma.real),
                           Real(args.post_threshold.real),
                           nullptr,
                           nullptr,
                           nullptr,
                           nullptr,
                           nullptr};
    int32_t *lengths = nullptr;
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        memory.take(job.ranked.boxes, slots + read_together);
        memory.take(job.ranked.sources, slots);
        memory.take(job.worsts, slots);
        memory.take(job.scores, slots);
        memory.take(job.pools, slots);
        memory.take(job.totals, all.images);
        if (all.per_image > long_row)
            memory.take(job.sorted, all.images * all.per_image);
        memory.take(lengths, segments);
    }));
    job.ranked.lengths = lengths;
    OAR_TRY(rank_classes(call, all, job.ranked, lengths, job.totals));

    const segment_grid blocks(call, segments, oar_ceil_div(all.per_class, warp_width), 8);
    const int threads = all.per_class > 512 && segments <= 8 ? 1024 : 256;
    OAR_TRY(gpu::launch(call, find_worsts<Real>, blocks.of(threads), job, blocks));
    OAR_TRY(gpu::launch(call, decay_scores<Real>, blocks.of(threads), job, blocks));

    if (job.sorted)
        OAR_TRY(rank_long_rows(call, job, all.images, problem.classes * problem.per_class,
                               all.per_image));

    int batch = min(all.per_image, 8192);
    while (ranking::shared_bytes(batch, final_threads) > gpu::rank::shared_budget(call))
        batch /= 2;
    const packing pack(call, args.out.output, args.rois_num.output);
    return gpu::launch(
        call, write_rows<Real>,
        pack.blocks(call, final_threads, ranking::shared_bytes(batch, final_threads)), job, pack,
        labelled_rows<Real>{reals<Real>(args.out.output), gpu::data<int32_t>(args.index.output)},
        batch);
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_matrix_nms_args>(call);
    const oar_classwise problem = oar_matrix_nms_problem(&args);
    if (problem.per_image == 0)
        return clear_counts(call, args.rois_num.output);
    return for_real(problem.scores->dtype,
                    [&](auto real) { return decay<decltype(real)>(call, problem); });
}

} // namespace

OAR_GPU_KERNELS(matrix_nms) = {
    {"matrix_nms", "matrix_nms_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
