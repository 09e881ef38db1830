// Shape inference from the flags of an operator's parameters.
#pragma once

#include "core/request.h"

// Describes each of the request's inferred outputs. Some input has OAR_PARAM_SHAPES.
oar_status oar_apply_shape_rules(oar_request *request);
