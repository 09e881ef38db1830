// Keys for the search operators' GPU kernels, which choose the dtype once for many elements.
#pragma once

#include "gpu/key.cuh"

#include "math/key.h"

namespace gpu::search {

// One dtype, whose elements are stored as `Bits`.
template <typename Bits, oar_dtype Dtype>
struct dtype_tag {
    using Key = key_of<Bits>;
    static constexpr oar_dtype dtype = Dtype;
    static constexpr bool is_float = OAR_DTYPE(Dtype) & OAR_DTYPES_FLOAT;

    static __device__ Key key(Key bits) {
        return sizeof(Key) == 8 ? Key(oar_key64(bits, Dtype))
                                : Key(oar_key32(uint32_t(bits), Dtype));
    }

    // A float's key takes five instructions. So where many elements meet one bound on the keys, the
    // bound becomes a limit on the values instead.
    static __device__ auto limit(Key bound) {
        if constexpr (is_float) {
            constexpr key_codec codec(Dtype, sizeof(Bits), false);
            // Below the key of -infinity this gives a NaN, which nothing passes.
            const Key greatest = min(max(bound, Key(2)) - 1, Key(codec.sign + codec.infinity));
            return value(codec.element<Bits>(greatest));
        } else if constexpr (Dtype == OAR_I32 || Dtype == OAR_I64) {
            return std::make_signed_t<Key>(key(bound));
        } else {
            return bound;
        }
    }

    template <typename Limit>
    static __device__ bool is_below(Bits element, Limit limit) {
        if constexpr (is_float)
            return value(element) <= limit;
        else if constexpr (std::is_signed_v<Limit>)
            return Limit(element) < limit;
        else
            return key(element) < limit;
    }

    static __device__ auto value(Bits bits) {
        if constexpr (Dtype == OAR_F64)
            return oar_f64_from_bits(bits);
        else if constexpr (Dtype == OAR_F32)
            return oar_f32_from_bits(bits);
        else
            return widen(std::conditional_t<Dtype == OAR_F16, f16, bf16>{bits});
    }
};

template <typename Bits>
using unsigned_tag = dtype_tag<Bits, sizeof(Bits) == 8   ? OAR_U64
                                     : sizeof(Bits) == 4 ? OAR_U32
                                     : sizeof(Bits) == 2 ? OAR_U16
                                                         : OAR_U8>;

// Calls `body` with the tag of `dtype`, which is as wide as `Bits`. Only with `Bools` may it be
// bool.
template <typename Bits, bool Bools = false, typename Body>
__device__ void with_dtype(oar_dtype dtype, Body body) {
    constexpr int size = sizeof(Bits);
    constexpr oar_dtype as_float = size == 8 ? OAR_F64 : size == 4 ? OAR_F32 : OAR_F16;
    constexpr oar_dtype as_signed = size == 8   ? OAR_I64
                                    : size == 4 ? OAR_I32
                                    : size == 2 ? OAR_I16
                                                : OAR_I8;
    if constexpr (size > 1) {
        if (dtype == as_float)
            return body(dtype_tag<Bits, as_float>{});
    }
    if constexpr (size == 2) {
        if (dtype == OAR_BF16)
            return body(dtype_tag<Bits, OAR_BF16>{});
    }
    if constexpr (size == 1 && Bools) {
        if (dtype == OAR_BOOL)
            return body(dtype_tag<Bits, OAR_BOOL>{});
    }
    if (dtype == as_signed)
        return body(dtype_tag<Bits, as_signed>{});
    body(unsigned_tag<Bits>{});
}

// Replaces zero-extended elements by their keys.
template <typename Bits, bool Bools = false, int Count>
__device__ void encode(key_of<Bits> (&items)[Count], oar_dtype dtype) {
    with_dtype<Bits, Bools>(dtype, [&](auto tag) {
#pragma unroll
        for (int i = 0; i < Count; i++)
            items[i] = tag.key(items[i]);
    });
}

} // namespace gpu::search
