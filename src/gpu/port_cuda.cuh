// The GPU kit's port to NVIDIA's CUDA, and the model for every other port: docs/gpu-kit.md.
#pragma once

#include <cstdint>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

// How the runtime spells its calls, types and constants.
#define OAR_PORT_RUNTIME(name) cuda##name
// 1 where the runtime has stream-ordered memory pools, graph capture and stream IDs.
#define OAR_PORT_MEMORY_POOLS 1
// Optional: the library that has cuCtxGetCurrent and cuCtxSetCurrent for this runtime.
#define OAR_PORT_DRIVER "libcuda.so.1"
// The header of one CUB algorithm. The names in it are found through port::cub.
// clang-format off
#define OAR_PORT_CUB(scope, algorithm) OAR_PORT_QUOTED(cub/scope/algorithm.cuh)
#define OAR_PORT_QUOTED(path) #path
// clang-format on

// A port that includes this one may set these two first.
#ifndef OAR_PORT_DLPACK_TYPE
#define OAR_PORT_DLPACK_TYPE 2 // kDLCUDA; 0 where DLPack does not know the device
#endif
#ifndef OAR_PORT_WARP_WIDTH
#define OAR_PORT_WARP_WIDTH 32 // here 16 or 32; the kit also takes 64
#endif

namespace cub {}

namespace port {

namespace cub = ::cub;

constexpr int warp_width = OAR_PORT_WARP_WIDTH;
using lane_mask = uint32_t; // at least warp_width bits
static_assert(warp_width == 16 || warp_width == 32, "wider warps need collectives of their own");

namespace detail {
constexpr uint32_t all_lanes = UINT32_MAX >> (32 - warp_width);
__device__ inline uint32_t first_lane() { return threadIdx.x % 32 / warp_width * warp_width; }
__device__ inline uint32_t members() { return all_lanes << first_lane(); }
} // namespace detail

// Every lane of a warp must make these calls together. T has 4 or 8 bytes.
template <typename T>
__device__ T shuffle(T value, int lane) {
    return __shfl_sync(detail::members(), value, lane, warp_width);
}
template <typename T>
__device__ T shuffle_xor(T value, int lane_bits) {
    return __shfl_xor_sync(detail::members(), value, lane_bits, warp_width);
}
// The first `distance` lanes get their own value.
template <typename T>
__device__ T shuffle_up(T value, int distance) {
    return __shfl_up_sync(detail::members(), value, distance, warp_width);
}
// Bit i is the vote of lane i.
__device__ inline lane_mask ballot(bool vote) {
    return (__ballot_sync(detail::members(), vote) >> detail::first_lane()) & detail::all_lanes;
}
__device__ inline void sync_warp() { __syncwarp(detail::members()); }

// Halves travel as their bits. Narrowing rounds to nearest even.
__device__ inline float f16_to_float(uint16_t bits) { return __half2float(__ushort_as_half(bits)); }
__device__ inline uint16_t float_to_f16(float x) { return __half_as_ushort(__float2half_rn(x)); }

// A store that the device and the host see only after the thread's earlier ones. A fence would do,
// but its mere presence makes every atomic of the kernel wait for a reply.
__device__ inline void store_release(int *place, int value) {
#if __CUDA_ARCH__ >= 700
    asm volatile("st.release.sys.b32 [%0], %1;" : : "l"(place), "r"(value) : "memory");
#else
    __threadfence_system();
    *static_cast<volatile int *>(place) = value;
#endif
}

// The block's dynamic shared memory, aligned to 16 bytes.
__device__ inline void *dynamic_shared() {
    extern __shared__ __align__(16) char memory[];
    return memory;
}

template <typename... Params>
cudaError_t launch(void (*kernel)(Params...), dim3 blocks, unsigned threads, size_t shared_bytes,
                   cudaStream_t stream, Params... args) {
    void *pointers[] = {&args...};
    return cudaLaunchKernel(reinterpret_cast<const void *>(kernel), blocks, dim3(threads), pointers,
                            shared_bytes, stream);
}

} // namespace port
