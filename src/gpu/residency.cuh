// How many threads a multiprocessor holds at once, for `__launch_bounds__`.
#pragma once

namespace gpu {

#ifndef __CUDA_ARCH__
constexpr int most_resident_threads = 2048;
#elif __CUDA_ARCH__ == 750
constexpr int most_resident_threads = 1024;
#elif __CUDA_ARCH__ <= 800 || __CUDA_ARCH__ / 100 == 9 || __CUDA_ARCH__ / 100 == 10
constexpr int most_resident_threads = 2048;
#else
constexpr int most_resident_threads = 1536;
#endif

// The blocks that make up `wanted` threads, or as many as the chip holds. To ask for more is an
// error at compile time, and only on that chip.
constexpr int resident_blocks(int block_threads, int wanted = most_resident_threads) {
    return (wanted < most_resident_threads ? wanted : most_resident_threads) / block_threads;
}

} // namespace gpu
