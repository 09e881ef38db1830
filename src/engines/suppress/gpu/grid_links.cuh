// The first half of grid_nms.cuh: finding the better boxes that each box clashes with.
#pragma once

#include "engines/suppress/gpu/box_index.cuh"
#include "engines/suppress/gpu/grid_nms.cuh"
#include "engines/suppress/gpu/grid_ranking.cuh"

namespace gpu::nms {

// The ranks [begin, end) of every segment. `begin` is a multiple of `chunk`.
template <typename Real>
struct stage {
    ranked_boxes<Real> input;
    kept_ranks output;
    link_table links;
    criterion<Real> first_test;
    threshold_schedule<Real> schedule;
    int limit, begin, end;
    int tree_from; // the first rank whose list comes from the tree: a multiple of `chunk`

    __device__ int kept_before(int64_t segment) const { return begin ? output.counts[segment] : 0; }

    __device__ criterion<Real> test_after(int kept) const {
        return schedule.steps ? criterion<Real>(schedule.after(kept), first_test.variant)
                              : first_test;
    }
    // Whatever clashes in this stage clashes by this test.
    __device__ criterion<Real> link_test(int64_t segment) const {
        return test_after(kept_before(segment) + end - begin);
    }

    // A box's first quad in a table of link_table, whose next are `links.window` apart.
    __device__ quad *column(quad *table, int rows, int64_t segment, int rank) const {
        return table + segment * links.window * rows + (rank - begin);
    }
    __device__ link_table::header &header(int64_t segment, int rank) const {
        return links.headers[segment * links.window + (rank - begin)];
    }
};

// One box of a segment, ready to meet the others.
template <typename Real>
struct ranked_probe : probe<Real> {
    const int64_t *labels;
    int64_t label;

    __device__ ranked_probe(const stage<Real> &job, int64_t segment, int rank,
                            const criterion<Real> &by)
        : probe<Real>(job.input.boxes[segment * job.input.capacity + rank], by),
          labels(job.input.labels ? job.input.labels + segment * job.input.capacity : nullptr),
          label(labels ? labels[rank] : 0) {}

    __device__ bool meets(const box<Real> &other, int rank) const {
        return this->clashes(other) && (!labels || labels[rank] == label);
    }
};

constexpr int tree_threads = 256, tree_warps = tree_threads / warp_width;

template <typename Real>
using labelled_box = candidate<Real, int64_t>;

// In shared memory: warp_width boxes of consecutive ranks, and what they were found to clash with.
// Lane i of any warp speaks for member i, and all threads make each call.
template <typename Real>
class link_tile {
  public:
    __device__ void fill(const labelled_box<Real> &member, bool present,
                         const criterion<Real> &test) {
        const box<Real> &own = member.corners;
        const int64_t label = member.label;
        for (int word = warp(); word < words; word += int(blockDim.x) / warp_width)
            hits[word][lane()] = 0;
        if (warp() < 2) {
            bounds[warp()].clear(lane());
            port::sync_warp();
            if (present)
                bounds[warp()].include(own);
            port::sync_warp();
            box<Real> indexed = own;
            if (warp() == of_cores)
                indexed = probe<Real>(own, test).inner();
            indexes[warp()].build(binning(bounds[warp()])(indexed, label));
        }
        if (warp() == 0) {
            boxes[lane()] = own, labels[lane()] = label;
            used[lane()] = listed[lane()] = 0;
        }
        __syncthreads();
    }

    // Records which of some `members` a box clashes with, as their bit number `bit`.
    __device__ bool meet(const labelled_box<Real> &visitor, const criterion<Real> &test,
                         lane_mask members, int bit) {
        const box<Real> &other = visitor.corners;
        const int64_t label = visitor.label;
        const probe<Real> against(other, test);
        const binning bin(bounds[0]);
        lane_mask near = members & indexes[of_cores].near(bin(other, label)) &
                         indexes[of_boxes].near(bin(against.inner(), label));
        bool any = false;
        while (near) {
            // Lanes start at different members, so that in a crowd their atomics do not meet.
            const int member = first_lane(near & ~lanes_below() ? near & ~lanes_below() : near);
            near ^= lane_mask(1) << member;
            if (against.clashes(boxes[member]) & (labels[member] == label)) {
                atomicOr(&hits[bit / 32][member], 1U << bit % 32);
                atomicOr(&used[member], 1U << bit / 32);
                any = true;
            }
        }
        return any;
    }

