// Puts the CPU, the operators and their CPU kernels together as the plug-in that is always there.
#include "core/builtin.h"

#include "cpu/device.h"

#define OAR_OPERATOR(name, ...)                                                                    \
    extern const oar_op oar_##name##_op;                                                           \
    extern const oar_kernel oar_##name##_cpu_kernels[];
#include "ops/operators.def"
#undef OAR_OPERATOR

static const oar_op *const ops[] = {
#define OAR_OPERATOR(name, ...) &oar_##name##_op,
#include "ops/operators.def"
#undef OAR_OPERATOR
    NULL};

static const oar_kernel *const kernels[] = {
#define OAR_OPERATOR(name, ...) oar_##name##_cpu_kernels,
#include "ops/operators.def"
#undef OAR_OPERATOR
    NULL};

const oar_plugin *oar_builtin_plugin(void) {
    static const oar_plugin plugin = {
        .size = sizeof(oar_plugin),
        .interface_version = OAR_PLUGIN_INTERFACE,
        .name = "builtin",
        .device = &oar_cpu_device,
        .kernels = kernels,
        .kernel_size = sizeof(oar_kernel),
        .ops = ops,
        .op_size = sizeof(oar_op),
    };
    return &plugin;
}

const oar_op *oar_builtin_converter(void) { return &oar_cast_op; }
