// The references, cases and workloads of nonzero and masked_select.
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

static void set_thinned(oar_case *c, const char *name, const oar_tensor *x) {
    static const double shares[] = {0, 0.001, 0.02, 0.1, 0.5, 1};
    const double spared = shares[oar_case_int(c, 0, 5)];
    thin_out(c, x, spared, oar_case_chance(c, 0.7) ? 1 : 1 + oar_case_extent(c, 10000));
    oar_case_set(c, name, oar_arg_tensor(x));
    if (oar_case_chance(c, 0.3))
        oar_case_set(c, "limit", oar_arg_int(oar_case_extent(c, oar_tensor_count(x) + 1)));
}

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    set_thinned(c, "x", oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ANY));
}

// Also sets a limit that leaves nothing to pad.
static void set_share(oar_case *c, const char *name, const oar_tensor *x, int64_t in_a_thousand) {
    int64_t found = 0;
    for (int64_t i = 0, count = oar_tensor_count(x); i < count; i++) {
        const bool set = oar_case_int(c, 0, 999) < in_a_thousand;
        oar_store_f64(oar_tensor_data(x), x->dtype, i, set);
        found += set;
    }
    oar_case_set(c, name, oar_arg_tensor(x));
    oar_case_set(c, "limit", oar_arg_int(found));
}

// sizes: dtype, three extents, the nonzero elements in a thousand.
static void build(oar_case *c, const int64_t *sizes) {
    const int rank = 1 + (sizes[2] > 0) + (sizes[3] > 0);
    set_share(c, "x", oar_case_tensor(c, (oar_dtype)sizes[0], rank, sizes + 1, OAR_FILL_ZERO),
              sizes[4]);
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

// The element of `x` at a position of the shape that it broadcasts to with `other`, or -1 past the
// end of that shape.
static int64_t broadcast_position(const oar_tensor *x, const oar_tensor *other, int64_t position) {
    int64_t own = 0, stride = 1;
    for (int back = 1; back <= x->rank || back <= other->rank; back++) {
        const int64_t extent = back > x->rank ? 1 : x->shape[x->rank - back];
        const int64_t whole =
            extent != 1 || back > other->rank ? extent : other->shape[other->rank - back];
        if (whole == 0)
            return -1;
        own += position % whole % extent * stride;
        position /= whole;
        stride *= extent;
    }
    return position == 0 ? own : -1;
}

oar_status oar_masked_select_ref(const oar_call *call) {
    const oar_masked_select_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *mask = args->mask.tensor, *out = args->values.output;
    const int64_t size = oar_dtype_size(x->dtype);
    char *values = oar_tensor_data(out);
    for (int64_t i = 0; i < oar_tensor_bytes(out); i++)
        values[i] = 0;
    int64_t rows = 0;
    for (int64_t i = 0, at; rows < out->shape[0] && (at = broadcast_position(x, mask, i)) >= 0; i++)
        if (is_nonzero(mask, broadcast_position(mask, x, i)))
            memcpy(values + rows++ * size, (char *)oar_tensor_data(x) + at * size, (size_t)size);
    *(int64_t *)oar_tensor_data(args->count.output) = rows;
    return OAR_OK;
}

// At times it lacks the first axes of `shape`, or has 1 for some extents.
static oar_tensor *draw_operand(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape) {
    const bool broadcasts = oar_case_chance(c, 0.25);
    const int first = broadcasts ? (int)oar_case_int(c, 0, rank / 2) : 0;
    int64_t own[OAR_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        own[axis] = broadcasts && oar_case_chance(c, 0.4) ? 1 : shape[axis];
    return oar_case_tensor(c, dtype, rank - first, own + first, OAR_FILL_BITS);
}

static void draw_masked(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    oar_case_set(c, "x", oar_arg_tensor(draw_operand(c, dtype, rank, shape)));
    const oar_tensor *mask = draw_operand(c, OAR_BOOL, rank, shape);
    if (oar_case_chance(c, 0.3))
        memset(oar_tensor_data(mask), 1, (size_t)oar_tensor_count(mask));
    set_thinned(c, "mask", mask);
}

// sizes: dtype, the length, the chosen elements in a thousand.
static void build_masked(oar_case *c, const int64_t *sizes) {
    const oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], 1, sizes + 1, OAR_FILL_BITS);
    oar_case_set(c, "x", oar_arg_tensor(x));
    set_share(c, "mask", oar_case_tensor(c, OAR_BOOL, 1, sizes + 1, OAR_FILL_ZERO), sizes[2]);
}

static const oar_workload masked_workloads[] = {
    {"672000 f32, 0.1%", build_masked, {OAR_F32, 672000, 1}},
    {"2M u8, 30%", build_masked, {OAR_U8, 1 << 21, 300}},
    {"16M f32, 50%", build_masked, {OAR_F32, 1 << 24, 500}},
    {0},
};

const oar_cases oar_masked_select_cases = {draw_masked, .workloads = masked_workloads};
