#include "core/conversion.h"

#include <stdlib.h>

#include "core/dtypes.h"
#include "core/error.h"

uint32_t oar_param_accepts(const oar_param *param) {
    if (!(param->flags & (OAR_PARAM_WIDENED | OAR_PARAM_PROMOTED)))
        return param->dtypes;
    return param->dtypes |
           (param->dtypes & OAR_DTYPES_FLOAT ? OAR_DTYPES_REAL : OAR_DTYPES_INTEGER);
}

static uint32_t dtypes_in(const oar_arg *arg) {
    uint32_t dtypes = 0;
    for (int32_t i = 0; oar_arg_holds_tensors(arg) && i < arg->count; i++)
        dtypes |= OAR_DTYPE(arg->tensor[i].dtype);
    return dtypes;
}

// A dtype that the kernels do not take counts as float32.
static uint32_t dtypes_to_promote(const oar_request *request) {
    uint32_t all = 0;
    for (int i = 0; i < request->op->param_count; i++) {
        const oar_param *param = &request->op->params[i];
        const uint32_t own = param->flags & OAR_PARAM_PROMOTED ? dtypes_in(&request->args[i]) : 0;
        all |= (own & param->dtypes) | (own & ~param->dtypes ? OAR_DTYPE(OAR_F32) : 0);
    }
    return all;
}

// OAR_DTYPE_NONE if the argument stays as it is.
static oar_dtype target_of(const oar_request *request, int position) {
    const oar_param *param = &request->op->params[position];
    if (!(param->flags & (OAR_PARAM_WIDENED | OAR_PARAM_PROMOTED)))
        return OAR_DTYPE_NONE;
    const uint32_t own = dtypes_in(&request->args[position]);
    if (!own)
        return OAR_DTYPE_NONE;
    const oar_dtype target = param->flags & OAR_PARAM_PROMOTED
                                 ? oar_dtype_promoted(dtypes_to_promote(request))
                                 : oar_dtype_holding(own, param->dtypes);
    return own == OAR_DTYPE(target) ? OAR_DTYPE_NONE : target;
}

oar_tensor oar_view_unbroadcast(const oar_tensor *view) {
    oar_tensor compact = *view;
    for (int axis = 0; axis < view->rank; axis++)
        if (view->strides[axis] == 0 && view->shape[axis] > 1)
            compact.shape[axis] = 1;
    return compact;
}

// Dense, but broadcast where `given` is, so that it takes no more elements.
static oar_tensor converted_view(const oar_tensor *given, oar_dtype dtype) {
    oar_tensor view = oar_view_unbroadcast(given);
    view.data = NULL;
    view.offset = 0;
    oar_tensor_set_shape(&view, dtype, view.rank, view.shape);
    for (int axis = 0; axis < view.rank; axis++) {
        view.strides[axis] *= view.shape[axis] == given->shape[axis];
        view.shape[axis] = given->shape[axis];
    }
    return view;
}

static oar_conversions *create_record(const oar_context *context, size_t views) {
    const bool from_caller =
        context && context->place.kind == OAR_HOST_KIND && context->allocator.allocate;
    const oar_allocator allocator = from_caller ? context->allocator : (oar_allocator){0};
    const size_t bytes = sizeof(oar_conversions) + views * sizeof(oar_tensor);
    oar_conversions *record =
        from_caller ? allocator.allocate(allocator.user, bytes) : malloc(bytes);
    if (record)
        *record = (oar_conversions){allocator};
    return record;
}

oar_status oar_conversions_plan(oar_request *request, const oar_context *context) {
    oar_dtype targets[OAR_MAX_PARAMS];
    size_t count = 0;
    const int inputs = request->op->param_count - request->op->output_count;
    for (int i = 0; i < inputs; i++) {
        targets[i] = target_of(request, i);
        count += targets[i] ? (size_t)request->args[i].count : 0;
    }
    request->conversions = create_record(context, count);
    if (!request->conversions)
        return oar_fail(OAR_NO_MEMORY, "no memory to convert %zu tensors", count);

    oar_tensor *view = request->conversions->views;
    for (int i = 0; i < inputs; i++) {
        if (!targets[i])
            continue;
        const oar_tensor *given = request->conversions->given[i] = request->args[i].tensor;
        request->args[i].tensor = view;
        request->strided &= ~(1U << i);
        for (int32_t item = 0; item < request->args[i].count; item++, view++) {
            *view = given[item].dtype == targets[i] ? given[item]
                                                    : converted_view(&given[item], targets[i]);
            request->strided |= (uint32_t)!oar_tensor_is_dense(view) << i;
        }
    }
    return OAR_OK;
}

void oar_conversions_free(oar_conversions *conversions) {
    const oar_allocator allocator = conversions->allocator;
    if (!allocator.allocate)
        free(conversions);
    else if (allocator.release)
        allocator.release(allocator.user, conversions);
}
