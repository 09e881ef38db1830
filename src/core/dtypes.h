// Which dtype a mix of dtypes is computed in. docs/operators/README.md states the same rules.
#pragma once

#include <oarlock/tensor.h>

// The first of `candidates` that holds every value of each of `dtypes`, or else the last.
oar_dtype oar_dtype_holding(uint32_t dtypes, uint32_t candidates);

// The common dtype of a set: the narrowest that holds all its dtypes of the highest class, where
// bool < integer < float, and which is complex if any is.
oar_dtype oar_dtype_promoted(uint32_t dtypes);
