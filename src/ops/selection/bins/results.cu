// Turns a table of counts or sums into the result.
#include "ops/selection/bins/job.cuh"

#include "gpu/totals.cuh"

#include OAR_PORT_CUB(block, block_scan)

namespace gpu::bins {
namespace {

template <typename Real>
__device__ double sum_of(const job &j, int64_t bin) {
    const totals<Real> sums(j.table, int(j.pitch));
    return sums.result(sums.exponents[bin], sums.highs[bin], sums.lows[bin]);
}

// For a density there is one block, which adds up all the bins.
__global__ void __launch_bounds__(block_threads)
    write_bins(const __grid_constant__ job j, const __grid_constant__ results r,
               const bool density) {
    if (r.refuses(j, *j.top, grid_thread() == 0))
        return r.created.mark_undefined();
    const auto value_of = [&](int64_t bin) {
        return j.weight_dtype == OAR_F32   ? sum_of<float>(j, bin)
               : j.weight_dtype == OAR_F64 ? sum_of<double>(j, bin)
                                           : double(static_cast<const count_t *>(j.table)[bin]);
    };
    double total = 0;
    oar_edges edges = {};
    if (density) {
        using scan = port::cub::BlockScan<double, block_threads, port::cub::BLOCK_SCAN_WARP_SCANS>;
        __shared__ typename scan::TempStorage storage;
        double own = 0, before;
        for (int64_t bin = threadIdx.x; bin < j.bins; bin += block_threads)
            own += value_of(bin);
        scan(storage).ExclusiveSum(own, before, total);
        edges = j.edges();
    }
    for (int64_t bin = grid_thread(); bin < j.bins; bin += grid_threads()) {
        const double value = density ? oar_density(value_of(bin), total, &edges) : value_of(bin);
        if (r.dtype == OAR_I64)
            static_cast<int64_t *>(r.out)[bin] = int64_t(value);
        else if (r.dtype == OAR_F32)
            static_cast<float *>(r.out)[bin] = float(value);
        else
            static_cast<double *>(r.out)[bin] = value;
    }
}

} // namespace

oar_status write_results(const oar_call *call, const job &j, const results &r, bool density) {
    const int64_t blocks = density ? 1 : blocks_for(int64_t(j.bins) + 1, block_threads);
    return launch(call, write_bins, {blocks, block_threads}, j, r, density);
}

} // namespace gpu::bins
