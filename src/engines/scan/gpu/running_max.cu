// A warp walks along the axis by itself. Its lanes lie over as many columns as they can, and over
// several steps if the columns are few. It takes whole slabs, or else a segment of one: then a
// first pass finds the leader of each segment, and this engine scans those.
#include "engines/scan/gpu/running_max.cuh"

#include "gpu/key.cuh"

namespace gpu::scan {
namespace {

constexpr int block_threads = 256;
constexpr int loads = 8;                   // that a lane has in flight
constexpr int64_t enough_lanes = 1 << 16;  // to occupy a device without segments
constexpr int64_t segment_lanes = 1 << 19; // what a cut aims for
constexpr int64_t least_cut_rounds = 8;    // of such loads; fewer take less time than two launches

struct job : oar_running_max {
    key_codec codec;
    int across, depth;              // columns and steps that a warp loads at once
    int64_t tiles, warps;           // of columns; and in all
    int64_t warp_steps, segments;   // of a warp, through all its slabs; and of a slab
    const int64_t *given_positions; // if x holds the leaders of segments
    char *leaders;                  // [slabs, segments, width]; scanned before the second pass
    int64_t *leader_positions;
};

template <typename Bits>
__global__ void __launch_bounds__(block_threads) scan_for_max(const job j) {
    using key = key_of<Bits>;
    const int64_t own_warp = grid_thread() / warp_width, span = own_warp / j.tiles;
    if (own_warp >= j.warps)
        return;
    const int level = lane() / j.across, place = lane() - level * j.across;
    const int64_t column = (own_warp - span * j.tiles) * j.across + place;
    const bool works = level < j.depth && column < j.width;
    lane_mask earlier = 0; // the lanes of this column, up to this one
    for (int other = place; other <= lane(); other += j.across)
        earlier |= lane_mask(1) << other;
    const int last_lane = (j.depth - 1) * j.across + place;

    // Steps are counted through all slabs.
    const int64_t slab = j.segments > 1 ? span / j.segments : 0;
    const int64_t skipped = j.segments > 1 ? (span - slab * j.segments) * j.warp_steps : 0;
    const int64_t begin = j.segments > 1 ? slab * j.length + skipped : span * j.warp_steps;
    const int64_t end = min(begin + j.warp_steps, (j.segments > 1 ? slab + 1 : j.slabs) * j.length);
    const int period = int(min(j.length, int64_t(2) * warp_width)), advance = j.depth % period;
    int64_t position = skipped + level % period;

    const int64_t leader = span * j.width + column;
    Bits best = 0;
    key best_key = 0; // which every element equals or beats
    int64_t best_position = 0;
    if (works && j.values && skipped > 0) {
        best = reinterpret_cast<const Bits *>(j.leaders)[leader - j.width];
        best_key = j.codec.key(best), best_position = j.leader_positions[leader - j.width];
    }

    const auto put = [&](int64_t at, int64_t found) {
        reinterpret_cast<Bits *>(j.values)[at] = best;
        if (j.position_dtype == OAR_I32)
            reinterpret_cast<int32_t *>(j.positions)[at] = int32_t(found);
        else
            reinterpret_cast<int64_t *>(j.positions)[at] = found;
    };
    const auto put_leader = [&] {
        reinterpret_cast<Bits *>(j.leaders)[leader] = best;
        j.leader_positions[leader] = best_position;
    };
    const auto step_on = [&] {
        position += advance;
        position -= position >= j.length ? j.length : 0;
    };

    const int64_t stride = j.depth * j.width;
    for (int64_t first = begin; first < end; first += loads * j.depth) {
        const int left = int(min(end - first, int64_t(loads) * j.depth));
        int64_t at = (first + level) * j.width + column;
        Bits loaded[loads] = {};
#pragma unroll
        for (int u = 0; u < loads; u++)
            if (works && u * j.depth + level < left)
                loaded[u] = reinterpret_cast<const Bits *>(j.x)[at + u * stride];

        // A lane goes through a round by itself if it has its column to itself, or if no slab
        // begins and no leader changes.
        key keys[loads];
        bool changes = position == 0 || position + (loads - 1) * j.depth >= j.length;
#pragma unroll
        for (int u = 0; u < loads; u++)
            keys[u] = j.codec.key(loaded[u]), changes |= keys[u] >= best_key;
        if (left == loads * j.depth && !j.given_positions &&
            (j.depth == 1 || port::ballot(works && changes) == 0)) {
#pragma unroll
            for (int u = 0; u < loads; u++, at += stride, step_on()) {
                if (position == 0 || keys[u] >= best_key)
                    best = loaded[u], best_key = keys[u], best_position = position;
                if (works && j.values)
                    put(at, best_position);
            }
            if (works && !j.values && first + left == end && level == j.depth - 1)
                put_leader();
            continue;
        }
#pragma unroll 1
        for (int done = 0; done < left; done += j.depth, at += stride) {
            const bool exists = works && done + level < left;
            const int reach = int(min(position, int64_t(level))); // earlier steps of its slab
            key value = loaded[0], top = j.codec.key(loaded[0]);
#pragma unroll
            for (int u = 1; u < loads; u++)
                loaded[u - 1] = loaded[u];
            int back = 0; // steps to the element that leads
            // Most steps of unsorted data change no leader, and then the lanes need not confer.
            const bool confers =
                j.depth > 1 && port::ballot(exists && (position == 0 || top >= best_key)) != 0;
            if (confers) {
                const key own = top;
#pragma unroll 1
                for (int distance = 1; distance < min(j.depth, period); distance *= 2) {
                    const key other = port::shuffle_up(top, distance * j.across);
                    top = distance <= reach ? max(top, other) : top;
                }
                const lane_mask leads = port::ballot(own == top) & earlier;
                const int source = bit_width(leads) - 1;
                back = count_lanes(earlier >> max(source, 0)) - 1;
                value = port::shuffle(value, max(source, 0));
            }
            if (exists && (position == reach || top >= best_key))
                best = Bits(value), best_key = top, best_position = position - back;
            if (exists && j.values)
                put(at, j.given_positions
                            ? j.given_positions[at - (position - best_position) * j.width]
                            : best_position);
            if (exists && !j.values && first + done + level == end - 1)
                put_leader();
            if (confers) {
                best = Bits(port::shuffle(key(best), last_lane)), best_key = j.codec.key(best);
                best_position = port::shuffle(best_position, last_lane);
            }
            step_on();
        }
    }
}

oar_status launch_pass(const oar_call *call, const job &j) {
    return for_width(j.dtype, [&](auto bits) {
        return launch(call, scan_for_max<decltype(bits)>,
                      {oar_ceil_div(j.warps * warp_width, block_threads), block_threads}, j);
    });
}

oar_status run(const oar_call *call, const oar_running_max &scan, const int64_t *given_positions) {
    job j = {scan, key_codec(scan.dtype, false), int(oar_min_i64(scan.width, warp_width))};
    j.given_positions = given_positions;
    j.depth = warp_width / j.across;
    j.tiles = oar_ceil_div(j.width, j.across);
    const int64_t slabs_each = oar_max_i64(loads * j.depth / j.length, 1);
    j.warp_steps = slabs_each * j.length, j.segments = 1;
    j.warps = j.tiles * oar_ceil_div(j.slabs, slabs_each);
    const int64_t round_steps = loads * j.depth, rounds = oar_ceil_div(j.length, round_steps);
    const int64_t lanes = j.warps * warp_width;
    if (rounds == 1 ||
        !oar_route(call, "scan.segments", lanes < enough_lanes && rounds >= least_cut_rounds))
        return launch_pass(call, j);

    j.warp_steps = oar_ceil_div(rounds, oar_max_i64(segment_lanes / lanes, 2)) * round_steps;
    j.segments = oar_ceil_div(j.length, j.warp_steps);
    j.warps *= j.segments;
    const int64_t count = j.slabs * j.segments * j.width;
    job first = j;
    first.values = nullptr;
    OAR_WORKSPACE(call, first.leaders, count * oar_dtype_size(j.dtype));
    OAR_WORKSPACE(call, first.leader_positions, count);
    OAR_WORKSPACE(call, j.leaders, count * oar_dtype_size(j.dtype));
    OAR_WORKSPACE(call, j.leader_positions, count);
    OAR_TRY(launch_pass(call, first));
    OAR_TRY(run(call,
                {first.leaders, j.leaders, reinterpret_cast<char *>(j.leader_positions), j.slabs,
                 j.segments, j.width, j.dtype, OAR_I64},
                first.leader_positions));
    return launch_pass(call, j);
}

} // namespace

oar_status running_max(const oar_call *call, const oar_running_max &scan) {
    return run(call, scan, nullptr);
}

} // namespace gpu::scan
