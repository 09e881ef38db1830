// The compact engine's first pass. A thread tests 8 neighbouring elements, and stores their byte.
#include "engines/compact/gpu/compact.cuh"

#include "gpu/arena.cuh"

namespace gpu::compact {
namespace {

// An element is `Words` of `Word`.
template <typename Word, int Words, bool Runs>
__global__ void __launch_bounds__(block_threads)
    mark_tiles(const Word *words, const int64_t elements, const bool aligned, const Word magnitude,
               const Word greatest, const marks marked) {
    using eight = pack<Word, 8 * Words>;
    using count_scan = port::cub::BlockScan<int64_t, block_threads>;
    __shared__ typename count_scan::TempStorage storage;
    constexpr int tile_bytes = tile_elements / 8, rounds = tile_bytes / block_threads;
    const auto test = [&](const eight &loaded, int64_t nth) {
        uint32_t bits = Runs && nth == 0;
        Word before = Runs && nth > 0 && nth * 8 < elements ? words[nth * 8 - 1] : 0;
#pragma unroll
        for (int w = 0; w < 8 * Words; w++) {
            const Word own = loaded.items[w];
            bits |= uint32_t(Runs ? OAR_DIFFER(own, before, magnitude, greatest)
                                  : (own & magnitude) != 0)
                    << w / Words;
            before = own;
        }
        return bits;
    };

    int64_t found = 0;
#pragma unroll 1
    for (int64_t tile = marked.first_tile(); tile < marked.end_tile(); tile++) {
        const int64_t first = tile * tile_bytes + threadIdx.x;
        const auto keep = [&](int64_t nth, uint32_t bits) {
            reinterpret_cast<uint8_t *>(marked.bits)[nth] = uint8_t(bits);
            found += __popc(bits);
        };
        if (aligned && (tile + 1) * tile_elements <= elements) {
            uint32_t bits[rounds];
#pragma unroll
            for (int r = 0; r < rounds; r++) {
                const eight loaded =
                    reinterpret_cast<const eight *>(words)[first + r * block_threads];
                bits[r] = test(loaded, first + r * block_threads);
            }
#pragma unroll
            for (int r = 0; r < rounds; r++)
                keep(first + r * block_threads, bits[r]);
            continue;
        }
#pragma unroll 1
        for (int64_t nth = first; nth < first + tile_bytes; nth += block_threads) {
            const int present = int(max(min(elements - nth * 8, int64_t(8)), int64_t(0)));
            eight loaded;
#pragma unroll
            for (int w = 0; w < 8 * Words; w++)
                loaded.items[w] = w < present * Words ? words[nth * 8 * Words + w] : 0;
            keep(nth, test(loaded, nth) & ((1U << present) - 1));
        }
    }
    int64_t before, total;
    count_scan(storage).ExclusiveSum(found, before, total);
    if (threadIdx.x == 0)
        marked.counts[blockIdx.x] = total;
}

} // namespace

oar_status mark(const oar_call *call, const oar_compaction &compaction, marks &marked) {
    constexpr int64_t most_blocks = 1024; // with 2048, 4096x4096 f32 takes a quarter longer
    const char *memory;
    OAR_TRY(oar_compaction_elements(call, relayout, &compaction, &memory));
    const int64_t elements = oar_tensor_count(compaction.mask);
    marked.tiles = oar_max_i64(oar_ceil_div(elements, tile_elements), 1);
    marked.block_tiles = oar_ceil_div(marked.tiles, most_blocks);
    marked.blocks = oar_ceil_div(marked.tiles, marked.block_tiles);
    OAR_TRY(arena::divide(call, [&](arena &a) {
        a.take(marked.bits, marked.tiles * block_threads);
        a.take(marked.counts, marked.blocks);
    }));

    const oar_dtype dtype = compaction.mask->dtype;
    const auto run_as = [&](auto word, auto words) {
        using Word = decltype(word);
        return launch(call,
                      compaction.runs ? mark_tiles<Word, 1, true>
                                      : mark_tiles<Word, decltype(words)::value, false>,
                      {marked.blocks, block_threads}, reinterpret_cast<const Word *>(memory),
                      elements, aligned(alignof(pack<Word, 8>), memory),
                      Word(oar_magnitude_bits(dtype)), Word(oar_greatest_distinct(dtype)), marked);
    };
    const std::integral_constant<int, 1> one;
    const std::integral_constant<int, 2> two;
    switch (dtype >= OAR_C64 ? 0 : oar_dtype_size(dtype)) {
    case 1: return run_as(uint8_t(), one);
    case 2: return run_as(uint16_t(), one);
    case 4: return run_as(uint32_t(), one);
    case 8: return run_as(uint64_t(), one);
    default: return dtype == OAR_C64 ? run_as(uint32_t(), two) : run_as(uint64_t(), two);
    }
}

} // namespace gpu::compact
