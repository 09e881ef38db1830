// The family's CPU kernels.
#include <stdatomic.h>

#include "core/error.h"
#include "cpu/device.h"
#include "engines/copy/cpu/simd.h"
#include "ops/elementwise/plan.h"
#include "ops/elementwise/simd.h"

typedef struct zero_search {
    oar_has_zero_fn *has_zero;
    const char *data;
    int size;
    atomic_bool found;
} zero_search;

static void search_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    zero_search *search = opaque;
    if (search->has_zero(search->data + begin * search->size, search->size, end - begin))
        search->found = true;
}

// `y` is a number or a dense tensor.
static bool is_or_has_zero(const oar_call *call, const oar_arg *y) {
    if (y->kind != OAR_ARG_TENSOR)
        return y->integer == 0;
    zero_search search = {OAR_SIMD_SELECT(call, oar_has_zero), oar_tensor_data(y->tensor),
                          oar_element_bytes(y->tensor->dtype), false};
    oar_copy_parallel_for(call, oar_tensor_count(y->tensor), 2 * OAR_COPY_GRAIN_BYTES / search.size,
                          1, search_range, &search);
    return search.found;
}

static uint64_t without_payload(uint64_t f32_bits) {
    return isnan(oar_f32_from_bits((uint32_t)f32_bits)) ? oar_f32_bits(NAN) : f32_bits;
}

// Changes to a leaf of half_leaves.h, if there is one and all tensors have its dtype.
static void prefer_halves(const oar_call *call, oar_formula_map *f, oar_map_leaf *leaf) {
    oar_arg *inputs = f->map.inputs;
    uint32_t dtypes = 0;
    for (int i = 0; i < f->map.arity; i++)
        dtypes |= inputs[i].kind == OAR_ARG_TENSOR ? OAR_DTYPE(inputs[i].tensor->dtype) : 0;
    if (dtypes != OAR_DTYPE(OAR_F16) && dtypes != OAR_DTYPE(OAR_BF16))
        return;
    const oar_dtype half = dtypes == OAR_DTYPE(OAR_F16) ? OAR_F16 : OAR_BF16;
    oar_map_leaf_fn *compute = OAR_SIMD_SELECT(call, oar_formula_leaf)(f->formula, half);
    if (!compute || !oar_route(call, "elementwise.halves", true))
        return;
    leaf->compute = compute;
    leaf->dtypes[0] = f->map.out->dtype;
    for (int i = 0; i < f->map.arity; i++) {
        leaf->dtypes[1 + i] = half;
        if (inputs[i].kind != OAR_ARG_TENSOR) {
            *(i == 0 ? &f->constants.a : &f->constants.b) = oar_bits_in(inputs[i], OAR_F32);
            inputs[i] = oar_arg_int(0);
        }
    }
    f->constants.a = without_payload(f->constants.a);
    f->constants.b = without_payload(f->constants.b);
}

static oar_status run_map(const oar_call *call, oar_formula_map *f) {
    const oar_work work = oar_formula_row_of(f->formula).work;
    if (work == OAR_WORK_DIVISION && f->lane < OAR_F16 && is_or_has_zero(call, &f->map.inputs[1]))
        return oar_fail(OAR_BAD_VALUE, OAR_ZERO_DIVISOR);
    const int64_t grain_bytes = work < OAR_WORK_MEDIUM    ? 0
                                : work == OAR_WORK_MEDIUM ? 65536
                                                          : 32768;
    oar_map_leaf leaf = {OAR_SIMD_SELECT(call, oar_formula_leaf)(f->formula, f->lane),
                         &f->constants,
                         {work == OAR_WORK_TEST ? OAR_BOOL : f->lane, f->loaded_as[0],
                          f->loaded_as[1], f->loaded_as[2]},
                         .takes_constants = f->map.arity > 1,
                         .grain = grain_bytes / oar_element_bytes(f->lane),
                         .takes_vectors = true};
    if (f->constants.coarse)
        prefer_halves(call, f, &leaf);
    return oar_map_cpu(call, &f->map, &leaf);
}

static __attribute__((noinline)) oar_status run_formula(const oar_call *call, oar_formula formula) {
    return oar_run_formula(call, formula, run_map);
}

#define OAR_FORMULA(name, lanes, arity, work, ...)                                                 \
    static oar_status run_##name(const oar_call *call) {                                           \
        return run_formula(call, OAR_FORMULA_##name);                                              \
    }                                                                                              \
    const oar_kernel oar_##name##_cpu_kernels[] =                                                  \
        OAR_FORMULA_KERNELS(name, lanes, work, "simd", run_##name);
#include "ops/elementwise/formulas.def"

static oar_status run_cast(const oar_call *call) {
    const oar_cast_args *args = (const void *)call->args;
    oar_tensor x = *args->x.tensor, out = *args->out.output;
    OAR_TRY(oar_cast_split_complex(call, oar_cpu_relayout, &x, &out));
    return oar_map_convert_cpu(call, &x, &out);
}

const oar_kernel oar_cast_cpu_kernels[] = {
    {"cast", "cast_simd", run_cast, OAR_DTYPES_ALL, OAR_STRIDED(oar_cast_args, x)},
    {0},
};
