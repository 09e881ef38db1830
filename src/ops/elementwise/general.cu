// One strided kernel for each carrier, for long formulas and rare dtypes.
#include "ops/elementwise/formulas.cuh"

#include "gpu/created.cuh"

namespace gpu::elementwise {
namespace {

template <oar_dtype Carrier>
struct guarded_formulas {
    formulas<group::general, Carrier> all;
    const int *has_zero; // among the divisors; NULL where there are none
    created_outputs<1> created;

    template <typename Body>
    __device__ __forceinline__ bool with(const Body &body) const {
        if (Carrier >= OAR_F16 || !has_zero || !*has_zero)
            return all.with(body);
        created.mark_undefined();
        return false;
    }
};

constexpr int search_threads = 256, searched_bytes_per_thread = 64;

template <typename T>
__global__ void __launch_bounds__(search_threads)
    find_zero(const T *divisors, int64_t count, int *has_zero, fault_site fault) {
    constexpr int values = 16 / sizeof(T);
    const int64_t packs = reinterpret_cast<uintptr_t>(divisors) % 16 == 0 ? count / values : 0;
    bool found = false;
#pragma unroll 4
    for (int64_t i = grid_thread(); i < packs; i += grid_threads()) {
        const auto loaded = reinterpret_cast<const pack<T, values> *>(divisors)[i];
        for (const T divisor : loaded.items)
            found |= divisor == 0;
    }
    for (int64_t i = packs * values + grid_thread(); i < count; i += grid_threads())
        found |= divisors[i] == 0;
    if (found) {
        *has_zero = 1;
        fault.report(0);
    }
}

// `y` is a number or a dense tensor.
oar_status check_divisors(const oar_call *call, const oar_arg &y, int *&has_zero) {
    if (y.kind != OAR_ARG_TENSOR)
        return y.integer != 0 ? OAR_OK : host->fail(OAR_BAD_VALUE, OAR_ZERO_DIVISOR);
    OAR_WORKSPACE(call, has_zero, 1);
    OAR_TRY(fill_bytes(call, has_zero, 0, sizeof *has_zero));
    const auto search = [&](auto zero) {
        using T = decltype(zero);
        const int64_t count = oar_tensor_count(y.tensor);
        const int per_block = search_threads * searched_bytes_per_thread / sizeof(T);
        return launch(call, find_zero<T>, {blocks_for(count, per_block), search_threads},
                      data<const T>(y.tensor), count, has_zero,
                      fault_site_for(call, OAR_BAD_VALUE, OAR_ZERO_DIVISOR));
    };
    switch (oar_element_bytes(y.tensor->dtype)) {
    case 1: return search(uint8_t());
    case 2: return search(uint16_t());
    case 4: return search(uint32_t());
    default: return search(uint64_t());
    }
}

template <oar_dtype Carrier, uint32_t Targets, uint32_t Sources = Targets>
oar_status run(const oar_call *call, const oar_formula_map &f, const int *has_zero) {
    using form = map::form<Carrier, 32 / sizeof(map::scalar<Carrier>), 1, Targets, Sources, Sources,
                           Sources>;
    const guarded_formulas<Carrier> guarded = {
        {f.formula, f.constants}, has_zero, created_outputs<1>::of(call)};
    return map::run<form, map::kernels::strided>(call, f.map, guarded);
}

} // namespace

oar_status run_general(const oar_call *call, const oar_formula_map &f) {
    int *has_zero = nullptr;
    if (oar_formula_row_of(f.formula).work == OAR_WORK_DIVISION && f.lane < OAR_F16)
        OAR_TRY(check_divisors(call, f.map.inputs[1], has_zero));
    switch (f.lane) {
    case OAR_F32: return run<OAR_F32, narrow_floats, mixable>(call, f, has_zero);
    case OAR_F64: return run<OAR_F64, OAR_DTYPE(OAR_F64)>(call, f, has_zero);
    case OAR_U64: return run<OAR_U64, OAR_DTYPE(OAR_U64)>(call, f, has_zero);
    default: return run<OAR_I32, narrow_unsigned>(call, f, has_zero);
    }
}

} // namespace gpu::elementwise
