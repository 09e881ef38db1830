#include "core/request.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/conversion.h"
#include "core/error.h"
#include "core/loader.h"
#include "core/place.h"
#include "core/shape_rules.h"
#include "core/view.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static const char *kind_name(oar_arg_kind kind) {
    static const char *const names[] = {
        "nothing", "a tensor",           "a list of tensors", "an output",
        "a bool",  "an integer",         "a number",          "a dtype",
        "text",    "a list of integers", "a list of numbers"};
    return (unsigned)kind <= OAR_ARG_FLOATS ? names[kind] : "of no known kind";
}

// For an argument whose kind is not its parameter's.
static __attribute__((noinline)) oar_status adapt(const oar_param *param, const oar_arg *given,
                                                  oar_arg *arg) {
    if (given->kind == OAR_ARG_ABSENT && (param->flags & OAR_PARAM_OPTIONAL))
        *arg = param->preset;
    else if (given->kind == OAR_ARG_ABSENT)
        return oar_fail(OAR_BAD_TYPE, "%s is missing", param->name);
    else if ((given->kind == OAR_ARG_INT || given->kind == OAR_ARG_FLOAT) &&
             (param->flags & OAR_PARAM_OR_NUMBER))
        *arg = oar_arg_make(given->kind, 0, given->integer);
    else if (given->kind == OAR_ARG_BOOL && (param->flags & OAR_PARAM_OR_NUMBER))
        *arg = oar_arg_int(given->integer != 0);
    else if (given->kind == OAR_ARG_INT && param->kind == OAR_ARG_FLOAT)
        *arg = oar_arg_float((double)given->integer);
    else if (given->kind == OAR_ARG_INT && param->kind == OAR_ARG_BOOL)
        *arg = oar_arg_bool(given->integer != 0);
    else if (given->kind == OAR_ARG_INT && param->kind == OAR_ARG_INTS)
        *arg = oar_arg_ints(&given->integer, 1);
    else if (given->kind == OAR_ARG_FLOAT && param->kind == OAR_ARG_FLOATS)
        *arg = oar_arg_floats(&given->real, 1);
    else if (given->kind == OAR_ARG_TENSOR && param->kind == OAR_ARG_TENSORS)
        *arg = oar_arg_tensors(given->tensor, 1);
    else
        return oar_fail(OAR_BAD_TYPE, "%s must be %s, not %s", param->name, kind_name(param->kind),
                        kind_name(given->kind));
    return OAR_OK;
}

ALWAYS_INLINE oar_status take_argument(const oar_param *param, const oar_arg *given, oar_arg *arg) {
    if (given->kind == param->kind)
        *arg = *given;
    else
        OAR_TRY(adapt(param, given, arg));
    switch (arg->kind) {
    case OAR_ARG_BOOL: arg->integer = arg->integer != 0; return OAR_OK;
    case OAR_ARG_DTYPE:
        if (arg->integer < OAR_BOOL || arg->integer >= OAR_DTYPE_COUNT)
            return oar_fail(OAR_BAD_TYPE, "%s is %" PRId64 ", which is no dtype", param->name,
                            arg->integer);
        return OAR_OK;
    case OAR_ARG_TENSOR:
    case OAR_ARG_OUTPUT:
    case OAR_ARG_TEXT: arg->count = 1; break;
    case OAR_ARG_TENSORS:
    case OAR_ARG_INTS:
    case OAR_ARG_FLOATS: break;
    default: return OAR_OK;
    }
    if (arg->count < 0)
        return oar_fail(OAR_BAD_VALUE, "%s has the length %d", param->name, arg->count);
    if (arg->count > 0 && !arg->tensor)
        return oar_fail(OAR_BAD_TYPE, "%s is NULL", param->name);
    return OAR_OK;
}

// The state of checking one call's tensors.
typedef struct survey {
    oar_request *request;
    oar_purpose purpose;
    int first; // the first input that has a tensor, or -1
    bool handles;
    bool has_number;   // among the OAR_PARAM_PROMOTED inputs
    bool converts;     // some input must change its dtype
    uint32_t promoted; // the dtypes of the OAR_PARAM_PROMOTED inputs so far
    int output_count;  // of those that the caller filled in
    int output_params[OAR_MAX_OUTPUTS];
    oar_span output_spans[OAR_MAX_OUTPUTS];
} survey;

