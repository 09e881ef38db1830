// A block takes a tile of cells. It admits those whose objectness passes, spreads their classes
// over its threads in the order of memory, reserves room for its candidates by one atomic
// operation, and decodes the boxes of their cells.
#include "scan.cuh"

#include "gpu/fault.cuh"
#include "gpu/fresh_counts.cuh"
#include "math/key.h"

namespace gpu::detect {
namespace {

constexpr int threads = 256, processor_blocks = 4;
constexpr int batch = 10; // loads in flight per thread; half as many where each starts much work
constexpr oar_dtype any_wide = OAR_F64; // oar_field_value reads all wide dtypes alike

struct tiling {
    int32_t first[OAR_DETECT_MOST_LEVELS + 1]; // each level's first tile
    int32_t cells;                             // per tile, at most `threads`
    int32_t slice_bits;                        // 2^this threads share a cell's classes
    bool along; // whether neighbouring lanes take one cell's classes, and not neighbouring cells
};

// The admitted cells of a tile.
struct tile_memory {
    const char *scores[threads];
    int32_t numbers[threads];
    float objectness[threads];
    int32_t labels[threads]; // of a labelled head
    // The best class so far: its value's key in the high half and its inverted label in the low
    // half, so that a maximum prefers the lower label. It is 0 if there is none.
    unsigned long long best[threads];
    float top[threads], sum[threads]; // of a softmax
    bool has_candidate[threads];
    int admitted;
    uint32_t found, first_word;
};

__device__ unsigned long long best_word(float value, int label) {
    return (unsigned long long)oar_key32(oar_f32_bits(value), OAR_F32) << 32 | ~uint32_t(label);
}
__device__ int best_label(unsigned long long word) { return int(~uint32_t(word)); }
__device__ float best_value(unsigned long long word) {
    const uint32_t key = uint32_t(word >> 32), sign = 0x80000000;
    return oar_f32_from_bits(key & sign ? key - sign : (sign - key) | sign);
}

// Reports the first thing in a call's data that the plan refuses.
struct refusals {
    uint32_t *refused;
    fault_site excess, pixels, misfit;

    __device__ bool is_first() const { return atomicOr(refused, 1U) == 0; }
    __device__ void report_value(const fault_site &site, int64_t image, float value) const {
        if (is_first())
            site.report(image, oar_hundredths(value) / 100, oar_hundredths(value) % 100);
    }
};

struct tile {
    const oar_detect_plan &plan;
    const tiling &cut;
    const oar_level &level;
    int64_t image;
    tile_memory &memory;

    __device__ float activated(float value) const {
        return plan.activation == OAR_ACTIVATION_SIGMOID ? oar_sigmoid_f32(value) : value;
    }

    // The greater of the first two values of this thread's box, or 0 if it has none.
    __device__ float box_position(int32_t first) const {
        const int32_t within = first + int(threadIdx.x);
        float greatest = 0;
        if (int(threadIdx.x) >= cut.cells || within >= plan.cells)
            return greatest;
        const oar_cell cell = oar_cell_in(&level, within);
#pragma unroll 1
        for (int axis = 0; axis < 2; axis++)
            greatest = oar_max_f32(oar_cell_value(&level.box, image, cell, axis), greatest);
        return greatest;
    }

    // Cells keep their order within a warp, so that neighbours stay neighbours.
    __device__ void admit(int32_t first) const {
        const int32_t within = first + int(threadIdx.x);
        bool passes =
            int(threadIdx.x) < cut.cells && within < plan.anchors * level.rows * level.columns;
        const oar_cell cell = oar_cell_in(&level, passes ? within : 0);
        float objectness = 1;
        if (passes && plan.has_objectness) {
            objectness = activated(oar_cell_value(&level.objectness, image, cell, 0));
            passes = objectness > plan.threshold;
        }
        const int32_t label = passes && plan.labelled ? oar_cell_label(image, cell) : 0;
        const lane_mask votes = port::ballot(passes);
        int at = lane() == 0 && votes ? atomicAdd(&memory.admitted, count_lanes(votes)) : 0;
        at = port::shuffle(at, 0) + count_lanes(votes & lanes_below());
        if (passes) {
            memory.scores[at] = oar_field_at(&level.scores, image, cell);
            memory.numbers[at] = level.first + within;
            memory.objectness[at] = objectness;
            memory.labels[at] = label;
            memory.best[at] = 0;
            memory.has_candidate[at] = false;
        }
    }

