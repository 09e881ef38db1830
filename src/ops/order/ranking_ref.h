#pragma once

#include "engines/rank/ranking.h"

// The definition of the ordering operators, on a dense `x`.
oar_status oar_ranking_ref(const oar_call *call, oar_ranking ranking);
