// The scan engine on a GPU. A block walks along the axis a tile at a time. Where that would leave
// too few blocks, the axis is cut into segments: a first pass finds their totals, the engine scans
// those, and a second pass starts each segment from the one before. CUB's device-wide scan has one
// pass, but the order of its sums depends on timing.
#pragma once

#include "engines/map/gpu/map.cuh"
#include "engines/scan/gpu/columns.cuh"
#include "engines/scan/gpu/rows.cuh"
#include "engines/scan/scan.h"

namespace gpu::scan {

template <typename In, typename Out>
oar_status run_dense(const oar_call *call, formula combine, const In *x, Out *out, int64_t slabs,
                     int64_t length, int64_t width) {
    using value = wide<Out>;
    constexpr int values = pack_values<Out>;
    job<In, Out> j = {combine, x, out, nullptr, slabs, length, width, length, 1};
    j.aligned = aligned(sizeof(pack<In, values>), x) && aligned(sizeof(pack<Out, values>), out);
    const layout<In, Out> chosen = width == 1            ? row_layout(j)
                                   : width % values == 0 ? column_layout<values>(j)
                                                         : column_layout<1>(j);
    const int64_t tiles = oar_ceil_div(length, chosen.tile_steps);
    if (tiles > 1 && oar_route(call, "scan.segments",
                               chosen.blocks < enough_blocks && tiles >= least_cut_tiles)) {
        const int64_t wanted = oar_max_i64(segment_blocks / chosen.blocks, 2);
        j.segment_steps = oar_ceil_div(tiles, wanted) * chosen.tile_steps;
        j.segments = oar_ceil_div(length, j.segment_steps);
        OAR_WORKSPACE(call, j.totals, slabs * j.segments * width);
        job<In, Out> first = j;
        first.out = nullptr;
        OAR_TRY(launch(call, chosen.kernel, {chosen.blocks, block_threads, 0, j.segments}, first));
        OAR_TRY((run_dense<value>(call, combine, j.totals, j.totals, slabs, j.segments, width)));
    }
    return launch(call, chosen.kernel, {chosen.blocks, block_threads, 0, j.segments}, j);
}

inline oar_status run(const oar_call *call, const oar_scan &scan) {
    oar_scan_plan plan;
    OAR_TRY(oar_scan_start(call, relayout, &scan, &plan));
    const auto run_as = [&](auto from, auto to) {
        const formula combine = {scan.multiplies,
                                 uint8_t(plan.x.dtype == OAR_BOOL ? 1 : UINT8_MAX)};
        return run_dense(call, combine, data<const decltype(from)>(&plan.x),
                         data<decltype(to)>(&plan.out), plan.slabs, plan.length, plan.width);
    };
    // Counts, masks and images are widened in registers, and rarer casts in a pass of their own.
    const oar_dtype from = plan.x.dtype, to = plan.out.dtype;
    if (to == OAR_I64 && (from == OAR_I32 || from == OAR_BOOL || from == OAR_U8)) {
        OAR_TRY(from == OAR_I32 ? run_as(int32_t(), uint64_t()) : run_as(uint8_t(), uint64_t()));
    } else {
        if (!oar_cast_is_copy(from, to)) {
            OAR_TRY(map::convert(call, &plan.x, &plan.out));
            plan.x = plan.out;
        }
        OAR_TRY(to >= OAR_F16   ? for_float(to, [&](auto real) { return run_as(real, real); })
                : to >= OAR_I64 ? run_as(uint64_t(), uint64_t())
                                : run_as(uint32_t(), uint32_t()));
    }
    return oar_scan_finish(call, relayout, &plan);
}

} // namespace gpu::scan
