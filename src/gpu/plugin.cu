// The entry point of every plug-in that the kit builds. The kit's CMake function lists the
// operators' tables of kernels.
#include "gpu/runtime.cuh"

#define OAR_TABLE(table) extern const oar_kernel table[];
#include "gpu_operators.inc"
#undef OAR_TABLE

const oar_host *gpu::host;

const oar_plugin *oar_plugin_entry(const oar_host *host) {
    static const oar_kernel *const kernels[] = {
#define OAR_TABLE(table) table,
#include "gpu_operators.inc"
#undef OAR_TABLE
        nullptr};
    static const oar_plugin plugin = {
        sizeof(oar_plugin), OAR_PLUGIN_INTERFACE, OAR_GPU_KIND, &gpu::device, nullptr, kernels,
        sizeof(oar_kernel)};
    gpu::host = host;
    return &plugin;
}
