// The GPU's reducers for folds. To keep the kernels few, each reducer serves several kinds of fold
// and all dtypes of one width. It branches on those for each pack, and all threads go the same way.
#pragma once

#include "engines/reduce/gpu/reduce.cuh"

#include "math/log.h"

#define OAR_DEVICE static __device__ __forceinline__
OAR_DEVICE float oar_magnitude_f32(float x) { return fabsf(x); }
OAR_DEVICE double oar_magnitude_f64(double x) { return fabs(x); }
OAR_DEVICE float oar_root_f32(float x) { return sqrtf(x); }
OAR_DEVICE double oar_root_f64(double x) { return sqrt(x); }
OAR_DEVICE float oar_quick_exp_f32(float x) { return __expf(x); }
OAR_DEVICE double oar_quick_exp_f64(double x) { return exp(x); }
OAR_DEVICE float oar_quick_divide_f32(float x, float y) { return __fdividef(x, y); }
OAR_DEVICE double oar_quick_divide_f64(double x, double y) { return x / y; }
OAR_DEVICE uint32_t oar_signed_max_u32(uint32_t a, uint32_t b) {
    return max(int32_t(a), int32_t(b));
}
OAR_DEVICE uint64_t oar_signed_max_u64(uint64_t a, uint64_t b) {
    return max(int64_t(a), int64_t(b));
}
OAR_DEVICE uint32_t oar_is_set_u32(uint32_t x) { return x != 0; }
OAR_DEVICE uint64_t oar_is_set_u64(uint64_t x) { return x != 0; }

// These formulas call the device's own functions, so the host has none of them.
#pragma push_macro("OAR_SHARED")
#undef OAR_SHARED
#define OAR_SHARED __attribute__((unused)) OAR_DEVICE
#define LANE_TEMPLATE "engines/reduce/folds_tmpl.h"
#include "math/for_scalars.h"
#define LANE_TEMPLATE "engines/reduce/folds_tmpl.h"
#include "math/for_unsigned.h"
#pragma pop_macro("OAR_SHARED")

