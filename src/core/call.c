// The one call path: check, infer, select, create outputs, run.
#include <string.h>

#include "core/builtin.h"
#include "core/conversion.h"
#include "core/error.h"
#include "core/fallback.h"
#include "core/float_mode.h"
#include "core/frame.h"
#include "core/select.h"
#include "core/transfer.h"

static int first_output(const oar_op *op) { return op->param_count - op->output_count; }

// Bit i: the kernel cannot take parameter i where it lies.
static uint32_t params_to_stage(const oar_request *request, const oar_choice *choice) {
    const oar_kernel *row = &choice->kernel->row;
    return choice->fallback ? UINT32_MAX
                            : (request->strided & ~row->strided) |
                                  (row->flags & OAR_KERNEL_IN_PLACE ? 0 : request->in_place);
}

// Replaces the tensors of `arg` by dense ones on the place of `where`. Inputs that are such already
// stay.
static oar_status stage(oar_frame *device, oar_frame *host, oar_frame *where, oar_arg *arg) {
    oar_tensor *staged = oar_workspace(&host->call, (size_t)arg->count * sizeof *staged);
    if (!staged)
        return OAR_NO_MEMORY;
    for (int32_t i = 0; i < arg->count; i++) {
        const oar_tensor *given = &arg->tensor[i];
        if (where == device && arg->kind != OAR_ARG_OUTPUT && oar_tensor_is_dense(given)) {
            staged[i] = *given;
            continue;
        }
        OAR_TRY(oar_frame_tensor(where, given, &staged[i]));
        if (arg->kind != OAR_ARG_OUTPUT)
            OAR_TRY(oar_transfer(device, given, &staged[i]));
    }
    arg->output = staged;
    return OAR_OK;
}

// Of output `i` among `args`, which are dense and on the host.
static int64_t rows_in_use(const oar_op *op, const oar_arg *args, int i) {
    int64_t rows = 0;
    for (int counter = first_output(op); counter < op->param_count; counter++) {
        const oar_tensor *counts = args[counter].output;
        if (strcmp(op->params[counter].name, op->params[i].counted_by) != 0)
            continue;
        for (int64_t k = oar_tensor_count(counts); k-- > 0;)
            rows += counts->dtype == OAR_I64 ? ((const int64_t *)counts->data)[k]
                                             : ((const int32_t *)counts->data)[k];
    }
    return rows;
}

static oar_status run_staged(const oar_request *request, const oar_choice *choice,
                             oar_frame *device, oar_frame *host) {
    const oar_op *op = request->op;
    oar_frame *where = choice->fallback ? host : device;
    const uint32_t to_stage = params_to_stage(request, choice);
    // A kernel that runs later may yet refuse its data; the outputs must then come back as they
    // were.
    const bool may_refuse_later = where->kind->device.synchronize;
    oar_arg args[OAR_MAX_PARAMS];
    memcpy(args, request->args, (size_t)op->param_count * sizeof args[0]);
    for (int i = 0; i < op->param_count; i++) {
        if (!(to_stage & (1U << i)) || !oar_arg_holds_tensors(&args[i]))
            continue;
        OAR_TRY(stage(device, host, where, &args[i]));
        if (args[i].kind == OAR_ARG_OUTPUT && may_refuse_later)
            OAR_TRY(oar_transfer(device, request->args[i].output, args[i].output));
    }
    const bool trims = choice->fallback && (request->to_create & OAR_CALL_TRIMMED);
    if (trims)
        where->call.created = request->to_create;
    where->call.args = args;
    where->call.dtype = request->dtype;
    const oar_status status = oar_frame_launch(where, choice->kernel->row.run);
    where->call.args = request->args;
    OAR_TRY(status);
    for (int i = first_output(op); i < op->param_count; i++) {
        if (args[i].output == request->args[i].output)
            continue;
        oar_tensor source = *args[i].output, target = *request->args[i].output;
        const int64_t rows = trims && op->params[i].counted_by ? rows_in_use(op, args, i) : -1;
        if (rows >= 0 && target.rank > 0 && rows < target.shape[0])
            source.shape[0] = target.shape[0] = rows;
        OAR_TRY(oar_transfer(device, &source, &target));
    }
    return OAR_OK;
}

static __attribute__((noinline)) oar_status
run_with_copies(const oar_request *request, const oar_choice *choice, oar_frame *frame) {
    if (request->place.kind == OAR_HOST_KIND)
        return run_staged(request, choice, frame, frame);
    if (choice->fallback)
        oar_fallback_note(request);
    oar_frame host;
    oar_frame_open_host(&host, frame);
    const oar_status status = run_staged(request, choice, frame, &host);
    oar_frame_close(&host);
    return status;
}

static oar_status create_outputs(oar_request *request, const oar_frame *frame) {
    const oar_output_factory *factory = &frame->context->outputs;
    for (int i = 0; i < request->op->output_count; i++) {
        if (!(request->to_create & (1U << i)))
            continue;
        oar_tensor *output = &request->inferred[i];
        const size_t bytes = (size_t)oar_tensor_bytes(output);
        void *memory = NULL;
        if (factory->create) {
            const oar_status status = factory->create(factory->user, i, output);
            if (status != OAR_OK)
                return oar_fail(status, "the context's output factory could not create %s",
                                request->op->params[first_output(request->op) + i].name);
        } else if (bytes > 0) {
            OAR_TRY(oar_frame_allocate(frame, bytes, &memory));
            output->data = memory;
        }
    }
    return OAR_OK;
}