    // Moves what was recorded to the ends of the lists, as ranks from `first` on, between the
    // caller's barrier and one of its own. Returns the members whose lists still have room.
    __device__ lane_mask list(const stage<Real> &job, int64_t segment, int rank, int first) {
        constexpr int most = link_table::most_listed;
        if (warp() == 0) {
            quad *ranks = job.column(job.links.earlier, most / 4, segment, rank);
            int count = listed[lane()];
            for (uint32_t left = used[lane()]; left; left &= left - 1) {
                const int word = __ffs(int(left)) - 1;
                for (uint32_t bits = hits[word][lane()]; bits && count < most;
                     bits &= bits - 1, count++)
                    ranks[count / 4 * job.links.window].items[count % 4] =
                        first + 32 * word + __ffs(int(bits)) - 1;
                hits[word][lane()] = 0;
            }
            used[lane()] = 0, listed[lane()] = count;
        }
        __syncthreads();
        return port::ballot(listed[lane()] < most);
    }

    // Writes what was recorded as the links within the chunk, between barriers as above.
    __device__ void write(const stage<Real> &job, int64_t segment, int rank, bool exists,
                          bool present) {
        const int own_bit = (rank - lane()) % chunk;
        if (warp() == 0 && exists) {
            link_table::header header = {0, 0, int16_t(present ? listed[lane()] : -1)};
            for (int bit = 0; bit < warp_width; bit += 32) {
                uint32_t &word = hits[(own_bit + bit) / 32][lane()];
                header.in_warp |= lane_mask(word >> own_bit % 32) << bit;
                word &= (1U << own_bit % 32) - 1;
            }
            quad *quads = job.column(job.links.in_chunk, link_table::chunk_quads, segment, rank);
#pragma unroll
            for (int i = 0; i < link_table::chunk_quads; i++) {
                const quad bits = {{hits[4 * i][lane()], hits[4 * i + 1][lane()],
                                    hits[4 * i + 2][lane()], hits[4 * i + 3][lane()]}};
                if (bits.items[0] | bits.items[1] | bits.items[2] | bits.items[3])
                    quads[i * job.links.window] = bits, header.quads |= 1 << i;
            }
            job.header(segment, rank) = header;
        }
        __syncthreads();
    }

  private:
    static constexpr int words = chunk / 32, of_cores = 0, of_boxes = 1;

