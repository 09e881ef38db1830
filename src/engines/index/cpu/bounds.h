#pragma once

#include "engines/index/bounds.h"

// Fails for a kernel that has stopped at a bad index of `list`, even if that is no longer there.
oar_status oar_cpu_refuse_indices(const oar_call *call, const oar_index_list *list);
