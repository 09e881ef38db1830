// Describes a map's operands to its kernels, and converts between dtypes.
#include "engines/map/gpu/map.cuh"

namespace gpu::map {
namespace {

// The axes of one operand alone merge further than those of all together.
void describe_input(oar_iteration it, int operand, int values, input &in) {
    const int64_t size = oar_element_bytes(in.dtype);
    for (int a = 0; a < it.rank; a++)
        it.axes[a].strides[0] = it.axes[a].strides[operand];
    it.operands = 1;
    oar_iteration_merge(&it);
    in.data = it.data[operand];
    in.rank = uint8_t(it.rank);
    const int64_t alignment = oar_min_i64(values * size, 16);
    bool packed = it.axes[0].strides[0] == size && aligned(size_t(alignment), in.data);
    for (int a = 0; a < it.rank; a++) {
        in.axes[a] = {divisor<uint32_t>(it.axes[a].extent), int32_t(it.axes[a].strides[0] / size)};
        packed &= a == 0 || it.axes[a].strides[0] % alignment == 0;
    }
    in.layout = packed && it.rank == 1            ? input::DENSE
                : it.axes[0].extent % values != 0 ? input::SCATTERED
                : packed                          ? input::DENSE_PACKS
                                                  : input::EVEN_PACKS;
}

// The most of an iteration from `position` on that is a box, and spans fewer than 2^31 elements of
// every operand. Nearly always that is all of it.
oar_iteration piece_at(const oar_map_plan &plan, int64_t position) {
    constexpr int64_t most = INT32_MAX, round = 4096; // which keeps later pieces aligned
    oar_iteration it = plan.it;
    oar_cursor start;
    oar_cursor_seek(&start, &it, position);
    memcpy(it.data, start.data, sizeof it.data);
    int64_t reaches[OAR_MOST_OPERANDS] = {};
    for (int a = 0; a < it.rank; a++) {
        const int64_t whole = it.axes[a].extent;
        int64_t extent = whole - start.indices[a];
        for (int operand = 0; operand < it.operands; operand++) {
            const int64_t stride = it.axes[a].strides[operand];
            if (stride == 0)
                continue;
            const int64_t step = oar_abs_i64(stride) / oar_element_bytes(plan.dtypes[operand]);
            const int64_t fitting = (most - 1 - reaches[operand]) / step + 1;
            if (fitting < extent)
                extent = fitting > round ? fitting / round * round : fitting;
            reaches[operand] += (extent - 1) * step;
        }
        it.axes[a].extent = extent;
        if (extent < whole)
            it.rank = a + 1;
    }
    return it;
}

struct identity {
    template <typename Value, int Values>
    __device__ void operator()(int64_t, const Value (&operands)[1][Values],
                               Value (&results)[Values]) const {
#pragma unroll
        for (int v = 0; v < Values; v++)
            results[v] = operands[0][v];
    }
};

// A pack has 4 values, or 2 if the target is one of these: a warp's store must fill its sectors.
constexpr uint32_t wide_targets = of_bytes<8> | of_bytes<16>;

template <oar_dtype Carrier, uint32_t Sources>
oar_status convert_through(const oar_call *call, const oar_map &map) {
    constexpr uint32_t targets =
        Carrier < OAR_F16 ? OAR_CAST_INTEGER_TARGETS : OAR_CAST_FLOAT_TARGETS;
    constexpr uint32_t sources = OAR_DTYPE(Carrier) | Sources;
    constexpr int packs = sizeof(scalar<Carrier>) == 4 ? 4 : 2;
    using wide_form = form<Carrier, 2, packs, targets & wide_targets, sources>;
    using narrow_form = form<Carrier, 4, packs, targets & ~wide_targets, sources>;
    return OAR_DTYPE(map.out->dtype) & wide_targets ? run<wide_form>(call, map, only<identity>{})
                                                    : run<narrow_form>(call, map, only<identity>{});
}

} // namespace

// Below the first figure a launch costs more than scattered reads. The second is a sector.
const oar_map_device device = {relayout, 1 << 18, 32};

void describe_piece(const oar_map &map, const oar_map_plan &plan, int64_t position,
                    oar_dtype carrier, int values, output &out, input *inputs) {
    const oar_iteration it = piece_at(plan, position);
    const oar_cast_plan cast = oar_cast_plan_of(carrier, plan.dtypes[0]);
    const int64_t alignment = oar_min_i64(values * oar_element_bytes(plan.dtypes[0]), 16);
    out = {it.data[0], uint32_t(oar_iteration_count(&it)), aligned(size_t(alignment), it.data[0]),
           cast.to, cast.range};
    for (int i = 0; i < map.arity; i++) {
        inputs[i].dtype = plan.dtypes[1 + i];
        if (inputs[i].dtype != OAR_DTYPE_NONE) {
            describe_input(it, 1 + i, values, inputs[i]);
        } else {
            inputs[i].layout = input::DENSE;
            inputs[i].number = oar_map_number_bits(&map.inputs[i], carrier);
        }
    }
}

oar_status convert(const oar_call *call, const oar_tensor *x, const oar_tensor *out) {
    constexpr uint32_t narrow = OAR_DTYPE(OAR_I32) - OAR_DTYPE(OAR_BOOL);
    constexpr uint32_t halves = OAR_DTYPE(OAR_F16) | OAR_DTYPE(OAR_BF16);
    if (oar_cast_is_copy(x->dtype, out->dtype))
        return relayout(call, x, out);
    const oar_map map = {out, 1, {oar_arg_tensor(x)}};
    switch (oar_cast_carrier(x->dtype, out->dtype)) {
    case OAR_F32: return convert_through<OAR_F32, narrow | halves | OAR_DTYPE(OAR_C64)>(call, map);
    case OAR_F64: return convert_through<OAR_F64, OAR_DTYPE(OAR_C128)>(call, map);
    case OAR_I32: return convert_through<OAR_I32, narrow>(call, map);
    case OAR_I64: return convert_through<OAR_I64, OAR_DTYPE(OAR_U32)>(call, map);
    default: return convert_through<OAR_U64, 0>(call, map);
    }
}

} // namespace gpu::map
