// What the scan engine's kernels share.
#pragma once

#include "engines/map/gpu/operands.cuh"

#define LANE_TEMPLATE "engines/scan/carry_tmpl.h"
#include "math/for_scalars.h"

namespace gpu::scan {

constexpr int block_threads = 256;

// These are no properties of the device, so that every GPU adds in one order.
constexpr int64_t enough_blocks = 256;   // two for each processor of an H100
constexpr int64_t segment_blocks = 2048; // what a cut aims for
constexpr int64_t least_cut_tiles = 6;   // fewer take less time than two more launches

template <typename Out>
constexpr int pack_values = 16 / sizeof(Out);

// Sums and products share their kernels, which memory limits and not arithmetic.
struct formula {
    bool multiplies;
    uint8_t greatest_byte; // 1 for bools

    template <typename Value, typename In>
    __device__ Value lifted(In stored) const {
        if constexpr (sizeof stored == 1)
            return min(uint32_t(stored), uint32_t(greatest_byte));
        else
            return Value(widen(stored));
    }
    template <typename T>
    __device__ T identity() const {
        return multiplies;
    }
    template <typename T>
    __device__ T operator()(T earlier, T later) const {
        return multiplies ? earlier * later : earlier + later;
    }
};

template <typename In, typename Out>
struct job {
    formula combine;
    const In *x;
    Out *out;          // NULL in the pass that only writes `totals`
    wide<Out> *totals; // [slabs, segments, width]; scanned by the time of the second pass
    int64_t slabs, length, width;
    int64_t segment_steps, segments;
    bool aligned; // `x` and `out`, to a pack
    int across;   // the rows or the packs of columns that one block takes
    divisor<uint32_t> row_length;

    // The second pass goes backwards, to begin with what the first has left in the cache.
    __device__ int64_t segment() const { return out ? segments - 1 - blockIdx.y : blockIdx.y; }
};

// How a kernel covers a job.
template <typename In, typename Out>
struct layout {
    void (*kernel)(job<In, Out>);
    int64_t blocks;     // for each segment
    int64_t tile_steps; // along the axis
};

// The combination of all earlier tiles.
template <typename Value>
struct carry {
    Value total, lost = 0;

    __device__ void take(formula combine, Value tile) {
        if (std::is_integral_v<Value> || combine.multiplies)
            total = combine(total, tile);
        else if constexpr (std::is_same_v<Value, float>)
            oar_add_carefully_f32(&total, &lost, tile);
        else if constexpr (std::is_same_v<Value, double>)
            oar_add_carefully_f64(&total, &lost, tile);
    }
};

// A pack as whole words, so that narrow items share registers and move together.
template <typename T, int Values>
struct packed {
    using word_type = map::words<sizeof(T) * Values>;
    word_type words;

    __device__ static packed of(const pack<T, Values> &items) {
        packed result;
        map::copy_bits(result.words, items);
        return result;
    }
    __device__ pack<T, Values> unpacked() const {
        pack<T, Values> items;
        map::copy_bits(items, words);
        return items;
    }

    // Loads items [first, last). These two take one instruction if the pack is `whole`.
    __device__ void load(const T *from, bool whole, int first = 0, int last = Values) {
        if (whole) {
            words = *reinterpret_cast<const word_type *>(from);
            return;
        }
        pack<T, Values> some = {};
#pragma unroll
        for (int v = 0; v < Values; v++)
            if (v >= first && v < last)
                some.items[v] = from[v];
        *this = of(some);
    }
    __device__ void store(T *to, bool whole) const {
        if (whole) {
            *reinterpret_cast<word_type *>(to) = words;
            return;
        }
        const pack<T, Values> all = unpacked();
#pragma unroll
        for (int v = 0; v < Values; v++)
            to[v] = all.items[v];
    }
};

} // namespace gpu::scan
