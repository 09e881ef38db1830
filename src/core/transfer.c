// Copies between places and layouts, out of whatever callbacks the device has.
#include "core/transfer.h"

#include "core/error.h"
#include "core/loader.h"
#include "core/place.h"
#include "core/view.h"

static bool on_host(const oar_tensor *tensor) { return tensor->place.kind == OAR_HOST_KIND; }

static oar_copy whole_copy(const oar_tensor *source, const oar_tensor *target) {
    const oar_copy_direction direction = on_host(source) == on_host(target) ? OAR_DEVICE_TO_DEVICE
                                         : on_host(source)                  ? OAR_HOST_TO_DEVICE
                                                                            : OAR_DEVICE_TO_HOST;
    return (oar_copy){direction,    target->data,   target->offset,
                      source->data, source->offset, (size_t)oar_tensor_bytes(source)};
}

static oar_status run_copy(const oar_frame *frame, oar_copy copy) {
    return frame->kind->device.copy(frame->call.place.index, frame->call.stream, &copy);
}

static oar_status relayout_kernel(const oar_call *call) {
    const oar_frame *frame = (const oar_frame *)call;
    return frame->kind->device.relayout(call, call->args[0].tensor, call->args[1].tensor);
}

static oar_status relayout(oar_frame *frame, const oar_tensor *source, const oar_tensor *target) {
    const oar_arg views[] = {oar_arg_tensor(source), oar_arg_tensor(target)};
    const oar_arg *args = frame->call.args;
    const oar_op *op = frame->call.op;
    frame->call.args = views;
    frame->call.op = NULL;
    const oar_status status = oar_frame_launch(frame, relayout_kernel);
    frame->call.args = args;
    frame->call.op = op;
    return status;
}

// One copy per run of elements that are adjacent on both sides. Slow, but it touches no gap, which
// another thread may be writing.
static oar_status copy_runs(const oar_frame *frame, const oar_tensor *source,
                            const oar_tensor *target) {
    const int64_t size = oar_dtype_size(source->dtype);
    int outer = source->rank;
    int64_t run = 1;
    while (outer > 0 && (source->shape[outer - 1] == 1 ||
                         (source->strides[outer - 1] == run && target->strides[outer - 1] == run)))
        run *= source->shape[--outer];
    for (int64_t i = 0, runs = oar_tensor_extent(source, 0, outer); i < runs; i++) {
        oar_copy copy = whole_copy(source, target);
        copy.bytes = (size_t)(run * size);
        for (int64_t axis = outer - 1, rest = i; axis >= 0; rest /= source->shape[axis--]) {
            copy.source_offset += rest % source->shape[axis] * source->strides[axis] * size;
            copy.target_offset += rest % source->shape[axis] * target->strides[axis] * size;
        }
        OAR_TRY(run_copy(frame, copy));
    }
    return OAR_OK;
}

// From a strided view on a device that cannot rearrange it, to the host.
static oar_status download_strided(const oar_frame *frame, oar_frame *host,
                                   const oar_tensor *source, const oar_tensor *target) {
    oar_span span;
    OAR_TRY(oar_view_measure("source", source, &span));
    const int64_t reach = span.end - span.begin;
    if (reach > 16 * oar_tensor_bytes(source))
        return copy_runs(frame, source, target);
    oar_tensor mirror = *source;
    mirror.place = host->call.place;
    mirror.offset -= span.begin;
    mirror.data = oar_workspace(&host->call, (size_t)reach);
    if (!mirror.data)
        return OAR_NO_MEMORY;
    OAR_TRY(run_copy(frame, (oar_copy){OAR_DEVICE_TO_HOST, mirror.data, 0, source->data, span.begin,
                                       (size_t)reach}));
    return relayout(host, &mirror, target);
}

static oar_status through(oar_frame *frame, oar_frame *middle_frame, const oar_tensor *source,
                          const oar_tensor *target) {
    oar_tensor middle;
    OAR_TRY(oar_frame_tensor(middle_frame, source, &middle));
    OAR_TRY(oar_transfer(frame, source, &middle));
    return oar_transfer(frame, &middle, target);
}

static oar_status transfer_strided(oar_frame *frame, oar_frame *host, const oar_tensor *source,
                                   const oar_tensor *target) {
    const bool can_relayout = frame->kind->device.relayout;
    if (on_host(source) && on_host(target))
        return relayout(host, source, target);
    if (!on_host(source) && !on_host(target))
        return can_relayout ? relayout(frame, source, target)
                            : through(frame, host, source, target);
    if (!oar_tensor_is_dense(on_host(source) ? source : target))
        return through(frame, host, source, target);
    if (can_relayout)
        return through(frame, frame, source, target);
    return on_host(source) ? copy_runs(frame, source, target)
                           : download_strided(frame, host, source, target);
}

