// Joins pieces of a few bytes, such as the planes of an image, which a thread would have to fetch
// one by one. A block reads them by words, deals the bytes out in shared memory, and writes whole
// chunks.
//
// Rows are taken in bands of 128. In a band, a piece of w columns is w stretches of 128 bytes, and
// a warp reads one stretch. So a band has as many stretches as the result has columns, and one
// table says which piece both a column and a stretch belong to.
#pragma once

#include "engines/copy/gpu/copy.cuh"

#include "args.h"

namespace movement {

constexpr int band_rows = 128, most_dealt_columns = 64, dealt_words = 8;
constexpr int slab_bytes = 4 * dealt_words * block_threads;

struct dealt_columns {
    gpu::divisor<uint32_t> width;
    uint32_t slab_bands, slabs, bytes; // blocks after the whole slabs take a byte to a thread
    struct {
        const char *source;
        uint16_t reciprocal; // 2^15 / width, rounded up
        uint8_t width, first;
    } of[most_dealt_columns]; // each column's piece
};

static __global__ void __launch_bounds__(block_threads)
    deal_bytes(const __grid_constant__ dealt_columns columns, char *target) {
    __shared__ chunk slab[slab_bytes / sizeof(chunk)];
    const uint32_t width = columns.width.value, stretches = columns.slab_bands * width;
    if (blockIdx.x >= columns.slabs) {
        const uint32_t at = columns.slabs * stretches * band_rows +
                            (blockIdx.x - columns.slabs) * block_threads + threadIdx.x;
        const uint32_t row = columns.width.quotient(at), column = at - row * width;
        const auto &piece = columns.of[column];
        if (at < columns.bytes)
            target[at] = piece.source[row * piece.width + column - piece.first];
        return;
    }
    // For each word: where its first byte goes, and in one register its piece's width (above bit 8)
    // and the bytes that the piece has left in that row.
    uint32_t words[dealt_words] = {}, places[dealt_words], steps[dealt_words];
#pragma unroll
    for (int i = 0; i < dealt_words; i++) {
        const uint32_t at = 4 * (i * block_threads + threadIdx.x), stretch = at / band_rows;
        const uint32_t band = columns.width.quotient(stretch), column = stretch - band * width;
        const auto piece = columns.of[column];
        const uint32_t byte = (column - piece.first) * band_rows + at % band_rows;
        if (stretch < stretches)
            words[i] = *reinterpret_cast<const uint32_t *>(
                piece.source +
                ((blockIdx.x * columns.slab_bands + band) * band_rows * piece.width + byte));
        uint32_t row = byte * piece.reciprocal >> 15;
        row -= row * piece.width > byte; // the reciprocal may overshoot by one
        const uint32_t within = byte - row * piece.width;
        places[i] = (band * band_rows + row) * width + piece.first + within;
        steps[i] = piece.width << 8 | (piece.width - within);
    }
#pragma unroll
    for (int i = 0; i < dealt_words; i++) {
        if (4 * (i * block_threads + threadIdx.x) / band_rows >= stretches)
            break;
        const uint32_t piece_width = steps[i] >> 8;
        uint32_t place = places[i], left = steps[i] & 0xFF;
#pragma unroll
        for (int b = 0; b < 4; b++) {
            reinterpret_cast<uint8_t *>(slab)[place + b] = uint8_t(words[i] >> 8 * b);
            if (--left == 0) {
                left = piece_width;
                place += width - piece_width;
            }
        }
    }
    __syncthreads();
    const uint32_t chunks = stretches * band_rows / sizeof(chunk);
    for (uint32_t n = threadIdx.x; n < chunks; n += block_threads)
        reinterpret_cast<chunk *>(target)[blockIdx.x * chunks + n] = slab[n];
}

// All inputs are pieces. `done` is left alone unless they suit.
inline oar_status join_bytes(const oar_call *call, const oar_concat_args &args, int axis,
                             bool *done) {
    const oar_tensor *out = args.out.output;
    char *target = gpu::data<char>(out);
    const int64_t rows = oar_tensor_extent(out, 0, axis), width = oar_tensor_bytes(out) / rows;
    if (width > most_dealt_columns || !gpu::aligned(sizeof(chunk), target))
        return OAR_OK;
    dealt_columns columns = {gpu::divisor<uint32_t>(width),
                             uint32_t(slab_bytes / band_rows / width)};
    int64_t first = 0, odd = 0;
    for (int32_t i = 0; i < args.x.count; i++) {
        oar_piece piece;
        oar_concat_piece(&args.x.tensor[i], axis, &piece);
        if (piece.width > 0 && (piece.pitch != piece.width || !gpu::aligned(4, piece.source)))
            return OAR_OK;
        for (int64_t column = first; column < first + piece.width; column++)
            columns.of[column] = {piece.source, uint16_t(oar_ceil_div(1 << 15, piece.width)),
                                  uint8_t(piece.width), uint8_t(first)};
        first += piece.width;
        odd |= piece.width % 2;
    }
    // Pieces of even widths are joined as fast in registers, and rows of a multiple of 8 bytes
    // would bring a warp's bytes to few banks.
    if (!oar_route(call, "concat.deal", odd && width % 8 != 0 && rows * width >= 8 * slab_bytes))
        return OAR_OK;
    const int64_t slab_rows = int64_t(columns.slab_bands) * band_rows;
    columns.slabs = uint32_t(rows / slab_rows);
    columns.bytes = uint32_t(rows * width);
    *done = true;
    return gpu::launch(
        call, deal_bytes,
        {rows / slab_rows + oar_ceil_div(rows % slab_rows * width, block_threads), block_threads},
        columns, target);
}

} // namespace movement
