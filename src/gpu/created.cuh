// What a kernel that refuses its data does to the outputs. Those that the caller gave are left
// alone. Those that the call created would show what their memory held before, so they are marked.
#pragma once

#include "gpu/runtime.cuh"

namespace gpu {

// For an operator with at most `Most` outputs. It is passed to a kernel by value.
template <int Most>
struct created_outputs {
    struct {
        unsigned char *data;
        int64_t bytes;
    } spans[Most];

    static created_outputs of(const oar_call *call) {
        const oar_arg *outputs = call->args + call->op->param_count - call->op->output_count;
        created_outputs found = {};
        for (int i = 0; i < Most; i++)
            if (call->created >> i & 1)
                found.spans[i] = {static_cast<unsigned char *>(oar_tensor_data(outputs[i].output)),
                                  oar_tensor_bytes(outputs[i].output)};
        return found;
    }

    // By all threads of the grid. Sets every bit, which makes floats NaN and integers -1.
    __device__ void mark_undefined() const {
        const int64_t block = int64_t(blockIdx.y) * gridDim.x + blockIdx.x;
        const int64_t threads = int64_t(gridDim.y) * gridDim.x * blockDim.x;
#pragma unroll
        for (int i = 0; i < Most; i++)
#pragma unroll 1
            for (int64_t at = block * blockDim.x + threadIdx.x; at < spans[i].bytes; at += threads)
                spans[i].data[at] = 0xFF;
    }
};

} // namespace gpu