namespace gpu::reduce {

// Makes `name(s, ...)` call the formula for the lanes of the state `s`.
// NOLINTBEGIN(bugprone-macro-parentheses): a type
#define OAR_FORMULA(name, suffix, lane)                                                            \
    template <typename... Rest>                                                                    \
    __device__ __forceinline__ auto name(lane *s, Rest... rest) {                                  \
        return oar_##name##_##suffix(s, rest...);                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)
#define OAR_OF_FLOATS(name) OAR_FORMULA(name, f32, float) OAR_FORMULA(name, f64, double)
#define OAR_OF_INTEGERS(name) OAR_FORMULA(name, u32, uint32_t) OAR_FORMULA(name, u64, uint64_t)
#define OAR_OF_NUMBERS(name) OAR_OF_FLOATS(name) OAR_OF_INTEGERS(name)
// clang-format off
OAR_OF_NUMBERS(sum_start) OAR_OF_NUMBERS(sum_lift) OAR_OF_NUMBERS(sum_join) OAR_OF_NUMBERS(sum_finish)
OAR_OF_NUMBERS(product_start) OAR_OF_NUMBERS(product_lift) OAR_OF_NUMBERS(product_join)
OAR_OF_FLOATS(magnitudes_lift) OAR_OF_FLOATS(squares_lift) OAR_OF_FLOATS(powers_lift)
OAR_OF_FLOATS(deviations_start) OAR_OF_FLOATS(deviations_lift) OAR_OF_FLOATS(deviations_join)
OAR_OF_FLOATS(log_sum_exp_start) OAR_OF_FLOATS(log_sum_exp_lift) OAR_OF_FLOATS(log_sum_exp_join)
OAR_OF_FLOATS(log_sum_exp_finish)
OAR_OF_INTEGERS(count_lift)
OAR_OF_INTEGERS(bound_start) OAR_OF_INTEGERS(bound_lift) OAR_OF_INTEGERS(bound_join)
OAR_OF_INTEGERS(bound_finish)
    // clang-format on

    // Sums and products of floats.
    template <typename Lane>
    struct float_folds {
    using lane = Lane;
    static constexpr int fields = 1;

    OAR_DEVICE void start(lane *s, const oar_fold &f) {
        f.kind == OAR_FOLD_PRODUCT ? product_start(s) : sum_start(s);
    }
    OAR_DEVICE void lift(lane *s, const lane *x, int most, int count, const oar_fold &f) {
        if (f.kind == OAR_FOLD_SUM)
            sum_lift(s, x, most, count, &f);
        else if (f.kind == OAR_FOLD_SQUARES)
            squares_lift(s, x, most, count, &f);
        else if (f.kind == OAR_FOLD_MAGNITUDES)
            magnitudes_lift(s, x, most, count, &f);
        else
            product_lift(s, x, most, count, &f);
    }
    OAR_DEVICE void join(lane *s, const lane *t, const oar_fold &f) {
        f.kind == OAR_FOLD_PRODUCT ? product_join(s, t) : sum_join(s, t);
    }
    OAR_DEVICE lane finish(lane *s, const oar_fold &f) {
        return f.kind == OAR_FOLD_PRODUCT ? s[0] : sum_finish(s, &f);
    }
};

// The folds whose sums are relative to a further field.
template <typename Lane>
struct shifted_folds {
    using lane = Lane;
    static constexpr int fields = 4;

    OAR_DEVICE void start(lane *s, const oar_fold &f) {
        deviations_start(s);
        if (f.kind != OAR_FOLD_DEVIATIONS)
            log_sum_exp_start(s);
    }
    OAR_DEVICE void lift(lane *s, const lane *x, int most, int count, const oar_fold &f) {
        f.kind == OAR_FOLD_DEVIATIONS ? deviations_lift(s, x, most, count, &f)
                                      : log_sum_exp_lift(s, x, most, count, &f);
    }
    OAR_DEVICE void join(lane *s, const lane *t, const oar_fold &f) {
        f.kind == OAR_FOLD_DEVIATIONS ? deviations_join(s, t) : log_sum_exp_join(s, t);
    }
    OAR_DEVICE lane finish(lane *s, const oar_fold &f) {
        return f.kind == OAR_FOLD_DEVIATIONS ? sum_finish(s, &f) : log_sum_exp_finish(s, &f);
    }
};

// The same with powers, whose long formula the kernels for packs are spared.
template <typename Lane>
struct shifted_folds_and_powers : shifted_folds<Lane> {
    OAR_DEVICE void lift(Lane *s, const Lane *x, int most, int count, const oar_fold &f) {
        f.kind == OAR_FOLD_POWERS ? powers_lift(s, x, most, count, &f)
                                  : shifted_folds<Lane>::lift(s, x, most, count, f);
    }
};

// The first of them alone, whose kernels are half as long.
struct deviations_only {
    using lane = float;
    static constexpr int fields = 4;

    OAR_DEVICE void start(lane *s, const oar_fold &) { deviations_start(s); }
    OAR_DEVICE void lift(lane *s, const lane *x, int most, int count, const oar_fold &f) {
        deviations_lift(s, x, most, count, &f);
    }
    OAR_DEVICE void join(lane *s, const lane *t, const oar_fold &) { deviations_join(s, t); }
    OAR_DEVICE lane finish(lane *s, const oar_fold &f) { return sum_finish(s, &f); }
};

// The folds whose state is an integer.
struct integer_folds {
    using lane = uint64_t;
    static constexpr int fields = 1;

    OAR_DEVICE void start(lane *s, const oar_fold &f) {
        f.kind == OAR_FOLD_BOUND     ? bound_start(s)
        : f.kind == OAR_FOLD_PRODUCT ? product_start(s)
                                     : sum_start(s);
    }
    OAR_DEVICE void join(lane *s, const lane *t, const oar_fold &f) {
        f.kind == OAR_FOLD_BOUND     ? bound_join(s, t)
        : f.kind == OAR_FOLD_PRODUCT ? product_join(s, t)
                                     : sum_join(s, t);
    }
    // A bound is moved down from the top of its lane.
    OAR_DEVICE lane finish(lane *s, const oar_fold &f) {
        const int unused_bits = __ffsll(int64_t(f.keys.kept)) - 1;
        return f.kind == OAR_FOLD_BOUND ? bound_finish(s, &f) >> unused_bits : s[0];
    }
};

// It joins the states that an earlier pass has left.
template <typename Folds>
struct fold_of_states {
    using lane = typename Folds::lane;
    using state = pack<lane, Folds::fields>;
    using element = state;
    using total = state;
    static constexpr uint32_t dtypes = OAR_DTYPE(OAR_BOOL); // any one, as no constant is needed
    static constexpr bool rounds = std::is_floating_point_v<lane>;

    OAR_DEVICE state start(const plan &p) {
        state s;
        Folds::start(s.items, p.fold);
        return s;
    }

    template <oar_dtype, int Most>
    OAR_DEVICE void take(const plan &p, state &s, const pack<state, Most> &states, int count, int,
                         int) {
#pragma unroll
        for (int i = 0; i < Most; i++)
            if (i < count)
                join(p, s, states.items[i]);
    }

    OAR_DEVICE void join(const plan &p, state &s, const state &t) {
        Folds::join(s.items, t.items, p.fold);
    }
    OAR_DEVICE total total_of(const state &s, int64_t) { return s; }

    OAR_DEVICE void put(const plan &p, int64_t output, total s) {
        const auto store = [&](auto value) {
            reinterpret_cast<decltype(value) *>(p.out)[output] = value;
        };
        if (p.out_dtype == OAR_DTYPE_NONE)
            return store(s);
        const lane result = Folds::finish(s.items, p.fold);
        if constexpr (std::is_same_v<lane, float>) {
            if (p.out_dtype != OAR_F32)
                return store(p.out_dtype == OAR_F16 ? narrow<f16>(result).bits
                                                    : narrow<bf16>(result).bits);
        } else if constexpr (std::is_integral_v<lane>) {
            if (p.out_size == 1)
                return store(uint8_t(p.out_dtype == OAR_BOOL ? result != 0 : result));
            if (p.out_size < 8)
                return p.out_size == 2 ? store(uint16_t(result)) : store(uint32_t(result));
        }
        store(result);
    }
};

// `Element` is the lane, the bits of a half, or a byte.
template <typename Folds, typename Element = typename Folds::lane>
struct fold_of_floats : fold_of_states<Folds> {
    using base = fold_of_states<Folds>;
    using element = Element;

    template <oar_dtype, int Most>
    OAR_DEVICE void take(const plan &p, typename base::state &s,
                         const pack<Element, Most> &elements, int count, int, int) {
        typename base::lane x[Most];
        const auto widen_as = [&](auto stored) {
#pragma unroll
            for (int i = 0; i < Most; i++)
                x[i] = widen(decltype(stored){elements.items[i]});
        };
        if constexpr (sizeof(Element) == 2)
            p.dtype == OAR_F16 ? widen_as(f16()) : widen_as(bf16());
        else if constexpr (sizeof(Element) == 1)
#pragma unroll
            for (int i = 0; i < Most; i++) // as the last places of 2^23, since conversions are slow
                x[i] = oar_f32_from_bits(0x4B000000U | elements.items[i]) - 0x1p23F;
        else
            widen_as(Element());
        typename base::state own = {};
        Folds::lift(own.items, x, Most, count, p.fold);
        base::join(p, s, own);
    }
};

// A pack of narrow elements is lifted in 32 bits where its state fits those.
template <typename Bits>
struct fold_of_integers : fold_of_states<integer_folds> {
    using element = Bits;

    // Memory delivers bytes faster than they can be lifted one by one, so this takes four at once.
    template <int Words>
    OAR_DEVICE void take_bytes(const plan &p, state &s, const pack<uint32_t, Words> &words) {
        constexpr uint32_t ones = 0x01010101, tops = 0x80808080, evens = 0x00FF00FF;
        if (p.fold.kind == OAR_FOLD_BOUND) {
            const uint32_t to_keys = (oar_bound_key_u32(0, &p.fold) >> 24) * ones;
            int32_t best = INT32_MIN; // in its top byte
#pragma unroll
            for (int i = 0; i < 4 * Words; i++)
                best = max(best, int32_t((words.items[i / 4] ^ to_keys) << 8 * (i % 4)));
            const uint64_t own = uint64_t(uint32_t(best) >> 24) << 56;
            return bound_join(s.items, &own);
        }
        uint32_t sums = 0;
        if (p.fold.kind == OAR_FOLD_COUNT) {
#pragma unroll
            for (const uint32_t word : words.items)
                sums += ((((word & ~tops) + ~tops) | word) & tops) >> 7;
            s.items[0] += sums * ones >> 24;
            return;
        }
        const uint32_t bias = p.dtype == OAR_I8 ? tops : 0;
#pragma unroll
        for (const uint32_t word : words.items)
            sums += ((word ^ bias) & evens) + ((word ^ bias) >> 8 & evens);
        s.items[0] += int32_t((sums & 0xFFFF) + (sums >> 16) - (bias >> 24) * 4 * Words);
    }

    template <oar_dtype, int Most>
    OAR_DEVICE void take(const plan &p, state &s, const pack<Bits, Most> &elements, int count, int,
                         int) {
        if constexpr (sizeof(Bits) == 1 && Most % 4 == 0) {
            pack<uint32_t, Most / 4> words;
            map::copy_bits(words, elements);
            if (count == Most)
                return take_bytes(p, s, words);
        }
        using word = key_of<Bits>;
        using term = std::conditional_t<sizeof(Bits) < 4, uint32_t, uint64_t>;
        // Calls `lift` on the elements as `convert` gives them.
        const auto lifted = [&](const auto &convert, const auto &lift) {
            decltype(convert(Bits())) own, x[Most];
#pragma unroll
            for (int i = 0; i < Most; i++)
                x[i] = convert(elements.items[i]);
            lift(&own, x, Most, count, &p.fold);
            return own;
        };
        uint64_t own;
        if (p.fold.kind == OAR_FOLD_BOUND) {
            own = lifted([](Bits x) { return word(x) << 8 * (sizeof(word) - sizeof x); },
                         [](auto... all) { bound_lift(all...); });
            own <<= 64 - 8 * sizeof(word);
            return bound_join(s.items, &own);
        }
        if (sizeof(Bits) == 8 && p.fold.kind == OAR_FOLD_PRODUCT) {
            own = lifted([](Bits x) { return word(x); }, [](auto... all) { product_lift(all...); });
            return product_join(s.items, &own);
        }
        const auto add = [](auto... all) { sum_lift(all...); };
        if (p.fold.kind == OAR_FOLD_COUNT)
            own = lifted([](Bits x) { return word(x); }, [](auto... all) { count_lift(all...); });
        else if (sizeof(Bits) < 8 &&
                 (p.dtype == OAR_I8 || p.dtype == OAR_I16 || p.dtype == OAR_I32))
            own = std::make_signed_t<term>(
                lifted([](Bits x) { return term(std::make_signed_t<Bits>(x)); }, add));
        else
            own = lifted([](Bits x) { return term(x); }, add);
        sum_join(s.items, &own);
    }
};

} // namespace gpu::reduce