    box<Real> boxes[warp_width];
    int64_t labels[warp_width];
    frame bounds[2]; // the same, so that two warps build their indexes side by side
    box_index indexes[2];
    uint32_t hits[words][warp_width], used[warp_width]; // a bit for each word that is not 0
    int listed[warp_width];
};

// A block indexes a tile of boxes, and all their betters look themselves up in it, best first.
template <typename Real>
__global__ void __launch_bounds__(chunk, 1)
    link_boxes(const __grid_constant__ stage<Real> job, segment_grid blocks) {
    __shared__ link_tile<Real> tile;
    const int64_t segment = blocks.segment(), base = segment * job.input.capacity;
    const int end = min(job.end, job.input.length(segment)), thread = int(threadIdx.x);
    if (job.kept_before(segment) >= job.limit)
        return;
    const criterion<Real> test = job.link_test(segment);
    // The last ranks have the most to do, so they start first.
    for (int first = ((end - 1) & -warp_width) - blocks.split() * warp_width; first >= job.begin;
         first -= blocks.splits * warp_width) {
        const int rank = first + lane(), chunk_start = first & -chunk;
        const bool present = (job.input.sources[base + rank] >= 0) & (rank < end);
        const auto load = [&](int at) -> labelled_box<Real> {
            const int64_t i = base + min(at, first + warp_width - 1);
            return {job.input.boxes[i], job.input.labels ? job.input.labels[i] : 0};
        };
        const int step = int(blockDim.x);
        int from = first < job.tree_from ? 0 : chunk_start;
        labelled_box<Real> next = load(from + thread);
        tile.fill(load(rank), present, test);
        const lane_mask members = port::ballot(present);
        for (lane_mask open = members; from < first + warp_width;) {
            const labelled_box<Real> visitor = next;
            const int other = from + thread;
            const bool is_earlier = from < chunk_start;
            next = load(other + step);
            const lane_mask worse = is_earlier ? open : members & ~first_lanes(other + 1 - first);
            const bool hit =
                worse && tile.meet(visitor, test, worse, is_earlier ? thread : other - chunk_start);
            if (is_earlier && __syncthreads_or(hit))
                open &= tile.list(job, segment, rank, from);
            from += step;
            if (!open && from < chunk_start)
                next = load((from = chunk_start) + thread);
        }
        __syncthreads();
        tile.write(job, segment, rank, rank < end, present);
    }
}

// A warp walks the tree depth first for one box. Lane i returns the i-th best rank below `end` that
// the box clashes with, or `end`. The lanes are also the walk's stack: `waiting` in lane i has the
// children still to visit at level i. Once the list is full, only nodes that can better it count.
template <typename Real>
__device__ int walk_tree(const ranked_probe<Real> &own, int end, const box_tree<Real> &tree,
                         int64_t segment) {
    const int64_t base = segment * tree.starts[tree.levels] + lane();
    int best = end, cutoff = end, level = tree.levels - 1, parent = 0;
    lane_mask waiting = 0;
    const auto node = [&] { return base + tree.starts[level] + int64_t(parent) * warp_width; };
    for (;;) {
        const int rank = tree.ranks[node()];
        const box<Real> bounds = tree.boxes[node()];
        const bool near = (rank < cutoff) & own.reaches(bounds);
        lane_mask found = port::ballot(near && (level > 0 || own.meets(bounds, rank)));
        if (level == 0 && found) {
            for (; found; found &= found - 1) { // inserts a rank into the lanes' sorted list
                const int added = port::shuffle(rank, first_lane(found));
                const int before = port::shuffle_up(best, 1);
                best = min(best, lane() == 0 ? added : max(before, added));
            }
            cutoff = port::shuffle(best, warp_width - 1);
        }
        while (!found && ++level < tree.levels) {
            parent /= warp_width;
            found = port::shuffle(waiting, level);
            if (found && cutoff < end)
                found &= port::ballot(tree.ranks[node()] < cutoff);
        }
        if (!found)
            return best;
        if (lane() == level)
            waiting = found & (found - 1);
        parent = parent * warp_width + first_lane(found);
        level--;
    }
}

template <typename Real>
__global__ void __launch_bounds__(tree_threads)
    list_by_tree(const __grid_constant__ stage<Real> job,
                 const __grid_constant__ box_tree<Real> tree, segment_grid blocks) {
    const int64_t segment = blocks.segment();
    if (job.kept_before(segment) >= job.limit)
        return;
    const criterion<Real> test = job.link_test(segment);
    for (int rank = max(job.begin, job.tree_from) + blocks.split() * tree_warps + warp();
         rank < min(job.end, job.input.length(segment)); rank += blocks.splits * tree_warps) {
        const int end = rank & -chunk;
        const int best =
            walk_tree(ranked_probe<Real>(job, segment, rank, test), end, tree, segment);
        const int listed = count_lanes(port::ballot(best < end));
        quad *list = job.column(job.links.earlier, link_table::most_listed / 4, segment, rank);
        if (best < end)
            list[lane() / 4 * job.links.window].items[lane() % 4] = best;
        if (lane() == 0 && listed > 0)
            job.header(segment, rank).listed = int16_t(listed);
    }
}

} // namespace gpu::nms
