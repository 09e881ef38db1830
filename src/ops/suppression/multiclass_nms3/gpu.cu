// Each class adds the entries that it keeps to its image's pool, best first. A block per image then
// finds the last entry that stays, which cuts every class's run short, and writes the rows.
#include "engines/index/gpu/counts.cuh"
#include "engines/suppress/gpu/classwise.cuh"
#include "engines/suppress/gpu/packed_rows.cuh"
#include "engines/suppress/gpu/suppressor.cuh"

#include "ops/suppression/args.h"

namespace {

using namespace gpu::nms;

constexpr int selector_capacity = 128;
// So few rows of an image find their order by comparing all pairs of a class.
constexpr int compared_most = 1024;

// A class's run in its image's pool. The last kernel cuts `count`, and sets `row` within the image.
struct run_of_class {
    int32_t start, count, row;
};

// Rows of [M, C] scores go in the order of their entries' indices. A bit for each index, and the
// bits set in earlier words, give each its place.
struct index_word {
    uint32_t bits, before;
};

template <typename Real>
struct pools : source<Real, entry_of<Real>, supply::passing> {
    using Entry = entry_of<Real>;
    static constexpr bool delivers = true;

    classwise<Real> all;
    int limit;                    // of one class
    int32_t *totals = nullptr;    // [images]
    run_of_class *runs = nullptr; // [images, classes]
    Entry *entries = nullptr;
    index_word *words = nullptr; // NULL unless an image's rows may need them

    int64_t size() const {
        return all.by_rows ? int64_t(all.boxes) * all.classes : all.segments() * limit;
    }
    void reserve(gpu::arena &memory) {
        memory.take(totals, all.images);
        memory.take(runs, all.segments());
        memory.take(entries, size());
        if (all.by_rows && all.per_image > compared_most)
            memory.take(words, size() / 32 + all.images);
    }

    __device__ Entry *of(int64_t image) const {
        return entries + (all.by_rows ? all.first_box(image) : image * limit) * all.classes;
    }

    __device__ index_word *words_of(int64_t image) const {
        return words + all.first_box(image) * all.classes / 32 + image;
    }

    __device__ class_row<Real> row(int64_t segment) const { return {all, segment}; }
    __device__ int length(int64_t segment) const { return row(segment).candidates(); }
    __device__ Entry entry(int64_t segment, int m) const {
        return row(segment).entry_if_passing(m);
    }
    template <typename Add>
    __device__ void offer(int64_t segment, Add add) const {
        row(segment).offer(add);
    }
    __device__ bool fetch(int64_t segment, Entry entry, candidate<Real> &own) const {
        own.corners = row(segment).corners(row(segment).box_of(entry));
        return true;
    }

