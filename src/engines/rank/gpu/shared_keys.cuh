// A sort of keys alone forgets the signs of zeros and the payloads of NaNs. In the stable order
// each of the two forms one run, in index order, so both runs can be copied from the input
// afterwards. The pass that makes the keys tallies them for that.
#pragma once

#include "engines/rank/gpu/stretches.cuh"

namespace gpu::rank::shared_keys {

enum { zeros, nans, before_zeros, kinds };

using parts = stretches<kinds>;

template <typename Bits>
__device__ bool is_of_kind(const key_codec &codec, key_of<Bits> key, int kind) {
    const key_of<Bits> zero = codec.key(Bits(0)), nan = codec.key(Bits(~Bits(0)));
    return kind == zeros ? key == zero : kind == nans ? key == nan : key < zero;
}

oar_status restore(const oar_call *call, const row_job &job, const parts &tallied);

} // namespace gpu::rank::shared_keys
