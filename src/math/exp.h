// exp with the same bits on every device, for values that decide an index or a count.
#pragma once

#include "math/shared.h"

// NaN passes through.
#define OAR_EXP_CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

#define EXP_DECLARE OAR_SHARED float oar_exp_f32
#define EXP_WIDTH 32
#define EXP_REAL float
#define EXP_UINT uint32_t
#define EXP_CLAMP OAR_EXP_CLAMP
#define EXP_BITS oar_f32_bits
#define EXP_FROM_BITS oar_f32_from_bits
#include "math/exp_tmpl.h"

#define EXP_DECLARE OAR_SHARED double oar_exp_f64
#define EXP_WIDTH 64
#define EXP_REAL double
#define EXP_UINT uint64_t
#define EXP_CLAMP OAR_EXP_CLAMP
#define EXP_BITS oar_f64_bits
#define EXP_FROM_BITS oar_f64_from_bits
#include "math/exp_tmpl.h"