    __device__ int slices() const { return 1 << cut.slice_bits; }
    __device__ int cells_at_once() const { return threads >> cut.slice_bits; }
    __device__ int own_slice() const {
        return int(cut.along ? threadIdx.x & (slices() - 1)
                             : (threadIdx.x << cut.slice_bits) / threads);
    }
    __device__ int own_cell() const {
        return int(cut.along ? threadIdx.x >> cut.slice_bits : threadIdx.x & (cells_at_once() - 1));
    }

    template <int Batch, oar_dtype Dtype, typename Body>
    __device__ void for_values_as(const char *cell, int first, int end, Body body) const {
        const oar_field &field = level.scores;
        const int64_t step = field.channel * slices();
        const char *at = cell + (first + own_slice()) * field.channel;
#pragma unroll 1
        for (int i = first + own_slice(); i < end; i += Batch * slices(), at += Batch * step) {
            float values[Batch];
#pragma unroll
            for (int k = 0; k < Batch; k++) {
                const char *from = i + k * slices() < end ? at + k * step : at;
                values[k] = Dtype == OAR_F16 ? widen(*reinterpret_cast<const f16 *>(from))
                                             : oar_field_value(&field, Dtype, from);
            }
#pragma unroll
            for (int k = 0; k < Batch; k++)
                if (i + k * slices() < end)
                    body(values[k], i + k * slices());
        }
    }

    // Calls body(value, channel) on this thread's slice of a cell's channels [first, end).
    template <int Batch = batch / 2, typename Body>
    __device__ void for_values(int at, int first, int end, Body body) const {
        const char *cell = memory.scores[at];
        switch (level.scores.dtype) {
        case OAR_F32: return for_values_as<Batch, OAR_F32>(cell, first, end, body);
        case OAR_F16: return for_values_as<Batch, OAR_F16>(cell, first, end, body);
        case OAR_BF16: return for_values_as<Batch, OAR_BF16>(cell, first, end, body);
        case OAR_I8: return for_values_as<Batch, OAR_I8>(cell, first, end, body);
        case OAR_U8: return for_values_as<Batch, OAR_U8>(cell, first, end, body);
        case OAR_I16: return for_values_as<Batch, OAR_I16>(cell, first, end, body);
        case OAR_U16: return for_values_as<Batch, OAR_U16>(cell, first, end, body);
        default: return for_values_as<1, any_wide>(cell, first, end, body);
        }
    }

    // A class below this gives no candidate.
    __device__ float class_floor() const {
        const bool unbounded = plan.has_objectness && plan.activation == OAR_ACTIVATION_NONE;
        return unbounded ? -INFINITY : plan.floor;
    }

    __device__ void find_best() const {
        for (int first = 0; first < memory.admitted; first += cells_at_once()) {
            const int at = first + own_cell();
            float greatest = -INFINITY;
            int label = 0;
            if (at < memory.admitted)
                for_values<batch>(at, 0, plan.classes, [&](float value, int i) {
                    label = value > greatest ? i : label;
                    greatest = oar_max_f32(value, greatest);
                });
            const bool counts = greatest >= class_floor() && greatest > -INFINITY;
            unsigned long long word = counts ? best_word(greatest, label) : 0;
            if (cut.along && port::ballot(counts))
                for (int bit = slices() / 2; bit > 0; bit /= 2)
                    word = max(word, port::shuffle_xor(word, bit));
            if (word != 0 && !cut.along)
                atomicMax(&memory.best[at], word);
            else if (word != 0 && own_slice() == 0)
                memory.best[at] = word;
        }
    }

    // Each slice of the channels is one of the OAR_SOFTMAX_SUMS partial sums.
    __device__ void sum_softmax() const {
        const int low = plan.background_side < 0 ? -1 : 0;
        const int end = plan.classes + (plan.background_side > 0);
        for (int first = 0; first < memory.admitted; first += cells_at_once()) {
            const int at = min(first + own_cell(), memory.admitted - 1);
            float top = memory.best[at] ? best_value(memory.best[at]) : -INFINITY, sum = 0;
            const char *background =
                memory.scores[at] + (low < 0 ? low : end - 1) * level.scores.channel;
            top = oar_max_f32(oar_field_value(&level.scores, level.scores.dtype, background), top);
            for_values(at, low, end,
                       [&](float value, int) { sum += oar_softmax_term_f32(value, top); });
            for (int bit = OAR_SOFTMAX_SUMS / 2; bit > 0; bit /= 2)
                sum += port::shuffle_xor(sum, bit);
            if (own_slice() == 0 && first + own_cell() == at)
                memory.top[at] = top, memory.sum[at] = sum;
        }
    }