oar_status oar_transfer(oar_frame *frame, const oar_tensor *source, const oar_tensor *target) {
    if (oar_tensor_count(source) == 0)
        return OAR_OK;
    if (frame->call.place.kind == OAR_HOST_KIND)
        return relayout(frame, source, target);
    if (!(on_host(source) && on_host(target)) && oar_tensor_is_dense(source) &&
        oar_tensor_is_dense(target))
        return run_copy(frame, whole_copy(source, target));
    oar_frame host;
    oar_frame_open_host(&host, frame);
    const oar_status status = transfer_strided(frame, &host, source, target);
    oar_frame_close(&host);
    return status;
}

static oar_status check_side(const char *name, const oar_tensor *tensor, const oar_kind **kind,
                             oar_span *span) {
    if (!tensor)
        return oar_fail(OAR_BAD_TYPE, "%s is NULL", name);
    OAR_TRY(oar_place_resolve(tensor->place, kind));
    OAR_TRY(oar_view_measure(name, tensor, span));
    return oar_view_check_data(name, tensor, span, oar_kind_has_handles(*kind));
}

static oar_status check_copy(const oar_tensor *source, const oar_tensor *target) {
    const oar_kind *kind = NULL;
    oar_span from = {0}, to = {0};
    OAR_TRY(check_side("source", source, &kind, &from));
    OAR_TRY(check_side("target", target, &kind, &to));
    if (source->dtype != target->dtype || !oar_same_shape(source, target))
        return oar_fail(source->dtype != target->dtype ? OAR_BAD_TYPE : OAR_BAD_VALUE,
                        "source is %s %s but target is %s %s", oar_dtype_name(source->dtype),
                        oar_format_shape(source).text, oar_dtype_name(target->dtype),
                        oar_format_shape(target).text);
    if (oar_place_equal(source->place, target->place) &&
        oar_views_overlap(source, &from, target, &to, oar_kind_has_handles(kind)))
        return oar_fail(OAR_BAD_VALUE, "target overlaps source");
    return to.dense ? OAR_OK : oar_view_check_writable("target", target);
}

// At most one device is involved.
static oar_status copy_on_device(const oar_context *context, const oar_tensor *source,
                                 const oar_tensor *target, bool may_return_early) {
    const oar_place place = on_host(source) ? target->place : source->place;
    oar_frame frame;
    oar_frame_open(&frame, oar_registry_kind(place.kind), place, context);
    const oar_device *device = &frame.kind->device;
    const oar_copy whole = whole_copy(source, target);
    const oar_status status = may_return_early && device->copy_async && whole.bytes > 0 &&
                                      oar_tensor_is_dense(source) && oar_tensor_is_dense(target)
                                  ? device->copy_async(place.index, frame.call.stream, &whole)
                                  : oar_transfer(&frame, source, target);
    oar_frame_close(&frame);
    return status;
}

static oar_status copy_across_devices(const oar_context *context, const oar_tensor *source,
                                      const oar_tensor *target) {
    oar_frame host;
    oar_frame_open(&host, oar_registry_kind(OAR_HOST_KIND), (oar_place){OAR_HOST_KIND, 0}, context);
    oar_tensor middle;
    oar_status status = oar_frame_tensor(&host, source, &middle);
    if (status == OAR_OK)
        status = copy_on_device(context, source, &middle, false);
    if (status == OAR_OK)
        status = copy_on_device(context, &middle, target, false);
    oar_frame_close(&host);
    return status;
}

static oar_status copy(const oar_context *context, const oar_tensor *source,
                       const oar_tensor *target, bool may_return_early) {
    oar_start();
    oar_status status = check_copy(source, target);
    if (status == OAR_OK)
        status = on_host(source) || on_host(target) || oar_place_equal(source->place, target->place)
                     ? copy_on_device(context, source, target, may_return_early)
                     : copy_across_devices(context, source, target);
    return status == OAR_OK ? OAR_OK : oar_fail(status, "copy: %s", oar_last_error());
}

oar_status oar_tensor_copy(const oar_context *context, const oar_tensor *source,
                           const oar_tensor *target) {
    return copy(context, source, target, false);
}

oar_status oar_tensor_copy_async(const oar_context *context, const oar_tensor *source,
                                 const oar_tensor *target) {
    return copy(context, source, target, true);
}