static __attribute__((cold, noinline)) oar_status refuse_place(const survey *s, const char *name,
                                                               oar_place place) {
    const bool first_is_there =
        s->first >= 0 &&
        oar_place_equal(s->request->args[s->first].tensor->place, s->request->place);
    return oar_fail(OAR_BAD_VALUE, "%s is on %s but %s is on %s", name,
                    oar_place_format(place).text,
                    first_is_there ? s->request->op->params[s->first].name : "the context",
                    oar_place_format(s->request->place).text);
}

static __attribute__((cold, noinline)) oar_status refuse_dtype(const char *name, oar_dtype dtype,
                                                               uint32_t accepted) {
    return oar_fail(OAR_BAD_TYPE, "%s has dtype %s; it may have %s", name, oar_dtype_name(dtype),
                    oar_format_dtypes(accepted).text);
}

static __attribute__((noinline)) oar_status allow_overlap(oar_request *request,
                                                          const oar_param *param, const char *name,
                                                          const oar_tensor *tensor, int position) {
    const oar_tensor *output = request->args[position].output;
    const bool may_be_output = param->flags & OAR_PARAM_IN_PLACE;
    bool same = may_be_output && tensor->dtype == output->dtype && oar_same_shape(tensor, output) &&
                oar_tensor_data(tensor) == oar_tensor_data(output);
    for (int axis = 0; same && axis < tensor->rank; axis++)
        same = tensor->shape[axis] == 1 || tensor->strides[axis] == output->strides[axis];
    if (!same)
        return oar_fail(OAR_BAD_VALUE, "%s overlaps %s in memory%s",
                        request->op->params[position].name, name,
                        may_be_output ? ", and is not the same view of it" : "");
    request->in_place |= 1U << position;
    return OAR_OK;
}

ALWAYS_INLINE oar_status check_tensor(survey *s, int position, const char *name,
                                      const oar_tensor *tensor, oar_span *span) {
    oar_request *request = s->request;
    const oar_param *param = &request->op->params[position];
    const bool plain = oar_view_is_plain(tensor, span);
    if (!plain)
        OAR_TRY(oar_view_measure(name, tensor, span));
    const uint32_t dtype = OAR_DTYPE(tensor->dtype);
    if (param->dtypes && !(param->dtypes & dtype)) {
        if (!(oar_param_accepts(param) & dtype))
            return refuse_dtype(name, tensor->dtype, oar_param_accepts(param));
        s->converts = true;
    }
    s->promoted |= param->flags & OAR_PARAM_PROMOTED ? dtype : 0;
    request->strided |= (uint32_t)!span->dense << position;
    if (s->purpose != OAR_TO_INFER && !oar_place_equal(tensor->place, request->place))
        return refuse_place(s, name, tensor->place);
    if (s->purpose != OAR_TO_RUN)
        return OAR_OK;
    if (!plain)
        OAR_TRY(oar_view_check_data(name, tensor, span, s->handles));
    for (int i = 0; i < s->output_count; i++)
        if (oar_views_overlap(tensor, span, request->args[s->output_params[i]].output,
                              &s->output_spans[i], s->handles))
            OAR_TRY(allow_overlap(request, param, name, tensor, s->output_params[i]));
    return OAR_OK;
}

