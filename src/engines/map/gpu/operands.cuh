// How a thread of the map engine loads and stores its packs. Pack p begins at element
// first + p * block_threads * Values.
#pragma once

#include "gpu/kernel.cuh"

#include <tuple>

#include "engines/map/map.h"

#ifdef __CUDA_ARCH__
#define OAR_CAST_FROM_F16 port::f16_to_float
#define OAR_CAST_TO_F16 port::float_to_f16
#endif
#include "math/cast.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define OAR_ROUNDS_PAIRS
#include <cuda_bf16.h>
#endif

namespace gpu::map {

constexpr int block_threads = 256;

struct output {
    char *data;
    uint32_t count;
    bool aligned;    // to a pack
    oar_dtype dtype; // with `range`, as in a cast's plan
    oar_cast_range range;
};

// A number, or a tensor that is dense and aligned to a pack.
struct dense_input {
    oar_dtype dtype; // none for a number
    union {
        const char *data;
        uint64_t number; // the bits of a carrier
    };

    __device__ bool is_number() const { return dtype == OAR_DTYPE_NONE; }
};

struct input : dense_input {
    enum : uint8_t {
        DENSE,
        DENSE_PACKS, // each pack is dense and aligned
        EVEN_PACKS,  // each pack lies along the innermost axis
        SCATTERED
    } layout;
    uint8_t rank;
    struct {
        divisor<uint32_t> extent;
        int32_t stride;   // in elements
    } axes[OAR_MAX_RANK]; // innermost first

