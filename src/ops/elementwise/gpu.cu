// The family's GPU kernels. A formula goes to its group in formulas.cuh.
#include "ops/elementwise/formulas.cuh"

namespace {

using namespace gpu::elementwise;

// Converts the inputs that no kernel takes to the lanes' dtype.
oar_status convert_rare_inputs(const oar_call *call, oar_formula_map &f) {
    const uint32_t taken = f.lane == OAR_F32  ? mixable
                           : f.lane < OAR_U64 ? narrow_unsigned
                                              : OAR_DTYPE(f.lane);
    for (int i = 0; i < f.map.arity; i++) {
        const oar_tensor *given = f.map.inputs[i].tensor;
        if (f.map.inputs[i].kind != OAR_ARG_TENSOR || (OAR_DTYPE(given->dtype) & taken))
            continue;
        oar_tensor converted = {nullptr, 0, call->place};
        oar_tensor_set_shape(&converted, f.loaded_as[i], given->rank, given->shape);
        char *memory;
        OAR_WORKSPACE(call, memory, oar_tensor_bytes(&converted));
        converted.data = memory;
        OAR_TRY(gpu::map::convert(call, given, &converted));
        converted.dtype = f.lane;
        f.views[1 + i] = converted;
        f.map.inputs[i].tensor = &f.views[1 + i];
    }
    return OAR_OK;
}

oar_status run_map(const oar_call *call, oar_formula_map *f) {
    group chosen = group_of(oar_formula_row_of(f->formula), f->lane);
    if (chosen == group::where)
        return run_where(call, *f);
    OAR_TRY(convert_rare_inputs(call, *f));
    const oar_dtype own = chosen == group::test ? f->lane : f->map.out->dtype;
    bool mixed = own == OAR_BOOL;
    for (int i = 0; i < f->map.arity; i++)
        mixed |= f->map.inputs[i].kind == OAR_ARG_TENSOR && f->map.inputs[i].tensor->dtype != own;
    chosen = mixed && f->lane != OAR_F32 ? group::general : chosen;
    while (f->map.arity < (chosen == group::unary ? 1 : chosen == group::general ? 3 : 2))
        f->map.inputs[f->map.arity++] = oar_arg_int(0);
    switch (chosen) {
    case group::unary: return run_unary(call, *f);
    case group::binary: return run_binary(call, *f, mixed);
    case group::test: return run_test(call, *f);
    default: return run_general(call, *f);
    }
}

__attribute__((noinline)) oar_status run_formula(const oar_call *call, oar_formula formula) {
    return oar_run_formula(call, formula, run_map);
}

template <oar_formula Formula>
oar_status run(const oar_call *call) {
    return run_formula(call, Formula);
}

oar_status run_cast(const oar_call *call) {
    const auto &args = gpu::args<oar_cast_args>(call);
    oar_tensor x = *args.x.tensor, out = *args.out.output;
    OAR_TRY(oar_cast_split_complex(call, gpu::relayout, &x, &out));
    return gpu::map::convert(call, &x, &out);
}

} // namespace

#define OAR_FORMULA(name, lanes, arity, work, ...)                                                 \
    OAR_GPU_KERNELS(name) = OAR_FORMULA_KERNELS(name, lanes, work, "gpu", run<OAR_FORMULA_##name>);
#include "ops/elementwise/formulas.def"

OAR_GPU_KERNELS(cast) = {
    {"cast", "cast_gpu", run_cast, OAR_DTYPES_ALL, OAR_STRIDED(oar_cast_args, x)},
    {},
};
