// Adds a block's sums of floats to their elements, where each four neighbouring slots belong to
// neighbouring elements.
#pragma once

#include "slots.cuh"

namespace put {

// Where four elements begin in the output. With a `count` below four, only so many exist.
struct span {
    uint32_t place;
    int count;
};

// `SpanOf` gives the span that begins at a slot. Making this loads the first elements, which can
// then arrive while the sums are finished.
template <typename T, typename SpanOf>
struct sums_in_fours {
    using four = gpu::pack<T, 4>;
    static constexpr int batch = 2;

    const T *arr;
    uint32_t slots;
    SpanOf span_of;
    four selves[batch] = {};

    __device__ sums_in_fours(const T *from, uint32_t slot_count, SpanOf spans)
        : arr(from), slots(slot_count), span_of(spans) {
        load(4 * threadIdx.x);
    }

    static __device__ bool is_whole(const T *data, span s) {
        return s.count >= 4 && reinterpret_cast<uintptr_t>(data + s.place) % alignof(four) == 0;
    }

    __device__ void load(uint32_t first) {
#pragma unroll
        for (int i = 0; i < batch; i++) {
            const span s = span_of(first + 4 * i * blockDim.x);
            if (is_whole(arr, s)) {
                selves[i] = *reinterpret_cast<const four *>(arr + s.place);
                continue;
            }
#pragma unroll
            for (int k = 0; k < 4; k++)
                if (k < s.count)
                    selves[i].items[k] = arr[s.place + k];
        }
    }

    __device__ void write(const add_floats<T> &rule, T *out) {
        for (uint32_t first = 4 * threadIdx.x; first < slots;) {
#pragma unroll
            for (int i = 0; i < batch; i++, first += 4 * blockDim.x) {
                const span s = span_of(first);
                if (s.count <= 0)
                    continue;
                const four results = rule.added_to(selves[i], first);
                if (is_whole(out, s)) {
                    *reinterpret_cast<four *>(out + s.place) = results;
                    continue;
                }
#pragma unroll
                for (int k = 0; k < 4; k++)
                    if (k < s.count)
                        out[s.place + k] = results.items[k];
            }
            if (first < slots)
                load(first);
        }
    }
};

} // namespace put