    // Turns positions into offsets.
    template <int Count>
    __device__ void locate(uint32_t (&positions)[Count], int32_t (&offsets)[Count]) const {
#pragma unroll
        for (int i = 0; i < Count; i++)
            offsets[i] = 0;
#pragma unroll 1
        for (int a = 0; a < rank - 1; a++) {
#pragma unroll
            for (int i = 0; i < Count; i++) {
                const uint32_t outer = axes[a].extent.quotient(positions[i]);
                offsets[i] += int32_t(positions[i] - outer * axes[a].extent.value) * axes[a].stride;
                positions[i] = outer;
            }
        }
#pragma unroll
        for (int i = 0; i < Count; i++)
            offsets[i] += int32_t(positions[i]) * axes[rank - 1].stride;
    }
};

// The scalars that make up an element.
template <oar_dtype Dtype>
using scalar = std::tuple_element_t<
    Dtype, std::tuple<void, uint8_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t,
                      uint64_t, f16, bf16, float, double, float, double>>;

template <oar_dtype Dtype>
constexpr int element_bytes = int(sizeof(scalar<Dtype>)) * (Dtype >= OAR_C64 ? 2 : 1);

template <oar_dtype Dtype, int Values>
using elements = pack<scalar<Dtype>, Dtype >= OAR_C64 ? 2 * Values : Values>;

// Calls `body` with `dtype`, one of `Dtypes`, as a constant.
template <uint32_t Dtypes, int First = OAR_BOOL, int Count = OAR_DTYPE_COUNT - OAR_BOOL,
          typename Body>
__device__ __forceinline__ void with_dtype(oar_dtype dtype, const Body &body) {
    constexpr uint32_t within = Dtypes >> First & ((1U << Count) - 1);
    constexpr uint32_t lower = within & ((1U << Count / 2) - 1);
    if constexpr (within == 0)
        return;
    else if constexpr (Count == 1)
        body(std::integral_constant<oar_dtype, oar_dtype(First)>());
    else if (lower == within || (lower != 0 && dtype < First + Count / 2))
        with_dtype<Dtypes, First, Count / 2>(dtype, body);
    else
        with_dtype<Dtypes, First + Count / 2, Count - Count / 2>(dtype, body);
}

constexpr uint32_t dtypes_of_bytes(int bytes) {
    constexpr int sizes[OAR_DTYPE_COUNT] = {0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 8, 16};
    uint32_t dtypes = 0;
    for (int dtype = OAR_BOOL; dtype < OAR_DTYPE_COUNT; dtype++)
        dtypes |= sizes[dtype] == bytes ? OAR_DTYPE(dtype) : 0;
    return dtypes;
}
template <int Bytes>
constexpr uint32_t of_bytes = dtypes_of_bytes(Bytes);

constexpr oar_dtype first_of(uint32_t dtypes, int dtype = 0) {
    return dtypes >> dtype & 1 ? oar_dtype(dtype) : first_of(dtypes, dtype + 1);
}

// Copies as many leading bytes as both have. Between values in registers it costs no instruction.
template <typename To, typename From>
__device__ __forceinline__ void copy_bits(To &to, const From &from) {
    memcpy(static_cast<void *>(&to), &from, sizeof to < sizeof from ? sizeof to : sizeof from);
}

// Whole words stay packed in registers, so nothing waits for a load until its elements are used.
template <int Bytes>
using words =
    std::conditional_t<Bytes == 1, uint8_t,
                       std::conditional_t<Bytes == 2, uint16_t, pack<uint32_t, (Bytes + 3) / 4>>>;

// The bits of the pack at position `at`, of elements of `Bytes`. A dense pack is whole.
template <int Bytes, int Values, typename Words>
__device__ __forceinline__ void load_pack(const dense_input &in, uint32_t at, uint32_t,
                                          Words &bits) {
    using whole = words<Bytes * Values>;
    copy_bits(bits, whole(*reinterpret_cast<const whole *>(in.data + size_t(at) * Bytes)));
}

// Here the elements past `count` repeat the last.
template <int Bytes, int Values, typename Words>
__device__ __forceinline__ void load_pack(const input &in, uint32_t at, uint32_t count,
                                          Words &bits) {
    using whole = words<Bytes * Values>;
    // A complex number is aligned only to its parts.
    using part =
        std::conditional_t<Bytes == 1, uint8_t, std::conditional_t<Bytes == 2, uint16_t, uint32_t>>;
    constexpr int parts = Bytes / sizeof(part);
    if (in.layout == input::DENSE && at + Values <= count)
        return load_pack<Bytes, Values>(static_cast<const dense_input &>(in), at, count, bits);
    if (at >= count)
        return;
    int32_t offsets[Values];
    if (in.layout == input::DENSE_PACKS || in.layout == input::EVEN_PACKS) {
        uint32_t position[1] = {at};
        int32_t offset[1];
        in.locate(position, offset);
        if (in.layout == input::DENSE_PACKS) {
            copy_bits(bits, whole(*reinterpret_cast<const whole *>(in.data +
                                                                   int64_t(offset[0]) * Bytes)));
            return;
        }
#pragma unroll
        for (int v = 0; v < Values; v++)
            offsets[v] = offset[0] + v * in.axes[0].stride;
    } else {
        uint32_t positions[Values];
#pragma unroll
        for (int v = 0; v < Values; v++)
            positions[v] = min(at + v, count - 1);
        in.locate(positions, offsets);
    }
    part items[Values * parts];
#pragma unroll
    for (int i = 0; i < Values * parts; i++)
        items[i] = reinterpret_cast<const part *>(in.data +
                                                  int64_t(offsets[i / parts]) * Bytes)[i % parts];
    copy_bits(bits, items);
}

template <oar_dtype Carrier>
__device__ __forceinline__ auto carried(const void *data, oar_dtype from, int i, bool for_bool) {
    if constexpr (Carrier == OAR_F32)
        return from == OAR_I32 ? float(static_cast<const int32_t *>(data)[i])
                               : oar_cast_load_f32(data, from, i, for_bool);
    else if constexpr (Carrier == OAR_F64)
        return oar_cast_load_f64(data, from, i, for_bool);
    else if constexpr (Carrier == OAR_I32)
        return oar_cast_load_i32(data, from, i, for_bool);
    else if constexpr (Carrier == OAR_I64)
        return oar_cast_load_i64(data, from, i, for_bool);
    else
        return oar_cast_load_u64(data, from, i, for_bool);
}

template <typename Value>
__device__ __forceinline__ void store_carried(void *data, oar_dtype to, oar_cast_range range, int i,
                                              Value value) {
    if constexpr (std::is_same_v<Value, float>)
        oar_cast_store_f32(data, to, range, i, value);
    else if constexpr (std::is_same_v<Value, double>)
        oar_cast_store_f64(data, to, range, i, value);
    else if constexpr (std::is_same_v<Value, int32_t>)
        oar_cast_store_i32(data, to, range, i, value);
    else if constexpr (std::is_same_v<Value, int64_t>)
        oar_cast_store_i64(data, to, range, i, value);
    else
        oar_cast_store_u64(data, to, range, i, value);
}

// Converts a pack as a cast does.
template <oar_dtype Dtype, typename Value, int Values>
__device__ __forceinline__ void store_all(elements<Dtype, Values> &to, oar_cast_range range,
                                          const Value (&values)[Values]) {
#ifdef OAR_ROUNDS_PAIRS // one instruction for two halves, where a bf16 would take nine
    if constexpr (std::is_same_v<Value, float> && (Dtype == OAR_F16 || Dtype == OAR_BF16)) {
        std::conditional_t<Dtype == OAR_F16, __half2, __nv_bfloat162> pairs[(Values + 1) / 2];
#pragma unroll
        for (int v = 0; v < Values; v += 2) {
            if constexpr (Dtype == OAR_F16)
                pairs[v / 2] = __floats2half2_rn(values[v], values[(v + 1) % Values]);
            else
                pairs[v / 2] = __floats2bfloat162_rn(values[v], values[(v + 1) % Values]);
        }
        copy_bits(to, pairs);
    } else
#endif
    {
#pragma unroll
        for (int v = 0; v < Values; v++)
            store_carried(to.items, Dtype, range, v, values[v]);
    }
}

// A thread's packs of one input, whose dtype is one of `Dtypes`.
template <uint32_t Dtypes, oar_dtype Carrier, int Values, int Packs>
class loaded {
    using value = scalar<Carrier>;
    static constexpr bool fixed = (Dtypes & (Dtypes - 1)) == 0;
    static constexpr oar_dtype held = fixed ? first_of(Dtypes) : Carrier;
    words<element_bytes<held> * Values> bits[Packs] = {};

