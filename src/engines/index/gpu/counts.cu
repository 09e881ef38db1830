#include "engines/index/gpu/counts.cuh"

namespace gpu {
namespace {

constexpr int64_t long_from = 257;

__global__ void find_starts(count_vector vector) {
    if (warp() != 0)
        return;
    const int32_t used = vector.scan(true, [&](int64_t image, int64_t begin, int64_t) {
        vector.starts[image] = int32_t(begin);
    });
    if (lane() == 0)
        vector.starts[vector.counts.images] = used;
}

} // namespace

oar_status count_vector::prepare(const oar_call *call, const oar_counts &given) {
    counts = given;
    fault = fault_site_for(call, OAR_BAD_VALUE, given.bad_count);
    starts = nullptr;
    results = results.of(call);
    if (given.images < long_from || given.mixed)
        return OAR_OK;
    OAR_WORKSPACE(call, starts, given.images + 1);
    return launch(call, find_starts, {1, 64}, *this);
}

} // namespace gpu
