#include "engines/map/gpu/map.cuh"

#include "ops/heads/args.h"

namespace {

// The fast exponential's error grows with |t|, but stays far below a half's last place.
template <bool Half, typename Value>
__device__ Value activate(Value t, bool is_size) {
    if constexpr (std::is_same_v<Value, double>) {
        const double e = exp(is_size ? t : -t);
        return is_size ? e : 1 / (1 + e);
    } else {
        const float e = Half && !is_size ? __expf(-t) : expf(is_size ? t : -t);
        return is_size ? e : __fdividef(1.0F, 1 + e);
    }
}

template <bool Half, typename Index>
struct activation {
    gpu::divisor<Index> period;
    Index sizes_begin, sizes_end;

    template <typename Value, int Values>
    __device__ void operator()(int64_t position, const Value (&logits)[1][Values],
                               Value (&results)[Values]) const {
        const Index phase = period.remainder(Index(position));
        if (phase >= sizes_end && phase + Values <= period.value) { // all are scores
#pragma unroll
            for (int v = 0; v < Values; v++)
                results[v] = activate<Half>(logits[0][v], false);
            return;
        }
#pragma unroll
        for (int v = 0; v < Values; v++) {
            const Index own = period.remainder(phase + v);
            results[v] = activate<Half>(logits[0][v], own >= sizes_begin && own < sizes_end);
        }
    }
};

template <oar_dtype Carrier, oar_dtype Dtype, typename Index>
oar_status run_as(const oar_call *call) {
    const auto &args = gpu::args<oar_yolo_box_head_args>(call);
    const oar_yolo_period period = oar_yolo_period_of(&args);
    const gpu::map::only<activation<Dtype != Carrier, Index>> formula = {
        {gpu::divisor<Index>(period.length), Index(period.sizes_begin), Index(period.sizes_end)}};
    return gpu::map::run<gpu::map::fixed_form<Carrier, Dtype, Dtype>>(
        call, {args.out.output, 1, {args.x}}, formula);
}

template <typename Index>
oar_status run_indexed(const oar_call *call) {
    switch (call->dtype) {
    case OAR_F16: return run_as<OAR_F32, OAR_F16, Index>(call);
    case OAR_BF16: return run_as<OAR_F32, OAR_BF16, Index>(call);
    case OAR_F32: return run_as<OAR_F32, OAR_F32, Index>(call);
    default: return run_as<OAR_F64, OAR_F64, Index>(call);
    }
}

oar_status run(const oar_call *call) {
    const int64_t count = oar_tensor_count(gpu::args<oar_yolo_box_head_args>(call).x.tensor);
    return count < INT32_MAX ? run_indexed<uint32_t>(call) : run_indexed<uint64_t>(call);
}

} // namespace

OAR_GPU_KERNELS(yolo_box_head) = {
    {"yolo_box_head", "yolo_box_head_gpu", run, OAR_DTYPES_FLOAT,
     OAR_STRIDED(oar_yolo_box_head_args, x)},
    {},
};
