// The GPU kit's port to the simulator.
#pragma once

#include "language.h"
#include "runtime.h"

#define OAR_PORT_RUNTIME(name) sim##name
#define OAR_PORT_MEMORY_POOLS 0
#define OAR_PORT_DLPACK_TYPE 0
#define OAR_PORT_CUB(scope, algorithm) "cub.h"

namespace sim::cub {}

namespace port {

namespace cub = sim::cub;
using sim::dynamic_shared;
using sim::warp_width;
using lane_mask = std::conditional_t<warp_width == 64, uint64_t, uint32_t>;

template <typename T>
T shuffle(T value, int lane) {
    static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, sim::warp_exchange(bits) + (lane & (warp_width - 1)), sizeof value);
    return value;
}

template <typename T>
T shuffle_xor(T value, int lane_bits) {
    return shuffle(value, int(threadIdx.x) ^ lane_bits);
}

template <typename T>
T shuffle_up(T value, int distance) {
    const int lane = int(threadIdx.x % warp_width);
    return shuffle(value, lane < distance ? lane : lane - distance);
}

inline lane_mask ballot(bool vote) {
    const uint64_t *votes = sim::warp_exchange(vote);
    lane_mask lanes = 0;
    for (int lane = 0; lane < warp_width; lane++)
        lanes |= lane_mask(votes[lane]) << lane;
    return lanes;
}

inline void sync_warp() { sim::warp_exchange(0); }

inline void store_release(int *place, int value) { *place = value; }

float f16_to_float(uint16_t bits);
uint16_t float_to_f16(float x);

template <typename... Params>
simError_t launch(void (*kernel)(Params...), dim3 blocks, unsigned threads, size_t shared_bytes,
                  simStream_t, Params... args) {
    static_assert((sizeof(Params) + ...) <= 4096, "kernel parameters are limited to 4 KiB");
    if (threads == 0 || threads % 64 != 0 || threads > sim::max_threads ||
        shared_bytes > sim::max_shared_bytes)
        return simErrorBadLaunch;
    return sim::run_grid(blocks, threads, shared_bytes, [&] { kernel(args...); })
               ? simSuccess
               : simErrorDeadlock;
}

} // namespace port
