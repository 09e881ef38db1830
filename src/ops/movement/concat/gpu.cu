#include "engines/copy/gpu/join.cuh"

#include <algorithm>

#include "bytes_gpu.cuh"
#include "elements_gpu.cuh"

#include "args.h"

namespace {

using movement::cursor;

// A launch copies all its parameters, so short lists have a table of their own.
constexpr int few_pieces = 8, most_pieces = 160, most_picked = 120;

template <typename Index, int Capacity>
struct pieces {
    struct table {
        const char *sources[Capacity];
        int64_t pitches[Capacity];
        Index columns[Capacity + 1]; // where each piece begins, and the last one ends
    };

    struct reader {
        const table &all;
        gpu::divisor<Index> width;
        int count;

        __device__ cursor<Index> enter(Index row, int piece, Index behind) const {
            return {all.sources[piece] + (int64_t(row) * all.pitches[piece] + int64_t(behind)),
                    behind, all.columns[piece + 1] - all.columns[piece] - behind, row, piece};
        }
        __device__ cursor<Index> find(Index position) const {
            const Index row = width.quotient(position), column = position - row * width.value;
            int piece = 0;
#pragma unroll 1
            for (int left = count; left > 1; left -= left / 2)
                piece += all.columns[piece + left / 2] <= column ? left / 2 : 0;
            return enter(row, piece, column - all.columns[piece]);
        }
        __device__ cursor<Index> next(const cursor<Index> &run, Index) const {
            const bool last = run.piece + 1 == count;
            return enter(run.row + last, last ? 0 : run.piece + 1, 0);
        }
    };

    gpu::divisor<Index> width;
    int count;
    table all;

    // Lanes that read different parameters take turns; in shared memory they need not.
    __device__ reader open() const {
        __shared__ table near;
        if (int(threadIdx.x) < count) {
            near.sources[threadIdx.x] = all.sources[threadIdx.x];
            near.pitches[threadIdx.x] = all.pitches[threadIdx.x];
        }
        if (int(threadIdx.x) <= count)
            near.columns[threadIdx.x] = all.columns[threadIdx.x];
        __syncthreads();
        return {near, width, count};
    }
};

// One launch for each table of pieces.
template <typename Index, int Capacity>
oar_status launch(const oar_call *call, const oar_concat_args &args, int axis) {
    static_assert(Capacity < movement::block_threads && sizeof(pieces<Index, Capacity>) < 4000);
    const oar_tensor *out = args.out.output;
    const int64_t rows = oar_tensor_extent(out, 0, axis), pitch = oar_tensor_bytes(out) / rows;
    char *target = gpu::data<char>(out);
    for (int32_t i = 0; i < args.x.count;) {
        pieces<Index, Capacity> source = {};
        int64_t width = 0;
        uint64_t bits = 0;
        for (; i < args.x.count && source.count < Capacity; i++) {
            oar_piece piece;
            oar_concat_piece(&args.x.tensor[i], axis, &piece);
            if (piece.width == 0)
                continue;
            width += piece.width;
            bits |= uintptr_t(piece.source) | uint64_t(piece.pitch | piece.width);
            source.all.sources[source.count] = piece.source;
            source.all.pitches[source.count] = piece.pitch;
            source.all.columns[++source.count] = Index(width);
        }
        if (width == 0)
            break;
        source.width = gpu::divisor<Index>(width);
        OAR_TRY(movement::launch_join<Index>(call, source, bits, target, rows, width, pitch));
        target += width;
    }
    return OAR_OK;
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_concat_args>(call);
    const oar_tensor *out = args.out.output, *x = args.x.tensor;
    const int axis = oar_wrap_axis(args.axis.integer, out->rank);
    const auto is_piece = [axis](const oar_tensor &input) {
        oar_piece piece;
        return oar_concat_piece(&input, axis, &piece);
    };
    const bool few = args.x.count <= few_pieces && oar_route(call, "concat.few", true);
    if (!std::all_of(x, x + args.x.count, is_piece)) {
        movement::picked_layout layout;
        if (!movement::plan_picking(call, args, axis, layout))
            return oar_concat_by_copies(call, gpu::relayout, axis);
        return few ? movement::launch_picking<few_pieces>(call, args, layout)
                   : movement::launch_picking<most_picked>(call, args, layout);
    }
    if (!movement::fits_narrow_index(oar_tensor_bytes(out)))
        return launch<uint64_t, most_pieces>(call, args, axis);
    bool done = false;
    OAR_TRY(movement::join_bytes(call, args, axis, &done));
    if (done)
        return OAR_OK;
    return few ? launch<uint32_t, few_pieces>(call, args, axis)
               : launch<uint32_t, most_pieces>(call, args, axis);
}

} // namespace

OAR_GPU_KERNELS(concat) = {
    {"concat", "concat_gpu", run, OAR_DTYPES_ALL, OAR_STRIDED(oar_concat_args, x)},
    {},
};
