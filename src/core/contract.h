// Reads what a plug-in hands over into structs of today's size, and rejects what breaks plugin.h.
#pragma once

#include <oarlock/plugin.h>

oar_status oar_contract_read_plugin(const oar_plugin *given, oar_plugin *plugin);
oar_status oar_contract_read_device(const oar_device *given, oar_device *device);
oar_status oar_contract_read_kernel(const oar_plugin *plugin, const oar_kernel *given,
                                    oar_kernel *kernel);
oar_status oar_contract_read_op(const oar_plugin *plugin, const oar_op *given, oar_op *op);

bool oar_is_kind_name(const char *name);
