// Where a block can hold the slots of a tile of the output in shared memory, one launch does all.
// Longer lines go by bins, or as whole rows. The rest is sorted if it adds floats, and otherwise
// goes in stages. Products, and extremes of any dtype but f32, go as whole rows or are sorted.
#include "bins.cuh"
#include "engines/map/gpu/map.cuh"
#include "ordered.cuh"
#include "stages.cuh"
#include "plan.h"

namespace put {
namespace {

template <typename T>
struct two {
    T parts[2];
};

template <typename Rule>
using shared_tile = tile<Rule, uint32_t, sizeof(typename Rule::type) <= 4 ? 8 : 4>;

// How a tile's elements reach the output.
enum class passage {
    by_element,
    in_fours,     // for sums of floats, in a tile that is one stretch
    none,         // they are there already, and only the touched ones use their slots
    around_slots, // the same after a copy, in a tile that is one aligned stretch
};

template <typename Rule>
__global__ void __launch_bounds__(most_threads)
    put_in_tiles(oar_put p, shared_tile<Rule> t, box<uint32_t> tiles, position<uint32_t> extents,
                 passage way, gpu::index_guard guard) {
    using T = typename Rule::type;
    if (!guard.passes())
        return;
    const position<uint32_t> at = tiles.at(blockIdx.x);
    t.origin = {at.outer * extents.outer, at.along * extents.along, at.inner * extents.inner};
    t.rule = cleared_shared_slots<Rule>(t.elements.count);
    t.slot_per_row = false;
    const uint32_t step = blockDim.x, round = step * t.batch;
    uint32_t own[t.batch];
    const T *arr = reinterpret_cast<const T *>(p.arr);
    T *out = reinterpret_cast<T *>(p.out);
    const auto stretch = [&] {
        const auto length = uint32_t(p.length), inner = uint32_t(p.inner);
        const uint32_t last_outer = min(t.origin.outer + extents.outer, uint32_t(p.outer)) - 1;
        const uint32_t start = (t.origin.outer * length + t.origin.along) * inner;
        const uint32_t end =
            (last_outer * length + min(t.origin.along + extents.along, length)) * inner;
        return span{start, int(end - start)};
    };
    if (way == passage::around_slots) {
        const span all = stretch();
        gpu::copy_stretch(arr + all.place, out + all.place, all.count);
    }
    __syncthreads();
    uint32_t left = t.updates.count; // the first updates, which are yet to be combined
    if constexpr (Rule::announces) {
        // The last round of updates stays in registers for the second pass.
        typename Rule::term terms[t.batch] = {};
        for (left = 0;; left += round) {
            if (left + threadIdx.x < t.updates.count)
                t.aim(p, guard, left + threadIdx.x, step, own, terms);
            else
                t.spread(t.elements.count, 0, own);
            t.each(own, terms, [&](uint32_t at, auto term) { t.rule.announce(at, term); });
            if (left + round >= t.updates.count)
                break;
        }
        __syncthreads();
        t.each(own, terms,
               [&](uint32_t at, auto term) { t.rule.template combine<true>(at, term); });
    }
    for (uint32_t i = threadIdx.x; i < left; i += round)
        t.template combine<true>(p, guard, i, step);
    if constexpr (Rule::announces) {
        if (way == passage::in_fours) {
            const span all = stretch();
            sums_in_fours sums(arr, all.count, [&](uint32_t nth) {
                return span{all.place + nth, all.count - int(nth)};
            });
            __syncthreads();
            return sums.write(t.rule, out);
        }
    }
    __syncthreads();
    const bool sparse = way != passage::by_element;
    const bool touched =
        sparse && closes_touched<Rule>(p) && 2 * t.updates.count < t.elements.count;
    for (uint32_t i = threadIdx.x; i < (touched ? t.updates.count : t.elements.count); i += round) {
        t.choose(p, guard, touched, i, step, own);
        t.close(p, own, sparse);
    }
}

// Tiles of even sizes.
struct tiling {
    position<uint32_t> extents;
    int64_t stacks, cuts, strips; // how many tiles there are along each axis

    // Of at most `most` elements, and at least `least_width` across.
    tiling(const oar_put &p, int64_t most, int64_t least_width) {
        const int64_t width =
            oar_min_i64(p.inner, oar_max_i64(least_width, most / p.length / 8 * 8));
        strips = oar_ceil_div(p.inner, width);
        const int64_t along =
            oar_ceil_div(p.length, oar_ceil_div(p.length, oar_max_i64(most / width, 1)));
        cuts = oar_ceil_div(p.length, along);
        const int64_t most_outer = cuts * strips > 1 ? 1 : oar_max_i64(most / (along * width), 1);
        const int64_t outer = oar_ceil_div(p.outer, oar_ceil_div(p.outer, most_outer));
        stacks = oar_ceil_div(p.outer, outer);
        extents = {uint32_t(outer), uint32_t(along), uint32_t(width)};
    }

