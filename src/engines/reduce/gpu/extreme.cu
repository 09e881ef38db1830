// The GPU's reducer for argmax and argmin.
#include "engines/reduce/gpu/reduce.cuh"

#include "math/key.h"

namespace gpu::reduce {
namespace {

// The greatest key wins; for argmin the keys are inverted.
template <typename Key, typename Position>
struct candidate {
    Key key;
    Position position;
};

template <typename Bits>
struct extreme {
    using key = key_of<Bits>;
    using element = Bits;
    using state = candidate<key, int>;
    using total = candidate<uint64_t, int64_t>;
    static constexpr uint32_t dtypes = map::of_bytes<sizeof(Bits)> & ~OAR_DTYPE(OAR_C64);
    static constexpr bool rounds = false;

    // The least key at position 0 is right if nothing beats it.
    static __device__ state start(const plan &) { return {0, 0}; }

    // A thread meets its elements in order, so a later one must be strictly better.
    template <oar_dtype Dtype, int Count>
    static __device__ void take(const plan &p, state &best, const pack<Bits, Count> &elements,
                                int count, int position, int step) {
        const key flip = p.least ? Bits(~Bits(0)) : 0;
        key keys[Count];
#pragma unroll
        for (int i = 0; i < Count; i++)
            keys[i] = flip ^ key(sizeof(Bits) == 8 ? oar_key64(elements.items[i], Dtype)
                                                   : oar_key32(uint32_t(elements.items[i]), Dtype));
        if constexpr (sizeof(Bits) < 4) {
            // A narrow key leaves room for its place in the pack.
            uint32_t top = 0;
#pragma unroll
            for (int i = 0; i < Count; i++)
                top = i < count ? max(top, keys[i] * Count + (Count - 1 - i)) : top;
            if (top / Count > best.key)
                best = {top / Count, position + (Count - 1 - int(top % Count)) * step};
        } else {
#pragma unroll
            for (int i = 0; i < Count; i++)
                if (i < count && keys[i] > best.key)
                    best = {keys[i], position + i * step};
        }
    }

    template <typename Candidate>
    static __device__ void join(const plan &, Candidate &best, const Candidate &other) {
        if (other.key > best.key || (other.key == best.key && other.position < best.position))
            best = other;
    }

    static __device__ total total_of(const state &best, int64_t first) {
        return {best.key, first + best.position};
    }

    static __device__ void put(const plan &p, int64_t output, const total &best) {
        if (p.out_dtype == OAR_I32)
            reinterpret_cast<int32_t *>(p.out)[output] = int32_t(best.position);
        else
            reinterpret_cast<int64_t *>(p.out)[output] = best.position;
    }
};

} // namespace

oar_status find_extreme(const oar_call *call, const oar_reduction &reduction) {
    return for_width(reduction.x->dtype, [&](auto bits) {
        return run(call, reduction, kernels_of<extreme<decltype(bits)>>(), nullptr);
    });
}

} // namespace gpu::reduce
