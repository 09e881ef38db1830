// The second half of grid_nms.cuh, where a block decides a segment's boxes, and the plan of both.
#include "engines/suppress/gpu/grid_links.cuh"

namespace gpu::nms {
namespace {

// The most ranks, over all segments, that are linked at a time.
constexpr int64_t window_budget = 1 << 17;
// Below this many boxes per processor, meeting all better ones costs less than building a tree. So
// it does under a low limit: either that is reached soon, or the boxes are so crowded that lists
// fill at once.
constexpr int64_t tree_least = 300, tree_least_limit = 2048;
// A tree is sorted at full capacity, so sparse segments get one only where it is this large.
constexpr int64_t sparse_tree_least = 1 << 17;

__host__ __device__ int64_t bit_words(int capacity) { return oar_round_up(capacity, chunk) / 32; }

// What a chunk keeps.
struct verdict {
    lane_mask in_warp;
    int before, total; // the kept boxes of earlier threads, and of all

    // For a whole warp, from every warp's kept lanes.
    __device__ explicit verdict(const warp_bits *keep) : in_warp(keep[warp()]) {
        int both = 0; // one sum gives the earlier warps' boxes in its high half, and all in its low
        for (int other = lane(); other < int(blockDim.x) / warp_width; other += warp_width)
            both += count_lanes(keep[other]) * (other < warp() ? 0x10001 : 1);
        both = warp_sum(both);
        before = (both >> 16) + count_lanes(in_warp & lanes_below());
        total = both & 0xFFFF;
    }
};

// One thread's box.
template <typename Real>
struct contender {
    const stage<Real> &job;
    int64_t segment;
    int rank;

    // Whether a kept box is among those listed from `first` on, up to Quads quads of them.
    template <int Quads>
    __device__ bool has_kept_in_list(int first, int listed, const uint32_t *kept_bits) const {
        const quad *list =
            job.column(job.links.earlier, link_table::most_listed / 4, segment, rank);
        quad ranks[Quads] = {};
#pragma unroll
        for (int i = 0; i < Quads; i++)
            if (first + 4 * i < listed)
                ranks[i] = list[(first / 4 + i) * job.links.window];
        uint32_t kept = 0;
#pragma unroll
        for (int i = 0; i < 4 * Quads; i++) {
            const uint32_t other = ranks[i / 4].items[i % 4];
            if (first + i < listed)
                kept |= kept_bits[other / 32] >> other % 32;
        }
        return kept & 1;
    }

    // For a whole warp and one box. The lists have covered the best kept boxes, so those come last.
    __device__ bool meets_kept(const ranked_probe<Real> &own, int kept) const {
        constexpr int together = 4;
        const int32_t *winners = job.output.ranks + segment * job.limit;
        for (int end = kept; end > 0; end -= together * warp_width) {
            int ranks[together];
            box<Real> others[together];
#pragma unroll
            for (int i = 0; i < together; i++) {
                ranks[i] = winners[max(end - 1 - i * warp_width - lane(), 0)];
                others[i] = job.input.boxes[segment * job.input.capacity + ranks[i]];
            }
            bool blocked = false;
#pragma unroll
            for (int i = 0; i < together; i++)
                blocked |= own.reaches(others[i]) && own.meets(others[i], ranks[i]);
            if (port::ballot(blocked))
                return true;
        }
        return false;
    }

    // For a whole warp: whether the box is `alive` so far, and blocked by none that its list lacks
    // the room for. test_of(lane) is called by all lanes together.
    template <typename TestOf>
    __device__ bool outlives_unlisted(bool alive, int listed, int kept, TestOf test_of) const {
        for (lane_mask unsure = port::ballot(alive && listed == link_table::most_listed); unsure;
             unsure &= unsure - 1) {
            const int whose = first_lane(unsure);
            const bool blocked =
                meets_kept({job, segment, rank - lane() + whose, test_of(whose)}, kept);
            alive &= !(blocked && lane() == whose);
        }
        return alive;
    }

