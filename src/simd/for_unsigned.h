// As for_vectors.h, for vectors of unsigned integers of each width.
#include "simd/vec.h"

#define LANE_FUNCTION VEC_INLINE
#define LANE_KIND UNSIGNED

#define LANE_SCALAR uint8_t
#define LANE_REAL vu8
#define LANE(name) v_##name##_u8
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_REAL
#undef LANE

#define LANE_SCALAR uint16_t
#define LANE_REAL vu16
#define LANE(name) v_##name##_u16
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_REAL
#undef LANE

#define LANE_SCALAR uint32_t
#define LANE_REAL vu32
#define LANE(name) v_##name##_u32
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_REAL
#undef LANE

#define LANE_SCALAR uint64_t
#define LANE_REAL vu64
#define LANE(name) v_##name##_u64
#include LANE_TEMPLATE
#undef LANE_SCALAR
#undef LANE_REAL
#undef LANE

#undef LANE_FUNCTION
#undef LANE_KIND
#undef LANE_TEMPLATE
