// The host's side of faults: it keeps each until its stream asks, or the process ends.
#pragma once

#include "gpu/fault.cuh"

namespace gpu::fault_log {

// Once for each device, which is current. `latches` are fault_inbox::capacity zeros in its memory.
void open(int index, fault_inbox *inbox, fault_inbox *inbox_on_device, int *latches);

// The error for the stream's first fault, once. A thread that `has_waited` for a stream is also
// told of faults in the graphs that it captured.
oar_status take(int index, runtime_stream queue, bool has_waited);

// For a stream that is about to be destroyed, as a new one may get its handle.
void disown(int index, runtime_stream queue);

} // namespace gpu::fault_log
