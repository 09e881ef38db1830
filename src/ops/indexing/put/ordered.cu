#include "ordered.cuh"

#include "rows.cuh"
#include "sorted.cuh"

namespace put {

oar_status put_by_rows(const oar_call *call, const oar_put &p, bool pays, bool *done) {
    const bool serves = p.values && p.inner > 1 && p.index_strides.inner == 0 &&
                        fills_a_chunk<float>(p) && fits_32_bits(p);
    if (!serves || !oar_route(call, "put.rows", pays))
        return OAR_OK;
    return gpu::for_float(
        p.dtype, [&](auto sample) { return launch_rows<decltype(sample)>(call, p, done); });
}

oar_status put_by_sorting(const oar_call *call, const oar_put &p) {
    if (p.dtype < OAR_F16)
        return p.dtype == OAR_I64 ? launch_sorted<int64_t>(call, p)
                                  : launch_sorted<uint64_t>(call, p);
    return gpu::for_float(p.dtype,
                          [&](auto sample) { return launch_sorted<decltype(sample)>(call, p); });
}

} // namespace put
