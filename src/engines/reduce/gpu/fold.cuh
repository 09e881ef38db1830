// The GPU's reducers for folds. `Formulas` has the four of fold.h as static members, with `lane`
// and `fields`.
#pragma once

#include "engines/map/gpu/map.cuh"
#include "engines/reduce/gpu/reduce.cuh"
#include "engines/reduce/fold.h"

namespace gpu::reduce {

// It joins the states that an earlier pass has left.
template <typename Formulas>
struct fold_of_states {
    using lane = typename Formulas::lane;
    struct alignas(Formulas::fields > 2 ? 16 : sizeof(lane)) state { // its size is a power of two
        lane fields[Formulas::fields];
    };
    using element = state;
    using total = state;
    static constexpr uint32_t dtypes = OAR_DTYPE(OAR_BOOL); // any one, as none is read
    static constexpr bool rounds = std::is_floating_point_v<lane>;

    static __device__ state start() {
        state s;
        Formulas::start(s.fields);
        return s;
    }

    template <oar_dtype, typename Pack>
    static __device__ void take(const plan &, state &s, const Pack &one, int) {
        join(s, one.items[0]);
    }

    static __device__ void join(state &s, const state &t) { Formulas::join(s.fields, t.fields); }
    static __device__ total total_of(const state &s, int64_t) { return s; }

    static __device__ void put(const plan &p, int64_t output, const total &s) {
        const auto store = [&](auto value) {
            reinterpret_cast<decltype(value) *>(p.out)[output] = value;
        };
        if (p.out_dtype == OAR_DTYPE_NONE)
            return store(s);
        const lane result = Formulas::finish(s.fields, lane(p.count));
        if constexpr (std::is_same_v<lane, float>) {
            if (p.out_dtype == OAR_F16)
                return store(narrow<f16>(result));
            if (p.out_dtype == OAR_BF16)
                return store(narrow<bf16>(result));
        } else if constexpr (std::is_integral_v<lane>) {
            if (p.out_dtype <= OAR_U8)
                return store(uint8_t(p.out_dtype == OAR_BOOL ? result != 0 : result));
            if (p.out_dtype <= OAR_U32)
                return p.out_dtype <= OAR_U16 ? store(uint16_t(result)) : store(uint32_t(result));
        }
        store(result);
    }
};

template <typename Formulas, typename Bits, uint32_t Dtypes>
struct fold : fold_of_states<Formulas> {
    using base = fold_of_states<Formulas>;
    using state = typename base::state;
    using element = Bits;
    static constexpr uint32_t dtypes = Dtypes;

    // The state of `Count` elements, joined pairwise.
    template <oar_dtype Dtype, int Count>
    static __device__ __forceinline__ state state_of(const Bits *elements) {
        state s;
        if constexpr (Count > 1) {
            s = state_of<Dtype, Count / 2>(elements);
            base::join(s, state_of<Dtype, Count / 2>(elements + Count / 2));
        } else {
            map::scalar<Dtype> stored;
            map::copy_bits(stored, *elements);
            using lane = typename base::lane;
            Formulas::lift(s.fields,
                           Dtype == OAR_BOOL ? lane(*elements != 0) : lane(widen(stored)));
        }
        return s;
    }

    template <oar_dtype Dtype, int Count>
    static __device__ void take(const plan &, state &s, const pack<Bits, Count> &elements, int) {
        base::join(s, state_of<Dtype, Count>(elements.items));
    }
};

// Dtypes of one width share their kernels, in which a thread branches once on the dtype.
template <typename Formulas>
oar_status run_fold(const oar_call *call, const oar_reduction &reduction) {
    using lane = typename Formulas::lane;
    // In a lane of 64 bits, the sign of int64 makes no difference.
    constexpr uint32_t readable =
        std::is_same_v<lane, double> ? OAR_DTYPE(OAR_F64)
        : std::is_same_v<lane, float>
            ? OAR_DTYPES_FLOAT & ~OAR_DTYPE(OAR_F64)
            : (OAR_DTYPE(OAR_BOOL) | OAR_DTYPES_INTEGER) & ~OAR_DTYPE(OAR_I64);
    return for_width(reduction.x->dtype, [&](auto bits) {
        constexpr uint32_t dtypes = readable & map::of_bytes<sizeof bits>;
        oar_status status = OAR_BAD_TYPE;
        if constexpr (dtypes != 0) {
            const kernels of_states = loose_kernels_of<fold_of_states<Formulas>>();
            status = run(call, reduction, kernels_of<fold<Formulas, decltype(bits), dtypes>>(),
                         &of_states);
        }
        return status;
    });
}

} // namespace gpu::reduce
