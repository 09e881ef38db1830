#include "args.h"
#include "cpu/device.h"
#include "engines/copy/cpu/join.h"

enum { STACK_PIECES = 64 };

static oar_status run(const oar_call *call) {
    const oar_concat_args *args = (const void *)call->args;
    const oar_tensor *out = args->out.output;
    oar_concat_route route;
    OAR_TRY(oar_concat_route_make(&route, call));
    const int axis = route.axis;
    char *spare = route.spare;
    for (int32_t i = 0; route.copies && i < args->x.count; i++) {
        oar_tensor target;
        if (oar_concat_next_copy(&route, &args->x.tensor[i], &target))
            OAR_TRY(oar_cpu_relayout(call, &args->x.tensor[i], &target));
    }
    if (!route.joins)
        return OAR_OK;

    oar_piece few[STACK_PIECES], *pieces = few;
    if (args->x.count > STACK_PIECES)
        OAR_WORKSPACE(call, pieces, args->x.count);
    int32_t count = 0;
    for (int32_t i = 0; i < args->x.count; i++) {
        pieces[count] = oar_concat_next_piece(&args->x.tensor[i], axis, &spare);
        count += pieces[count].width > 0;
    }
    const int64_t rows = oar_tensor_extent(out, 0, axis);
    oar_join join;
    oar_join_prepare(&join, call, pieces, count, rows, NULL);
    oar_join_all(&join, call, oar_tensor_data(out), rows);
    return OAR_OK;
}

const oar_kernel oar_concat_cpu_kernels[] = {
    {"concat", "concat_simd", run, OAR_DTYPES_ALL, .strided = OAR_STRIDED(oar_concat_args, x)},
    {0},
};
