// Shapes and axes for the cases of operators that take tensors of any rank.
#pragma once

#include "check/case.h"

// A shape of `least_rank` or more axes, and its rank. Many have a short axis, as channels are.
int oar_draw_layout(oar_case *c, int least_rank, int64_t most, int64_t *shape);
// All axes of `rank` in a random order, some counted from the end.
int64_t *oar_draw_axes(oar_case *c, int rank);
// Sets x from a workload's sizes: the dtype, then up to four extents.
oar_tensor *oar_set_workload_x(oar_case *c, const int64_t *sizes);
// Lays a dense tensor out with axis 1 innermost.
void oar_lay_channels_last(oar_tensor *x);
// Sets a list from the decimal digits of `digits`, each one more than its axis: 312 is (2, 0, 1).
void oar_set_workload_axes(oar_case *c, const char *name, int64_t digits);
