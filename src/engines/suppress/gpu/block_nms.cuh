// Greedy NMS by one block, for use inside any kernel. It takes time in proportion to the boxes
// offered times the boxes kept, so it suits few boxes or a low limit; grid_nms.cuh has the rest.
//
//     block_suppressor<float> nms(shared, kept_memory, rule);
//     for each blockful of boxes, best first, until nms.is_full():
//         const int place = nms.offer(present, own);
//
// The block's size is a power of two, and all its threads make each call.
#pragma once

#include "engines/suppress/gpu/block_ranking.cuh"
#include "engines/suppress/gpu/box_index.cuh"

namespace gpu::nms {

// Boxes and their labels in memory that is aligned to 16 bytes.
template <typename Real, typename Label>
struct box_list {
    box<Real> *boxes;
    Label *labels;

    __host__ __device__ static constexpr size_t bytes(int64_t most) {
        return (most * (sizeof(box<Real>) + sizeof(Label)) + 15) / 16 * 16;
    }

    __device__ box_list(void *memory, int64_t most)
        : boxes(static_cast<box<Real> *>(memory)), labels(reinterpret_cast<Label *>(boxes + most)) {
    }

    __device__ candidate<Real, Label> operator[](int i) const { return {boxes[i], labels[i]}; }
    __device__ void set(int i, const candidate<Real, Label> &to) const {
        boxes[i] = to.corners, labels[i] = to.label;
    }

    __device__ bool clashes(int i, const probe<Real> &own, Label label) const {
        return (labels[i] == label) & own.clashes(boxes[i]);
    }
};

// The best boxes that are still in the running form a tile, which is decided by itself. Those that
// it keeps then strike out what they can of the rest.
template <typename Real, typename Label = int32_t>
class block_suppressor {
    using list = box_list<Real, Label>;
    using item = candidate<Real, Label>;

  public:
    // Both are multiples of 16.
    __host__ __device__ static constexpr size_t shared_bytes(int threads) {
        return sizeof(tile_state) + list::bytes(threads < tile ? threads : tile);
    }
    __host__ __device__ static constexpr size_t kept_bytes(int64_t limit) {
        return list::bytes(limit);
    }

    // Both memories are aligned to 16 bytes. That for the kept boxes may be shared or global.
    __device__ block_suppressor(void *shared, void *kept_memory, const oar_nms_rule &by)
        : state(*static_cast<tile_state *>(shared)),
          queue(&state + 1, min(int(blockDim.x), int(tile))), winners(kept_memory, by.limit),
          rule(by), test(by.threshold, by.variant), adapting(oar_nms_is_adapting(&by)) {}

    __device__ int kept() const { return count; }
    __device__ box<Real> &kept_box(int place) const { return winners.boxes[place]; }
    __device__ bool is_full() const { return count >= int(rule.limit); }

    // Takes the next boxes, best first in the threads' order, from the threads where `present`.
    // Returns the place of this thread's box among all that were kept, or -1.
    __device__ int offer(bool present, const item &own) {
        int place = adapting ? offer_singly(present, own) : -1;
        state.bounds.clear(int(threadIdx.x));
        __syncthreads();
        if (present)
            state.bounds.include(own.corners);
        if (count > 0)
            __syncthreads();
        for (int met = 0; !is_full();) {
            for (; met < count; met = min(met + tile, count))
                present = outlives(present, own, met, min(count - met, int(tile)));
            const tally slot = block_tally(present);
            if (slot.total == 0)
                break;
            // In a crowd, a small first tile saves most of the tests.
            const int size =
                count == 0 && slot.total > tile * 5 / 8 ? tile / 2 : min(slot.total, int(tile));
            const bool in_tile = present && slot.before < size;
            if (in_tile)
                queue.set(slot.before, own);
            __syncthreads();
            index(queue, 0, size);
            link_tile(size);
            __syncthreads();
            if (warp() == 0)
                settle_tile(size);
            __syncthreads();
            if (in_tile && state.places[slot.before] >= 0)
                winners.set(place = count + state.places[slot.before], own);
            present = present && !in_tile;
            count += state.added;
            if (size == slot.total)
                break;
            __syncthreads();
        }
        __syncthreads();
        return place;
    }

    // How many more boxes to rank: twice what the limit takes at the rate so far, as a second
    // ranking costs more than a long one.
    __device__ uint32_t appetite(uint32_t offered) const {
        const float need = float(int(rule.limit) - count) * float(offered + 1) / float(count + 1);
        return is_full() ? 0 : uint32_t(min(2 * need + 64, 1e9F));
    }

  private:
    static constexpr int tile = 256, tile_words = tile / warp_width; // boxes decided together

    struct alignas(16) tile_state {
        frame bounds; // of the boxes on offer
        box_index columns[tile_words];
        warp_bits blockers[tile_words][tile]; // the better boxes of the tile that each clashes with
        lane_mask kept[tile_words];
        int16_t places[tile]; // among the tile's kept boxes, or -1
        int added;
    };

