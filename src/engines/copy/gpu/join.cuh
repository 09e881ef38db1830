// Fills a target with runs of bytes from anywhere, an aligned chunk to a thread.
//
// A Source is a kernel parameter whose open() gives a reader. The reader's find(position) returns a
// cursor on that byte of the target, and next(cursor, position) one on the start of the next run.
#pragma once

#include "engines/copy/gpu/copy.cuh"

namespace movement {

template <typename Index>
struct cursor {
    const char *at;
    Index behind, ahead; // bytes of the run
    Index row;           // these two are the reader's own
    int piece;
};

// Positions count the bytes of its rows, without the gaps between them.
template <typename Index>
struct joined_target {
    char *data;
    int64_t pitch;
    Index row_bytes, chunks;
    gpu::divisor<Index> row_chunks;
};

constexpr int joined_chunks = 2; // for each thread

// Reads whole aligned words and shifts them by the `lead` bytes by which `from` is past one. With a
// lead it therefore reads up to three bytes on either side of the chunk.
__device__ inline chunk load_by_words(const char *from, uint32_t lead) {
    const uint32_t *words = reinterpret_cast<const uint32_t *>(from - lead);
    const uint32_t a = words[0], b = words[1], c = words[2], d = words[3], e = lead ? words[4] : 0;
    return {{__funnelshift_r(a, b, 8 * lead), __funnelshift_r(b, c, 8 * lead),
             __funnelshift_r(c, d, 8 * lead), __funnelshift_r(d, e, 8 * lead)}};
}

template <typename Unit, typename Index, typename Reader>
__device__ chunk load_joined(const Reader &reader, Index position) {
    cursor<Index> run = reader.find(position);
    if constexpr (std::is_same_v<Unit, chunk>) {
        return *reinterpret_cast<const chunk *>(run.at);
    } else {
        const uint32_t lead = sizeof(Unit) < 4 ? uintptr_t(run.at) % 4 : 0;
        // Words serve if all that they cover is in the run. Otherwise each unit is fetched alone.
        if (min(run.behind, Index(lead)) == lead && run.ahead >= sizeof(chunk) + (4 - lead) % 4)
            return load_by_words(run.at, lead);
        constexpr int count = sizeof(chunk) / sizeof(Unit), per_word = 4 / sizeof(Unit);
        Unit units[count];
#pragma unroll
        for (int i = 0; i < count; i++) {
            if (i > 0 && run.ahead == 0)
                run = reader.next(run, position + i * sizeof(Unit));
            units[i] = *reinterpret_cast<const Unit *>(run.at);
            run.at += sizeof(Unit);
            run.ahead -= sizeof(Unit);
        }
        chunk joined = {};
#pragma unroll
        for (int i = 0; i < count; i++)
            joined.items[i / per_word] |= uint32_t(units[i]) << (i % per_word * sizeof(Unit) * 8);
        return joined;
    }
}

template <typename Unit, typename Index, typename Source>
__global__ void __launch_bounds__(block_threads)
    join_runs(const __grid_constant__ Source source, joined_target<Index> target) {
    const auto &reader = source.open();
    chunk chunks[joined_chunks];
    chunk *places[joined_chunks] = {};
#pragma unroll
    for (int i = 0; i < joined_chunks; i++) {
        const Index n = (Index(blockIdx.x) * joined_chunks + i) * block_threads + threadIdx.x;
        if (n >= target.chunks)
            break;
        const Index row = target.row_chunks.quotient(n), start = row * target.row_bytes;
        char *to = target.data + row * target.pitch;
        const Index end =
            (n - row * target.row_chunks.value + 1) * sizeof(chunk) - uintptr_t(to) % sizeof(chunk);
        if (end >= sizeof(chunk) && end <= target.row_bytes) {
            chunks[i] = load_joined<Unit>(reader, Index(start + end - sizeof(chunk)));
            places[i] = reinterpret_cast<chunk *>(to + end) - 1;
            continue;
        }
// A row's first or last chunk, of which only a part is in the row.
#pragma unroll 1
        for (Index at = end > sizeof(chunk) ? end - sizeof(chunk) : 0;
             at < min(end, target.row_bytes); at += sizeof(Unit))
            *reinterpret_cast<Unit *>(to + at) =
                *reinterpret_cast<const Unit *>(reader.find(start + at).at);
    }
#pragma unroll
    for (int i = 0; i < joined_chunks; i++)
        if (places[i])
            *places[i] = chunks[i];
}

// Whether positions in a target of this size fit 32-bit indices.
inline bool fits_narrow_index(int64_t bytes) { return bytes < INT32_MAX - (1 << 16); }

// `bits` has every address, pitch and length of the source's runs or-ed together.
template <typename Index, typename Source>
oar_status launch_join(const oar_call *call, const Source &source, uint64_t bits, char *data,
                       int64_t rows, int64_t row_bytes, int64_t pitch) {
    if (pitch == row_bytes || rows == 1) {
        row_bytes *= rows;
        rows = 1;
        pitch = 0;
    }
    constexpr int64_t wide = sizeof(chunk);
    const int target_unit = unit_dividing(uintptr_t(data) | uint64_t(pitch));
    const int64_t row_chunks = oar_ceil_div(row_bytes + wide - target_unit, wide);
    const joined_target<Index> target = {data, pitch, Index(row_bytes), Index(rows * row_chunks),
                                         gpu::divisor<Index>(row_chunks)};
    auto kernel = join_runs<uint8_t, Index, Source>;
    if constexpr (sizeof(Index) == 4) {
        const int unit = unit_dividing(bits | uint64_t(target_unit));
        kernel = unit == wide ? join_runs<chunk, Index, Source>
                 : unit >= 4  ? join_runs<uint32_t, Index, Source>
                 : unit == 2  ? join_runs<uint16_t, Index, Source>
                              : kernel;
    }
    return gpu::launch(
        call, kernel,
        {oar_ceil_div(rows * row_chunks, joined_chunks * block_threads), block_threads}, source,
        target);
}

} // namespace movement
