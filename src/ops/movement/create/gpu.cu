// The GPU kernels of full and arange. A constant is a series of bits with a step of 0.
#include "engines/map/gpu/map.cuh"

#include "gpu/key.cuh"
#include "args.h"

namespace {

constexpr int block_threads = 256;

// The bits of element `i`.
template <typename T>
__device__ T real_at(const oar_series &s, int64_t i) {
    const double value = s.real_start + double(i) * s.real_step;
    if constexpr (sizeof(T) == 8)
        return oar_f64_bits(value);
    else if constexpr (sizeof(T) == 4)
        return oar_f32_bits(float(value));
    else if (s.dtype == OAR_F16)
        return T(gpu::narrow<gpu::f16>(oar_f64_to_odd_f32(value)).bits);
    else
        return T(gpu::narrow<gpu::bf16>(oar_f64_to_odd_f32(value)).bits);
}

// Integers at odd positions count from `odd_start`, which gives a complex constant its second part.
template <typename T>
__global__ void __launch_bounds__(block_threads) write_series(oar_series s, uint64_t odd_start) {
    constexpr int width = 16 / sizeof(T);
    T *out = static_cast<T *>(s.out);
    // Packs are aligned, so the first may begin before the output.
    const auto skew = int(uintptr_t(out) % 16 / sizeof(T));
    for (int64_t first = gpu::grid_thread() * width - skew; first < s.count;
         first += gpu::grid_threads() * width) {
        gpu::pack<T, width> values;
#pragma unroll
        for (int k = 0; k < width; k++)
            values.items[k] =
                sizeof(T) > 1 && s.dtype >= OAR_F16
                    ? real_at<T>(s, first + k)
                    : T(((first + k) & 1 ? odd_start : s.start) + (first + k) * s.step);
        if (first >= 0 && first + width <= s.count) {
            *reinterpret_cast<decltype(values) *>(out + first) = values;
            continue;
        }
#pragma unroll
        for (int k = 0; k < width; k++)
            if (uint64_t(first + k) < uint64_t(s.count))
                out[first + k] = values.items[k];
    }
}

oar_status launch(const oar_call *call, const oar_series &s, oar_dtype as_wide_as,
                  uint64_t odd_start) {
    return gpu::for_width(as_wide_as, [&](auto sample) {
        const int64_t bytes = s.count * int64_t(sizeof sample) + int64_t(uintptr_t(s.out) % 16);
        return gpu::launch(call, write_series<decltype(sample)>,
                           {gpu::blocks_for(bytes, 16 * block_threads), block_threads}, s,
                           odd_start);
    });
}

oar_status run_full(const oar_call *call) {
    const auto &args = gpu::args<oar_full_args>(call);
    const oar_tensor *out = args.out.output;
    if (args.fill_value.kind == OAR_ARG_TENSOR) {
        const oar_tensor *given = args.fill_value.tensor;
        const oar_tensor spread = oar_spread(oar_tensor_data(given), given->dtype, out);
        return gpu::map::convert(call, &spread, out);
    }
    const oar_dtype part = oar_real_part(out->dtype);
    const bool is_complex = part != out->dtype;
    const uint64_t bits = oar_element_of(&args.fill_value, part).words[0];
    return launch(call, {oar_tensor_data(out), oar_tensor_count(out) << is_complex, OAR_U64, bits},
                  part, is_complex ? 0 : bits);
}

oar_status run_arange(const oar_call *call) {
    const oar_series s = oar_series_of(&gpu::args<oar_arange_args>(call));
    return launch(call, s, s.dtype, s.start);
}

} // namespace

OAR_GPU_KERNELS(full) = {
    {"full", "full_gpu", run_full, OAR_DTYPES_ALL, OAR_STRIDED(oar_full_args, like)},
    {},
};

OAR_GPU_KERNELS(arange) = {
    {"arange", "arange_gpu", run_arange, OAR_DTYPES_REAL, OAR_STRIDED(oar_arange_args, like)},
    {},
};
