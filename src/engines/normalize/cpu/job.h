// A normalization cut into tiles, each of which a thread keeps in its cache.
#pragma once

#include "engines/map/cpu/convert.h"
#include "engines/normalize/normalize.h"

typedef enum oar_tile_form {
    OAR_TILE_ROWS,    // of width 1; a vector holds neighbours in one line
    OAR_TILE_COLUMNS, // a strip of one slab; a vector holds one step of neighbouring lines
    OAR_TILE_TURNED,  // small slabs, transposed so that a vector holds one element of each
    OAR_TILE_NARROW   // steps of a slab with few columns, transposed so that those are rows
} oar_tile_form;

typedef enum oar_tile_stage {
    OAR_STAGE_WHOLE,     // a tile holds whole lines
    OAR_STAGE_SUMMARIZE, // it holds a part of each, and leaves its summaries in `parts`
    OAR_STAGE_MAP        // it finds their norms there
} oar_tile_stage;

enum {
    OAR_NORM_FIELDS = 4, // of a summary, and of a norm
    OAR_NORM_BUNDLE = 4  // neighbouring vectors that are worked on together
};

// Summaries or norms, in lanes. Field f of line l is lane f * pitch + l.
typedef struct oar_norm_table {
    void *lanes;
    int64_t pitch; // it leaves room for a last whole vector
} oar_norm_table;

typedef struct oar_norm_job {
    oar_normalization n;
    const void *weights, *biases; // in lanes, or NULL; biases come only with weights
    oar_cast_fn *convert;
    oar_cast_plan load, store;
    oar_tile_form form;
    oar_tile_stage stage;
    int64_t tile_slabs, tile_steps, tile_columns; // the most in a tile
    int64_t part_count, strips;                   // tiles along a line, and across a slab
    int64_t first_slab, slabs;                    // those being worked on
    oar_norm_table parts; // the first of `part_count`, which follow each other
    // NULL, or [lines, part_count]: the centres of the terms that softmax has left in `out`.
    void *part_centres;
    // Each worker has a table and a buffer, and another where tiles are transposed.
    char *scratch;
    int64_t table_pitch, buffer_bytes, scratch_bytes;
} oar_norm_job;

typedef struct oar_norm_loops {
    oar_range_fn tiles;
    oar_range_fn merge_parts; // over vectors of lines; it leaves the result in the first part
    oar_range_fn settle;      // over pools; it turns their summaries into norms
    int lanes;
} oar_norm_loops;

OAR_SIMD_DECLARE(const oar_norm_loops, oar_norm_loops_f32);
OAR_SIMD_DECLARE(const oar_norm_loops, oar_norm_loops_f64);
