// Adds up weights by the bins of their elements, to the same sums on every run.
#include "ops/selection/bins/job.cuh"

#include "gpu/totals.cuh"

namespace gpu::bins {
namespace {

// Adds one sum of `part` to that of `whole`. The two have one exponent.
template <typename Real>
__device__ void join_sum(const totals<Real> &whole, const totals<Real> &part, int sum) {
    using word = typename totals<Real>::word;
    using signed_word = typename totals<Real>::signed_word;
    const word units = part.lows[sum];
    int wraps = part.highs[sum];
    if (units && part.exponents[sum] == whole.not_finite) {
        atomicOr(&whole.lows[sum], units);
    } else if (units) {
        const word before = atomicAdd(&whole.lows[sum], units), after = before + units;
        if (signed_word((before ^ after) & (units ^ after)) < 0)
            wraps += signed_word(units) < 0 ? -1 : 1;
    }
    if (wraps)
        atomicAdd(&whole.highs[sum], wraps);
}

// One launch announces the weights, and a second adds them.
template <typename Carrier, typename Real>
__global__ void __launch_bounds__(block_threads)
    weigh_bins(const __grid_constant__ job j, const bool announces) {
    using sums_of = totals<Real>;
    const sums_of whole(j.table, int(j.pitch)),
        own(cleared_shared(j, sums_of::bytes_each), int(j.pitch));
    const int own_bins = j.in_shared ? int(j.bins) : 0;
    for (int bin = int(threadIdx.x); !announces && bin < own_bins; bin += block_threads)
        own.exponents[bin] = whole.exponents[bin];
    __syncthreads();
    const auto put = [&](const sums_of &sums, int bin, Real weight) {
        if (!announces)
            sums.add(bin, weight);
        else if (sums_of::exponent_of(weight) > sums.exponents[bin])
            sums.announce(bin, weight);
    };
    for_slots<Carrier>(j, [&](const tile &t, const uint32_t(&slots)[thread_items]) {
        Real weights[thread_items];
        t.load<Real>(j.weights, weights);
#pragma unroll
        for (int i = 0; i < thread_items; i++)
            if (slots[i] < j.bins)
                j.in_shared ? put(own, int(slots[i]), weights[i])
                            : put(whole, int(slots[i]), weights[i]);
    });
    for (int bin = int(threadIdx.x); bin < own_bins; bin += block_threads) {
        if (!announces)
            join_sum(whole, own, bin);
        else if (own.exponents[bin] > whole.exponents[bin])
            atomicMax(&whole.exponents[bin], own.exponents[bin]);
    }
}

} // namespace

oar_status add_weights(const oar_call *call, const job &j, const grid &blocks) {
    return for_carrier(j, [&](auto carrier) {
        using Carrier = decltype(carrier);
        const auto kernel =
            j.weight_dtype == OAR_F32 ? weigh_bins<Carrier, float> : weigh_bins<Carrier, double>;
        OAR_TRY(launch(call, kernel, blocks, j, true));
        return launch(call, kernel, blocks, j, false);
    });
}

} // namespace gpu::bins
