// The device kind `mock`: two devices whose memory has handles and no addresses, with streams,
// events, and failures on request. It checks every handle, offset and index that it is given.
#pragma once

#include "toys.h"

typedef struct mock_state {
    int live;         // blocks
    int steps;        // allocations and copies
    int failing_step; // counted from 1
    int kernel_runs, launches, async_copies, synchronizations, waits, streams, events;
    int32_t last_index;
    void *last_stream;
} mock_state;

extern mock_state mock;
extern const oar_device mock_device;

// Registers the toys and the device, whose one kernel is `magnify` for float32.
void mock_register(void);
oar_context mock_context(int32_t index);

// A new tensor on the context's place with the values of `host`.
oar_tensor mock_upload(const oar_context *context, const oar_tensor *host);
