// A block takes consecutive rows of the results. The class scores of those that pass go through
// shared memory, as they are read along the cells and written along the classes.
#include "ops/boxes/rows.cuh"

#include "args.h"

namespace {

using namespace gpu::boxes;

constexpr int fewest_rows = 32, tile_bytes = 24 << 10, loads_in_flight = 8;

template <typename T>
struct problem {
    const T *x;
    rows<T> boxes;
    T *scores;
    oar_yolo_map map;
    int64_t row_count;
    splitter planes, anchors, lines; // from a row to its plane, its image, and its line in the map
    gpu::wide<T> least, iou_factor, scale_x_y;
    bool clip;
    gpu::wide<T> anchor_sizes[2 * OAR_YOLO_BOX_MOST_ANCHORS];
};

// A tile is 2^row_bits rows by `packs` packs of classes. Rows are `pitch` packs apart, which is odd
// so that they spread over the banks.
struct tiling {
    int row_bits, pitch;
    gpu::divisor<uint32_t> packs;
};

template <typename T>
struct cell {
    int64_t first_class; // the element of `x`, or -1 if the cell does not pass
    gpu::wide<T> confidence;
};

// Writes the row's box too.
template <typename T>
__device__ cell<T> decode_row(const problem<T> &p, int64_t row) {
    using real = gpu::wide<T>;
    const auto [plane, place] = p.planes(row);
    const auto [image, anchor] = p.anchors(plane);
    const int64_t at = oar_yolo_entries_at(&p.map, image, anchor) + place, step = p.map.plane;
    const xywh<T> logits = {gpu::widen(p.x[at]), gpu::widen(p.x[at + step]),
                            gpu::widen(p.x[at + 2 * step]), gpu::widen(p.x[at + 3 * step])};
    const real objectness = gpu::widen(p.x[at + 4 * step]);
    const real iou =
        p.iou_factor == 0 ? 0 : gpu::widen(p.x[oar_yolo_iou_at(&p.map, image, anchor) + place]);
    const real confidence = OAR_FORMULA(T, confidence, objectness, iou, p.iou_factor);
    if (!(confidence >= p.least)) {
        p.boxes.store(row, {});
        return {-1, 0};
    }
    const auto [y, x] = p.lines(place);
    const xywh<T> where = {real(int32_t(x)), real(int32_t(y)), p.anchor_sizes[2 * anchor],
                           p.anchor_sizes[2 * anchor + 1]};
    const auto grid = OAR_FORMULA(T, grid_over, &p.map, image, p.scale_x_y);
    p.boxes.store(row, OAR_FORMULA(T, decode_yolo_logits, logits, where, grid, p.clip));
    return {at + 5 * step, confidence};
}

template <typename T>
__device__ T score(T logit, gpu::wide<T> confidence) {
    if constexpr (std::is_same_v<T, double>)
        return confidence / (1 + exp(-logit));
    else if constexpr (std::is_same_v<T, float>)
        return __fdividef(confidence, 1 + expf(-logit));
    else // The fast exponential's error stays far below a half's last place.
        return gpu::narrow<T>(__fdividef(confidence, 1 + __expf(-gpu::widen(logit))));
}

// Of `count` classes from `from` on, this thread takes every `step`th from `first` on.
template <typename T>
__device__ void stage_scores(const T *from, int64_t plane, gpu::wide<T> confidence, int first,
                             int step, int count, T *to) {
    for (; first < count; first += loads_in_flight * step) {
        T logits[loads_in_flight] = {};
#pragma unroll
        for (int i = 0; i < loads_in_flight; i++)
            if (first + i * step < count)
                logits[i] = from[(first + i * step) * plane];
#pragma unroll
        for (int i = 0; i < loads_in_flight; i++)
            if (first + i * step < count)
                to[first + i * step] = score(logits[i], confidence);
    }
}

template <typename T, int Width>
__global__ void __launch_bounds__(block_threads)
    decode_map(const __grid_constant__ problem<T> p, tiling t) {
    using pack = gpu::pack<T, Width>;
    __shared__ cell<T> cells[block_threads];
    auto *tile = static_cast<pack *>(port::dynamic_shared());
    const int thread = int(threadIdx.x), tile_rows = 1 << t.row_bits;
    const int64_t top = int64_t(blockIdx.x) << t.row_bits, classes = p.map.classes;
    const int height = int(oar_min_i64(p.row_count - top, tile_rows));
    if (thread < tile_rows)
        cells[thread] = thread < height ? decode_row(p, top + thread) : cell<T>{-1, 0};

    const int own_row = thread & (tile_rows - 1), most = int(t.packs.value) * Width;
    for (int64_t label = 0; label < classes; label += most) {
        const int labels = int(oar_min_i64(classes - label, most));
        __syncthreads();
        const cell<T> own = cells[own_row];
        if (own.first_class >= 0)
            stage_scores(p.x + own.first_class + label * p.map.plane, p.map.plane, own.confidence,
                         thread >> t.row_bits, block_threads >> t.row_bits, labels,
                         reinterpret_cast<T *>(tile + own_row * t.pitch));
        __syncthreads();
        T *out = p.scores + top * classes + label;
        for (uint32_t i = thread; i < height * t.packs.value; i += block_threads) {
            const int row = int(t.packs.quotient(i)), column = int(i - row * t.packs.value);
            if (column * Width < labels)
                reinterpret_cast<pack *>(out + row * classes)[column] =
                    cells[row].first_class >= 0 ? tile[row * t.pitch + column] : pack{};
        }
    }
}

template <typename T, int Width>
oar_status launch(const oar_call *call, const problem<T> &p) {
    constexpr int pack_bytes = Width * sizeof(T),
                  most_packs = tile_bytes / fewest_rows / pack_bytes;
    const int64_t all_packs = oar_max_i64(p.map.classes / Width, 1);
    const int64_t packs = oar_ceil_div(all_packs, oar_ceil_div(all_packs, most_packs));
    const int64_t enough_blocks = 4 * int64_t(gpu::limits(call).processors);
    int rows = block_threads;
    while (rows > fewest_rows &&
           (rows * packs * pack_bytes > tile_bytes || p.row_count < rows * enough_blocks))
        rows /= 2;
    const tiling t = {__builtin_ctz(rows), int(packs | 1), gpu::divisor<uint32_t>(packs)};
    return gpu::launch(
        call, decode_map<T, Width>,
        {oar_ceil_div(p.row_count, rows), block_threads, size_t(rows) * t.pitch * pack_bytes}, p,
        t);
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_yolo_box_args>(call);
    const oar_yolo_map map = oar_yolo_map_of(&args);
    const int64_t count = oar_tensor_count(args.boxes.output) / 4;
    return gpu::for_float(args.x.tensor->dtype, [&](auto sample) {
        using T = decltype(sample);
        using real = gpu::wide<T>;
        problem<T> p = {gpu::data<const T>(args.x.tensor),
                        rows<T>(args.boxes.output),
                        gpu::data<T>(args.scores.output),
                        map,
                        count,
                        {map.plane, count},
                        {map.anchors, count},
                        {map.width, map.plane},
                        real(args.conf_thresh.real),
                        real(oar_yolo_iou_factor(&args)),
                        real(args.scale_x_y.real),
                        args.clip_bbox.integer != 0};
        for (int i = 0; i < args.anchors.count; i++)
            p.anchor_sizes[i] = real(args.anchors.integers[i]);
        constexpr int wide = 16 / sizeof(T);
        return map.classes % wide == 0 && gpu::aligned(16, p.scores) ? launch<T, wide>(call, p)
                                                                     : launch<T, 1>(call, p);
    });
}

} // namespace

OAR_GPU_KERNELS(yolo_box) = {
    {"yolo_box", "yolo_box_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
