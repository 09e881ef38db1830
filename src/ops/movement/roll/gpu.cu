#include "engines/copy/gpu/join.cuh"

#include "blend_gpu.cuh"
#include "args.h"

namespace {

using movement::cursor;

template <typename Index>
struct rolled {
    const char *x;
    int rank; // of the axes that roll
    struct {
        gpu::divisor<Index> extent;
        Index start;
    } axes[OAR_MAX_RANK];

    __device__ const rolled &open() const { return *this; }

    __device__ cursor<Index> find(Index position) const {
        Index rest = axes[0].extent.quotient(position), inner = axes[0].extent.value;
        const Index column = position - rest * inner, wrap = inner - axes[0].start;
        const bool wrapped = column >= wrap;
        Index from = position + (wrapped ? 0 - wrap : axes[0].start);
        const Index behind = wrapped ? column - wrap : column + axes[0].start;
        const Index ahead = (wrapped ? inner : wrap) - column;
#pragma unroll 1
        for (int a = 1; a < rank; a++) {
            const Index extent = axes[a].extent.value, outer = axes[a].extent.quotient(rest);
            const bool wraps = rest - outer * extent + axes[a].start >= extent;
            from += (axes[a].start - (wraps ? extent : 0)) * inner;
            inner *= extent;
            rest = outer;
        }
        return {x + from, behind, ahead, 0, 0};
    }

    __device__ cursor<Index> next(const cursor<Index> &, Index position) const {
        return find(position);
    }
};

template <typename Index>
oar_status launch(const oar_call *call, const oar_roll_args &args, const char *x, int64_t bytes) {
    oar_roll_plan plan;
    oar_roll_plan_make(&plan, &args);
    rolled<Index> source = {x, 0, {}};
    for (int a = 0; a < plan.rank && (a == 0 || plan.axes[a].start > 0); a++)
        source.axes[source.rank++] = {gpu::divisor<Index>(plan.axes[a].extent),
                                      Index(plan.axes[a].start)};
    const uint64_t bits = uintptr_t(source.x) | uint64_t(plan.axes[0].extent | plan.axes[0].start);
    char *out = gpu::data<char>(args.out.output);
    if (sizeof(Index) == 4 && source.rank == 1 && bytes >= movement::least_blended_bytes &&
        gpu::aligned(sizeof(movement::chunk), out) && oar_route(call, "roll.blend", bits % 4 != 0))
        return movement::roll_by_blending(call, x, out, bytes, plan.axes[0].extent,
                                          plan.axes[0].start);
    return movement::launch_join<Index>(call, source, bits, out, 1, bytes, 0);
}

oar_status roll_dense(const oar_call *call, const char *x) {
    const auto &args = gpu::args<oar_roll_args>(call);
    const int64_t bytes = oar_tensor_bytes(args.x.tensor);
    return movement::fits_narrow_index(bytes) ? launch<uint32_t>(call, args, x, bytes)
                                              : launch<uint64_t>(call, args, x, bytes);
}

oar_status run(const oar_call *call) {
    constexpr int most_copies = 2; // as many launches as a dense copy and its roll
    const oar_tensor *x = gpu::args<oar_roll_args>(call).x.tensor;
    return oar_tensor_is_dense(x) ? roll_dense(call, gpu::data<const char>(x))
                                  : oar_roll_strided(call, gpu::relayout, most_copies, roll_dense);
}

} // namespace

OAR_GPU_KERNELS(roll) = {
    {"roll", "roll_gpu", run, OAR_DTYPES_ALL, OAR_STRIDED(oar_roll_args, x)},
    {},
};
