// Formulas whose results are bools.
#include "ops/elementwise/formulas.cuh"

namespace gpu::elementwise {
namespace {

template <oar_dtype Carrier, int Values, int Packs, uint32_t Sources>
oar_status test(const oar_call *call, const oar_formula_map &f) {
    return run_as<group::test,
                  map::form<Carrier, Values, Packs, OAR_DTYPE(OAR_BOOL), Sources, Sources>>(call,
                                                                                            f);
}

} // namespace

oar_status run_test(const oar_call *call, const oar_formula_map &f) {
    switch (f.lane) {
    case OAR_F32: return test<OAR_F32, 8, 2, mixable>(call, f);
    case OAR_F64: return test<OAR_F64, 2, 2, OAR_DTYPE(OAR_F64)>(call, f);
    case OAR_U8: return test<OAR_U32, 8, 4, OAR_DTYPE(OAR_U8)>(call, f);
    case OAR_U16: return test<OAR_U32, 8, 2, OAR_DTYPE(OAR_U16)>(call, f);
    case OAR_U32: return test<OAR_U32, 4, 2, OAR_DTYPE(OAR_U32)>(call, f);
    default: return test<OAR_U64, 2, 2, OAR_DTYPE(OAR_U64)>(call, f);
    }
}

} // namespace gpu::elementwise
