// From a network's outputs to boxes, with the same bits on every device.
//
// decode_tmpl.h has the formulas: LANE(decode_deltas) there is oar_decode_deltas_f32 and _f64 here,
// and v_decode_deltas_f32 and _f64 through box_vectors.h.
#pragma once

#include "math/iou.h"

// ln(1000 / 16): a proposal grows to at most 62.5 times its anchor.
#define OAR_PROPOSAL_MAX_LOG_GROWTH 4.135166556742356

#define LANE_TEMPLATE "math/yolo_grid_tmpl.h"
#include "math/for_scalars.h"

#define LANE_TEMPLATE "math/decode_tmpl.h"
#include "math/for_scalars.h"
