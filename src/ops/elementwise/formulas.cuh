// Formulas share their kernels, in which a block branches once on the formula. So a new one adds
// only its own instructions. Each group of kernels has a source of its own.
#pragma once

#include "engines/map/gpu/map.cuh"

#include "math/elementary.cuh"
#include "math/slow_functions.h"
#include "ops/elementwise/plan.h"

#define LANE_TEMPLATE "math/functions_tmpl.h"
#include "math/for_scalars.h"
#define LANE_TEMPLATE "math/integers_tmpl.h"
#include "math/for_unsigned.h"
#define LANE_TEMPLATE "ops/elementwise/formulas_tmpl.h"
#include "math/for_scalars.h"
#define LANE_TEMPLATE "ops/elementwise/formulas_tmpl.h"
#include "math/for_unsigned.h"

namespace gpu::elementwise {

// Mixes of these are converted in registers: the floats up to f32, bool, and the integers up to
// int32.
constexpr uint32_t narrow_floats = OAR_DTYPE(OAR_F16) | OAR_DTYPE(OAR_BF16) | OAR_DTYPE(OAR_F32);
constexpr uint32_t mixable = narrow_floats | (OAR_DTYPE(OAR_U32) - OAR_DTYPE(OAR_BOOL));
constexpr uint32_t narrow_unsigned =
    OAR_DTYPE(OAR_BOOL) | OAR_DTYPE(OAR_U8) | OAR_DTYPE(OAR_U16) | OAR_DTYPE(OAR_U32);

// The map has as many inputs as the group's kernels. `mixed` says that some input's dtype is not
// the one that the others, or the result, have.
oar_status run_unary(const oar_call *call, const oar_formula_map &f);
oar_status run_binary(const oar_call *call, const oar_formula_map &f, bool mixed);
oar_status run_where(const oar_call *call, const oar_formula_map &f);
oar_status run_test(const oar_call *call, const oar_formula_map &f);
oar_status run_general(const oar_call *call, const oar_formula_map &f);

enum class group { unary, binary, where, test, general };

// A light formula of one operand has kernels of its own only in f32. The general kernels take few
// elements a thread, and so have room for long formulas, and for all on bools and mixed integers.
constexpr group group_of(oar_formula_row row, oar_dtype lane) {
    if (row.lanes == OAR_LANES_BITS)
        return group::where;
    if (row.work == OAR_WORK_TEST)
        return group::test;
    if (row.work > (lane == OAR_F32 ? OAR_WORK_MEDIUM : OAR_WORK_LIGHT))
        return group::general;
    return row.arity == 1 && lane == OAR_F32 ? group::unary : group::binary;
}

template <group Group, oar_dtype Carrier, oar_lanes Lanes, int Arity, oar_work Work>
constexpr bool is_member = group_of({Lanes, Arity, Work}, Carrier) == Group ||
                           (Carrier == OAR_I32 && Lanes != OAR_LANES_BITS);

// Applies a formula's function to each element of a pack.
template <auto Function>
struct each_element {
    oar_formula_constants constants;

    template <typename Value, int Arity, int Values>
    __device__ void operator()(int64_t, const Value (&operands)[Arity][Values],
                               Value (&results)[Values]) const {
#pragma unroll
        for (int v = 0; v < Values; v++)
            results[v] =
                Function(operands[0][v], operands[Arity / 2][v], operands[Arity - 1][v], constants);
    }
};

template <group Group, oar_dtype Carrier>
struct formulas {
    oar_formula chosen;
    oar_formula_constants given;

    template <typename Body>
    __device__ __forceinline__ bool with(const Body &body) const {
        [[maybe_unused]] const oar_formula_constants constants = {given.a, given.b, given.sign};
#define CASE(applies, suffix, name)                                                                \
    if constexpr (applies)                                                                         \
        body(each_element<oar_formula_##name##_##suffix>{constants});
#define OAR_FORMULA(name, lanes, arity, work, ...)                                                 \
    case OAR_FORMULA_##name:                                                                       \
        if constexpr (is_member<Group, Carrier, OAR_LANES_##lanes, arity, OAR_WORK_##work>) {      \
            OAR_ON(FLOAT, lanes,                                                                   \
                   CASE(Carrier == OAR_F32, f32, name) CASE(Carrier == OAR_F64, f64, name))        \
            OAR_ON(UNSIGNED, lanes,                                                                \
                   CASE(Carrier == OAR_U32 || Carrier == OAR_I32, u32, name)                       \
                       CASE(Carrier == OAR_U64, u64, name))                                        \
        }                                                                                          \
        break;
        switch (chosen) {
#include "ops/elementwise/all_formulas.def"
        default: break;
        }
#undef CASE
        return true;
    }
};

template <group Group, typename Form>
oar_status run_as(const oar_call *call, const oar_formula_map &f) {
    return map::run<Form>(call, f.map, formulas<Group, Form::carrier>{f.formula, f.constants});
}

} // namespace gpu::elementwise