    // For a whole warp: whether the box clashes with none of the `kept` boxes of earlier chunks.
    __device__ bool outlives_earlier(int listed, const uint32_t *kept_bits, int kept) const {
        bool alive = listed >= 0;
        if (listed > 0)
            alive = !has_kept_in_list<1>(0, listed, kept_bits);
        for (int first = 4; alive && first < listed; first += 16)
            alive = !has_kept_in_list<4>(first, listed, kept_bits);
        return outlives_unlisted(alive, listed, kept, [&](int) { return job.first_test; });
    }

    __device__ const quad *in_chunk() const {
        return job.column(job.links.in_chunk, link_table::chunk_quads, segment, rank);
    }

    // For the whole block. As in settle_warp, each round settles at least one more warp. The box's
    // `links` are `step` apart.
    __device__ static verdict settle_chunk(bool alive, link_table::header header, const quad *links,
                                           int step) {
        __shared__ __align__(16) warp_bits rounds[2][chunk / warp_width];
        constexpr int quads = link_table::chunk_quads;
        const uint32_t used = alive ? header.quads : 0;
        quad blockers[quads] = {};
#pragma unroll
        for (int i = 0; i < quads; i++)
            if (used >> i & 1)
                blockers[i] = links[i * step];
        lane_mask keep = 0;
        uint32_t blocked = 0;
        for (int round = 0;; round++) {
            const lane_mask at_start = keep;
            keep = settle_warp(alive && !blocked, header.in_warp, keep);
            warp_bits *now = rounds[round % 2];
            if (lane() == 0)
                now[warp()] = warp_bits(keep);
            if (!__syncthreads_or(round ? keep != at_start : used != 0))
                return verdict(now);
            blocked = 0;
#pragma unroll
            for (int i = 0; i < quads; i++) {
                if (used >> i == 0)
                    break;
                const quad theirs = reinterpret_cast<const quad *>(now)[i];
#pragma unroll
                for (int word = 0; word < 4; word++)
                    blocked |= blockers[i].items[word] & theirs.items[word];
            }
        }
    }

    __device__ verdict decide(link_table::header header, const uint32_t *kept_bits,
                              int kept) const {
        return settle_chunk(outlives_earlier(header.listed, kept_bits, kept), header, in_chunk(),
                            job.links.window);
    }

    // Leaves in `header` and `links` what the box clashes with in its chunk by `test`, unless a
    // listed box that was kept does. Returns whether none does.
    __device__ bool confirm(const criterion<Real> &test, link_table::header &header, quad *links,
                            const uint32_t *kept_bits) const {
        const ranked_probe<Real> own(job, segment, rank, test);
        const box<Real> *boxes = job.input.boxes + segment * job.input.capacity;
        const quad *list =
            job.column(job.links.earlier, link_table::most_listed / 4, segment, rank);
        for (int i = 0; i < header.listed; i++) {
            const uint32_t other = list[i / 4 * job.links.window].items[i % 4];
            if ((kept_bits[other / 32] >> other % 32 & 1) && own.clashes(boxes[other]))
                return false;
        }
        const auto holding = [&](auto bits, int first) {
            for (auto left = bits; left; left &= left - 1)
                bits ^= own.clashes(boxes[first + first_lane(left)]) ? 0 : left & -left;
            return bits;
        };
        header.in_warp = holding(header.in_warp, rank - lane());
        for (uint32_t left = header.quads; left; left &= left - 1) {
            const int i = __ffs(int(left)) - 1;
            quad bits = in_chunk()[i * job.links.window];
#pragma unroll
            for (int word = 0; word < 4; word++)
                bits.items[word] = holding(bits.items[word], (rank & -chunk) + 128 * i + 32 * word);
            links[i * chunk] = bits;
        }
        return true;
    }