    tile_state &state;
    list queue, winners;
    oar_nms_rule rule;
    criterion<Real> test;
    bool adapting;
    int count = 0;

    // Makes the columns an index of up to a tile of boxes, and ends with a barrier.
    __device__ void index(const list &of, int first, int size) const {
#pragma unroll 1
        for (int column = warp(); column * warp_width < size;
             column += int(blockDim.x) / warp_width) {
            const item own = of[first + min(column * warp_width + lane(), size - 1)];
            state.columns[column].build(binning(state.bounds)(own.corners, own.label));
        }
        __syncthreads();
    }

    // Whether this thread's box is present, and clashes with none of some kept boxes.
    __device__ bool outlives(bool present, const item &own, int first, int size) const {
        index(winners, first, size);
        if (present) {
            const probe<Real> against(own.corners, test);
            const box_bins bins = binning(state.bounds)(against.inner(), own.label);
#pragma unroll 1
            for (int base = 0; base < size && present; base += warp_width) {
                lane_mask near =
                    state.columns[base / warp_width].near(bins) & first_lanes(size - base);
                for (; near && present; near &= near - 1)
                    present = !winners.clashes(first + base + first_lane(near), against, own.label);
            }
        }
        if (first + size < count)
            __syncthreads();
        return present;
    }

    // Fills `blockers`. The tile's pairs of boxes form a triangle of squares, warp_width on a side,
    // which the warps share. If there are warps to spare, each square is cut into 2 or 4 pieces of
    // whole bytes.
    __device__ void link_tile(int size) const {
        const int rows = (size + warp_width - 1) / warp_width, pairs = rows * (rows + 1) / 2;
        const int warps = int(blockDim.x) / warp_width;
        const int part_bits = (2 * pairs <= warps) + (4 * pairs <= warps && warp_width > 16);
        const int width = warp_width >> part_bits;
#pragma unroll 1
        for (int piece = warp(); piece < pairs << part_bits; piece += warps) {
            int row = 0, column = piece >> part_bits; // row r of the triangle has r + 1 squares
            while (column > row)
                column -= ++row;
            const int at = row * warp_width + lane(), base = column * warp_width;
            if (at >= size)
                continue;
            const int low = piece * width % warp_width;
            const item own = queue[at];
            const probe<Real> against(own.corners, test);
            lane_mask near =
                state.columns[column].near(binning(state.bounds)(against.inner(), own.label));
            lane_mask found = 0;
            near &= first_lanes(min(at - base, low + width)) & ~first_lanes(low);
            for (; near; near &= near - 1)
                if (queue.clashes(base + first_lane(near), against, own.label))
                    found |= near & -near; // its lowest bit
#pragma unroll 1
            for (int bit = low; bit < low + width; bit += 8)
                reinterpret_cast<uint8_t *>(&state.blockers[column][at])[bit / 8] =
                    uint8_t(found >> bit);
        }
    }

    // For one warp. Decides the tile a row at a time, and gives its kept boxes their places.
    __device__ void settle_tile(int size) const {
        const int room = int(rule.limit) - count;
        int added = 0;
#pragma unroll 1
        for (int row = 0; row * warp_width < size; row++) {
            const int at = row * warp_width + lane();
            lane_mask blockers = 0;
#pragma unroll
            for (int column = 0; column < tile_words - 1; column++)
                blockers |= column < row ? state.blockers[column][at] & state.kept[column] : 0;
            const bool alive = at < size && !blockers;
            const lane_mask keep = settle_warp(alive, state.blockers[row][at], 0);
            const int place = added + count_lanes(keep & lanes_below());
            state.places[at] = int16_t((keep >> lane() & 1) && place < room ? place : -1);
            if (lane() == 0)
                state.kept[row] = keep;
            added += count_lanes(keep);
            port::sync_warp();
        }
        if (lane() == 0)
            state.added = min(added, room);
    }

    // While the threshold falls with each kept box, boxes are kept one at a time. Those that are
    // decided here cease to be present.
    __device__ int offer_singly(bool &present, const item &own) {
        const probe<Real> touch(own.corners, {0, rule.variant});
        oar_nms_rule now = rule;
        now.threshold = test.threshold;
        Real worst = 0;
        int place = -1;
        for (int met = 0; oar_nms_is_adapting(&now) && !is_full(); oar_nms_adapt(&now)) {
            for (int i = met; i < count && present; i++) {
                if (!touch.reaches(winners.boxes[i]) || !winners.clashes(i, touch, own.label))
                    continue;
                const Real iou = touch.iou(winners.boxes[i]);
                worst = max(worst, iou >= 0 ? iou : 1); // NaN: boxes without area that clash
            }
            present = present && worst <= Real(now.threshold);
            const tally turn = block_tally(present);
            if (present && turn.before == 0)
                winners.set(place = count, own), present = false;
            __syncthreads();
            if (turn.total == 0)
                break;
            met = count++;
        }
        test = {now.threshold, now.variant};
        adapting = oar_nms_is_adapting(&now);
        return place;
    }
};

} // namespace gpu::nms
