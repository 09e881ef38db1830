#include "ordered.cuh"

#include "few.cuh"
#include "rows.cuh"
#include "sorted.cuh"

namespace put {

constexpr int most_few = 128; // updates, through which a thread looks in about a microsecond

oar_status put_few(const oar_call *call, const oar_put &p, bool *done) {
    // Each update looks at all others of its line, which must cost less than copying the line.
    const bool pays = p.count * oar_max_i64(p.count, 16) <= 4 * p.length;
    const bool assigns = p.reduce == OAR_PUT_ASSIGN;
    *done = p.dtype < OAR_C64 && (assigns || p.dtype >= OAR_F16) && p.inner == 1 && p.count > 0 &&
            p.count <= block_threads && fits_32_bits(p) &&
            oar_route(call, "put.few", pays && p.count <= most_few);
    if (!*done)
        return OAR_OK;
    if (assigns)
        return gpu::for_width(p.dtype, [&](auto sample) {
            return launch_few(call, p, replacer<decltype(sample)>());
        });
    return gpu::for_float(
        p.dtype, [&](auto sample) { return launch_few(call, p, reducer<decltype(sample), 1>(p)); });
}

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
