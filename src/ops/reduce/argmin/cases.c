#include "ops/reduce/extreme_cases.h"

const oar_cases oar_argmin_cases = {oar_draw_extreme, .workloads = oar_extreme_workloads};
