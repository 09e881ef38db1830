// Several arrays in one piece of workspace, as each allocation costs about as much as a launch.
#pragma once

#include "gpu/kernel.cuh"

namespace gpu {

class arena {
  public:
    // Runs layout(arena &) twice: to measure what it takes, and to hand that out.
    template <typename Layout>
    static oar_status divide(const oar_call *call, Layout layout) {
        arena measuring, giving;
        layout(measuring);
        OAR_WORKSPACE(call, giving.memory, measuring.used);
        layout(giving);
        return OAR_OK;
    }

    template <typename T>
    void take(T *&array, int64_t count) {
        if (memory)
            array = reinterpret_cast<T *>(memory + used);
        used += oar_round_up(count * int64_t(sizeof(T)), 128);
    }

  private:
    char *memory = nullptr;
    int64_t used = 0;
};

} // namespace gpu
