// A sum in f32 drifts over thousands of terms, and stalls at 2^24. So where that many meet in one
// element, the CPU adds in f64.
#pragma once

#include "put.h"

// Judges by a sample of the indices, which depends on the arguments alone.
oar_status oar_put_is_crowded(const oar_call *call, const oar_put *put, bool *crowded);