    int64_t count() const { return stacks * cuts * strips; }
    bool are_stretches(const oar_put &p) const {
        return strips == 1 && gpu::aligned(sizeof(piece), p.arr, p.out);
    }
    int64_t updates(const oar_put &p) const { return p.count * extents.outer * extents.inner; }
};

// A tile should have a few thousand elements and updates. It grows where a line has so many updates
// that reading them once for each of its tiles would cost too much, unless processors would idle.
tiling choose_tiles(const oar_put &p, int64_t slot_bytes, const gpu::device_limits &limits) {
    const int64_t work = p.outer * p.inner * (p.length + p.count);
    // Sums of floats take more steps, which only other blocks of the processor can overlap.
    const int64_t largest = slot_bytes > 8 ? 4096 : 8192;
    const int64_t usual =
        oar_min_i64(largest, oar_max_i64(2048, work / (3 * int64_t(limits.processors))));
    const int64_t width = p.inner < 16 ? p.inner : 8,
                  columns = p.outer * oar_ceil_div(p.inner, width);
    const int64_t cuts = oar_max_i64(limits.processors / columns, 1);
    const int64_t along =
        oar_min_i64(oar_max_i64(oar_ceil_div(p.length, cuts), p.count / 16), 8 * p.count);
    const int64_t share = oar_min_i64(usual * p.length / (p.length + p.count), 49152 / slot_bytes);
    const int64_t most = oar_max_i64(share, oar_min_i64(along, p.length) * width);
    return {p, oar_min_i64(most, (limits.shared_bytes - 1024) / slot_bytes), width};
}

// Whether bins beat these tiles, which read a line's updates once for each cut.
bool prefers_bins(const oar_put &p, const tiling &tiles) {
    const bool large = p.outer * p.inner * (p.length + p.count) > 1 << 20;
    const bool dense = 2 * p.count > p.length && tiles.cuts <= 4 && tiles.strips == 1;
    return tiles.cuts > 1 && !dense &&
           (tiles.updates(p) > 24576 ||
            (large && (tiles.strips > 1 || tiles.extents.along > 16384) && p.arr != p.out));
}

// Whether a sum of floats is mostly the copy of a large array, beside which a sort costs little.
bool prefers_sorting(const oar_put &p) {
    return p.outer * p.length * p.inner >= 1 << 23 && 64 * p.count <= p.length * p.index_run;
}

// Whether launches over the whole output beat one over these tiles.
template <typename Rule>
bool prefers_stages(const oar_call *call, const oar_put &p, const tiling &tiles) {
    const int64_t processors = gpu::limits(call).processors;
    const int64_t work = p.outer * p.inner * (p.length + p.count);
    // A block gets through this many updates in the time that the host needs for the stages.
    const int64_t few = Rule::adds || p.inner > 1 ? 32768 : 65536;
    const int64_t per_tile = tiles.updates(p);
    if (per_tile > oar_max_i64(few, 8 * work / processors) ||
        (tiles.cuts > 4 && per_tile * oar_ceil_div(tiles.count(), processors) > few))
        return true;
    if (Rule::announces)
        return tiles.strips > 1 && prefers_sorting(p);
    const bool large = work > 1 << 21;
    // Long rows with one index each stream better than a tile's narrow strips.
    if (large && tiles.strips > 1 &&
        (p.index_strides.inner == 0 || (Rule::adds && p.index_run >= 32)))
        return true;
    // Sums in place take just a copy and one atomic for each update. That is less than tiles that
    // read many updates again, and cheap where the updates are few.
    if (!sums_in_place<Rule>)
        return false;
    if (tiles.cuts > 1 && per_tile > 12288 && (tiles.strips > 1 || work <= 1 << 20))
        return true;
    const bool sparse = 4 * p.count <= p.length;
    return sparse && (p.arr == p.out || (large && !tiles.are_stretches(p)));
}

// Whether the two launches for whole rows beat one over these tiles.
bool prefers_rows(const oar_put &p, const tiling &tiles) {
    const int64_t line = p.inner * (p.length + p.count);
    return tiles.updates(p) > 16384 || (line >= 1 << 15 && p.outer * line > 1 << 21);
}

// Tiles and bins give a sum of floats the same bits. Whether it goes another way must follow from
// the shapes alone, not from addresses or from who made the output.
template <typename Rule>
oar_status launch(const oar_call *call, const oar_put &p) {
    using T = typename Rule::type;
    const auto over_whole_output = [&](auto index) {
        if constexpr (Rule::announces || (compares<Rule> && sizeof index == 8))
            return put_by_sorting(call, p);
        else
            return staged_put<Rule, decltype(index)>{call}.run(p);
    };
    if (!fits_32_bits(p))
        return over_whole_output(uint64_t());
    constexpr int64_t slot_bytes = Rule::slot_bytes;
    const gpu::device_limits &limits = gpu::limits(call);
    const tiling tiles = choose_tiles(p, slot_bytes, limits);
    const position<uint32_t> extents = tiles.extents;
    const int64_t cuts = tiles.cuts, per_tile = tiles.updates(p);
    const bool untiled = oar_route(call, "put.untiled", prefers_stages<Rule>(call, p, tiles));
    bool done = false;
    if constexpr (Rule::announces)
        OAR_TRY(put_by_rows(call, p, untiled || prefers_rows(p, tiles), &done));
    if constexpr (Rule::announces || (!Rule::adds && std::is_integral_v<T>))
        if (!done &&
            oar_route(call, "put.bins",
                      untiled ? !(Rule::adds && prefers_sorting(p)) : prefers_bins(p, tiles)))
            OAR_TRY(put_by_bins<Rule>(call, p, &done));
    if (done)
        return OAR_OK;
    if (untiled)
        return over_whole_output(uint32_t());

    const shared_tile<Rule> t = {{extents.outer, extents.along, extents.inner},
                                 {extents.outer, p.count, extents.inner},
                                 gpu::divisor<uint32_t>(p.index_run)};
    const int64_t shared_bytes = oar_round_up(t.elements.count, 4) * slot_bytes;
    // A processor runs about 1,024 of these threads, so where it has few blocks they are large.
    const bool busy = per_tile + t.elements.count > 4096;
    const int64_t resident = oar_min_i64(limits.shared_bytes / (shared_bytes + 1024),
                                         busy ? oar_ceil_div(tiles.count(), limits.processors) : 4);
    int threads = resident > 2 ? block_threads : most_threads / (resident == 2 ? 2 : 1);
    if (Rule::announces && per_tile > threads * t.batch)
        threads = max(threads, most_threads / 2);
    // With this many elements to an update it pays to visit only the touched ones.
    const bool sparse =
        oar_route(call, "put.touched", (sizeof(T) < 4 ? 2 : 8) * p.count <= p.length);
    const passage every =
        Rule::announces && tiles.strips == 1 ? passage::in_fours : passage::by_element;
    const passage way = !sparse                  ? every
                        : p.arr == p.out         ? passage::none
                        : tiles.are_stretches(p) ? passage::around_slots
                                                 : every;
    gpu::index_guard guard;
    OAR_TRY(gpu::guard_given_output(call, p.indices, tiles.count(), &guard));
    return gpu::launch(call, put_in_tiles<Rule>, {tiles.count(), threads, size_t(shared_bytes)}, p,
                       t, box<uint32_t>(tiles.stacks, cuts, tiles.strips), extents, way, guard);
}

oar_status put_values(const oar_call *call, const oar_put *put) {
    oar_put p = *put;
    if (p.reduce != OAR_PUT_ASSIGN && !p.include_self) {
        oar_put blanks = p;
        blanks.reduce = OAR_PUT_ASSIGN, blanks.values = nullptr, blanks.value_strides = {};
        blanks.constant = oar_put_blank(p.reduce, p.dtype);
        OAR_TRY(put_values(call, &blanks));
        p.arr = p.out;
    }
    bool done = false;
    OAR_TRY(put_few(call, p, &done));
    if (done)
        return OAR_OK;
    if (p.reduce > OAR_PUT_ADD) {
        if (p.dtype >= OAR_F16)
            OAR_TRY(put_by_rows(call, p, true, &done));
        if (done)
            return OAR_OK;
        return p.dtype == OAR_F32 && p.reduce != OAR_PUT_MUL ? launch<extreme>(call, p)
                                                             : put_by_sorting(call, p);
    }
    const bool adds = p.reduce == OAR_PUT_ADD;
    if (adds && (OAR_DTYPE(p.dtype) & OAR_DTYPES_FLOAT))
        return gpu::for_float(
            p.dtype, [&](auto sample) { return launch<add_floats<decltype(sample)>>(call, p); });
    // Complex numbers are aligned only to their parts.
    if (p.dtype == OAR_C64)
        return launch<assign<two<uint32_t>>>(call, p);
    if (p.dtype == OAR_C128)
        return launch<assign<two<uint64_t>>>(call, p);
    return gpu::for_width(p.dtype, [&](auto sample) {
        using T = decltype(sample);
        return adds ? launch<add_integers<T>>(call, p) : launch<assign<T>>(call, p);
    });
}

oar_status clear(const oar_call *call, void *memory, size_t bytes) {
    return gpu::fill_bytes(call, memory, 0, bytes);
}

// A run has 2^`run_bits` threads, so that no sum needs a division to find its count.
__global__ void divide_sums(oar_put_means means, int64_t runs, int run_bits) {
    for (int64_t n = gpu::grid_thread(); n >> run_bits < runs; n += gpu::grid_threads()) {
        const int64_t run = n >> run_bits, i = n - (run << run_bits);
        if (i < means.run)
            oar_put_divide(&means, run * means.run + i, means.counts[run] + means.include_self);
    }
}

oar_status divide(const oar_call *call, const oar_put_means *means) {
    const int run_bits = gpu::bit_width(means->run - 1);
    const int64_t runs = means->elements / means->run;
    return gpu::launch(call, divide_sums,
                       {gpu::blocks_for(runs << run_bits, block_threads), block_threads}, *means,
                       runs, run_bits);
}

} // namespace
} // namespace put

oar_status oar_scatter_gpu(const oar_call *call, const oar_scatter *s) {
    using namespace put;
    static const oar_put_device device = {
        put_values, gpu::relayout, gpu::map::convert, clear, divide, true, true};
    return oar_scatter_on(call, &device, s);
}
