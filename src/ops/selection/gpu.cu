#include "engines/compact/gpu/compact.cuh"

#include "gpu/key.cuh"
#include "ops/selection/args.h"

namespace {

struct index_writer {
    static constexpr bool numbers = false;
    static constexpr int batch = 4;
    oar_unraveller u;
    gpu::divisor<uint32_t> cells;

    __device__ int64_t fetch(int own_axis, int64_t position) const {
        int64_t index = 0;
        for (int axis = u.rank - 1; axis > 0; axis--) {
            const int64_t along = oar_unravel_axis(&u, u.small, axis, &position);
            index = axis == own_axis ? along : index;
        }
        return own_axis == 0 ? position : index;
    }
    __device__ void write(int64_t cell, int64_t index) const { u.indices[cell] = index; }
    __device__ void pad(int64_t cell) const { u.indices[cell] = -1; }
};

oar_status run_nonzero(const oar_call *call) {
    index_writer writer = {oar_unraveller_of(call)};
    if (writer.u.rank > 0) // or else a row has no cells
        writer.cells = gpu::divisor<uint32_t>(writer.u.rank);
    return gpu::compact::run(call, oar_nonzero_compaction(&gpu::args<oar_nonzero_args>(call)),
                             writer);
}

// A cell is an element, or a part of a complex one.
template <typename Word>
struct element_writer {
    static constexpr bool numbers = false;
    static constexpr int batch = 8;
    const Word *x;
    Word *values;
    gpu::divisor<uint32_t> cells;

    __device__ Word fetch(int part, int64_t position) const {
        return __ldg(x + position * cells.value + part);
    }
    __device__ void write(int64_t cell, Word word) const { values[cell] = word; }
    __device__ void pad(int64_t cell) const { values[cell] = 0; }
};

oar_status run_masked_select(const oar_call *call) {
    oar_masking m;
    OAR_TRY(oar_masking_make(call, gpu::relayout, &m));
    const oar_tensor *values = gpu::args<oar_masked_select_args>(call).values.output;
    const oar_dtype dtype = m.x.dtype;
    return gpu::for_width(dtype == OAR_C64 ? OAR_F32 : dtype, [&](auto word) {
        using Word = decltype(word);
        return gpu::compact::run(
            call, m.compaction,
            element_writer<Word>{gpu::data<Word>(&m.x), gpu::data<Word>(values),
                                 gpu::divisor<uint32_t>(dtype >= OAR_C64 ? 2 : 1)});
    });
}

} // namespace

OAR_GPU_KERNELS(masked_select) = {
    {"masked_select", "masked_select_gpu", run_masked_select, OAR_DTYPES_ALL,
     OAR_MASKED_SELECT_STRIDED},
    {},
};

OAR_GPU_KERNELS(nonzero) = {
    {"nonzero", "nonzero_gpu", run_nonzero, OAR_DTYPES_ALL, OAR_STRIDED(oar_nonzero_args, x)},
    {},
};
