#include "engines/reduce/extreme.h"

oar_status oar_argmax_ref(const oar_call *call) { return oar_extreme_ref(call, false); }
