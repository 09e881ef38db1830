#pragma once

#include "engines/compact/cpu/compact.h"
#include "ops/selection/args.h"
#include "simd/dispatch.h"

// Writes the rows of nonzero. `user` is an oar_unraveller.
typedef void oar_unravel_fn(const oar_compact_batch *batch, const void *user);
OAR_SIMD_DECLARE(oar_unravel_fn, oar_unravel);
