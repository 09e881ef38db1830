// The keys of key.h for GPU kernels, and entries: keys made unique by their index.
#pragma once

#include "gpu/kernel.cuh"

namespace gpu {

using uint128_t = unsigned __int128;

// The type that holds the key of an element, and the type that holds that key with an index.
template <typename Element>
using key_of = std::conditional_t<sizeof(Element) == 8, uint64_t, uint32_t>;
template <typename Element>
using entry_of = std::conditional_t<sizeof(Element) == 8, uint128_t, uint64_t>;

// Greater than every entry.
template <typename Entry>
constexpr Entry no_entry = ~Entry(0);

// The number of bits that `value` needs.
template <typename Unsigned>
__host__ __device__ int bit_width(Unsigned value) {
    if constexpr (sizeof value > 8)
        return value >> 64 ? 64 + bit_width(uint64_t(value >> 64)) : bit_width(uint64_t(value));
    else
        return value ? 64 - __builtin_clzll(uint64_t(value)) : 0;
}

// The least power of two that is at least `count`.
template <typename Int>
__host__ __device__ Int ceil_power(Int count) {
    return count > 1 ? Int(1) << bit_width(count - 1) : 1;
}

// A dtype and a direction as data, so that one branch-free kernel serves every dtype of a width.
// The least key comes first. Elements are passed as their bits, in an unsigned type of their size.
struct key_codec {
    uint64_t sign, infinity, flip;

    key_codec() = default;
    __host__ __device__ constexpr key_codec(oar_dtype dtype, int bytes, bool descending)
        : sign(0), infinity(~uint64_t(0)), flip(descending ? ~uint64_t(0) >> (64 - 8 * bytes) : 0) {
        const uint64_t top = uint64_t(1) << (8 * bytes - 1);
        if (dtype == OAR_I8 || dtype == OAR_I16 || dtype == OAR_I32 || dtype == OAR_I64)
            flip ^= top;
        if (dtype == OAR_BOOL) // every true byte then has the greatest key, as NaNs do
            infinity = 0;
        if (OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT) {
            const int fraction = bytes == 8 ? 52 : bytes == 4 ? 23 : dtype == OAR_F16 ? 10 : 7;
            sign = top;
            infinity = top - (uint64_t(1) << fraction);
        }
    }
    key_codec(oar_dtype dtype, bool descending)
        : key_codec(dtype, int(oar_max_i64(oar_dtype_size(dtype), 1)), descending) {}

    template <typename Bits, typename Key = key_of<Bits>>
    __device__ Key key(Bits bits) const {
        const Key middle = Key(sign), size = bits & ~middle;
        const Key finite = bits & middle ? middle - size : middle + size;
        return (size > Key(infinity) ? Key(Bits(~Bits(0))) : finite) ^ Key(flip);
    }

    // True of the keys of zero and NaN, which stand for more than one pattern of bits.
    template <typename Bits, typename Key>
    __device__ bool is_shared(Key key) const {
        key ^= Key(flip);
        return sign != 0 && (key == Key(sign) || key == Key(Bits(~Bits(0))));
    }

    // The element of a key that is not shared.
    template <typename Bits, typename Key>
    __device__ Bits element(Key key) const {
        const Key middle = Key(sign);
        key ^= Key(flip);
        if (sizeof(Bits) == 1 && infinity == 0)
            return Bits(key) != 0;
        return Bits(key >= middle ? key - middle : middle | (middle - key));
    }
};

// Packs a key above an index below `count`, which is at most 2^31. No bits are left between them,
// as the sort and the selection are fastest on entries that span a short range.
template <typename Entry>
struct entry_format {
    int index_bits;

    entry_format() = default;
    __host__ __device__ explicit entry_format(int64_t count)
        : index_bits(bit_width(count > 1 ? count - 1 : 0)) {}

    __device__ Entry make(Entry key, uint32_t index) const { return key << index_bits | index; }
    __device__ Entry key(Entry entry) const { return entry >> index_bits; }
    __device__ uint32_t last_index() const { return (1U << index_bits) - 1; }
    __device__ uint32_t index(Entry entry) const { return uint32_t(entry) & last_index(); }
};

// Calls `body` with a value of the unsigned type as wide as the dtype.
template <typename Body>
oar_status for_width(oar_dtype dtype, Body body) {
    switch (oar_dtype_size(dtype)) {
    case 1: return body(uint8_t{});
    case 2: return body(uint16_t{});
    case 4: return body(uint32_t{});
    default: return body(uint64_t{});
    }
}

} // namespace gpu