    // A box's threshold depends on its `turn`: how many are kept before it. Each box guesses that,
    // the chunk is settled, and boxes whose guess gave the wrong threshold try again. Each round
    // puts right at least the first of those, and few rounds are usual.
    __device__ verdict decide_adapting(link_table::header header, const uint32_t *kept_bits,
                                       int kept) const {
        quad *links = job.links.confirmed + segment * link_table::chunk_quads * chunk + threadIdx.x;
        const bool is_linked = header.listed > 0 || header.in_warp || header.quads;
        link_table::header holding = header;
        bool alive = header.listed >= 0, is_stale = alive && is_linked;
        for (int turn = kept + int(threadIdx.x);;) {
            if (is_stale)
                alive = confirm(job.test_after(turn), holding = header, links, kept_bits);
            const bool outlives =
                outlives_unlisted(alive && is_stale, header.listed, kept, [&](int whose) {
                    return job.test_after(port::shuffle(turn, whose));
                });
            alive = is_stale ? outlives : alive;
            const verdict found = settle_chunk(alive, holding, links, chunk);
            is_stale = header.listed >= 0 && is_linked &&
                       job.schedule.after(turn) != job.schedule.after(kept + found.before);
            if (!__syncthreads_or(is_stale))
                return found;
            turn = is_stale ? kept + found.before : turn;
        }
    }
};

template <typename Real, bool Adapts>
__global__ void __launch_bounds__(chunk, 1)
    decide_chunks(const __grid_constant__ stage<Real> job, uint32_t *all_kept_bits) {
    const int64_t segment = blockIdx.x;
    const int end = min(job.end, job.input.length(segment));
    uint32_t *kept_bits = all_kept_bits + segment * bit_words(job.input.capacity);
    const auto header_of = [&](int rank) {
        return rank < end ? job.header(segment, rank) : link_table::header{0, 0, -1};
    };
    int kept = job.kept_before(segment);
    link_table::header next = header_of(job.begin + int(threadIdx.x));
    for (int first = job.begin; first < end && kept < job.limit; first += chunk) {
        const contender<Real> own = {job, segment, first + int(threadIdx.x)};
        const link_table::header header = next;
        next = header_of(own.rank + chunk);
        const int32_t source =
            own.rank < end ? job.input.sources[segment * job.input.capacity + own.rank] : -1;
        const verdict found = Adapts ? own.decide_adapting(header, kept_bits, kept)
                                     : own.decide(header, kept_bits, kept);
        const int place = kept + found.before;
        if ((found.in_warp >> lane() & 1) && place < job.limit) {
            job.output.ranks[segment * job.limit + place] = own.rank;
            if (job.output.sources)
                job.output.sources[segment * job.limit + place] = source;
        }
        if (lane() == 0)
            reinterpret_cast<warp_bits *>(kept_bits)[own.rank / warp_width] =
                warp_bits(found.in_warp);
        kept = min(kept + found.total, job.limit);
        __syncthreads();
    }
    if (threadIdx.x == 0 && (job.begin == 0 || job.begin < end))
        job.output.counts[segment] = kept;
}

// Each threshold is the rounded product of the one before, so a single thread computes them.
template <typename Real>
__global__ void fill_schedule(threshold_schedule<Real> to, Real threshold, Real eta) {
    for (int kept = 0; threadIdx.x == 0 && kept <= to.steps; kept++, threshold *= eta)
        to.values[kept] = threshold;
}

} // namespace

template <typename Real>
grid_suppressor<Real>::grid_suppressor(const oar_call *call, int64_t segments, int64_t capacity,
                                       const oar_nms_rule &by, bool with_labels, bool sparse)
    : rule(by), labelled(with_labels),
      tree_from(int(oar_round_up(tree_least * limits(call).processors / 2, chunk))) {
    input.segments = segments;
    input.capacity = int(capacity);
    links.window = int(oar_min_i64(
        capacity, oar_round_up(oar_max_i64(window_budget / segments, window_budget / 8), chunk)));
    for (oar_nms_rule now = by; oar_nms_is_adapting(&now) && schedule.steps < by.limit;
         schedule.steps++)
        oar_nms_adapt(&now);
    const bool tree_pays =
        capacity >= (sparse ? sparse_tree_least : 2 * tree_from) && rule.limit >= tree_least_limit;
    if (capacity > chunk && segments <= max_rows && oar_route(call, "suppress.tree", tree_pays))
        tree.plan(input.capacity);
    tree_from = min(tree_from, int(oar_round_up(capacity / 2, chunk)));
}

template <typename Real>
void grid_suppressor<Real>::reserve(arena &memory) {
    const int64_t segments = input.segments, boxes = segments * input.capacity;
    // The last tile is read whole.
    memory.take(input.boxes, boxes + warp_width);
    memory.take(input.sources, boxes + warp_width);
    if (labelled)
        memory.take(input.labels, boxes + warp_width);
    memory.take(output.counts, segments);
    memory.take(output.ranks, segments * rule.limit);
    memory.take(kept_bits, segments * bit_words(input.capacity));
    memory.take(links.headers, segments * links.window);
    memory.take(links.in_chunk, segments * links.window * link_table::chunk_quads);
    memory.take(links.earlier, segments * links.window * link_table::most_listed / 4);
    if (schedule.steps) {
        memory.take(schedule.values, schedule.steps + 1);
        memory.take(links.confirmed, segments * link_table::chunk_quads * chunk);
    }
    tree.reserve(memory, segments);
}

// The ranks are linked and decided in stages. The first has twice the limit and each next one four
// times as many, as a stage after the limit is reached costs only its launches.
template <typename Real>
oar_status grid_suppressor<Real>::run(const oar_call *call) const {
    stage<Real> job = {input,           output, links, {rule.threshold, rule.variant},     schedule,
                       int(rule.limit), 0,      0,     tree.levels ? tree_from : INT32_MAX};
    if (tree.levels)
        OAR_TRY(tree.build(call, input));
    if (schedule.steps)
        OAR_TRY(launch(call, fill_schedule<Real>, {1, 64}, schedule, Real(rule.threshold),
                       Real(rule.eta)));
    const int threads = int(oar_min_i64(oar_round_up(input.capacity, 64), chunk));
    for (int64_t wanted = oar_round_up(2 * rule.limit, 2 * chunk); job.end < input.capacity;
         wanted = oar_min_i64(4 * wanted, links.window)) {
        const int64_t left = input.capacity - job.end;
        job.begin = job.end;
        // The further the threshold may fall within a stage, the more links are false.
        if (schedule.steps > chunk)
            wanted = oar_min_i64(
                wanted, oar_round_up(max(schedule.steps / 8, job.begin / 2) + chunk, chunk));
        job.end += int(oar_min_i64(wanted + wanted / 2 > left ? left : wanted, links.window));
        const segment_grid tiles(call, input.segments,
                                 oar_ceil_div(job.end - job.begin, warp_width), 16);
        // While tiles are few, the slowest sets the time, and a larger block shortens it.
        const bool few = input.segments * tiles.splits <= 2 * int64_t(limits(call).processors);
        OAR_TRY(launch(call, link_boxes<Real>, tiles.of(few ? chunk : chunk / 2), job, tiles));
        const segment_grid warps(call, input.segments,
                                 oar_ceil_div(job.end - job.begin, tree_warps), 32);
        if (job.end > job.tree_from)
            OAR_TRY(launch(call, list_by_tree<Real>, warps.of(tree_threads), job, tree, warps));
        OAR_TRY(launch(call,
                       schedule.steps ? decide_chunks<Real, true> : decide_chunks<Real, false>,
                       {input.segments, threads}, job, kept_bits));
    }
    return OAR_OK;
}

template struct grid_suppressor<float>;
template struct grid_suppressor<double>;

} // namespace gpu::nms
