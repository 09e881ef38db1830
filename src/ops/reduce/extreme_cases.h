#pragma once

#include "check/case.h"

void oar_draw_extreme(oar_case *c, oar_dtype dtype);
extern const oar_workload oar_extreme_workloads[];