static oar_status check_output(survey *s, int position, const oar_arg *given) {
    oar_request *request = s->request;
    const oar_param *params = request->op->params;
    const int first = request->op->param_count - request->op->output_count;
    oar_arg *arg = &request->args[position];
    if (s->purpose == OAR_TO_INFER || (s->purpose == OAR_TO_SELECT && !given->output))
        *arg = oar_arg_output(NULL);
    else
        OAR_TRY(take_argument(&params[position], given, arg));
    for (int other = first; arg->output && other < position; other++)
        if (request->args[other].output == arg->output)
            return oar_fail(OAR_BAD_VALUE, "%s and %s are the same tensor", params[other].name,
                            params[position].name);
    if (!arg->output || (!arg->output->data && arg->output->dtype == OAR_DTYPE_NONE)) {
        request->to_create |= 1U << (position - first);
        return OAR_OK;
    }
    oar_span *span = &s->output_spans[s->output_count];
    OAR_TRY(check_tensor(s, position, params[position].name, arg->output, span));
    s->output_params[s->output_count++] = position;
    return span->dense ? OAR_OK : oar_view_check_writable(params[position].name, arg->output);
}

// Checks the item again under its own name, which is too slow to write out for every item.
static __attribute__((cold, noinline)) oar_status refuse_item(survey *s, int position, int item) {
    char name[96];
    oar_span span;
    snprintf(name, sizeof name, "%s[%d]", s->request->op->params[position].name, item);
    return check_tensor(s, position, name, &s->request->args[position].tensor[item], &span);
}

static oar_status check_input(survey *s, int position) {
    const oar_arg *arg = &s->request->args[position];
    const char *name = s->request->op->params[position].name;
    const uint32_t flags = s->request->op->params[position].flags;
    oar_span span;
    if (arg->kind == OAR_ARG_TENSOR)
        return check_tensor(s, position, name, arg->tensor, &span);
    s->has_number |=
        (flags & OAR_PARAM_PROMOTED) && (arg->kind == OAR_ARG_INT || arg->kind == OAR_ARG_FLOAT);
    for (int item = 0; arg->kind == OAR_ARG_TENSORS && item < arg->count; item++) {
        if (check_tensor(s, position, name, &arg->tensor[item], &span) != OAR_OK)
            return refuse_item(s, position, item);
        s->converts |=
            (flags & OAR_PARAM_WIDENED) && arg->tensor[item].dtype != arg->tensor[0].dtype;
    }
    return OAR_OK;
}

static __attribute__((cold, noinline)) oar_status
refuse_output(const char *name, const oar_tensor *given, const oar_tensor *inferred) {
    return oar_fail(given->dtype != inferred->dtype ? OAR_BAD_TYPE : OAR_BAD_VALUE,
                    "%s must be %s %s, not %s %s", name, oar_dtype_name(inferred->dtype),
                    oar_format_shape(inferred).text, oar_dtype_name(given->dtype),
                    oar_format_shape(given).text);
}

static oar_status infer_outputs(oar_request *request) {
    const oar_op *op = request->op;
    const int first = op->param_count - op->output_count;
    for (int i = 0; i < op->output_count; i++) {
        oar_tensor *inferred = &request->inferred[i];
        inferred->data = NULL;
        inferred->offset = 0;
        inferred->place = request->place;
        inferred->dtype = OAR_DTYPE_NONE;
    }
    if (request->entry->param_flags & OAR_PARAM_SHAPES)
        OAR_TRY(oar_apply_shape_rules(request));
    if (op->infer)
        OAR_TRY(op->infer(request->args, request->inferred));
    if (request->entry->key >= first)
        request->dtype = request->inferred[request->entry->key - first].dtype;
    for (int i = 0; i < op->output_count; i++) {
        const oar_tensor *inferred = &request->inferred[i];
        const oar_tensor *given = request->args[first + i].output;
        oar_span span;
        if (request->to_create & (1U << i)) {
            OAR_TRY(oar_view_measure(op->params[first + i].name, inferred, &span));
            request->args[first + i].output = &request->inferred[i];
        } else if (given->dtype != inferred->dtype || !oar_same_shape(given, inferred)) {
            return refuse_output(op->params[first + i].name, given, inferred);
        }
        request->has_work |= oar_tensor_count(inferred) > 0;
    }
    return OAR_OK;
}

