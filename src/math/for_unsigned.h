// As for_scalars.h, for uint32_t and uint64_t. Narrower integers are computed in the first.
#include "math/shared.h"

#define LANE_FUNCTION OAR_SHARED
#define LANE_KIND UNSIGNED

#define LANE_SCALAR uint32_t
#define LANE_REAL uint32_t
#define LANE(name) oar_##name##_u32
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_REAL
#undef LANE

#define LANE_SCALAR uint64_t
#define LANE_REAL uint64_t
#define LANE(name) oar_##name##_u64
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_REAL
#undef LANE

#undef LANE_FUNCTION
#undef LANE_KIND
#undef LANE_TEMPLATE
