// The host side of the GPU kit: errors, limits and launches.
#pragma once

#include OAR_PORT_HEADER

#define OAR_SHARED static inline __host__ __device__
#include "core/kernel.h"

// Defines an operator's table of kernels, which the kit registers with no more said.
#ifdef OAR_GPU_OVERRIDE // a vendor's source, whose table takes the place of the kit's
#define OAR_GPU_KERNELS(op) extern const oar_kernel oar_##op##_gpu_override[]
#else
#define OAR_GPU_KERNELS(op) extern const oar_kernel oar_##op##_gpu_kernels[]
#endif

namespace gpu {

using runtime_error = OAR_PORT_RUNTIME(Error_t);
using runtime_stream = OAR_PORT_RUNTIME(Stream_t);

extern const oar_host *host;
extern const oar_device device;

oar_status fail(runtime_error error, const char *doing);

inline oar_status check(runtime_error error, const char *doing) {
    return error == OAR_PORT_RUNTIME(Success) ? OAR_OK : fail(error, doing);
}

inline runtime_stream stream(const oar_call *call) {
    return static_cast<runtime_stream>(call->stream);
}

struct device_limits {
    int processors;
    int shared_bytes; // the most that one block can have, static and dynamic; at least 64 KiB
    int cache_bytes;  // the last level
};

const device_limits &limits(const oar_call *call);

// The strided-copy engine: copies between views of one dtype and shape that do not overlap.
oar_status relayout(const oar_call *call, const oar_tensor *source, const oar_tensor *target);

inline oar_status fill_bytes(const oar_call *call, void *memory, int byte, size_t bytes) {
    return check(OAR_PORT_RUNTIME(MemsetAsync)(memory, byte, bytes, stream(call)),
                 "filling memory");
}

// Blocks are one-dimensional, and a whole number of warps on any port: a multiple of 64 threads.
struct grid {
    int64_t blocks;
    int threads;
    size_t shared_bytes = 0; // dynamic
    int64_t rows = 1;        // gridDim.y
};

constexpr int64_t max_blocks = INT32_MAX, max_rows = 65535;

// For a kernel that strides over `count` items by grid_threads().
inline int64_t blocks_for(int64_t count, int64_t per_block) {
    return oar_min_i64(oar_ceil_div(count, per_block), int64_t(1) << 24);
}

oar_status prepare_large_launch(const oar_call *call, const void *kernel, const grid &shape);

// Queues a kernel on the call's stream. An empty grid queues nothing.
template <typename... Params, typename... Args>
oar_status launch(const oar_call *call, void (*kernel)(Params...), const grid &shape,
                  const Args &...args) {
    if (shape.blocks == 0 || shape.rows == 0)
        return OAR_OK;
    if (shape.shared_bytes > 16384 || shape.blocks > max_blocks || shape.rows > max_rows)
        OAR_TRY(prepare_large_launch(call, reinterpret_cast<const void *>(kernel), shape));
    return check(port::launch<Params...>(kernel, dim3(unsigned(shape.blocks), unsigned(shape.rows)),
                                         unsigned(shape.threads), shape.shared_bytes, stream(call),
                                         args...),
                 "launching a kernel");
}

} // namespace gpu
