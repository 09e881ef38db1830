// Light formulas of two operands, and where.
#include "ops/elementwise/formulas.cuh"

namespace gpu::elementwise {
namespace {

template <oar_dtype Carrier, oar_dtype Dtype>
oar_status run_fixed(const oar_call *call, const oar_formula_map &f) {
    return run_as<group::binary, map::fixed_form<Carrier, Dtype, Dtype, Dtype>>(call, f);
}

template <oar_dtype Carrier, oar_dtype Dtype>
oar_status choose(const oar_call *call, const oar_formula_map &f) {
    return run_as<group::where, map::fixed_form<Carrier, Dtype, OAR_BOOL, Dtype, Dtype>>(call, f);
}

} // namespace

oar_status run_binary(const oar_call *call, const oar_formula_map &f, bool mixed) {
    if (mixed)
        return run_as<group::binary, map::form<OAR_F32, 4, 4, narrow_floats, mixable, mixable>>(
            call, f);
    switch (f.map.out->dtype) {
    case OAR_F16: return run_fixed<OAR_F32, OAR_F16>(call, f);
    case OAR_BF16: return run_fixed<OAR_F32, OAR_BF16>(call, f);
    case OAR_F32: return run_fixed<OAR_F32, OAR_F32>(call, f);
    case OAR_F64: return run_fixed<OAR_F64, OAR_F64>(call, f);
    case OAR_U8: return run_fixed<OAR_U32, OAR_U8>(call, f);
    case OAR_U16: return run_fixed<OAR_U32, OAR_U16>(call, f);
    case OAR_U32: return run_fixed<OAR_U32, OAR_U32>(call, f);
    default: return run_fixed<OAR_U64, OAR_U64>(call, f);
    }
}

oar_status run_where(const oar_call *call, const oar_formula_map &f) {
    switch (f.lane) {
    case OAR_U8: return choose<OAR_U32, OAR_U8>(call, f);
    case OAR_U16: return choose<OAR_U32, OAR_U16>(call, f);
    case OAR_U32: return choose<OAR_U32, OAR_U32>(call, f);
    default: return choose<OAR_U64, OAR_U64>(call, f);
    }
}

} // namespace gpu::elementwise
