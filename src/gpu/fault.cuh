// How a kernel reports a bad index or count that it found in device memory. The host never waits
// for it: the error comes out of the device's next synchronize, copy to the host or operator call.
#pragma once

#include "gpu/runtime.cuh"

namespace gpu {

// One per device, in host memory that the device can write. It keeps the first fault only.
struct fault_record {
    int pending;
    oar_status status;
    const char *op, *format;
    long long values[3];
};

// Made by fault_site_for, and passed to a kernel by value.
struct fault_site {
    fault_record *record;
    int *latch; // in device memory, so that a million faulting threads do not all cross the bus
    const char *op, *format;
    oar_status status;

    __device__ void report(int64_t first, int64_t second = 0, int64_t third = 0) const {
        if (*static_cast<volatile int *>(latch) != 0 || atomicCAS(latch, 0, 1) != 0)
            return;
        volatile fault_record *shared = record;
        if (!shared->pending) {
            shared->status = status;
            shared->op = op;
            shared->format = format;
            shared->values[0] = first;
            shared->values[1] = second;
            shared->values[2] = third;
            port::store_release(&record->pending, 1);
        }
        port::store_release(latch, 0);
    }
};

// `format` is a literal with up to three %lld, for the values reported.
fault_site fault_site_for(const oar_call *call, oar_status status, const char *format);

} // namespace gpu
