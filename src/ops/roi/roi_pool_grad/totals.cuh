// Sums of floats that do not depend on the order of their terms, so that atomic operations can form
// them. A first pass over the terms finds each sum's greatest exponent. A second adds them as
// integers, in a unit 7 bits (10 for f64) below the last place of the greatest term.
#pragma once

#include <cstring>
#include <limits>

#include "gpu/kernel.cuh"

namespace gpu::roi {

template <typename Real>
struct totals {
    using word = std::conditional_t<sizeof(Real) == 4, unsigned, unsigned long long>;
    using signed_word = std::make_signed_t<word>;
    static constexpr int word_bits = 8 * sizeof(word), digits = std::numeric_limits<Real>::digits;
    static constexpr int bias = std::numeric_limits<Real>::max_exponent - 1;
    static constexpr int not_finite = 2 * bias + 1;
    static constexpr int bytes_each = sizeof(word) + 2 * sizeof(int);
    static constexpr int64_t most_terms = INT32_MAX;
    // A sum that is not finite has these flags in its low word. NaN sets both.
    static constexpr word plus_infinity = 1, minus_infinity = 2;

    word *lows; // signed
    int *highs; // how often the low word has wrapped around
    int *exponents;

    // Room for `count` sums, which the caller sets to zero bytes.
    __device__ totals(void *memory, int count)
        : lows(static_cast<word *>(memory)), highs(reinterpret_cast<int *>(lows + count)),
          exponents(highs + count) {}

    __device__ static word bits_of(Real term) {
        word bits;
        memcpy(&bits, &term, sizeof bits);
        return bits;
    }
    __device__ static int exponent_field(word bits) { return int(bits << 1 >> digits); }

    __device__ void announce(int sum, Real term) const {
        atomicMax(&exponents[sum], max(exponent_field(bits_of(term)), 1));
    }

    // After all terms are announced.
    __device__ void add(int sum, Real term) const {
        const word bits = bits_of(term), top = word(1) << (word_bits - 1);
        const int exponent = exponents[sum], own = exponent_field(bits);
        const bool negative = bits >= top;
        if (exponent == not_finite) {
            const word flag = negative ? minus_infinity : plus_infinity;
            if (own == not_finite)
                atomicOr(&lows[sum], term == term ? flag : plus_infinity | minus_infinity);
            return;
        }
        const word significand = bits << (word_bits - digits) | (own ? top : 0);
        const int shift = exponent - max(own, 1);
        const word size = shift < word_bits ? ((significand >> shift) + 1) >> 1 : 0;
        const word units = negative ? 0 - size : size;
        const word before = atomicAdd(&lows[sum], units), after = before + units;
        if (((before ^ after) & (units ^ after)) >= top)
            atomicAdd(&highs[sum], negative ? -1 : 1);
    }

    __device__ Real result(int sum) const {
        const int exponent = exponents[sum];
        if (exponent == 0)
            return 0;
        const word low = lows[sum];
        if (exponent == not_finite)
            return Real(low == plus_infinity ? INFINITY : low == minus_infinity ? -INFINITY : NAN);
        const Real wrap = 2 * Real(word(1) << (word_bits - 1));
        return ldexp(fma(Real(highs[sum]), wrap, Real(signed_word(low))),
                     exponent - bias - (word_bits - 2));
    }
};

} // namespace gpu::roi
