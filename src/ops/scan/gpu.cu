#include "engines/scan/gpu/scan.cuh"

#include "ops/scan/args.h"

namespace {

template <typename Formula>
oar_status run(const oar_call *call) {
    return gpu::scan::run<Formula>(call, oar_scan_of(call));
}

} // namespace

#define OAR_SCAN_FORMULA(name, neutral, formula, is_sum, ...)                                      \
    namespace {                                                                                    \
    struct name##_formula {                                                                        \
        static constexpr bool adds = is_sum;                                                       \
        template <typename T>                                                                      \
        __device__ static T identity() {                                                           \
            return neutral;                                                                        \
        }                                                                                          \
        template <typename T>                                                                      \
        __device__ static T combine(T x, T y) {                                                    \
            return formula;                                                                        \
        }                                                                                          \
    };                                                                                             \
    }                                                                                              \
    OAR_GPU_KERNELS(name) = {OAR_SCAN_KERNEL(name, "gpu", run<name##_formula>), {}};
#include "ops/scan/formulas.def"
