#include "engines/compact/gpu/compact.cuh"

#include "ops/selection/args.h"

namespace {

struct index_writer {
    oar_unraveller u;
    gpu::divisor<uint32_t> cells;

    __device__ void write(int64_t cell, int own_axis, int64_t position) const {
        int64_t index = 0;
        for (int axis = u.rank - 1; axis > 0; axis--) {
            const int64_t along = oar_unravel_axis(&u, u.small, axis, &position);
            index = axis == own_axis ? along : index;
        }
        u.indices[cell] = own_axis == 0 ? position : index;
    }
    __device__ void pad(int64_t cell) const { u.indices[cell] = -1; }
};

oar_status run_nonzero(const oar_call *call) {
    index_writer writer = {oar_unraveller_of(call)};
    if (writer.u.rank > 0) // or else a row has no cells
        writer.cells = gpu::divisor<uint32_t>(writer.u.rank);
    return gpu::compact::run(call, oar_nonzero_compaction(&gpu::args<oar_nonzero_args>(call)),
                             writer);
}

} // namespace

OAR_GPU_KERNELS(nonzero) = {
    {"nonzero", "nonzero_gpu", run_nonzero, OAR_DTYPES_ALL, OAR_STRIDED(oar_nonzero_args, x)},
    {},
};
