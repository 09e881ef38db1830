#pragma once

#include "engines/map/cpu/map.h"
#include "ops/heads/args.h"
#include "simd/dispatch.h"

// A leaf of the map engine, whose `user` is an oar_yolo_period.
OAR_SIMD_DECLARE(oar_map_leaf_fn, oar_yolo_activate);
