// Includes the file that LANE_TEMPLATE names once for float and once for double.
// simd/for_vectors.h does the same for vectors. In the template:
//
//   LANE(name)         oar_name_f32 here, and v_name_f32 for vectors; likewise _f64
//   LANE_ONE(name)     oar_name_f32 in both
//   LANE_REAL          the scalar or the vector
//   LANE_SCALAR        float or double
//   LANE_MASK          the result of a comparison, to combine with & and |
//   LANE_FUNCTION      what stands before a function
//   LANE_KIND          FLOAT here, and UNSIGNED in for_unsigned.h
#include "math/lane.h"

#define LANE_FUNCTION OAR_SHARED
#define LANE_KIND FLOAT
#define LANE_MASK int
#define LANE_REAL LANE_SCALAR
#define LANE(name) LANE_ONE(name)

#define LANE_SCALAR float
#define LANE_ONE(name) oar_##name##_f32
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_ONE

#define LANE_SCALAR double
#define LANE_ONE(name) oar_##name##_f64
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_ONE

#undef LANE_FUNCTION
#undef LANE_KIND
#undef LANE_MASK
#undef LANE_REAL
#undef LANE
#undef LANE_TEMPLATE
