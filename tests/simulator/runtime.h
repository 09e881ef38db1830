// As much of a CUDA-like runtime as the kit uses. All work is done by the time a call returns.
#pragma once

#include <cstdlib>
#include <cstring>

enum simError_t { simSuccess, simErrorMemoryAllocation, simErrorBadLaunch, simErrorDeadlock };
enum simMemcpyKind { simMemcpyHostToDevice, simMemcpyDeviceToHost, simMemcpyDeviceToDevice };
enum {
    simHostAllocMapped,
    simStreamNonBlocking,
    simEventDisableTiming,
    simFuncAttributeMaxDynamicSharedMemorySize
};
using simStream_t = struct simStream *;
using simEvent_t = struct simEvent *;

struct simDeviceProp {
    const char *name;
    size_t totalGlobalMem, sharedMemPerBlockOptin;
    int multiProcessorCount, l2CacheSize;
};

struct simFuncAttributes {
    size_t sharedSizeBytes;
};

// Memory is poisoned, aligned to 16 bytes, and ends within 15 bytes of a page that faults.
simError_t simMalloc(void **memory, size_t bytes);
simError_t simFree(void *memory);
simError_t simGetDeviceProperties(simDeviceProp *properties, int index);
const char *simGetErrorString(simError_t error);

template <typename T>
simError_t simAnswer(T *place, T value) {
    *place = value;
    return simSuccess;
}

inline simError_t simGetDeviceCount(int *count) { return simAnswer(count, 1); }
inline simError_t simDriverGetVersion(int *version) { return simAnswer(version, 1); }
inline simError_t simGetDevice(int *index) { return simAnswer(index, 0); }
inline simError_t simSetDevice(int) { return simSuccess; }
inline simError_t simGetLastError() { return simSuccess; }
inline simError_t simHostAlloc(void **memory, size_t bytes, int) {
    return simMalloc(memory, bytes);
}
inline simError_t simHostGetDevicePointer(void **mapped, void *memory, int) {
    return simAnswer(mapped, memory);
}
inline simError_t simStreamCreateWithFlags(simStream_t *stream, int) {
    *stream = static_cast<simStream_t>(malloc(1));
    return *stream ? simSuccess : simErrorMemoryAllocation;
}
inline simError_t simStreamDestroy(simStream_t stream) {
    free(stream);
    return simSuccess;
}
inline simError_t simStreamSynchronize(simStream_t) { return simSuccess; }
inline simError_t simStreamWaitEvent(simStream_t, simEvent_t, int) { return simSuccess; }
inline simError_t simEventCreateWithFlags(simEvent_t *event, int) {
    return simAnswer(event, simEvent_t());
}
inline simError_t simEventRecord(simEvent_t, simStream_t) { return simSuccess; }
inline simError_t simEventDestroy(simEvent_t) { return simSuccess; }
inline simError_t simFuncGetAttributes(simFuncAttributes *attributes, const void *) {
    return simAnswer(attributes, {0});
}
inline simError_t simFuncSetAttribute(const void *, int, int) { return simSuccess; }

inline simError_t simMemsetAsync(void *memory, int byte, size_t bytes, simStream_t) {
    memset(memory, byte, bytes);
    return simSuccess;
}

inline simError_t simMemcpyAsync(void *to, const void *from, size_t bytes, simMemcpyKind,
                                 simStream_t) {
    memcpy(to, from, bytes);
    return simSuccess;
}
