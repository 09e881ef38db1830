// The scan engine on the CPU. It cuts the axis into pieces, and hands them to a formula's leaves,
// which cpu/leaves.h writes. A piece is scanned by itself, and then joined to those before it.
#pragma once

#include "engines/scan/scan.h"
#include "simd/dispatch.h"

// In both leaves, a piece is `steps` positions along the axis in each of `slabs` slabs that follow
// each other. `before` and `totals` have a lane for each column, and fill whole vectors.
typedef struct oar_scan_piece {
    const char *x;
    char *out;
    int64_t slabs, steps, bytes; // `bytes` of columns at each step
    int64_t x_step, out_step;    // in bytes
    const char *before;          // the combination of all earlier pieces
    char *totals;                // receives that of this piece alone
    bool resumes;                // the steps go on from `totals`
} oar_scan_piece;

typedef struct oar_scan_leaves {
    int vector_bytes;
    // For steps that follow each other and fit a vector. It cannot resume, or work in place.
    void (*narrow)(const oar_scan_piece *piece);
    void (*wide)(const oar_scan_piece *piece);
    // Takes `totals` into `before`, or with NULL begins anew. `lost` is its own, and as large.
    void (*carry)(char *before, char *lost, const char *totals, int64_t bytes);
} oar_scan_leaves;

// By the dtype of the lanes.
typedef struct oar_scan_table {
    const oar_scan_leaves *sums[OAR_DTYPE_COUNT], *products[OAR_DTYPE_COUNT];
} oar_scan_table;

OAR_SIMD_DECLARE(const oar_scan_table, oar_scan_table);

oar_status oar_scan_cpu(const oar_call *call, const oar_scan *scan);
