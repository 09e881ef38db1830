#include "core/shape_rules.h"

#include "core/error.h"
#include "core/kernel.h"
#include "core/view.h"

// Names an earlier input that disagrees with the one at `position`, `back` axes from their ends.
static __attribute__((cold, noinline)) oar_status refuse_broadcast(const oar_request *request,
                                                                   int position, int back) {
    const oar_param *params = request->op->params;
    const oar_arg *args = request->args;
    int other = 0;
    while (!(params[other].flags & OAR_PARAM_SHAPES) || args[other].kind != OAR_ARG_TENSOR ||
           args[other].tensor->rank < back ||
           args[other].tensor->shape[args[other].tensor->rank - back] == 1)
        other++;
    return oar_fail(OAR_BAD_VALUE, "%s has shape %s and %s has %s, which do not broadcast",
                    params[other].name, oar_format_shape(args[other].tensor).text,
                    params[position].name, oar_format_shape(args[position].tensor).text);
}

// The shape so far is the `*rank` extents before `end`.
static oar_status broadcast(const oar_request *request, int position, int64_t *end, int *rank) {
    const oar_tensor *input = request->args[position].tensor;
    for (int back = 1; back <= input->rank; back++) {
        const int64_t extent = input->shape[input->rank - back];
        if (back > *rank || end[-back] == 1)
            end[-back] = extent;
        else if (extent != 1 && extent != end[-back])
            return refuse_broadcast(request, position, back);
    }
    *rank = input->rank > *rank ? input->rank : *rank;
    return OAR_OK;
}

static oar_status reduce(const char *name, const oar_arg *axes, bool keepdim, int64_t *shape,
                         int *rank) {
    OAR_TRY(oar_check_distinct_axes(name, axes, *rank, true));
    const uint32_t reduced = oar_reduced_axes(axes, *rank);
    int kept = 0;
    for (int axis = 0; axis < *rank; axis++)
        if (keepdim || !(reduced >> axis & 1))
            shape[kept++] = reduced >> axis & 1 ? 1 : shape[axis];
    *rank = kept;
    return OAR_OK;
}

oar_status oar_apply_shape_rules(oar_request *request) {
    const oar_op *op = request->op;
    const int inputs = op->param_count - op->output_count;
    int64_t extents[OAR_MAX_RANK];
    int rank = 0, axes = -1;
    bool keepdim = false;
    oar_dtype dtype = request->dtype;
    for (int i = 0; i < inputs; i++) {
        const uint32_t flags = op->params[i].flags;
        const oar_arg *arg = &request->args[i];
        if ((flags & OAR_PARAM_SHAPES) && arg->kind == OAR_ARG_TENSOR)
            OAR_TRY(broadcast(request, i, extents + OAR_MAX_RANK, &rank));
        else if (flags & OAR_PARAM_REDUCED_AXES)
            axes = i;
        else if ((flags & OAR_PARAM_KEEPDIM) && arg->kind == OAR_ARG_BOOL)
            keepdim = arg->integer;
        else if ((flags & OAR_PARAM_RESULT_DTYPE) && arg->kind == OAR_ARG_DTYPE)
            dtype = (oar_dtype)arg->integer;
    }
    int64_t *shape = extents + OAR_MAX_RANK - rank;
    if (axes >= 0)
        OAR_TRY(reduce(op->params[axes].name, &request->args[axes], keepdim, shape, &rank));
    for (int i = 0; i < op->output_count; i++) {
        const uint32_t own = op->params[inputs + i].dtypes;
        oar_tensor_set_shape(&request->inferred[i], own ? (oar_dtype)__builtin_ctz(own) : dtype,
                             rank, shape);
    }
    return OAR_OK;
}
