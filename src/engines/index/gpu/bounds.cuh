// Keeps a kernel from writing anything if an index in device memory is out of range.
#pragma once

#include "gpu/kernel.cuh"

#include "engines/index/indices.h"

namespace gpu {

template <typename Index>
constexpr Index no_index = ~Index(0);

struct index_guard {
    oar_index_list list; // what each block checks for itself
    const int *failed;   // or the verdict of an earlier launch
    fault_site fault;

    __device__ void report(int64_t index) const { fault.report(index, list.extent); }

    // The positions that the indices at `at` name, negative ones counting from the end. A bad index
    // is reported and gives no_index.
    template <typename Offset, typename Index, int Count>
    __device__ void load(const Offset (&at)[Count], Index (&positions)[Count]) const {
        int64_t indices[Count];
        const auto load_from = [&](const auto *data) {
#pragma unroll
            for (int i = 0; i < Count; i++)
                indices[i] = data[at[i]];
        };
        list.dtype == OAR_I32 ? load_from(static_cast<const int32_t *>(list.data))
                              : load_from(static_cast<const int64_t *>(list.data));
        bool plain = true;
#pragma unroll
        for (int i = 0; i < Count; i++) {
            plain &= uint64_t(indices[i]) < uint64_t(list.extent);
            positions[i] = Index(indices[i]);
        }
        if (plain)
            return;
        int64_t worst = 0;
        bool bad = false;
#pragma unroll
        for (int i = 0; i < Count; i++) {
            const uint64_t position = oar_wrap_index(indices[i], list.extent);
            positions[i] = Index(position);
            if (position >= uint64_t(list.extent))
                bad = true, worst = indices[i], positions[i] = no_index<Index>;
        }
        if (bad)
            report(worst);
    }

    // Every thread of the block must call this, and gets the same answer.
    __device__ bool passes() const {
        if (list.count == 0)
            return !failed || *failed == 0;
        int64_t worst = list.least;
        bool bad = false;
#pragma unroll 4
        for (int i = int(threadIdx.x); i < int(list.count); i += int(blockDim.x)) {
            const int64_t index = oar_load_index(list.data, list.dtype, i);
            if (!oar_index_fits(index, list.least, list.extent))
                bad = true, worst = index;
        }
        if (bad)
            report(worst);
        return !__syncthreads_or(bad);
    }
};

// Lets everything pass, for a kernel that checks each index as it uses it.
inline index_guard open_guard(const oar_call *call, oar_index_list list) {
    list.count = 0;
    return {list, nullptr, fault_site_for(call, OAR_BAD_INDEX, list.message)};
}

// For a kernel of about `blocks` blocks. A short list costs no launch and no workspace.
oar_status guard_indices(const oar_call *call, const oar_index_list &list, int64_t blocks,
                         index_guard *guard);

// Guards only an output that the caller gave. A new one holds nothing that could be lost.
inline oar_status guard_given_output(const oar_call *call, const oar_index_list &list,
                                     int64_t blocks, index_guard *guard) {
    if (!call->created)
        return guard_indices(call, list, blocks, guard);
    *guard = open_guard(call, list);
    return OAR_OK;
}

} // namespace gpu
