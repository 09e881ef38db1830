#include "ops/movement/draws.h"

static void draw(oar_case *c, oar_dtype dtype) {
    int64_t shape[OAR_MAX_RANK];
    const int rank = oar_draw_layout(c, 0, oar_case_budget(c), shape);
    oar_case_set(c, "x", oar_arg_tensor(oar_case_tensor(c, dtype, rank, shape, OAR_FILL_ANY)));
    oar_case_set(c, "dtype", oar_arg_dtype(oar_case_dtype(c, OAR_DTYPES_ALL)));
}

// sizes: dtype, four extents, the result's dtype.
static void build(oar_case *c, const int64_t *sizes) {
    oar_set_workload_x(c, sizes);
    oar_case_set(c, "dtype", oar_arg_dtype((oar_dtype)sizes[5]));
}

static const oar_workload workloads[] = {
    {"1080p RGB u8 to f32", build, {OAR_U8, 1080, 1920, 3, 0, OAR_F32}},
    {"1080p RGB f32 to u8", build, {OAR_F32, 1080, 1920, 3, 0, OAR_U8}},
    {"4096x4096 f32 to bf16", build, {OAR_F32, 4096, 4096, 0, 0, OAR_BF16}},
    {"1M i64 to i32", build, {OAR_I64, 1000000, 0, 0, 0, OAR_I32}},
    {0},
};

const oar_cases oar_cast_cases = {draw, .workloads = workloads};
