#pragma once

#include "engines/copy/gpu/copy.cuh"

namespace movement {

// Queues copies, of which the small ones share launches.
class copy_batch {
  public:
    explicit copy_batch(const oar_call *call) : call_(call) {}
    oar_status add(const oar_tensor *source, const oar_tensor *target);
    oar_status flush();

    static constexpr int most_copies = 34, most_axes = 4;
    struct entry {
        const char *source;
        char *target;
        uint32_t count, rows; // all the units; or for tiles, the extents of the first two axes
        uint8_t unit, rank;
        uint8_t row_bits; // a tile has 2^row_bits rows; 0 without tiles
        struct {
            gpu::divisor<uint32_t> extent;
            int32_t from, to;
        } axes[most_axes];
    };
    struct table {
        int count;
        uint32_t first_blocks[most_copies];
        entry copies[most_copies];
    };

  private:
    const oar_call *call_;
    gpu::grid grid_ = {0, block_threads};
    table table_ = {};
};

} // namespace movement
