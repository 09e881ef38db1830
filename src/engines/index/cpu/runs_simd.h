#pragma once

#include "engines/index/cpu/walk.h"
#include "simd/dispatch.h"

// Takes a part whose first axis is a run, which one index picks and which is copied whole. With
// `fetches`, runs are prefetched. False at an index that is out of range.
typedef bool oar_take_runs_fn(const oar_walk *walk, const oar_walk_part *part, bool fetches);
OAR_SIMD_DECLARE(oar_take_runs_fn, oar_take_runs);
