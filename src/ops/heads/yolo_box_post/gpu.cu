// Cells that pass are classified, and ranked by label and then by score. That is the order of the
// result, and as good as any for NMS, in which labels do not meet.
#include "engines/suppress/gpu/packed_rows.cuh"
#include "engines/suppress/gpu/suppressor.cuh"
#include "gpu/fresh_counts.cuh"
#include "math/scalar.h"

#include "args.h"

namespace {

using namespace gpu::nms;
using gpu::lane;
using gpu::uint128_t;
using gpu::warp;
using gpu::warp_width;

constexpr int find_threads = 256, find_warps = find_threads / warp_width;

template <typename Real>
struct level {
    reals<Real> map;
    int first_cell, anchor_count, columns, rows;
    int64_t ratio;
    Real anchors[2 * OAR_YOLO_POST_MOST_ANCHORS];
};

template <typename Real>
struct maps {
    level<Real> levels[OAR_YOLO_POST_LEVELS];
    const void *shapes, *scales;
    oar_dtype shape_dtype, scale_dtype;
    int cells, classes;
    bool clip;
    Real least, scale_x_y;

    __device__ Real image_extent(int64_t i) const {
        return Real(oar_load_f64(shapes, shape_dtype, i)) /
               Real(oar_load_f64(scales, scale_dtype, i));
    }
};

template <typename Real>
class cell {
  public:
    __device__ cell(const maps<Real> &of, int64_t in_image, int number)
        : all(of), image(in_image),
          own(of.levels[(number >= of.levels[1].first_cell) + (number >= of.levels[2].first_cell)]),
          plane(own.columns * own.rows), anchor((number - own.first_cell) / plane),
          spot((number - own.first_cell) % plane),
          first((image * own.anchor_count + anchor) * (int64_t(5) + all.classes) * plane + spot) {}

    __device__ Real operator[](int64_t channel) const { return own.map[first + channel * plane]; }

    __device__ box<Real> decode() const {
        using xywh = std::conditional_t<sizeof(Real) == 4, oar_xywh_f32, oar_xywh_f64>;
        const auto grid = formula<Real, oar_yolo_grid_of_f32, oar_yolo_grid_of_f64>(
            all.image_extent(2 * image + 1), all.image_extent(2 * image), own.columns, own.rows,
            own.ratio, all.scale_x_y);
        const cell &at = *this;
        const int row = spot / own.columns;
        return {formula<Real, oar_decode_yolo_cell_f32, oar_decode_yolo_cell_f64>(
            xywh{at[0], at[1], at[2], at[3]}, Real(spot % own.columns), Real(row),
            own.anchors[2 * anchor], own.anchors[2 * anchor + 1], grid, all.clip)};
    }

  private:
    const maps<Real> &all;
    int64_t image;
    const level<Real> &own;
    int plane, anchor, spot;
    int64_t first;
};

template <typename Real>
struct detection {
    box<Real> corners;
    Real objectness;
    int32_t label;
};

// Each image's cells that pass. An entry is the label plus one, above the score's key, above the
// cell's number.
template <typename Real, typename Entry>
struct candidates : source<Real, Entry, supply::listed> {
    static constexpr int key_bits = 8 * sizeof(Real);
    static constexpr bool allows_blocks = false;

    maps<Real> all;
    entry_format<Entry> format;
    int32_t *counts = nullptr;
    Entry *entries = nullptr;        // [images, cells], in no order
    detection<Real> *rows = nullptr; // [images, cells], written for the cells that pass

