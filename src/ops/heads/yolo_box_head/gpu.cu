#include "gpu/kernel.cuh"

#include "args.h"

namespace {

constexpr int block_threads = 256;

template <typename T>
__device__ T activate(T stored, bool is_size) {
    const auto t = gpu::widen(stored);
    if constexpr (std::is_same_v<T, double>) {
        const double e = exp(is_size ? t : -t);
        return is_size ? e : 1 / (1 + e);
    } else {
        // The fast exponential's error grows with |t|, but stays far below a half's last place.
        const float e = sizeof(T) == 2 && !is_size ? __expf(-t) : expf(is_size ? t : -t);
        return gpu::narrow<T>(is_size ? e : __fdividef(1.0F, 1 + e));
    }
}

// Each thread takes `Packs` packs of `Width` elements, loading all before it uses any.
template <typename T, int Width, int Packs, typename Index>
__global__ void __launch_bounds__(block_threads)
    activate_head(const T *in, T *out, Index count, gpu::divisor<Index> period, Index sizes_begin,
                  Index sizes_end) {
    using pack = gpu::pack<T, Width>;
    const Index first = (Index(blockIdx.x) * (Packs * block_threads) + threadIdx.x) * Width;
    pack packs[Packs] = {};
#pragma unroll
    for (int p = 0; p < Packs; p++) {
        const Index at = first + p * (block_threads * Width);
        if (at + Width <= count)
            packs[p] = *reinterpret_cast<const pack *>(in + at);
    }
#pragma unroll
    for (int p = 0; p < Packs; p++) {
        const Index at = first + p * (block_threads * Width);
        const Index phase = period.remainder(at);
        if (at + Width <= count && phase >= sizes_end && phase + Width <= period.value) {
#pragma unroll
            for (int i = 0; i < Width; i++)
                packs[p].items[i] = activate(packs[p].items[i], false);
            *reinterpret_cast<pack *>(out + at) = packs[p];
        } else if (at + Width <= count) {
#pragma unroll
            for (int i = 0; i < Width; i++) {
                const Index own = period.remainder(phase + i);
                packs[p].items[i] =
                    activate(packs[p].items[i], own >= sizes_begin && own < sizes_end);
            }
            *reinterpret_cast<pack *>(out + at) = packs[p];
        } else {
            for (Index i = at; i < count; i++) {
                const Index own = period.remainder(i);
                out[i] = activate(in[i], own >= sizes_begin && own < sizes_end);
            }
        }
    }
}

template <typename T, int Width, typename Index>
oar_status launch(const oar_call *call, const T *in, T *out, int64_t count,
                  oar_yolo_period period) {
    constexpr int packs = Width == 1 ? 4 : 2;
    return gpu::launch(call, activate_head<T, Width, packs, Index>,
                       {oar_ceil_div(count, int64_t(block_threads) * Width * packs), block_threads},
                       in, out, Index(count), gpu::divisor<Index>(period.length),
                       Index(period.sizes_begin), Index(period.sizes_end));
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_yolo_box_head_args>(call);
    const oar_tensor *x = args.x.tensor, *out = args.out.output;
    // Straightening x in the output needs no workspace.
    if (!oar_tensor_is_dense(x)) {
        OAR_TRY(gpu::relayout(call, x, out));
        x = out;
    }
    const int64_t count = oar_tensor_count(x);
    const oar_yolo_period period = oar_yolo_period_of(&args);
    return gpu::for_float(x->dtype, [&](auto sample) {
        using T = decltype(sample);
        constexpr int wide = 16 / sizeof(T);
        const T *from = gpu::data<const T>(x);
        T *to = gpu::data<T>(out);
        if (!gpu::aligned(16, from, to))
            return launch<T, 1, uint64_t>(call, from, to, count, period);
        return count < INT32_MAX ? launch<T, wide, uint32_t>(call, from, to, count, period)
                                 : launch<T, wide, uint64_t>(call, from, to, count, period);
    });
}

} // namespace

OAR_GPU_KERNELS(yolo_box_head) = {
    {"yolo_box_head", "yolo_box_head_gpu", run, OAR_DTYPES_FLOAT,
     OAR_STRIDED(oar_yolo_box_head_args, x)},
    {},
};
