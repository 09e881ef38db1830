// Compiled for every chip that nvcc knows, which refuses bounds that one of them cannot meet.
#include "gpu/residency.cuh"

constexpr int threads = 512;

__global__ void __launch_bounds__(threads, gpu::resident_blocks(threads)) fill_processor() {}
