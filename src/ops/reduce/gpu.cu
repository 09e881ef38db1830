#include "engines/reduce/gpu/fold.cuh"

#include "ops/reduce/args.h"

#define LANE_TEMPLATE "ops/reduce/folds_tmpl.h"
#include "math/for_scalars.h"
#define LANE_TEMPLATE "ops/reduce/folds_tmpl.h"
#include "math/for_unsigned.h"

namespace {

// `Integers` is void for a fold of floats.
template <typename Floats, typename Doubles, typename Integers = void>
oar_status run_fold(const oar_call *call) {
    oar_reduction reduction = oar_reduction_of(call, false);
    oar_tensor converted;
    OAR_TRY(oar_fold_convert(call, gpu::map::convert, &reduction, &converted));
    const oar_dtype lane = oar_fold_lane(reduction.out->dtype);
    if constexpr (!std::is_void_v<Integers>)
        if (lane == OAR_U64)
            return gpu::reduce::run_fold<Integers>(call, reduction);
    return lane == OAR_F32 ? gpu::reduce::run_fold<Floats>(call, reduction)
                           : gpu::reduce::run_fold<Doubles>(call, reduction);
}

template <bool Least>
oar_status run_extreme(const oar_call *call) {
    return gpu::reduce::find_extreme(call, oar_reduction_of(call, Least));
}

} // namespace

OAR_GPU_KERNELS(argmax) = {OAR_REDUCE_KERNEL(argmax, "gpu", run_extreme<false>), {}};
OAR_GPU_KERNELS(argmin) = {OAR_REDUCE_KERNEL(argmin, "gpu", run_extreme<true>), {}};

#define FORMULAS(name, suffix, type, count)                                                        \
    struct name##_##suffix {                                                                       \
        using lane = type;                                                                         \
        static constexpr int fields = count;                                                       \
        static __device__ void start(lane *s) { oar_##name##_start_##suffix(s); }                  \
        static __device__ void lift(lane *s, lane x) { oar_##name##_lift_##suffix(s, x); }         \
        static __device__ void join(lane *s, const lane *t) { oar_##name##_join_##suffix(s, t); }  \
        static __device__ lane finish(const lane *s, lane n) {                                     \
            return oar_##name##_finish_##suffix(s, n);                                             \
        }                                                                                          \
    };
#define OAR_FOLD(name, lanes, fields, ...)                                                         \
    namespace {                                                                                    \
    FORMULAS(name, f32, float, fields)                                                             \
    FORMULAS(name, f64, double, fields)                                                            \
    OAR_ON_INTEGERS(lanes, FORMULAS(name, u64, uint64_t, fields))                                  \
    }                                                                                              \
    OAR_GPU_KERNELS(name) = {                                                                      \
        OAR_REDUCE_KERNEL(                                                                         \
            name, "gpu", (run_fold<name##_f32, name##_f64 OAR_ON_INTEGERS(lanes, , name##_u64)>)), \
        {}};
#include "ops/reduce/folds.def"
