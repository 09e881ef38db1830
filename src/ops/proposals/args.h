// The family's arguments, and what its kernels on every device make of them.
#pragma once

#define OAR_FAMILY "ops/proposals/operators.def"
#include "ops/structs.h"

// The format of collect_fpn_proposals' error. It takes the level and its rows, as long long.
#define OAR_COLLECT_BAD_COUNTS(relation)                                                           \
    "multi_rois_num[%lld] must hold counts that are not negative and add up to " relation          \
    "the level's %lld rows"
#define OAR_COLLECT_BAD_COUNTS_FORMAT(padded)                                                      \
    ((padded) ? OAR_COLLECT_BAD_COUNTS("at most ") : OAR_COLLECT_BAD_COUNTS(""))
