#include "args.h"
#include "cpu/device.h"
#include "engines/copy/cpu/join.h"
#include "ops/describe.h"

static oar_status check_input(const oar_tensor *inputs, int32_t i, int axis) {
    const oar_tensor *first = &inputs[0], *x = &inputs[i];
    if (x->dtype != first->dtype)
        return oar_fail(OAR_BAD_TYPE, "x[%d] has dtype %s but x[0] has %s", i,
                        oar_dtype_name(x->dtype), oar_dtype_name(first->dtype));
    bool fits = x->rank == first->rank;
    for (int a = 0; fits && a < x->rank; a++)
        fits = a == axis || x->shape[a] == first->shape[a];
    if (fits)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "x[%d] has shape %s but x[0] has %s; only axis %d may differ", i,
                    oar_format_shape(x).text, oar_format_shape(first).text, axis);
}

oar_status oar_concat_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_concat_args *args = (const void *)list;
    const oar_tensor *x = args->x.tensor;
    OAR_TRY(oar_check_axis("axis", args->axis.integer, x->rank));
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    int64_t shape[OAR_MAX_RANK];
    memcpy(shape, x->shape, sizeof shape);
    for (int32_t i = 1; i < args->x.count; i++) {
        OAR_TRY(check_input(x, i, axis));
        if (__builtin_add_overflow(shape[axis], x[i].shape[axis], &shape[axis]))
            return oar_fail(OAR_BAD_VALUE, "the extents of x along axis %d overflow", axis);
    }
    oar_tensor_set_shape(&outputs[0], x->dtype, x->rank, shape);
    return OAR_OK;
}

enum {
    STACK_PIECES = 64,
    CACHED_BYTES = 65536 // a result this small may be written a column at a time
};

// A narrow input that is copied to its place writes a little of every line. So strided ones are
// made dense and then joined, which is twice as fast for a crop of RGB and its alpha.
static bool joins_strided_inputs(const oar_call *call, int64_t bytes, int64_t rows, int32_t count) {
    return oar_route(call, "concat.narrow",
                     bytes > CACHED_BYTES &&
                         bytes / rows < (int64_t)OAR_CONCAT_NARROW_BYTES * count);
}

static oar_status run(const oar_call *call) {
    const oar_concat_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    const int axis = oar_wrap_axis(args->axis.integer, out->rank);
    const int64_t rows = oar_tensor_extent(out, 0, axis);
    oar_piece few[STACK_PIECES], *pieces = few;
    if (args->x.count > STACK_PIECES)
        OAR_WORKSPACE(call, pieces, args->x.count);
    int32_t count = 0;
    for (int32_t i = 0; i < args->x.count; i++) {
        if (!oar_concat_piece(&x[i], axis, &pieces[count])) {
            if (!joins_strided_inputs(call, oar_tensor_bytes(out), rows, args->x.count))
                return oar_concat_by_copies(call, oar_cpu_relayout, axis);
            oar_tensor dense;
            OAR_TRY(oar_make_dense(call, oar_cpu_relayout, &x[i], &dense));
            oar_concat_piece(&dense, axis, &pieces[count]);
        }
        count += pieces[count].width > 0;
    }
    oar_join join;
    oar_join_prepare(&join, call, pieces, count, rows, NULL);
    oar_join_all(&join, call, oar_tensor_data(out), rows);
    return OAR_OK;
}

const oar_kernel oar_concat_cpu_kernels[] = {
    {"concat", "concat_simd", run, OAR_DTYPES_ALL, .strided = OAR_STRIDED(oar_concat_args, x)},
    {0},
};
