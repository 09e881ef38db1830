#include "engines/suppress/gpu/classwise.cuh"
#include "engines/suppress/gpu/long_ranking.cuh"

namespace gpu::nms {
namespace {

// The segments as rows to rank.
template <typename Real>
struct class_rows {
    using Entry = entry_of<Real>;

    classwise<Real> all;
    ranked_boxes<Real> ranked;
    int32_t *lengths, *image_totals;

    __device__ int length(int64_t segment) const {
        return class_row<Real>(all, segment).candidates();
    }
    __device__ Entry entry(int64_t segment, int m) const {
        return class_row<Real>(all, segment).entry_if_passing(m);
    }
    __device__ void place(int64_t segment, int rank, Entry own) const {
        const class_row<Real> row(all, segment);
        ranked.set(segment, rank, row.box_of(own), row.corners(row.box_of(own)));
    }
    __device__ void finish(int64_t segment, int count) const {
        const class_row<Real> row(all, segment);
        if (threadIdx.x == 0)
            lengths[segment] = count;
        if (threadIdx.x == 0 && row.label == 0)
            image_totals[row.image] = 0;
    }
};

template <typename Real>
__global__ void __launch_bounds__(1024, 1)
    rank_each_class(const __grid_constant__ class_rows<Real> rows,
                    block_plan<entry_of<Real>> plan) {
    using Entry = entry_of<Real>;
    const classwise<Real> &all = rows.all;
    for (int64_t segment = blockIdx.x; segment < all.segments(); segment += gridDim.x) {
        const class_row<Real> row(all, segment);
        const int length = row.candidates();
        const int staged = length ? plan.stage([&](auto add) { row.offer(add); }) : 0;
        const uint32_t taken = plan.make_ranking().walk(
            staged < 0 ? length : staged, all.per_class,
            [&](uint32_t i) {
                return staged < 0 ? row.entry_if_passing(int(i)) : plan.staged()[i];
            },
            endless_appetite{},
            [&](uint32_t rank, Entry entry) {
                if (entry != no_entry<Entry>)
                    rows.place(segment, int(rank), entry);
            });
        rows.finish(segment, int(taken));
        __syncthreads();
    }
}

} // namespace

template <typename Real>
oar_status rank_classes(const oar_call *call, const classwise<Real> &all,
                        const ranked_boxes<Real> &ranked, int32_t *lengths, int32_t *image_totals) {
    const class_rows<Real> rows = {all, ranked, lengths, image_totals};
    if (all.boxes > long_row && are_few(call, all.segments()))
        return rank_long_rows(call, rows, all.segments(), all.boxes, all.per_class);
    const block_plan<entry_of<Real>> plan(call, all.segments(), all.boxes, all.per_class,
                                          oar_route(call, "suppress.staging", true),
                                          [](int) { return size_t(0); });
    return launch(call, rank_each_class<Real>,
                  {blocks_for(all.segments(), 1), plan.threads, plan.shared_bytes}, rows, plan);
}

template oar_status rank_classes(const oar_call *, const classwise<float> &,
                                 const ranked_boxes<float> &, int32_t *, int32_t *);
template oar_status rank_classes(const oar_call *, const classwise<double> &,
                                 const ranked_boxes<double> &, int32_t *, int32_t *);

} // namespace gpu::nms