    __device__ int length(int64_t image) const { return counts[image]; }
    __device__ Entry entry(int64_t image, int i) const { return entries[image * all.cells + i]; }
    __device__ int32_t number(Entry of) const { return int32_t(format.index(of)); }
    __device__ bool fetch(int64_t image, Entry of, candidate<Real> &own) const {
        const cell<Real> at(all, image, number(of));
        const Real objectness = at[4];
        own = {at.decode(), int32_t(format.key(of) >> key_bits) - 1};
        rows[image * all.cells + number(of)] = {own.corners, objectness, own.label};
        return true;
    }
};

// A lane has a cell, and the block's warps share its classes.
template <typename Real, typename Entry>
__global__ void __launch_bounds__(find_threads)
    find_candidates(const __grid_constant__ candidates<Real, Entry> found, segment_grid blocks,
                    gpu::fresh_counts counts) {
    __shared__ Real bests[find_threads];
    __shared__ int labels[find_threads];
    const maps<Real> &all = found.all;
    const int64_t image = blocks.segment();
    const int share = (all.classes + find_warps - 1) / find_warps;
    for (int first = blocks.split() * warp_width; first < all.cells;
         first += blocks.splits * warp_width) {
        const int number = min(first + lane(), all.cells - 1);
        const cell<Real> at(all, image, number);
        const Real objectness = at[4];
        const bool passes = first + lane() < all.cells && objectness >= all.least;
        if (!__syncthreads_or(passes)) // the warps must agree even if the map changes
            continue;
        Real best = 0;
        int label = -1;
        const auto consider = [&](Real product, int of) {
            label = product > best ? of : label;
            best = product > best ? product : best;
        };
        const int end = passes ? min((warp() + 1) * share, all.classes) : 0;
#pragma unroll 5
        for (int each = warp() * share; each < end; each++)
            consider(at[5 + each] * objectness, each);
        bests[threadIdx.x] = best, labels[threadIdx.x] = label;
        __syncthreads();
        if (warp() == 0) {
            for (int other = warp_width + lane(); other < find_threads; other += warp_width)
                consider(bests[other], labels[other]);
            const int slot =
                warp_append(reinterpret_cast<int32_t *>(counts.running) + image, passes);
            if (passes)
                found.entries[image * all.cells + slot] = found.format.make(
                    Entry(label + 1) << found.key_bits | score_key(label < 0 ? objectness : best),
                    number);
        }
        __syncthreads();
    }
    counts.finish();
}

template <typename Real>
__global__ void __launch_bounds__(1024, 1)
    write_rows(const detection<Real> *found, int cells, kept_numbers kept, packing pack,
               labelled_rows<Real> result) {
    pack.run([&](int64_t image) { return kept.counts[image]; },
             [&](int64_t image, int64_t first_row, int rows) {
                 const int64_t base = image * cells;
                 for (int i = threadIdx.x; i < rows; i += int(blockDim.x)) {
                     const detection<Real> own = found[base + kept.numbers[base + i]];
                     result.set(first_row + i, own.label, own.objectness, own.corners);
                 }
             },
             [&](int64_t first, int64_t end) { result.pad(first, end); });
}

template <typename Real>
maps<Real> maps_of(const oar_yolo_box_post_args &args) {
    maps<Real> all = {};
    for (int i = 0; i < OAR_YOLO_POST_LEVELS; i++) {
        const oar_tensor *map = oar_yolo_post_level(&args, i).boxes;
        level<Real> &own = all.levels[i];
        own = {reals<Real>(map),
               all.cells,
               oar_yolo_post_level(&args, i).anchor_values / 2,
               int(map->shape[3]),
               int(map->shape[2]),
               oar_yolo_post_level(&args, i).downsample_ratio,
               {}};
        for (int k = 0; k < oar_yolo_post_level(&args, i).anchor_values; k++)
            own.anchors[k] = Real(oar_yolo_post_level(&args, i).anchors[k]);
        all.cells += int(own.anchor_count * oar_tensor_extent(map, 2, 4));
    }
    all.shapes = oar_tensor_data(args.image_shape.tensor);
    all.scales = oar_tensor_data(args.image_scale.tensor);
    all.shape_dtype = args.image_shape.tensor->dtype;
    all.scale_dtype = args.image_scale.tensor->dtype;
    all.classes = int(args.class_num.integer);
    all.clip = args.clip_bbox.integer;
    all.least = Real(args.conf_thresh.real);
    all.scale_x_y = Real(args.scale_x_y.real);
    return all;
}

template <typename Real, typename Entry>
oar_status detect(const oar_call *call, const oar_nms_rule &rule) {
    const auto &args = gpu::args<oar_yolo_box_post_args>(call);
    const packing pack(call, args.out.output, args.nms_rois_num.output);
    const int cells = int(oar_yolo_post_cells(&args));
    candidates<Real, Entry> found = {{}, maps_of<Real>(args), entry_format<Entry>(cells)};
    suppressor<candidates<Real, Entry>> nms(call, {pack.images, cells, cells, true}, rule);
    OAR_TRY(gpu::arena::divide(call, [&](gpu::arena &memory) {
        memory.take(found.entries, pack.images * cells);
        memory.take(found.rows, pack.images * cells);
        memory.take(found.counts, pack.images);
        nms.reserve(memory);
    }));
    const segment_grid blocks(call, pack.images, oar_ceil_div(cells, warp_width), 32);
    const gpu::grid finders = blocks.of(find_threads);
    gpu::fresh_counts counts;
    OAR_TRY(counts.start(call, found.counts, pack.images, finders.blocks,
                         gpu::resident_blocks(find_threads)));
    OAR_TRY(gpu::launch(call, find_candidates<Real, Entry>, finders, found, blocks, counts));
    OAR_TRY(nms.run(call, found));
    return gpu::launch(call, write_rows<Real>, pack.blocks(call, 1024), found.rows, cells, nms.kept,
                       pack, labelled_rows<Real>{reals<Real>(args.out.output), nullptr});
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_yolo_box_post_args>(call);
    const oar_nms_rule rule = oar_yolo_post_rule(&args);
    if (rule.limit == 0)
        return clear_counts(call, args.nms_rois_num.output);
    if (rule.dtype == OAR_F64)
        return detect<double, uint128_t>(call, rule);
    using gpu::bit_width;
    return bit_width(args.class_num.integer) + bit_width(rule.limit) < 32
               ? detect<float, uint64_t>(call, rule)
               : detect<float, uint128_t>(call, rule);
}

} // namespace

OAR_GPU_KERNELS(yolo_box_post) = {
    {"yolo_box_post", "yolo_box_post_gpu", run, OAR_DTYPES_FLOAT},
    {},
};
