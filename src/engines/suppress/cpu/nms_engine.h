// Greedy NMS on the CPU, for every operator that needs it. It runs on the calling thread and cannot
// fail, so it fits inside a parallel loop.
//
//     oar_nms_run run;
//     oar_nms_begin(&run, call, rule, most, kept, scratch);
//     oar_nms_offer(&run, &boxes, order, 0, count);
//     // kept[0 .. run.kept_count) are the indices of the kept boxes, best first
//
// To rank or decode no more boxes than needed, offer oar_nms_appetite at a time until that is 0.
//
// An offer becomes a pool of undecided boxes. The best vector of them is decided, and those that it
// keeps sweep the pool, which drops the boxes that clash with them. There are two routes:
//
//     suppress.estimate   sweeps compare products in place of dividing (nms_sweep_tmpl.h)
//     suppress.tree       once sweeps drop too little, the pool becomes a search tree, which keeps
//                         the time from growing with its square (nms_tree_tmpl.h)
#pragma once

#include "engines/suppress/suppression.h"

typedef struct oar_boxes {
    const void *data; // of the rule's dtype; box i is four elements from element i * stride
    int64_t stride;
    // NULL, or each box's label in [0, OAR_NMS_MOST): only boxes of one label meet. One run has
    // labels in all its offers or in none.
    const int32_t *labels;
} oar_boxes;

typedef struct oar_nms_run {
    oar_nms_rule rule;
    int64_t *kept;
    int64_t kept_count, offered;
    // The engine's own.
    const oar_call *call;
    char *scratch;
    int64_t most;
} oar_nms_run;

// The bytes of scratch for a run over up to `most` boxes, itself at most OAR_NMS_MOST: a multiple
// of 64, and enough for any lesser `most` and limit.
size_t oar_nms_scratch(const oar_nms_rule *rule, int64_t most);

// `kept` has room for min(most, rule.limit) indices. `scratch` is aligned to 64 bytes.
static inline void oar_nms_begin(oar_nms_run *run, const oar_call *call, oar_nms_rule rule,
                                 int64_t most, int64_t *kept, void *scratch) {
    rule.limit = oar_min_i64(rule.limit, most);
    *run = (oar_nms_run){rule, kept, 0, 0, call, scratch, most};
}

// Takes the next `count` boxes, best first: those with the indices order[first], order[first + 1]
// and so on, or first, first + 1 and so on if `order` is NULL. Indices are below 2^31. The run's
// `kept` may overlap `order` if it is written no further on than `order` is read.
void oar_nms_offer(oar_nms_run *run, const oar_boxes *boxes, const int64_t *order, int64_t first,
                   int64_t count);

// About how many more boxes it takes to reach the limit, up to `most` in all. 0 when it is reached.
int64_t oar_nms_appetite(const oar_nms_run *run);
