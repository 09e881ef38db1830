// Joins inputs of any strides in one launch, an element at a time. All share the result's extents
// but one, so an input costs the host little, and stores are whole however narrow the inputs are.
#pragma once

#include "engines/copy/gpu/copy.cuh"

#include "args.h"

namespace movement {

constexpr int picked_axes = 4, picked_elements = 4; // the latter for each thread

// Strides are in elements, modulo 2^32, and the innermost axis comes first.
struct picked_input {
    const char *source;
    uint32_t strides[picked_axes];
    uint32_t origin; // the offset that the strides count from
    uint32_t first;  // along the joined axis
};

template <int Capacity>
struct picked_inputs {
    gpu::divisor<uint32_t> extents[picked_axes - 1];
    int32_t strides[picked_axes]; // of the result
    uint32_t joined[picked_axes]; // 1 for that axis, and 0 for the others
    uint32_t elements;
    int count;
    picked_input inputs[Capacity];
};

template <typename Element, int Capacity>
__global__ void __launch_bounds__(block_threads)
    pick_elements(const __grid_constant__ picked_inputs<Capacity> all, char *target) {
    // Lanes that read different parameters take turns; in shared memory they need not.
    __shared__ picked_input inputs[Capacity];
    if (int(threadIdx.x) < all.count)
        inputs[threadIdx.x] = all.inputs[threadIdx.x];
    __syncthreads();
    constexpr uint32_t round = picked_elements * block_threads;
    for (uint32_t first = blockIdx.x * round + threadIdx.x; first < all.elements;
         first += gridDim.x * round) {
        uint32_t at[picked_elements][picked_axes], along[picked_elements] = {};
        int own[picked_elements] = {};
#pragma unroll
        for (int i = 0; i < picked_elements; i++) {
            uint32_t rest = min(first + i * block_threads, all.elements - 1);
#pragma unroll
            for (int a = 0; a < picked_axes - 1; a++) {
                at[i][a] = all.extents[a].remainder(rest);
                rest = all.extents[a].quotient(rest);
            }
            at[i][picked_axes - 1] = rest;
#pragma unroll
            for (int a = 0; a < picked_axes; a++)
                along[i] += at[i][a] * all.joined[a];
        }
#pragma unroll 1
        for (int left = all.count; left > 1; left -= left / 2) {
#pragma unroll
            for (int i = 0; i < picked_elements; i++)
                own[i] += inputs[own[i] + left / 2].first <= along[i] ? left / 2 : 0;
        }
        Element elements[picked_elements];
        int32_t places[picked_elements] = {};
#pragma unroll
        for (int i = 0; i < picked_elements; i++) {
            const picked_input &input = inputs[own[i]];
            uint32_t from = input.origin;
#pragma unroll
            for (int a = 0; a < picked_axes; a++) {
                from += at[i][a] * input.strides[a];
                places[i] += int32_t(at[i][a]) * all.strides[a];
            }
            elements[i] = reinterpret_cast<const Element *>(input.source)[int32_t(from)];
        }
#pragma unroll
        for (int i = 0; i < picked_elements; i++)
            if (first + i * block_threads < all.elements)
                reinterpret_cast<Element *>(target)[places[i]] = elements[i];
    }
}

// The axes of the result that matter, innermost first.
struct picked_layout {
    int rank, joined; // the latter is one of the places in `axes`
    int axes[OAR_MAX_RANK];
};

// False if the inputs do not suit, or are large enough to repay a copy for each.
inline bool plan_picking(const oar_call *call, const oar_concat_args &args, int axis,
                         picked_layout &layout) {
    constexpr int64_t most_stride = INT32_MAX / picked_axes, sector_bytes = 32;
    const oar_tensor *out = args.out.output;
    const int64_t size = oar_element_bytes(out->dtype), elements = oar_tensor_count(out);
    layout = {};
    for (int a = out->rank - 1; a >= 0; a--) {
        layout.joined = a == axis ? layout.rank : layout.joined;
        if (a == axis || out->shape[a] > 1)
            layout.axes[layout.rank++] = a;
    }
    if (layout.rank > picked_axes || out->dtype >= OAR_C64 || elements > most_stride)
        return false;
    bool scattered = false;
    for (int32_t i = 0; i < args.x.count; i++) {
        const oar_tensor &x = args.x.tensor[i];
        for (int a = 0; a < x.rank; a++)
            if (oar_min_i64(oar_abs_i64(x.strides[a]), INT32_MAX) * (x.shape[a] - 1) > most_stride)
                return false;
        scattered |= x.shape[layout.axes[0]] > 1 &&
                     oar_abs_i64(x.strides[layout.axes[0]]) * size >= sector_bytes;
    }
    // Separate copies would write the sectors at the ends of short rows in parts. Bytes and
    // scattered elements are slow to pick, so their rows must be shorter to gain.
    const int64_t short_bytes = size > 1 && !scattered ? 512 : OAR_CONCAT_NARROW_BYTES;
    const bool narrow = oar_tensor_extent(out, axis, out->rank) * size < short_bytes * args.x.count;
    // This kernel moves so many elements in the 4 us that an input's own launch would cost the
    // host: HWC images of 640 x 640 are still picked, and channels-last maps of 1.6M elements are
    // not.
    const int64_t per_launch = scattered ? 500000 : 1500000;
    const bool few = elements <= per_launch * args.x.count;
    return oar_route(call, "concat.pick", narrow || few);
}

template <int Capacity>
oar_status launch_picking(const oar_call *call, const oar_concat_args &args,
                          const picked_layout &layout) {
    static_assert(Capacity <= block_threads);
    const oar_tensor *out = args.out.output;
    const int axis = layout.axes[layout.joined], size = oar_element_bytes(out->dtype);
    const auto kernel = size == 1   ? pick_elements<uint8_t, Capacity>
                        : size == 2 ? pick_elements<uint16_t, Capacity>
                        : size == 4 ? pick_elements<uint32_t, Capacity>
                                    : pick_elements<uint64_t, Capacity>;
    char *target = gpu::data<char>(out);
    for (int32_t i = 0; i < args.x.count;) {
        picked_inputs<Capacity> all = {};
        int64_t length = 0, elements = 1;
        for (; i < args.x.count && all.count < Capacity; i++) {
            const oar_tensor &x = args.x.tensor[i];
            if (x.shape[axis] == 0)
                continue;
            picked_input &input = all.inputs[all.count++];
            input = {gpu::data<const char>(&x),
                     {},
                     0 - uint32_t(length) * uint32_t(x.strides[axis]),
                     uint32_t(length)};
            for (int a = 0; a < layout.rank; a++)
                input.strides[a] = uint32_t(x.strides[layout.axes[a]]);
            length += x.shape[axis];
        }
        if (length == 0)
            break;
        for (int a = 0; a < picked_axes; a++) {
            const int64_t extent = a == layout.joined ? length
                                   : a < layout.rank  ? out->shape[layout.axes[a]]
                                                      : 1;
            if (a < picked_axes - 1)
                all.extents[a] = gpu::divisor<uint32_t>(extent);
            all.strides[a] = int32_t(out->strides[layout.axes[a]]);
            elements *= extent;
        }
        all.elements = uint32_t(elements);
        all.joined[layout.joined] = 1;
        const int64_t blocks = oar_min_i64(oar_ceil_div(elements, picked_elements * block_threads),
                                           6 * int64_t(gpu::limits(call).processors));
        OAR_TRY(gpu::launch(call, kernel, {blocks, block_threads}, all, target));
        target += length * out->strides[axis] * size;
    }
    return OAR_OK;
}

} // namespace movement
