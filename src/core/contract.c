#include "core/contract.h"

#include <string.h>

#include "core/error.h"

static void widen(void *target, size_t size, const void *given, size_t given_size) {
    memset(target, 0, size);
    memcpy(target, given, given_size < size ? given_size : size);
}

bool oar_is_kind_name(const char *name) {
    const size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return length > 0 && length < 32 && name[length] == '\0';
}

oar_status oar_contract_read_plugin(const oar_plugin *given, oar_plugin *plugin) {
    if (!given)
        return oar_fail(OAR_PLUGIN_REJECTED, "oar_plugin_entry returned NULL");
    if (given->size < offsetof(oar_plugin, device_kind))
        return oar_fail(OAR_PLUGIN_REJECTED, "its oar_plugin gives the impossible size %zu",
                        given->size);
    if (given->interface_version > OAR_PLUGIN_INTERFACE)
        return oar_fail(OAR_PLUGIN_REJECTED,
                        "it needs plug-in interface %u, newer than this oarlock's %d",
                        given->interface_version, OAR_PLUGIN_INTERFACE);
    widen(plugin, sizeof *plugin, given, given->size);
    if (plugin->interface_version == 0 || !plugin->name)
        return oar_fail(OAR_PLUGIN_REJECTED,
                        "its oar_plugin needs an interface_version and a name");
    if (plugin->kernels && (plugin->kernel_size < offsetof(oar_kernel, priority) ||
                            plugin->kernel_size % _Alignof(oar_kernel) != 0))
        return oar_fail(OAR_PLUGIN_REJECTED, "its kernel_size is %zu, not sizeof(oar_kernel)",
                        plugin->kernel_size);
    return OAR_OK;
}

oar_status oar_contract_read_device(const oar_device *given, oar_device *device) {
    widen(device, sizeof *device, given, given->size);
    if (!device->count || !device->describe || !device->allocate || !device->release ||
        !device->copy)
        return oar_fail(OAR_PLUGIN_REJECTED,
                        "its device needs a size, count, describe, allocate, release and copy");
    if (!device->kind || !oar_is_kind_name(device->kind))
        return oar_fail(OAR_PLUGIN_REJECTED,
                        "its device kind '%s' is not 1 to 31 lower-case letters, digits and '_'",
                        device->kind ? device->kind : "");
    if (!device->stream_create != !device->stream_destroy ||
        !device->event_record != !device->event_wait ||
        !device->event_record != !device->event_destroy)
        return oar_fail(OAR_PLUGIN_REJECTED, "its device has only some stream or event callbacks");
    if (!device->synchronize &&
        (device->stream_create || device->event_record || device->copy_async))
        return oar_fail(OAR_PLUGIN_REJECTED, "its device is asynchronous but cannot synchronize");
    return OAR_OK;
}

oar_status oar_contract_read_kernel(const oar_plugin *plugin, const oar_kernel *given,
                                    oar_kernel *kernel) {
    widen(kernel, sizeof *kernel, given, plugin->kernel_size);
    if (!kernel->name)
        kernel->name = kernel->op;
    if (!kernel->run || !(kernel->dtypes & OAR_DTYPES_ALL))
        return oar_fail(OAR_PLUGIN_REJECTED, "its kernel '%s' needs a function and dtypes",
                        kernel->name);
    return OAR_OK;
}

static bool is_required_input(const oar_param *param) {
    return (param->kind == OAR_ARG_TENSOR || param->kind == OAR_ARG_TENSORS) &&
           !(param->flags & OAR_PARAM_OPTIONAL);
}

oar_status oar_contract_read_op(const oar_plugin *plugin, const oar_op *given, oar_op *op) {
    const size_t least = offsetof(oar_op, data);
    widen(op, sizeof *op, given, plugin->op_size > least ? plugin->op_size : least);
    const int32_t inputs = op->param_count - op->output_count;
    bool valid = op->name && op->params && op->param_count <= OAR_MAX_PARAMS &&
                 op->output_count >= 1 && op->output_count <= OAR_MAX_OUTPUTS && inputs >= 1;
    bool has_shapes = op->infer;
    int32_t key = 0;
    for (int32_t i = 0; valid && i < op->param_count; i++) {
        const oar_param *param = &op->params[i];
        valid = param->name && param->kind > OAR_ARG_ABSENT && param->kind <= OAR_ARG_FLOATS &&
                (param->kind == OAR_ARG_OUTPUT) == (i >= inputs);
        key = param->flags & OAR_PARAM_KEY ? i : key;
        has_shapes |= (param->flags & OAR_PARAM_SHAPES) != 0;
    }
    if (valid && has_shapes &&
        (key >= inputs ? op->infer != NULL
                       : is_required_input(&op->params[0]) && is_required_input(&op->params[key])))
        return OAR_OK;
    return oar_fail(OAR_PLUGIN_REJECTED,
                    "its operator '%s' needs a name, shape inference and at most %d named "
                    "parameters: a required input first, and 1 to %d outputs last",
                    op->name ? op->name : "", OAR_MAX_PARAMS, OAR_MAX_OUTPUTS);
}
