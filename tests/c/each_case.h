// The cases of `oarlock check`, for tests that hold for every operator.
#pragma once

#include "check/reference.h"

// Calls `test` with a few small and one middling case of every operator. The outputs in its `args`
// are its `expected`, left for the call to create.
void for_each_case(void (*test)(oar_case *c));
// The same with `count` cases of up to `max_elements` each. Their dtypes take turns, and their
// inputs have random strides at times.
void for_each_varied_case(int count, int64_t max_elements, void (*test)(oar_case *c));
// The same with the first `count` workloads of `oarlock bench`.
void for_each_workload(int count, void (*test)(oar_case *c));

void free_outputs(oar_case *c, const oar_context *context);