static oar_status find_first_tensor(const oar_request *request, int *first) {
    const oar_op *op = request->op;
    const int key = request->entry->key;
    *first = 0;
    if (op->params[key].kind == OAR_ARG_TENSORS && request->args[key].count == 0)
        return oar_fail(OAR_BAD_VALUE, "%s is empty; it needs a tensor", op->params[key].name);
    for (; *first < op->param_count - op->output_count; ++*first)
        if (oar_arg_holds_tensors(&request->args[*first]) && request->args[*first].count > 0)
            return OAR_OK;
    *first = -1;
    if (op->params[key].kind == OAR_ARG_OUTPUT)
        return OAR_OK;
    return oar_fail(OAR_BAD_TYPE, "%s is a number, and no other input is a tensor",
                    op->params[0].name);
}

// Of a call without a context. One that makes a tensor from numbers may have only its output.
static oar_place place_of_tensors(const survey *s, const oar_request *request,
                                  const oar_arg *args) {
    const oar_arg *arg = s->first >= 0 ? &request->args[s->first] : &args[request->entry->key];
    const bool placed =
        s->first >= 0 || (s->purpose != OAR_TO_INFER && arg->kind == OAR_ARG_OUTPUT && arg->output);
    return placed ? arg->tensor->place : (oar_place){0, 0};
}

static oar_status settle_dtypes(const survey *s, const oar_context *context) {
    oar_request *request = s->request;
    oar_dtype common = OAR_DTYPE_NONE;
    if (s->converts || s->has_number || (s->promoted & (s->promoted - 1))) {
        OAR_TRY(oar_promote_inputs(request, &common));
        if (s->converts || (s->promoted & ~OAR_DTYPE(common)))
            OAR_TRY(oar_conversions_plan(request, context, common));
    }
    const oar_arg *key = &request->args[request->entry->key];
    const bool has_dtype = key->kind == OAR_ARG_TENSOR || key->kind == OAR_ARG_TENSORS;
    request->dtype = has_dtype ? key->tensor->dtype : common;
    return OAR_OK;
}

oar_status oar_request_check(oar_request *request, const oar_op *op, const oar_context *context,
                             const oar_arg *args, oar_purpose purpose) {
    oar_start();
    request->entry = oar_registry_entry(op);
    if (!request->entry)
        return oar_fail(OAR_NOT_FOUND, "the operator is not registered");
    request->op = op = &request->entry->widened;
    if (!args)
        return oar_fail(OAR_BAD_TYPE, "the arguments are NULL");
    const int inputs = op->param_count - op->output_count;
    OAR_TRY(take_argument(&op->params[0], &args[0], &request->args[0]));
    request->bools = args[0].kind == OAR_ARG_BOOL;
    for (int i = 1; i < inputs; i++) {
        OAR_TRY(take_argument(&op->params[i], &args[i], &request->args[i]));
        request->bools |= (uint32_t)(args[i].kind == OAR_ARG_BOOL) << i;
    }
    survey s;
    s.purpose = purpose;
    OAR_TRY(find_first_tensor(request, &s.first));
    request->place = context ? context->place : place_of_tensors(&s, request, args);
    request->conversions = NULL;
    request->strided = request->in_place = request->to_create = 0;
    request->has_work = false;
    s.request = request;
    s.handles = s.has_number = s.converts = false;
    s.promoted = 0;
    s.output_count = 0;
    if (purpose != OAR_TO_INFER) {
        OAR_TRY(oar_place_resolve(request->place, &request->kind));
        s.handles = oar_kind_has_handles(request->kind);
    }
    // Outputs go first, so that each input is compared with them as it is measured.
    for (int i = inputs; i < op->param_count; i++)
        OAR_TRY(check_output(&s, i, &args[i]));
    for (int i = 0; i < inputs; i++)
        OAR_TRY(check_input(&s, i));
    OAR_TRY(settle_dtypes(&s, context));
    const oar_status status = infer_outputs(request);
    if (status != OAR_OK)
        oar_request_close(request);
    return status;
}

void oar_request_close(oar_request *request) {
    if (request->conversions)
        oar_conversions_free(request->conversions);
}

oar_status oar_blame(const oar_op *op, oar_status status) {
    if (status == OAR_OK || !op)
        return status;
    return oar_fail(status, "%s: %s", op->name, oar_last_error());
}
