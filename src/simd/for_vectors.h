// Includes the file that LANE_TEMPLATE names once for vf32 and once for vf64. Besides the macros of
// math/for_scalars.h, the template has:
//
//   LANE_COUNT         the lanes of a vector
//   LANE_BITS(mask)    bit i for lane i
#include "simd/exp.h"

#define LANE_FUNCTION VEC_INLINE
#define LANE_KIND FLOAT
#define LANE_COUNT ((int)(VEC_BYTES / sizeof(LANE_SCALAR)))

#define LANE_SCALAR float
#define LANE_REAL vf32
#define LANE_MASK m32
#define LANE_BITS v_bits_m32
#define LANE(name) v_##name##_f32
#define LANE_ONE(name) oar_##name##_f32
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_REAL
#undef LANE_MASK
#undef LANE_BITS
#undef LANE
#undef LANE_ONE

#define LANE_SCALAR double
#define LANE_REAL vf64
#define LANE_MASK m64
#define LANE_BITS v_bits_m64
#define LANE(name) v_##name##_f64
#define LANE_ONE(name) oar_##name##_f64
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_REAL
#undef LANE_MASK
#undef LANE_BITS
#undef LANE
#undef LANE_ONE

#undef LANE_FUNCTION
#undef LANE_KIND
#undef LANE_COUNT
#undef LANE_TEMPLATE
