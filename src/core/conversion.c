#include "core/conversion.h"

#include <stdlib.h>

#include "core/dtypes.h"
#include "core/error.h"

uint32_t oar_param_accepts(const oar_param *param) {
    if (!(param->flags & (OAR_PARAM_WIDENED | OAR_PARAM_PROMOTED)))
        return param->dtypes;
    const uint32_t bools = param->flags & OAR_PARAM_WIDENED ? 0 : OAR_DTYPE(OAR_BOOL);
    return param->dtypes |
           (param->dtypes & OAR_DTYPES_FLOAT ? OAR_DTYPES_REAL | bools : OAR_DTYPES_INTEGER);
}

static uint32_t dtypes_in(const oar_arg *arg) {
    uint32_t dtypes = 0;
    for (int32_t i = 0; oar_arg_holds_tensors(arg) && i < arg->count; i++)
        dtypes |= OAR_DTYPE(arg->tensor[i].dtype);
    return dtypes;
}

static bool holds_integer(oar_dtype dtype, int64_t value) {
    const int bits = 8 * oar_dtype_size(dtype);
    if (dtype == OAR_U8 || dtype == OAR_U16 || dtype == OAR_U32 || dtype == OAR_U64)
        return value >= 0 && (bits == 64 || value >> bits == 0);
    return dtype >= OAR_I64 || value >> (bits - 1) == value >> 63;
}

// Tensors whose dtypes the kernels do not take count as a float number, or with OAR_PARAM_WIDENED
// as a float that holds them. A number counts only if no tensor is of its class or a higher one.
oar_status oar_promote_inputs(const oar_request *request, oar_dtype *common) {
    const oar_param *params = request->op->params;
    uint32_t dtypes = 0, integers = 0;
    bool has_float = false;
    for (int i = 0; i < request->op->param_count; i++) {
        if (!(params[i].flags & OAR_PARAM_PROMOTED))
            continue;
        const uint32_t own = dtypes_in(&request->args[i]);
        const uint32_t foreign = own & ~params[i].dtypes;
        dtypes |= own & ~foreign;
        if (foreign && (params[i].flags & OAR_PARAM_WIDENED))
            dtypes |=
                OAR_DTYPE(oar_dtype_holding(foreign, OAR_DTYPE(OAR_F32) | OAR_DTYPE(OAR_F64)));
        if (request->bools >> i & 1 && params[i].dtypes & OAR_DTYPE(OAR_BOOL))
            dtypes |= OAR_DTYPE(OAR_BOOL);
        else
            integers |= (uint32_t)(request->args[i].kind == OAR_ARG_INT) << i;
        has_float |= request->args[i].kind == OAR_ARG_FLOAT || foreign;
    }
    if (has_float && dtypes < OAR_DTYPE(OAR_F16))
        dtypes = OAR_DTYPE(OAR_F32);
    if (integers && dtypes < OAR_DTYPE(OAR_I8))
        dtypes = OAR_DTYPE(OAR_I64);
    *common = oar_dtype_promoted(dtypes);
    for (; integers; integers &= integers - 1) {
        const int i = __builtin_ctz(integers);
        if (!holds_integer(*common, request->args[i].integer))
            return oar_fail(OAR_BAD_VALUE, "%s is %lld, which %s cannot hold", params[i].name,
                            (long long)request->args[i].integer, oar_dtype_name(*common));
    }
    return OAR_OK;
}

// OAR_DTYPE_NONE if the argument stays as it is.
static oar_dtype target_of(const oar_request *request, int position, oar_dtype common) {
    const oar_param *param = &request->op->params[position];
    if (!(param->flags & (OAR_PARAM_WIDENED | OAR_PARAM_PROMOTED)))
        return OAR_DTYPE_NONE;
    const uint32_t own = dtypes_in(&request->args[position]);
    if (!own)
        return OAR_DTYPE_NONE;
    const oar_dtype target =
        param->flags & OAR_PARAM_PROMOTED ? common : oar_dtype_holding(own, param->dtypes);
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

oar_status oar_conversions_plan(oar_request *request, const oar_context *context,
                                oar_dtype common) {
    oar_dtype targets[OAR_MAX_PARAMS];
    size_t count = 0;
    const int inputs = request->op->param_count - request->op->output_count;
    for (int i = 0; i < inputs; i++) {
        targets[i] = target_of(request, i, common);
        count += targets[i] ? (size_t)request->args[i].count : 0;
    }
    request->conversions = create_record(context, count);
    if (!request->conversions)
        return oar_fail(OAR_NO_MEMORY,
                        "the allocator has no room to describe %zu converted tensors", count);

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

void oar_conversions_undo(oar_request *request) {
    for (int i = 0; i < request->op->param_count; i++)
        if (request->conversions->given[i])
            request->args[i].tensor = request->conversions->given[i];
}

void oar_conversions_free(oar_conversions *conversions) {
    const oar_allocator allocator = conversions->allocator;
    if (!allocator.allocate)
        free(conversions);
    else if (allocator.release)
        allocator.release(allocator.user, conversions);
}
