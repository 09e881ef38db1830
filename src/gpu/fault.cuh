// How a kernel reports a bad index or count that it found in device memory. The host never waits
// for it: the error comes out of the stream's next synchronize, copy to the host or operator call.
#pragma once

#include "gpu/runtime.cuh"

namespace gpu {

// Who is told. A graph may be replayed on any stream, so its faults also name the capturing thread.
struct fault_owner {
    uint64_t stream, thread;
};

struct fault_record {
    int pending;
    oar_status status;
    fault_owner owner;
    const char *op, *format;
    long long values[3];
};

// One per device, in host memory that the device can write. Every call empties it, so it needs a
// record only for each stream that fails between two calls.
struct fault_inbox {
    static constexpr uint32_t capacity = 1024;
    int has_news;
    fault_record records[capacity];
};

// Made by fault_site_for, and passed to a kernel by value.
struct fault_site {
    fault_inbox *inbox;
    // For each record, the tag of whoever is looking at it. They are in device memory, so that a
    // million faulting threads do not all cross the bus.
    int *latches;
    const char *op, *format;
    fault_owner owner;
    int tag; // a hash of the owner, above 0
    oar_status status;

    // Only an owner's first fault is kept.
    __device__ void report(int64_t first, int64_t second = 0, int64_t third = 0) const {
#pragma unroll 1
        for (uint32_t probe = 0; probe < fault_inbox::capacity; probe++) {
            const uint32_t slot = (uint32_t(tag) + probe) % fault_inbox::capacity;
            int holder = static_cast<volatile int *>(latches)[slot];
            if (holder == 0)
                holder = atomicCAS(&latches[slot], 0, tag);
            if (holder == tag || (holder == 0 && leave_at(slot, first, second, third)))
                return;
        }
    }

    // Releases the slot's latch. False if the record is another owner's.
    __device__ bool leave_at(uint32_t slot, int64_t first, int64_t second, int64_t third) const {
        volatile fault_record &record = inbox->records[slot];
        if (!record.pending) {
            record.status = status;
            record.owner.stream = owner.stream;
            record.owner.thread = owner.thread;
            record.op = op;
            record.format = format;
            record.values[0] = first;
            record.values[1] = second;
            record.values[2] = third;
            port::store_release(&inbox->records[slot].pending, 1);
            port::store_release(&inbox->has_news, 1);
        }
        const bool is_own =
            record.owner.stream == owner.stream && record.owner.thread == owner.thread;
        port::store_release(&latches[slot], 0);
        return is_own;
    }
};

// `format` is a literal with up to three %lld, for the values reported.
fault_site fault_site_for(const oar_call *call, oar_status status, const char *format);

} // namespace gpu
