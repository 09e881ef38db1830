// Formulas of one arity share their kernels, in which a block branches once on the formula. So a
// new one adds only its own instructions.
#include "engines/map/gpu/map.cuh"

#include "ops/elementwise/args.h"

#define LANE_TEMPLATE "math/functions_tmpl.h"
#include "math/for_scalars.h"
#define LANE_TEMPLATE "ops/elementwise/formulas_tmpl.h"
#include "math/for_scalars.h"
#define LANE_TEMPLATE "ops/elementwise/formulas_tmpl.h"
#include "math/for_unsigned.h"

namespace {

using gpu::map::fixed_form;

// Applies a formula's function to each element of a pack.
template <auto Function>
struct each_element {
    template <typename Value, int Arity, int Values>
    __device__ void operator()(int64_t, const Value (&operands)[Arity][Values],
                               Value (&results)[Values]) const {
#pragma unroll
        for (int v = 0; v < Values; v++)
            results[v] = Function(operands[0][v], operands[Arity / 2][v], operands[Arity - 1][v]);
    }
};

template <oar_dtype Carrier, int Arity>
struct formulas {
    oar_formula chosen;

    template <typename Body>
    __device__ __forceinline__ void with(const Body &body) const {
#define CASE(lane, suffix, name)                                                                   \
    if constexpr (Carrier == (lane))                                                               \
        body(each_element<oar_##name##_##suffix>());
#define OAR_FORMULA(name, lanes, arity, ...)                                                       \
    case OAR_FORMULA_##name:                                                                       \
        if constexpr (Arity == (arity)) {                                                          \
            OAR_ON(FLOAT, lanes, CASE(OAR_F32, f32, name) CASE(OAR_F64, f64, name))                \
            OAR_ON(UNSIGNED, lanes, CASE(OAR_U32, u32, name) CASE(OAR_U64, u64, name))             \
        }                                                                                          \
        break;
        switch (chosen) {
#include "ops/elementwise/formulas.def"
        default: break;
        }
    }
};

// A kernel whose operands all have `Dtype`. Of three, the first is a condition.
template <oar_dtype Carrier, oar_dtype Dtype, int Arity>
oar_status run_fixed(const oar_call *call, const oar_map &map, oar_formula formula) {
    using form =
        std::conditional_t<Arity == 1, fixed_form<Carrier, Dtype, Dtype>,
                           std::conditional_t<Arity == 2, fixed_form<Carrier, Dtype, Dtype, Dtype>,
                                              fixed_form<Carrier, Dtype, OAR_BOOL, Dtype, Dtype>>>;
    return gpu::map::run<form>(call, map, formulas<Carrier, Arity>{formula});
}

// Mixes of these are converted in registers. They cover images with float statistics, and halves
// beside f32.
constexpr uint32_t narrow_floats = OAR_DTYPE(OAR_F16) | OAR_DTYPE(OAR_BF16) | OAR_DTYPE(OAR_F32);
constexpr uint32_t mixable = narrow_floats | OAR_DTYPE(OAR_BOOL) | OAR_DTYPE(OAR_U8);

template <int Arity>
oar_status run_mixed(const oar_call *call, const oar_map &map, oar_formula formula) {
    using form =
        std::conditional_t<Arity == 1, gpu::map::form<OAR_F32, 4, 4, narrow_floats, mixable>,
                           gpu::map::form<OAR_F32, 4, 4, narrow_floats, mixable, mixable>>;
    return gpu::map::run<form>(call, map, formulas<OAR_F32, Arity>{formula});
}

// Converts to the lanes' dtype the inputs that no kernel takes. Then `mixed` says whether some
// operand's dtype is not the output's.
oar_status convert_rare_inputs(const oar_call *call, oar_formula_map &f, bool &mixed) {
    const oar_dtype own = f.map.out->dtype;
    const uint32_t taken = f.lane == OAR_F32 ? mixable : OAR_DTYPE(own);
    for (int i = 0; i < f.map.arity; i++) {
        const oar_tensor *given = f.map.inputs[i].tensor;
        if (f.map.inputs[i].kind != OAR_ARG_TENSOR)
            continue;
        if (!(OAR_DTYPE(given->dtype) & taken)) {
            oar_tensor &converted = f.views[1 + i];
            converted = {nullptr, 0, call->place};
            oar_tensor_set_shape(&converted, f.lane, given->rank, given->shape);
            char *memory;
            OAR_WORKSPACE(call, memory, oar_tensor_bytes(&converted));
            converted.data = memory;
            OAR_TRY(gpu::map::convert(call, given, &converted));
            f.map.inputs[i].tensor = &converted;
        }
        mixed |= f.map.inputs[i].tensor->dtype != own;
    }
    return OAR_OK;
}

template <oar_lanes Lanes, int Arity>
oar_status run_formula(const oar_call *call, oar_formula formula) {
    oar_formula_map f;
    oar_formula_map_of(call, Lanes, Arity, &f);
    if constexpr (Lanes != OAR_LANES_BITS) {
        bool mixed = false;
        OAR_TRY(convert_rare_inputs(call, f, mixed));
        if (mixed)
            return run_mixed<Arity>(call, f.map, formula);
        switch (f.map.out->dtype) {
        case OAR_F16: return run_fixed<OAR_F32, OAR_F16, Arity>(call, f.map, formula);
        case OAR_BF16: return run_fixed<OAR_F32, OAR_BF16, Arity>(call, f.map, formula);
        case OAR_F32: return run_fixed<OAR_F32, OAR_F32, Arity>(call, f.map, formula);
        case OAR_F64: return run_fixed<OAR_F64, OAR_F64, Arity>(call, f.map, formula);
        default: break;
        }
    }
    if constexpr (Lanes == OAR_LANES_NUMBERS)
        if (f.map.out->dtype == OAR_BOOL)
            return run_fixed<OAR_U32, OAR_BOOL, Arity>(call, f.map, formula);
    if constexpr (Lanes != OAR_LANES_FLOATS) {
        switch (f.lane) {
        case OAR_U8: return run_fixed<OAR_U32, OAR_U8, Arity>(call, f.map, formula);
        case OAR_U16: return run_fixed<OAR_U32, OAR_U16, Arity>(call, f.map, formula);
        case OAR_U32: return run_fixed<OAR_U32, OAR_U32, Arity>(call, f.map, formula);
        default: return run_fixed<OAR_U64, OAR_U64, Arity>(call, f.map, formula);
        }
    }
    __builtin_unreachable();
}

template <oar_formula Formula, oar_lanes Lanes, int Arity>
oar_status run(const oar_call *call) {
    return run_formula<Lanes, Arity>(call, Formula);
}

oar_status run_cast(const oar_call *call) {
    const auto &args = gpu::args<oar_cast_args>(call);
    oar_tensor x = *args.x.tensor, out = *args.out.output;
    OAR_TRY(oar_cast_split_complex(call, gpu::relayout, &x, &out));
    return gpu::map::convert(call, &x, &out);
}

} // namespace

#define OAR_FORMULA(name, lanes, arity, ...)                                                       \
    OAR_GPU_KERNELS(name) = {                                                                      \
        OAR_FORMULA_KERNEL(name, lanes, "gpu",                                                     \
                           (run<OAR_FORMULA_##name, OAR_LANES_##lanes, arity>)),                   \
        {}};
#include "ops/elementwise/formulas.def"

OAR_GPU_KERNELS(cast) = {
    {"cast", "cast_gpu", run_cast, OAR_DTYPES_ALL, OAR_STRIDED(oar_cast_args, x)},
    {},
};
