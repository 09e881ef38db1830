// The family's arguments.
#pragma once

#define OAR_FAMILY "ops/image/operators.def"
#include "ops/structs.h"
