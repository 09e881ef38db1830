#include "runtime.h"

#include <sys/mman.h>

#include "port_sim.cuh"
#include "block.h"
#include "math/half.h"

namespace {

constexpr size_t page = 4096, device_bytes = size_t(8) << 30;

// Stands just before the memory given out.
struct alignas(16) mapping {
    char *start;
    size_t bytes;
};

size_t round_up(size_t bytes, size_t step) { return (bytes + step - 1) / step * step; }

} // namespace

simError_t simMalloc(void **memory, size_t bytes) {
    if (bytes > device_bytes)
        return simErrorMemoryAllocation;
    bytes = round_up(bytes, 16);
    const size_t usable = round_up(bytes + sizeof(mapping), page);
    void *start =
        mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return simErrorMemoryAllocation;
    char *guard = static_cast<char *>(start) + usable;
    mprotect(guard, page, PROT_NONE);
    *memory = memset(guard - bytes, 0xA5, bytes);
    static_cast<mapping *>(*memory)[-1] = {static_cast<char *>(start), usable + page};
    return simSuccess;
}

simError_t simFree(void *memory) {
    const mapping whole = static_cast<mapping *>(memory)[-1];
    munmap(whole.start, whole.bytes);
    return simSuccess;
}

simError_t simGetDeviceProperties(simDeviceProp *properties, int) {
    return simAnswer(properties, {"a GPU simulated on the CPU", device_bytes, sim::max_shared_bytes,
                                  4, 1 << 20});
}

const char *simGetErrorString(simError_t error) {
    switch (error) {
    case simErrorMemoryAllocation: return "out of memory";
    case simErrorBadLaunch: return "the block's threads or shared memory are out of range";
    case simErrorDeadlock: return "the lanes of a warp wait at different barriers";
    default: return "no error";
    }
}

float port::f16_to_float(uint16_t bits) { return oar_f16_to_f32(bits); }
uint16_t port::float_to_f16(float x) { return oar_f32_to_f16(x); }
