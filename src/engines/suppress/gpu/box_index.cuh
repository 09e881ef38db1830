// An index of warp_width boxes, its members, that tells in five loads which ones a box may touch.
//
// Each axis of a frame is cut into warp_width bins. A word has a bit for each member. For each bin
// there are five words: the members whose x1 is in that bin or an earlier one, the same for y1, the
// members whose x2 is in that bin or a later one, the same for y2, and those whose label hashes to
// it. Any frame gives a correct index, as bins never reverse an order.
#pragma once

#include "engines/suppress/gpu/clash.cuh"

namespace gpu::nms {

// The bounds of some boxes, in shared memory.
class frame {
  public:
    // For threads numbered from 0 to at least 3, with a barrier before the first `include`.
    __device__ void clear(int thread) {
        if (thread < 4)
            least[thread] = INT32_MAX;
    }

    template <typename Real>
    __device__ void include(const box<Real> &own) {
        const float sides[] = {float(own.x1), float(own.y1), -float(own.x2), -float(own.y2)};
        if (fabsf(sides[0] + sides[2]) + fabsf(sides[1] + sides[3]) < INFINITY)
            for (int i = 0; i < 4; i++)
                atomicMin(&least[i], ordered(int(oar_f32_bits(sides[i]))));
    }

    __device__ float side(int i) const { return oar_f32_from_bits(uint32_t(ordered(least[i]))); }

  private:
    alignas(16) int least[4]; // of x1, y1, -x2 and -y2

    // Between a float's bits and an integer of the same order, in either direction.
    __device__ static int ordered(int bits) { return bits < 0 ? bits ^ INT32_MAX : bits; }
};

// Five bins: of x1, y1, x2 and y2, and of the label.
struct box_bins {
    int at[5];
};

// The first and last bin of an axis are for what lies outside the frame.
class binning {
  public:
    __device__ explicit binning(const frame &of) {
#pragma unroll
        for (int axis = 0; axis < 2; axis++) {
            origin[axis] = of.side(axis);
            const float extent = fabsf(of.side(axis + 2) + origin[axis]);
            // Not 0, which would put an infinite distance in the first bin.
            scale[axis] = __fdividef(warp_width - 2.5F, fminf(extent, 1e30F));
        }
    }

    template <typename Real, typename Label>
    __device__ box_bins operator()(const box<Real> &own, Label label) const {
        return {{bin(float(own.x1), 0), bin(float(own.y1), 1), bin(float(own.x2), 0),
                 bin(float(own.y2), 1), int(label ^ label >> 4 * sizeof label) & (warp_width - 1)}};
    }

  private:
    float origin[2], scale[2];

    __device__ int bin(float position, int axis) const {
        const float real = fmaf(position - origin[axis], scale[axis], 1);
        return int(fminf(fmaxf(real, 0), warp_width - 1));
    }
};

// In shared memory.
class box_index {
  public:
    // For a whole warp, with each lane's member.
    __device__ void build(const box_bins &member) {
#pragma unroll
        for (int kind = 0; kind < 5; kind++) {
            // Lane i builds the word of bin i. It compares i with all members' bins at once, from
            // the lowest bit up: where a bit differs, it overrules what the lower bits said.
            lane_mask holds = ~lane_mask(0);
#pragma unroll
            for (int bit = 1; bit < warp_width; bit *= 2) {
                const lane_mask theirs = port::ballot(member.at[kind] & bit);
                const lane_mask own = lane() & bit ? ~lane_mask(0) : 0, same = ~(theirs ^ own);
                const lane_mask if_different = kind < 2 ? own : kind < 4 ? theirs : 0; // <, >, ==
                holds = (same & holds) | (~same & if_different);
            }
            words[kind][lane()] = warp_bits(holds);
        }
    }

    // At least the members that have the label and touch the box. One of the two may be a core.
    __device__ lane_mask near(const box_bins &to) const {
        return words[0][to.at[2]] & words[1][to.at[3]] & words[2][to.at[0]] & words[3][to.at[1]] &
               words[4][to.at[4]];
    }

  private:
    warp_bits words[5][warp_width];
};

// The first `count` lanes, where that may be more than all or fewer than none.
__device__ inline lane_mask first_lanes(int count) {
    return count >= warp_width ? ~lane_mask(0) : (lane_mask(1) << max(count, 0)) - 1;
}

} // namespace gpu::nms