    __device__ float score(int at, float value) const {
        if (plan.activation == OAR_ACTIVATION_SOFTMAX)
            return oar_softmax_term_f32(value, memory.top[at]) / memory.sum[at];
        return activated(value) * memory.objectness[at];
    }

    // Calls found(word) for this thread's candidates, and returns the greatest of their scores
    // and of those scores' factors, unwanted labels included.
    template <typename Found>
    __device__ float for_candidates(Found found) const {
        const float floor = class_floor();
        float greatest = 0;
        const auto consider = [&](int at, float value, int label) {
            if (!(value >= floor))
                return;
            const float own = score(at, value);
            if (!(own > plan.threshold))
                return;
            greatest = oar_max_f32(own, greatest);
            if (plan.activation == OAR_ACTIVATION_NONE)
                greatest = oar_max_f32(oar_max_f32(value, memory.objectness[at]), greatest);
            if (oar_is_wanted(&plan, plan.labelled ? memory.labels[at] : label)) {
                memory.has_candidate[at] = true;
                found(oar_candidate(own, oar_slot(&plan, memory.numbers[at], label)));
            }
        };
        const int own = int(threadIdx.x);
        if (plan.multi_label)
            for (int at = own_cell(); at < memory.admitted; at += cells_at_once())
                for_values(at, 0, plan.classes,
                           [&](float value, int i) { consider(at, value, i); });
        else if (own < memory.admitted && memory.best[own] != 0)
            consider(own, best_value(memory.best[own]), best_label(memory.best[own]));
        return greatest;
    }

    // Four neighbouring lanes take a cell's four sides.
    __device__ void decode(nms::box<float> *boxes) const {
        const int bins = plan.box.bins, side = lane() % 4;
        for (int first = 0; first < memory.admitted; first += threads / 4) {
            const int at = first + int(threadIdx.x) / 4;
            const bool wanted = at < memory.admitted && memory.has_candidate[at];
            if (!port::ballot(wanted))
                continue;
            const oar_cell cell =
                oar_cell_in(&level, wanted ? memory.numbers[at] - level.first : 0);
            float own = 0, values[4];
            if (wanted && bins <= 1) {
                own = oar_cell_value(&level.box, image, cell, side);
            } else if (wanted) {
                float logits[OAR_DETECT_MOST_BINS];
                read_bins(oar_field_at(&level.box, image, cell) + side * bins * level.box.channel,
                          logits);
                own = oar_mean_bin_f32(logits, bins);
            }
#pragma unroll
            for (int i = 0; i < 4; i++)
                values[i] = port::shuffle(own, lane() - side + i);
            if (wanted && side == 0)
                boxes[memory.numbers[at]] = {oar_cell_box(&plan, cell, values)};
        }
    }

    template <oar_dtype Dtype>
    __device__ void read_bins_as(const char *at, float *logits) const {
        constexpr int together = 8;
#pragma unroll 1
        for (int first = 0; first < plan.box.bins; first += together) {
#pragma unroll
            for (int i = first; i < first + together; i++)
                logits[i] = oar_field_value(&level.box, Dtype,
                                            at + min(i, plan.box.bins - 1) * level.box.channel);
        }
    }

