// Sums of floats that do not depend on the order of their terms, so that atomic operations can form
// them. A first pass over the terms finds each sum's greatest exponent. A second adds them as
// integers, in a unit 7 bits (10 for f64) below the last place of the greatest term.
#pragma once

#include <cstring>
#include <limits>

#include "gpu/kernel.cuh"

namespace gpu {

template <typename Real>
struct totals {
    using word = std::conditional_t<sizeof(Real) == 4, unsigned, unsigned long long>;
    using signed_word = std::make_signed_t<word>;
    static constexpr int word_bits = 8 * sizeof(word), digits = std::numeric_limits<Real>::digits;
    static constexpr int bias = std::numeric_limits<Real>::max_exponent - 1;
    static constexpr int not_finite = 2 * bias + 2;
    static constexpr int bytes_each = sizeof(word) + 2 * sizeof(int);
    static constexpr int64_t most_terms = INT32_MAX;
    // A sum that is not finite has these flags in its low word. NaN sets both.
    static constexpr word plus_infinity = 1, minus_infinity = 2;

    word *lows;     // signed
    int *highs;     // how often the low word has wrapped around
    int *exponents; // the greatest exponent field, plus one; 0 without terms

    totals() = default;
    // Room for `count` sums, a multiple of four, which the caller sets to zero bytes.
    __device__ totals(void *memory, int count)
        : lows(static_cast<word *>(memory)), highs(reinterpret_cast<int *>(lows + count)),
          exponents(highs + count) {}

    __device__ static int exponent_of(Real term) {
        word bits;
        memcpy(&bits, &term, sizeof bits);
        return int(bits << 1 >> digits) + 1;
    }

    __device__ static Real two_to(int power) {
        const word bits = word(power + bias) << (digits - 1);
        Real result;
        memcpy(&result, &bits, sizeof result);
        return result;
    }

    // In two steps, as the factor itself may be out of range.
    __device__ static Real scaled(Real value, int power) {
        return value * two_to(power >> 1) * two_to(power - (power >> 1));
    }

    // The greatest term just fits in a signed word.
    __device__ static int unit_power(int exponent) { return exponent - bias - (word_bits - 1); }

    __device__ void announce(int sum, Real term) const {
        atomicMax(&exponents[sum], exponent_of(term));
    }

    // After all terms are announced.
    __device__ void add(int sum, Real term) const {
        const int exponent = exponents[sum];
        if (exponent == not_finite) {
            if (exponent_of(term) == not_finite)
                atomicOr(&lows[sum],
                         (term < 0 ? 0 : plus_infinity) | (term > 0 ? 0 : minus_infinity));
            return;
        }
        const word units = word(signed_word(rint(scaled(term, -unit_power(exponent)))));
        const word before = atomicAdd(&lows[sum], units), after = before + units;
        if (signed_word((before ^ after) & (units ^ after)) < 0)
            atomicAdd(&highs[sum], term < 0 ? -1 : 1);
    }

    __device__ static Real result(int exponent, int high, word low) {
        if (exponent == not_finite)
            return Real(low == plus_infinity ? INFINITY : low == minus_infinity ? -INFINITY : NAN);
        return scaled(fma(Real(high), two_to(word_bits), Real(signed_word(low))),
                      unit_power(exponent));
    }

    template <typename Item>
    __device__ static pack<Item, 4> &four_of(Item *items, int nth) {
        return reinterpret_cast<pack<Item, 4> *>(items)[nth];
    }

    // Returns the `nth` four sums, and starts them afresh.
    __device__ pack<Real, 4> take_four(int nth) const {
        const pack<int, 4> exponent = four_of(exponents, nth);
        pack<Real, 4> results{};
        if (!(exponent.items[0] | exponent.items[1] | exponent.items[2] | exponent.items[3]))
            return results;
        const pack<int, 4> high = four_of(highs, nth);
        const pack<word, 4> low = four_of(lows, nth);
        four_of(exponents, nth) = four_of(highs, nth) = {};
        four_of(lows, nth) = {};
#pragma unroll
        for (int i = 0; i < 4; i++)
            results.items[i] = result(exponent.items[i], high.items[i], low.items[i]);
        return results;
    }
};

} // namespace gpu
