// Rolls rows of narrow items. Each byte comes either from `start` further on or from `wrap` back,
// so a chunk of the target is a blend of two loads, however many rows it spans.
#pragma once

#include "engines/copy/gpu/join.cuh"

namespace movement {

struct rolled_rows {
    const char *x;
    uint32_t bytes, start, wrap;
    gpu::divisor<uint32_t> width;
    uint32_t first_wrapped; // wrapped_bytes(0)

    // Bit i is set if byte i of the chunk that begins in `column` comes from further back. Those
    // are bytes [begin, end) in its own row, and from `end` on the same as in a chunk that starts a
    // row.
    __device__ uint32_t wrapped_bytes(uint32_t column) const {
        constexpr uint32_t size = sizeof(chunk);
        const uint32_t begin = min(wrap - min(wrap, column), size),
                       end = min(width.value - column, size);
        return ((1U << end) - (1U << begin) + (first_wrapped << end)) % (1U << size);
    }

    // Whether the words around a chunk lie inside x. An `at` below 4 wraps around, and fails too.
    __device__ bool has_room(uint32_t at) const { return at - 4 <= bytes - 8 - sizeof(chunk); }

    __device__ chunk load(uint32_t at) const {
        return load_by_words(x + at, uintptr_t(x + at) % 4);
    }
};

static __global__ void __launch_bounds__(block_threads) blend_rows(rolled_rows rows, char *target) {
    constexpr uint32_t all_bytes = (1U << sizeof(chunk)) - 1;
    const uint32_t at = (blockIdx.x * block_threads + threadIdx.x) * sizeof(chunk);
    const uint32_t wrapped = rows.wrapped_bytes(rows.width.remainder(at));
    const uint32_t ahead = at + rows.start, behind = at - rows.wrap;
    // Where one side gives nothing, the other is loaded twice, which costs less than a branch.
    const uint32_t first = wrapped == all_bytes ? behind : ahead, second = wrapped ? behind : ahead;
    if (at + sizeof(chunk) > rows.bytes || !rows.has_room(first) || !rows.has_room(second)) {
#pragma unroll
        for (uint32_t i = 0; i < sizeof(chunk); i++)
            if (at + i < rows.bytes)
                target[at + i] = rows.x[(wrapped >> i & 1 ? behind : ahead) + i];
        return;
    }
    const chunk a = rows.load(first), b = rows.load(second);
    chunk blend;
#pragma unroll
    for (int w = 0; w < 4; w++) {
        // Adding 4 to a hex digit of __byte_perm's selector takes that byte from `b`.
        const uint32_t bits = wrapped >> 4 * w;
        const uint32_t picks =
            (bits & 1) << 2 | (bits & 2) << 5 | (bits & 4) << 8 | (bits & 8) << 11;
        blend.items[w] = __byte_perm(a.items[w], b.items[w], 0x3210 | picks);
    }
    *reinterpret_cast<chunk *>(target + at) = blend;
}

constexpr int64_t least_blended_bytes = 2 * sizeof(chunk);

// `target` is aligned to a chunk, and `bytes` fits a narrow index.
inline oar_status roll_by_blending(const oar_call *call, const char *x, char *target, int64_t bytes,
                                   int64_t width, int64_t start) {
    rolled_rows rows = {x, uint32_t(bytes), uint32_t(start), uint32_t(width - start),
                        gpu::divisor<uint32_t>(width)};
    for (uint32_t i = 0, column = 0; i < sizeof(chunk); i++) {
        rows.first_wrapped |= uint32_t(column >= rows.wrap) << i;
        column = column + 1 < width ? column + 1 : 0;
    }
    return gpu::launch(call, blend_rows,
                       {oar_ceil_div(bytes, block_threads * sizeof(chunk)), block_threads}, rows,
                       target);
}

} // namespace movement