    template <typename Winner>
    __device__ void deliver(int64_t segment, int count, Winner winner) const {
        __shared__ int start;
        const int64_t image = segment / all.classes;
        if (threadIdx.x == 0) {
            start = count ? atomicAdd(&totals[image], count) : 0;
            runs[segment] = {start, count, 0};
        }
        __syncthreads();
        for (int i = threadIdx.x; i < count; i += int(blockDim.x))
            of(image)[start + i] = winner(i).entry;
    }
};

__global__ void find_images(gpu::count_vector vector, int32_t *totals) {
    if (gpu::warp() != 0)
        return;
    const int32_t used = vector.scan(false, [&](int64_t image, int64_t begin, int64_t) {
        vector.starts[image] = int32_t(begin);
        totals[image] = 0;
    });
    if (gpu::lane() != 0)
        return;
    vector.starts[vector.counts.images] = used;
    if (used < 0)
        vector.fault.report(vector.counts.rows);
}

// For all threads. Cuts each run after `last`, and gives it its first row.
template <typename Entry>
__device__ void cut_runs(run_of_class *runs, int classes, const Entry *pool, Entry last) {
    __shared__ int rows_so_far;
    for (int base = 0, rows = 0; base < classes; base += int(blockDim.x), rows = rows_so_far) {
        const int label = base + int(threadIdx.x);
        const run_of_class run = label < classes ? runs[label] : run_of_class{};
        int count = last == no_entry<Entry> ? run.count : 0;
        for (int above = run.count; count < above;) {
            const int middle = (count + above) / 2;
            if (pool[run.start + middle] <= last)
                count = middle + 1;
            else
                above = middle;
        }
        const int row = rows + gpu::rank::block_exclusive_sum(count);
        if (label < classes)
            runs[label] = {run.start, count, row};
        if (threadIdx.x == blockDim.x - 1)
            rows_so_far = row + count;
        __syncthreads();
    }
}

// For all threads. Fills the image's words from its entries up to `last`, and ends with a barrier.
template <typename Real>
__device__ void mark_indices(const pools<Real> &from, int64_t image, entry_of<Real> last) {
    const classwise<Real> &all = from.all;
    index_word *words = from.words_of(image);
    const int count = (all.boxes_of(image) * all.classes - 1) / 32 + 1, threads = int(blockDim.x);
    for (int i = threadIdx.x; i < count; i += threads)
        words[i].bits = 0;
    __syncthreads();
    for (int64_t i = threadIdx.x; i < from.totals[image]; i += threads) {
        const entry_of<Real> entry = from.of(image)[i];
        const uint32_t index = all.format.index(entry);
        if (entry <= last)
            atomicOr(&words[index / 32].bits, 1U << index % 32);
    }
    __syncthreads();
    const int share = (count - 1) / threads + 1;
    const int first = int(threadIdx.x) * share, end = min(first + share, count);
    int own = 0;
    for (int i = first; i < end; i++)
        own += __popc(words[i].bits);
    for (int i = first, before = gpu::rank::block_exclusive_sum(own); i < end; i++)
        words[i].before = before, before += __popc(words[i].bits);
    __syncthreads();
}

template <typename Real>
__device__ void write_image(const pools<Real> &from, const labelled_rows<Real> &result,
                            int64_t image, int64_t first_row, int rows) {
    using Entry = entry_of<Real>;
    const classwise<Real> &all = from.all;
    const Entry *pool = from.of(image);
    const int total = from.totals[image], length = all.boxes_of(image);
    run_of_class *runs = from.runs + image * all.classes;
    Entry last = no_entry<Entry>;
    if (total > all.per_image)
        last = gpu::rank::block_selector<Entry>(port::dynamic_shared(), selector_capacity)
                   .at_rank(total, all.per_image - 1, [&](uint32_t i) { return pool[i]; });
    const bool marks = from.words && total > compared_most;
    if (marks)
        mark_indices(from, image, last);
    else
        cut_runs(runs, all.classes, pool, last);
    for (int64_t i = threadIdx.x; i < total; i += blockDim.x) {
        const Entry entry = pool[i];
        if (entry > last)
            continue;
        const uint32_t index = all.format.index(entry);
        const class_row<Real> row(all, image, int(index / length));
        int place;
        if (marks) {
            const index_word word = from.words_of(image)[index / 32];
            place = int(word.before) + __popc(word.bits & ((1U << index % 32) - 1));
        } else {
            const run_of_class run = runs[row.label];
            place = run.row + (all.by_rows ? 0 : int(i - run.start));
            for (int other = 0; all.by_rows && other < run.count; other++)
                place += all.format.index(pool[run.start + other]) < index;
        }
        const int m = row.box_of(entry);
        if (place < rows) // always, unless scores have changed and left a run out of order
            result.set(first_row + place, row.label, row.score(m), row.corners(m),
                       row.box_index(m));
    }
}

template <typename Real>
__global__ void __launch_bounds__(1024, 1)
    write_rows(const __grid_constant__ pools<Real> from, packing pack, labelled_rows<Real> result,
               gpu::created_outputs<3> created) {
    if (from.all.has_failed())
        return created.mark_undefined();
    pack.run(
        [&](int64_t image) { return min(from.totals[image], from.all.per_image); },
        [&](int64_t image, int64_t row, int rows) { write_image(from, result, image, row, rows); },
        [&](int64_t first, int64_t end) { result.pad(first, end); });
}

template <typename Real>
oar_status suppress(const oar_call *call, const oar_classwise &problem) {
    const auto &args = gpu::args<oar_multiclass_nms3_args>(call);
    const oar_nms_rule rule = oar_multiclass_rule(&args, &problem);
    pools<Real> kept = {{}, classwise<Real>(problem), int(rule.limit)};
    suppressor<pools<Real>> nms(
        call, {kept.all.segments(), problem.boxes, problem.per_class, false, 0, kept.size()}, rule);
    gpu::count_vector vector = {};
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        kept.reserve(memory);
        nms.reserve(memory);
        memory.take(vector.starts, problem.images + 1);
    }));
    if (problem.rois_num) {
        const bool padded = args.padded.integer;
        vector.counts = oar_counts_of(problem.rois_num, problem.boxes, padded, nullptr, nullptr);
        vector.fault =
            gpu::fault_site_for(call, OAR_BAD_VALUE, OAR_MULTICLASS_BAD_COUNTS_FORMAT(padded));
        kept.all.firsts = vector.starts;
        OAR_TRY(gpu::launch(call, find_images, {1, 64}, vector, kept.totals));
    } else {
        OAR_TRY(gpu::fill_bytes(call, kept.totals, 0, problem.images * sizeof *kept.totals));
    }
    OAR_TRY(nms.run(call, kept));

    const packing pack(call, args.out.output, args.nms_rois_num.output);
    const int threads = problem.classes * rule.limit <= 1024 ? 256 : 1024;
    const size_t bytes =
        gpu::rank::block_selector<entry_of<Real>>::shared_bytes(selector_capacity, threads);
    return gpu::launch(
        call, write_rows<Real>, pack.blocks(call, threads, bytes), kept, pack,
        labelled_rows<Real>{reals<Real>(args.out.output), gpu::data<int32_t>(args.index.output)},
        gpu::created_outputs<3>::of(call));
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_multiclass_nms3_args>(call);
    const oar_classwise problem = oar_multiclass_problem(&args);
    if (problem.per_image == 0 && !problem.rois_num)
        return clear_counts(call, args.nms_rois_num.output);
    return for_real(problem.scores->dtype,
                    [&](auto real) { return suppress<decltype(real)>(call, problem); });
}

} // namespace

OAR_GPU_KERNELS(multiclass_nms3) = {
    {"multiclass_nms3", "multiclass_nms3_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