    template <int Bytes, typename Input, typename Words>
    __device__ __forceinline__ static void load_packs(const Input &in, uint32_t first,
                                                      uint32_t count, Words (&packs)[Packs]) {
#pragma unroll
        for (int p = 0; p < Packs; p++)
            load_pack<Bytes, Values>(in, first + p * block_threads * Values, count, packs[p]);
    }

    // Does nothing unless the input's elements have `Bytes`.
    template <int Bytes, typename Input>
    __device__ __forceinline__ void load_converted(const Input &in, uint32_t first,
                                                   const output &out) {
        if constexpr ((Dtypes & of_bytes<Bytes>) != 0) {
            if (!(OAR_DTYPE(in.dtype) & of_bytes<Bytes>))
                return;
            words<Bytes * Values> raw[Packs] = {};
            load_packs<Bytes>(in, first, out.count, raw);
            with_dtype<Dtypes & of_bytes<Bytes>>(in.dtype, [&](auto from) {
#pragma unroll
                for (int p = 0; p < Packs; p++) {
                    elements<decltype(from)::value, Values> own;
                    value values[Values];
                    copy_bits(own, raw[p]);
#pragma unroll
                    for (int v = 0; v < Values; v++)
                        values[v] = carried<Carrier>(own.items, decltype(from)::value, v,
                                                     out.dtype == OAR_BOOL);
                    copy_bits(bits[p], values);
                }
            });
        }
    }

  public:
    template <typename Input>
    __device__ __forceinline__ void load(const Input &in, uint32_t first, const output &out) {
        if constexpr (fixed) {
            if (!in.is_number())
                load_packs<element_bytes<held>>(in, first, out.count, bits);
        } else {
            load_converted<1>(in, first, out);
            load_converted<2>(in, first, out);
            load_converted<4>(in, first, out);
            load_converted<8>(in, first, out);
            load_converted<16>(in, first, out);
        }
    }

    template <bool MayBeNumber>
    __device__ __forceinline__ void get(const dense_input &in, int p,
                                        value (&operands)[Values]) const {
        elements<held, Values> own;
        value number;
        copy_bits(own, bits[p]);
        copy_bits(number, in.number);
#pragma unroll
        for (int v = 0; v < Values; v++) {
            if constexpr (held == OAR_BOOL)
                operands[v] = own.items[v] != 0;
            else
                operands[v] = value(widen(own.items[v]));
            operands[v] = MayBeNumber && in.is_number() ? number : operands[v];
        }
    }
};

// A thread's packs of the output, whose dtype is one of `Dtypes`.
template <uint32_t Dtypes, oar_dtype Carrier, int Values, int Packs>
class results {
    using value = scalar<Carrier>;
    static constexpr bool fixed = (Dtypes & (Dtypes - 1)) == 0;
    static constexpr oar_dtype held = fixed ? first_of(Dtypes) : Carrier;
    words<element_bytes<held> * Values> bits[Packs] = {};

    template <bool Whole, oar_dtype Dtype>
    __device__ __forceinline__ static void store_pack(const output &out, uint32_t at,
                                                      const elements<Dtype, Values> &own) {
        using whole = words<sizeof own>;
        constexpr int parts = Dtype >= OAR_C64 ? 2 : 1;
        char *to = out.data + size_t(at) * element_bytes<Dtype>;
        if (Whole || (out.aligned && at + Values <= out.count)) {
            whole packed;
            copy_bits(packed, own);
            *reinterpret_cast<whole *>(to) = packed;
        } else if (at < out.count) {
#pragma unroll
            for (int i = 0; i < Values * parts; i++)
                if (at + i / parts < out.count)
                    reinterpret_cast<scalar<Dtype> *>(to)[i] = own.items[i];
        }
    }

  public:
    __device__ __forceinline__ void set(int p, const value (&computed)[Values]) {
        elements<held, Values> own;
        if constexpr (held == OAR_F16 || held == OAR_BF16) {
            store_all<held>(own, {}, computed);
        } else {
#pragma unroll
            for (int v = 0; v < Values; v++)
                own.items[v] = held == OAR_BOOL ? computed[v] != 0 : scalar<held>(computed[v]);
        }
        copy_bits(bits[p], own);
    }

    // `Whole` promises that every pack is whole and aligned.
    template <bool Whole>
    __device__ __forceinline__ void store(const output &out, uint32_t first) const {
        with_dtype<Dtypes>(out.dtype, [&](auto to) {
            constexpr oar_dtype dtype = decltype(to)::value;
#pragma unroll
            for (int p = 0; p < Packs; p++) {
                elements<held, Values> own;
                elements<dtype, Values> stored;
                copy_bits(own, bits[p]);
                if constexpr (fixed)
                    stored = own;
                else
                    store_all<dtype>(stored, out.range, own.items);
                store_pack<Whole, dtype>(out, first + p * block_threads * Values, stored);
            }
        });
    }
};

} // namespace gpu::map
