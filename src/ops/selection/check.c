// The references, cases and workloads of the family.
#include "check/shapes.h"
#include "math/scalar.h"
#include "ops/selection/args.h"

static bool is_nonzero(const oar_tensor *x, int64_t i) {
    const void *data = oar_tensor_data(x);
    if (x->dtype < OAR_C64)
        return oar_load_f64(data, x->dtype, i) != 0;
    const oar_dtype part = x->dtype == OAR_C64 ? OAR_F32 : OAR_F64;
    return oar_load_f64(data, part, 2 * i) != 0 || oar_load_f64(data, part, 2 * i + 1) != 0;
}

oar_status oar_nonzero_ref(const oar_call *call) {
    const oar_nonzero_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->indices.output;
    int64_t *indices = oar_tensor_data(out), rows = 0;
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++)
        indices[i] = -1;
    for (int64_t i = 0, count = oar_tensor_count(x); i < count && rows < out->shape[0]; i++) {
        if (!is_nonzero(x, i))
            continue;
        int64_t rest = i;
        for (int axis = x->rank - 1; axis >= 0; rest /= x->shape[axis--])
            indices[rows * x->rank + axis] = rest % x->shape[axis];
        rows++;
    }
    *(int64_t *)oar_tensor_data(args->count.output) = rows;
    return OAR_OK;
}

// Zeroes runs of `run` elements, or of parts of complex ones, and spares each by chance. Some of
// the zeros are negative.
static void thin_out(oar_case *c, const oar_tensor *x, double spared, int64_t run) {
    const int parts = x->dtype >= OAR_C64 ? 2 : 1, size = oar_dtype_size(x->dtype) / parts;
    uint8_t *bytes = oar_tensor_data(x);
    bool spares = false;
    for (int64_t i = 0, count = oar_tensor_count(x) * parts; i < count; i++) {
        spares = i % run ? spares : oar_case_chance(c, spared);
        if (spares)
            continue;
        memset(bytes + i * size, 0, (size_t)size);
        bytes[(i + 1) * size - 1] = x->dtype >= OAR_F16 && i % 3 == 0 ? 0x80 : 0;
    }
}

static void draw(oar_case *c, oar_dtype dtype) {
    static const double shares[] = {0, 0.001, 0.02, 0.1, 0.5, 1};
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    const oar_tensor *x = oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ANY);
    const double spared = shares[oar_case_int(c, 0, 5)];
    thin_out(c, x, spared, oar_case_chance(c, 0.7) ? 1 : 1 + oar_case_extent(c, 10000));
    oar_case_set(c, "x", oar_arg_tensor(x));
    if (oar_case_chance(c, 0.3))
        oar_case_set(c, "limit", oar_arg_int(oar_case_extent(c, oar_tensor_count(x) + 1)));
}

// sizes: dtype, three extents, the nonzero elements in a thousand. The limit leaves little to pad.
static void build(oar_case *c, const int64_t *sizes) {
    const int rank = 1 + (sizes[2] > 0) + (sizes[3] > 0);
    const oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], rank, sizes + 1, OAR_FILL_ZERO);
    int64_t found = 0;
    for (int64_t i = 0, count = oar_tensor_count(x); i < count; i++) {
        const bool set = oar_case_int(c, 0, 999) < sizes[4];
        oar_store_f64(oar_tensor_data(x), x->dtype, i, set);
        found += set;
    }
    oar_case_set(c, "x", oar_arg_tensor(x));
    oar_case_set(c, "limit", oar_arg_int(found));
}

static const oar_workload workloads[] = {
    {"8400x80 bool, 0.1%", build, {OAR_BOOL, 8400, 80, 0, 1}},
    {"1080x1920 bool, 10%", build, {OAR_BOOL, 1080, 1920, 0, 100}},
    {"16M bool, 50%", build, {OAR_BOOL, 1 << 24, 0, 0, 500}},
    {"16x1024x1024 bool, 30%", build, {OAR_BOOL, 16, 1024, 1024, 300}},
    {"4096x4096 f32, 1%", build, {OAR_F32, 4096, 4096, 0, 10}},
    {0},
};

const oar_cases oar_nonzero_cases = {draw, .workloads = workloads};
