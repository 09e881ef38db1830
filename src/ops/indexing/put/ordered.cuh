// Puts that combine the values of an element in the order of their indices: sums of floats, and
// products and extremes in oar_put_lanes.
#pragma once

#include "gpu/kernel.cuh"

#include "put.h"

namespace put {

// Assigns, or combines floats. It is `done` only if the lines are dense and have few updates.
oar_status put_few(const oar_call *call, const oar_put &p, bool *done);

// For floats, where `pays`. `done` is left alone unless each index covers a whole row, and the
// shapes suit. That, and the order of the terms, follow from the shapes alone.
oar_status put_by_rows(const oar_call *call, const oar_put &p, bool pays, bool *done);

oar_status put_by_sorting(const oar_call *call, const oar_put &p);

} // namespace put
