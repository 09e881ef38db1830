// One kernel for each carrier. A block branches once on the source's dtype and once on the
// target's, and between the two its values wait in registers.
#include "gpu/kernel.cuh"

#include <tuple>

#include "args.h"

#ifdef __CUDA_ARCH__
#define OAR_CAST_FROM_F16 port::f16_to_float
#define OAR_CAST_TO_F16 port::float_to_f16
#endif
#include "convert.h"

namespace {

constexpr int block_threads = 256;

// The dtypes that each carrier loads.
constexpr uint32_t narrow_integers = OAR_DTYPE(OAR_I32) - OAR_DTYPE(OAR_BOOL);
template <oar_dtype Carrier>
constexpr uint32_t sources = OAR_DTYPE(Carrier) |
                             (Carrier == OAR_F32 ? narrow_integers | OAR_DTYPE(OAR_F16) |
                                                       OAR_DTYPE(OAR_BF16) | OAR_DTYPE(OAR_C64)
                              : Carrier == OAR_F64 ? OAR_DTYPE(OAR_C128)
                              : Carrier == OAR_I32 ? narrow_integers
                              : Carrier == OAR_I64 ? OAR_DTYPE(OAR_U32)
                                                   : 0);

template <oar_dtype Carrier>
__device__ __forceinline__ auto load(const void *data, oar_dtype from, int64_t i, bool for_bool) {
    if constexpr (Carrier == OAR_F32)
        return oar_cast_load_f32(data, from, i, for_bool);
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
__device__ __forceinline__ void store(void *data, oar_dtype to, oar_cast_range range, int64_t i,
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

// The scalars that make up an element.
template <oar_dtype Dtype>
using scalar = std::tuple_element_t<
    Dtype, std::tuple<void, uint8_t, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t,
                      uint64_t, uint16_t, uint16_t, float, double, float, double>>;

template <oar_dtype Dtype, int Values>
using stored_pack = gpu::pack<scalar<Dtype>, Dtype >= OAR_C64 ? 2 * Values : Values>;

// Calls `body` with `dtype`, one of `Dtypes`, as a constant.
template <uint32_t Dtypes, int First = OAR_BOOL, int Count = OAR_DTYPE_COUNT - OAR_BOOL,
          typename Body>
__device__ __forceinline__ void with_dtype(oar_dtype dtype, const Body &body) {
    if constexpr ((Dtypes >> First & ((1U << Count) - 1)) == 0)
        return;
    else if constexpr (Count == 1)
        body(std::integral_constant<oar_dtype, oar_dtype(First)>());
    else if (dtype < First + Count / 2)
        with_dtype<Dtypes, First, Count / 2>(dtype, body);
    else
        with_dtype<Dtypes, First + Count / 2, Count - Count / 2>(dtype, body);
}

template <oar_dtype Carrier>
constexpr int thread_packs = sizeof(scalar<Carrier>) == 4 ? 4 : 2;

// A pack has 4 values, or 2 if the target is one of these: a warp's store must fill its sectors.
constexpr uint32_t wide_targets = OAR_DTYPE(OAR_I64) | OAR_DTYPE(OAR_U64) | OAR_DTYPE(OAR_F64) |
                                  OAR_DTYPE(OAR_C64) | OAR_DTYPE(OAR_C128);

template <oar_dtype Carrier>
constexpr uint32_t targets = Carrier < OAR_F16 ? OAR_CAST_INTEGER_TARGETS : OAR_CAST_FLOAT_TARGETS;

// Blocks below `packed_blocks` are whole, and their target is aligned.
template <oar_dtype Carrier, int Values>
__global__ void __launch_bounds__(block_threads)
    convert(oar_cast_plan plan, uint32_t packed_blocks, bool source_aligned) {
    constexpr int packs = thread_packs<Carrier>;
    const bool for_bool = plan.to == OAR_BOOL;
    if (blockIdx.x >= packed_blocks) {
        const int64_t i = int64_t(packed_blocks) * (packs * block_threads * Values) +
                          int64_t(blockIdx.x - packed_blocks) * block_threads + threadIdx.x;
        if (i < plan.count)
            store(plan.target, plan.to, plan.range, i,
                  load<Carrier>(plan.source, plan.from, i, for_bool));
        return;
    }
    const int64_t first = int64_t(blockIdx.x) * (packs * block_threads) + threadIdx.x;
    scalar<Carrier> values[packs][Values] = {};
    with_dtype<sources<Carrier>>(plan.from, [&](auto from) {
        using pack = stored_pack<decltype(from)::value, Values>;
        using part = scalar<decltype(from)::value>;
        constexpr int parts = sizeof(pack) / sizeof(part);
        pack loaded[packs];
        if (source_aligned) {
#pragma unroll
            for (int p = 0; p < packs; p++)
                loaded[p] = reinterpret_cast<const pack *>(plan.source)[first + p * block_threads];
        } else {
#pragma unroll
            for (int i = 0; i < packs * parts; i++)
                loaded[i / parts].items[i % parts] = reinterpret_cast<const part *>(
                    plan.source)[(first + i / parts * block_threads) * parts + i % parts];
        }
#pragma unroll
        for (int i = 0; i < packs * Values; i++)
            values[i / Values][i % Values] = load<Carrier>(
                loaded[i / Values].items, decltype(from)::value, i % Values, for_bool);
    });
    with_dtype<targets<Carrier> &(Values == 2 ? wide_targets : ~wide_targets)>(
        plan.to, [&](auto to) {
            using pack = stored_pack<decltype(to)::value, Values>;
#pragma unroll
            for (int p = 0; p < packs; p++) {
                pack stored;
#pragma unroll
                for (int i = 0; i < Values; i++)
                    store(stored.items, decltype(to)::value, plan.range, i, values[p][i]);
                reinterpret_cast<pack *>(plan.target)[first + p * block_threads] = stored;
            }
        });
}

// Where the values of a strided source lie, innermost axis first.
struct strided_source {
    int rank;
    struct {
        gpu::divisor<uint32_t> extent;
        int32_t bytes;
    } axes[OAR_MAX_RANK + 1];
};

template <oar_dtype Carrier>
constexpr int strided_values = sizeof(scalar<Carrier>) == 4 ? 8 : 4; // for each thread

template <oar_dtype Carrier>
__global__ void __launch_bounds__(block_threads)
    convert_strided(oar_cast_plan plan, const __grid_constant__ strided_source source) {
    constexpr int batch = strided_values<Carrier>;
    const uint32_t first = blockIdx.x * (batch * block_threads) + threadIdx.x,
                   count = uint32_t(plan.count);
    uint32_t rest[batch];
    int32_t offsets[batch] = {};
#pragma unroll
    for (int i = 0; i < batch; i++)
        rest[i] = min(first + i * block_threads, count - 1);
#pragma unroll 1
    for (int a = 0; a < source.rank - 1; a++) {
        const auto axis = source.axes[a];
#pragma unroll
        for (int i = 0; i < batch; i++) {
            const uint32_t outer = axis.extent.quotient(rest[i]);
            offsets[i] += int32_t(rest[i] - outer * axis.extent.value) * axis.bytes;
            rest[i] = outer;
        }
    }
    scalar<Carrier> values[batch] = {};
    with_dtype<sources<Carrier>>(plan.from, [&](auto from) {
#pragma unroll
        for (int i = 0; i < batch; i++)
            values[i] = load<Carrier>(
                plan.source + (offsets[i] + int32_t(rest[i]) * source.axes[source.rank - 1].bytes),
                decltype(from)::value, 0, plan.to == OAR_BOOL);
    });
    with_dtype<targets<Carrier>>(plan.to, [&](auto to) {
#pragma unroll
        for (int i = 0; i < batch; i++)
            if (first + i * block_threads < count)
                store(plan.target, decltype(to)::value, plan.range,
                      int64_t(first) + i * block_threads, values[i]);
    });
}

// False where a dense copy serves better: if 32 bits do not reach, or x needs transposing in tiles.
bool describe_strides(const oar_tensor *x, const oar_cast_plan &cast, strided_source &source) {
    constexpr int64_t few_values = 1 << 18, sector_bytes = 32;
    const oar_tensor dense = oar_dense_like(x, oar_tensor_data(x));
    oar_copy_plan plan;
    if (!oar_copy_plan_make(&plan, x, &dense))
        return false;
    const oar_copy_bounds bounds = oar_copy_source_bounds(&plan);
    oar_copy_split_item(&plan, oar_element_bytes(cast.from));
    if (oar_max_i64(cast.count, bounds.end - bounds.begin) > INT32_MAX ||
        (cast.count > few_values && oar_cast_transposes(x) &&
         oar_abs_i64(plan.axes[0].from) >= sector_bytes))
        return false;
    source.rank = plan.rank;
    for (int a = 0; a < plan.rank; a++)
        source.axes[a] = {gpu::divisor<uint32_t>(plan.axes[a].extent), int32_t(plan.axes[a].from)};
    return true;
}

template <oar_dtype Carrier>
oar_status launch(const oar_call *call, const oar_tensor *x, oar_cast_plan plan) {
    if (!oar_tensor_is_dense(x)) {
        strided_source source = {};
        if (describe_strides(x, plan, source))
            return gpu::launch(
                call, convert_strided<Carrier>,
                {oar_ceil_div(plan.count, strided_values<Carrier> * block_threads), block_threads},
                plan, source);
        oar_tensor dense;
        OAR_TRY(oar_make_dense(call, gpu::relayout, x, &dense));
        plan.source = gpu::data<char>(&dense);
    }
    const int64_t pack_values = OAR_DTYPE(plan.to) & wide_targets ? 2 : 4;
    const int64_t block_values = thread_packs<Carrier> * block_threads * pack_values;
    const auto aligned = [&](const char *data, oar_dtype dtype) {
        return gpu::aligned(size_t(oar_min_i64(pack_values * oar_element_bytes(dtype), 16)), data);
    };
    const int64_t packed = aligned(plan.target, plan.to) ? plan.count / block_values : 0;
    const int64_t blocks = packed + oar_ceil_div(plan.count - packed * block_values, block_threads);
    return gpu::launch(call, pack_values == 2 ? convert<Carrier, 2> : convert<Carrier, 4>,
                       {blocks, block_threads}, plan, uint32_t(packed),
                       aligned(plan.source, plan.from));
}

oar_status run(const oar_call *call) {
    const auto &args = gpu::args<oar_cast_args>(call);
    const oar_tensor *x = args.x.tensor, *out = args.out.output;
    if (oar_cast_is_copy(x->dtype, out->dtype))
        return gpu::relayout(call, x, out);
    const oar_cast_plan plan = oar_cast_plan_of(x, out);
    switch (plan.carrier) {
    case OAR_F32: return launch<OAR_F32>(call, x, plan);
    case OAR_F64: return launch<OAR_F64>(call, x, plan);
    case OAR_I32: return launch<OAR_I32>(call, x, plan);
    case OAR_I64: return launch<OAR_I64>(call, x, plan);
    default: return launch<OAR_U64>(call, x, plan);
    }
}

} // namespace

OAR_GPU_KERNELS(cast) = {
    {"cast", "cast_gpu", run, OAR_DTYPES_ALL, OAR_STRIDED(oar_cast_args, x)},
    {},
};
