// The vector layer's operations on a single lane, so that one formula serves scalars and vectors.
#pragma once

#include "math/exp.h"

// `b` where either is NaN.
OAR_SHARED float oar_min_f32(float a, float b) { return a < b ? a : b; }
OAR_SHARED float oar_max_f32(float a, float b) { return a > b ? a : b; }
OAR_SHARED double oar_min_f64(double a, double b) { return a < b ? a : b; }
OAR_SHARED double oar_max_f64(double a, double b) { return a > b ? a : b; }

// A mask is 0 or 1.
OAR_SHARED int oar_lt_f32(float a, float b) { return a < b; }
OAR_SHARED int oar_le_f32(float a, float b) { return a <= b; }
OAR_SHARED int oar_eq_f32(float a, float b) { return a == b; }
OAR_SHARED int oar_lt_f64(double a, double b) { return a < b; }
OAR_SHARED int oar_le_f64(double a, double b) { return a <= b; }
OAR_SHARED int oar_eq_f64(double a, double b) { return a == b; }

OAR_SHARED float oar_select_f32(int mask, float yes, float no) { return mask ? yes : no; }
OAR_SHARED double oar_select_f64(int mask, double yes, double no) { return mask ? yes : no; }

OAR_SHARED float oar_splat_f32(float x) { return x; }
OAR_SHARED double oar_splat_f64(double x) { return x; }
