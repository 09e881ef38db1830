// Formulas of one operand that are computed in f32.
#include "ops/elementwise/formulas.cuh"

namespace gpu::elementwise {

oar_status run_unary(const oar_call *call, const oar_formula_map &f) {
    return run_as<group::unary, map::form<OAR_F32, 4, 4, narrow_floats, mixable>>(call, f);
}

} // namespace gpu::elementwise