// Created outputs reach the caller only with a call that succeeds.
static void settle_outputs(const oar_request *request, const oar_frame *frame, const oar_arg *given,
                           bool succeeded) {
    for (int i = 0; i < request->op->output_count; i++) {
        if (!(request->to_create & (1U << i)))
            continue;
        if (succeeded)
            *given[first_output(request->op) + i].output = request->inferred[i];
        else if (!frame->context->outputs.create && request->inferred[i].data)
            oar_frame_release(frame, request->inferred[i].data);
    }
}

static oar_status launch(const oar_request *request, const oar_choice *choice, oar_frame *frame) {
    frame->call.op = request->entry->op;
    frame->call.dtype = request->dtype;
    frame->call.args = request->args;
    frame->call.created = request->to_create;
    if (params_to_stage(request, choice))
        return run_with_copies(request, choice, frame);
    return oar_frame_launch(frame, choice->kernel->row.run);
}

// Replaces `tensor` by a dense one of `dtype` in the frame's workspace.
static oar_status convert(oar_frame *frame, oar_tensor *tensor, oar_dtype dtype) {
    const oar_tensor source = *tensor;
    tensor->dtype = dtype;
    OAR_TRY(oar_frame_tensor(frame, tensor, tensor));
    const oar_arg args[] = {oar_arg_tensor(&source), oar_arg_dtype(dtype), oar_arg_output(tensor)};
    oar_request request;
    oar_choice choice;
    OAR_TRY(oar_request_check(&request, oar_builtin_converter(), NULL, args, OAR_TO_RUN));
    OAR_TRY(oar_choose(&request, frame->context, &choice));
    return request.has_work ? launch(&request, &choice, frame) : OAR_OK;
}

static __attribute__((noinline)) oar_status convert_inputs(const oar_request *request,
                                                           oar_frame *frame) {
    oar_tensor *view = request->conversions->views;
    for (int i = 0; i < first_output(request->op); i++) {
        const oar_tensor *given = request->conversions->given[i];
        for (int32_t item = 0; given && item < request->args[i].count; item++, view++) {
            if (given[item].dtype == view->dtype)
                continue;
            oar_tensor converted = oar_view_unbroadcast(&given[item]);
            // Floats saturate, whereas a huge index would wrap to a negative one, which is valid.
            if (converted.dtype == OAR_U64 && view->dtype == OAR_I64)
                OAR_TRY(convert(frame, &converted, OAR_F64));
            OAR_TRY(convert(frame, &converted, view->dtype));
            view->data = converted.data;
        }
    }
    return OAR_OK;
}

static oar_status run(oar_request *request, const oar_choice *choice, oar_frame *frame) {
    if (request->to_create)
        OAR_TRY(create_outputs(request, frame));
    if (!request->has_work)
        return OAR_OK;
    if (request->conversions && (choice->kernel->row.flags & OAR_KERNEL_CONVERTS))
        oar_conversions_undo(request);
    else if (request->conversions)
        OAR_TRY(convert_inputs(request, frame));
    return launch(request, choice, frame);
}

static oar_status call(oar_request *request, const oar_context *context, const oar_arg *args) {
    oar_choice choice;
    OAR_TRY(oar_choose(request, context, &choice));
    oar_frame frame;
    oar_frame_open(&frame, request->kind, request->place, context);
    const oar_status status = run(request, &choice, &frame);
    if (request->to_create)
        settle_outputs(request, &frame, args, status == OAR_OK);
    oar_frame_close(&frame);
    return status;
}

static oar_status check_and_call(const oar_op *op, const oar_context *context, const oar_arg *args,
                                 bool trimmed) {
    OAR_STANDARD_FLOATS();
    oar_request request;
    oar_status status = oar_request_check(&request, op, context, args, OAR_TO_RUN);
    if (status == OAR_OK) {
        if (trimmed && request.to_create == (1U << op->output_count) - 1)
            request.to_create |= OAR_CALL_TRIMMED;
        status = call(&request, context, args);
        oar_request_close(&request);
    }
    return status == OAR_OK ? OAR_OK : oar_blame(op, status);
}

oar_status oar_op_call(const oar_op *op, const oar_context *context, const oar_arg *args) {
    return check_and_call(op, context, args, false);
}

oar_status oar_op_call_trimmed(const oar_op *op, const oar_context *context, const oar_arg *args) {
    return check_and_call(op, context, args, true);
}

oar_status oar_op_infer(const oar_op *op, const oar_arg *args, oar_tensor *outputs) {
    OAR_STANDARD_FLOATS();
    oar_request request;
    OAR_TRY(oar_blame(op, oar_request_check(&request, op, NULL, args, OAR_TO_INFER)));
    memcpy(outputs, request.inferred, (size_t)op->output_count * sizeof *outputs);
    oar_request_close(&request);
    return OAR_OK;
}