    __device__ void read_bins(const char *at, float *logits) const {
        switch (level.box.dtype) {
        case OAR_F32: return read_bins_as<OAR_F32>(at, logits);
        case OAR_F16: return read_bins_as<OAR_F16>(at, logits);
        case OAR_BF16: return read_bins_as<OAR_BF16>(at, logits);
        case OAR_I8: return read_bins_as<OAR_I8>(at, logits);
        case OAR_U8: return read_bins_as<OAR_U8>(at, logits);
        case OAR_I16: return read_bins_as<OAR_I16>(at, logits);
        case OAR_U16: return read_bins_as<OAR_U16>(at, logits);
        default: return read_bins_as<any_wide>(at, logits);
        }
    }
};

__device__ void scan_tile(const oar_detect_plan &plan, const tiling &cut,
                          const candidate_lists &lists, const refusals &refuse) {
    __shared__ tile_memory memory;
    const int tiles = cut.first[plan.level_count], number = int(blockIdx.x % tiles);
    int level = 0;
    for (int next = 1; next < plan.level_count; next++)
        level += cut.first[next] <= number;
    const tile own = {plan, cut, plan.levels[level], blockIdx.x / tiles, memory};
    if (threadIdx.x == 0)
        memory.admitted = 0, memory.found = 0;
    __syncthreads();
    const int32_t first = (number - cut.first[level]) * cut.cells;
    own.admit(first);
    if (plan.checks_fractions) {
        const float position = own.box_position(first);
        if (position > OAR_MOST_FRACTION)
            refuse.report_value(refuse.pixels, own.image, position);
    }
    if (plan.checked_transform && number == 0 && threadIdx.x == 0) {
        const oar_picture_end end = oar_picture_end_of(&plan, own.image);
        if (oar_is_misfit(&plan, end) && refuse.is_first())
            refuse.misfit.report(own.image, end.bottom, end.right);
    }
    __syncthreads();
    if (memory.admitted == 0)
        return;
    if (!plan.multi_label || plan.activation == OAR_ACTIVATION_SOFTMAX) {
        own.find_best();
        __syncthreads();
    }
    if (plan.activation == OAR_ACTIVATION_SOFTMAX) {
        own.sum_softmax();
        __syncthreads();
    }

    uint32_t count = 0;
    uint64_t last = 0;
    const float greatest = own.for_candidates([&](uint64_t word) { count++, last = word; });
    if (greatest > plan.most_score)
        refuse.report_value(refuse.excess, own.image, greatest);
    const uint32_t offset = count ? atomicAdd(&memory.found, count) : 0;
    if (!__syncthreads_or(count))
        return;
    if (threadIdx.x == threads - 1)
        memory.first_word = atomicAdd(&lists.tallies[own.image].found, memory.found);
    own.decode(lists.boxes + own.image * plan.cells);
    __syncthreads();
    uint64_t *words = lists.words + own.image * plan.most_candidates;
    uint32_t at = memory.first_word + offset;
    const uint32_t end = at + count;
    if (count == 1)
        words[at++] = last;
    else if (count > 1)
        own.for_candidates([&](uint64_t word) {
            if (at < end)
                words[at++] = word;
        });
    // If another thread has rewritten the scores since they were counted, some reserved words are
    // left. They get distinct dummies, as the ranking needs all words to differ.
    for (; at < end; at++)
        words[at] = oar_candidate(oar_f32_from_bits(at + 1), uint32_t(last));
}

__global__ void __launch_bounds__(threads, processor_blocks)
    scan_tiles(const __grid_constant__ oar_detect_plan plan, const __grid_constant__ tiling cut,
               candidate_lists lists, const __grid_constant__ refusals refuse,
               fresh_counts tallies) {
    scan_tile(plan, cut, lists, refuse);
    tallies.finish();
}

tiling tiling_of(const oar_call *call, const oar_detect_plan &plan) {
    const oar_field &scores = plan.levels[0].scores;
    const bool softmax = plan.activation == OAR_ACTIVATION_SOFTMAX;
    tiling cut = {};
    cut.along = softmax || llabs(scores.channel) < llabs(scores.column);
    // At most 16 threads share a cell, as they must lie in one warp on every device.
    while (cut.slice_bits < 4 && (softmax || plan.classes > batch << cut.slice_bits))
        cut.slice_bits++;
    if (!cut.along && cut.slice_bits == 4)
        cut.slice_bits--; // so that a warp reads whole lines
    // Larger tiles spread a block's fixed costs, once there are enough of them.
    const int64_t wanted = int64_t(plan.has_objectness ? 1 : 8) * limits(call).processors;
    cut.cells = threads >> cut.slice_bits;
    while (cut.cells < threads && plan.images * plan.cells >= 2 * cut.cells * wanted)
        cut.cells *= 2;
    for (int i = 0; i < plan.level_count; i++) {
        const int64_t cells = int64_t(plan.anchors) * plan.levels[i].rows * plan.levels[i].columns;
        cut.first[i + 1] = cut.first[i] + int32_t(oar_ceil_div(cells, cut.cells));
    }
    return cut;
}

} // namespace

oar_status scan(const oar_call *call, const oar_detect_plan &plan, candidate_lists lists) {
    const tiling cut = tiling_of(call, plan);
    const int64_t blocks = plan.images * cut.first[plan.level_count];
    fresh_counts tallies;
    OAR_TRY(tallies.start(call, lists.tallies, plan.images * sizeof(image_tally) / sizeof(uint32_t),
                          blocks, processor_blocks));
    lists.tallies = reinterpret_cast<image_tally *>(tallies.running);
    const fault_site site = fault_site_for(call, OAR_BAD_VALUE, plan.excess_format);
    refusals refuse = {&lists.tallies[0].refused, site, site, site};
    refuse.pixels.format = OAR_PIXELS_FORMAT, refuse.misfit.format = OAR_MISFIT_FORMAT;
    return launch(call, scan_tiles, {blocks, threads}, plan, cut, lists, refuse, tallies);
}

} // namespace gpu::detect
