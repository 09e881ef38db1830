#pragma once

#include "core/kernel.h"

typedef struct oar_collect_fpn_proposals_args {
    oar_arg multi_rois, multi_scores, multi_rois_num, post_nms_top_n, padded, rois, rois_num;
} oar_collect_fpn_proposals_args;

// Takes the level and its rows, as long long.
#define OAR_COLLECT_BAD_COUNTS(relation)                                                           \
    "multi_rois_num[%lld] must hold counts that are not negative and add up to " relation          \
    "the level's %lld rows"
#define OAR_COLLECT_BAD_COUNTS_FORMAT(padded)                                                      \
    ((padded) ? OAR_COLLECT_BAD_COUNTS("at most ") : OAR_COLLECT_BAD_COUNTS(""))
