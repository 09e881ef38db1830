#pragma once

#include "engines/rank/ranking.h"

// The CPU kernel of the ordering operators. `x` may have any strides.
oar_status oar_ranking_run(const oar_call *call, const oar_ranking *ranking);
