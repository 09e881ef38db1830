#pragma once

#include "engines/search/search.h"
#include "simd/dispatch.h"

enum {
    OAR_SEARCH_BLOCK = 256,     // queries that go through each stage together
    OAR_SEARCH_TOP_BYTES = 256, // the most that registers hold of a tree
    OAR_SEARCH_LINE = 64        // bytes in a node, and in a leaf of the table
};

typedef enum oar_search_method {
    OAR_SEARCH_IN_REGISTERS, // a whole row fits there
    OAR_SEARCH_BY_HALVING,   // too few queries to repay a tree
    OAR_SEARCH_IN_TREE
} oar_search_method;

// The memory of a tree holds keys: the top, the levels, and last the row's if `copy_row`.
typedef struct oar_search_job {
    oar_search search;
    oar_search_method method;
    oar_search_tree tree;
    bool copy_row, tries_nearby;
    char *trees;
    int64_t tree_bytes; // from one worker's tree to the next; 0 where all share one, built before
    int64_t first_row;  // of the range of queries, and of a shared tree
} oar_search_job;

// For keys of one width.
typedef struct oar_search_kernels {
    int top;                  // the keys that registers hold
    oar_range_fn build_lower; // over the slots of a shared tree's levels
    void (*build_top)(const oar_search_job *job, int64_t row, void *tree);
    oar_range_fn search; // over queries
} oar_search_kernels;

OAR_SIMD_DECLARE(const oar_search_kernels, oar_search_keys32);
OAR_SIMD_DECLARE(const oar_search_kernels, oar_search_keys64);
