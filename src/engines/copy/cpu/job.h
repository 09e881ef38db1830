// A copy on the CPU whose method is chosen, cut into blocks.
#pragma once

#include "engines/copy/cpu/transposition.h"
#include "engines/copy/cpu/weave.h"

typedef enum method { MOVE, MOVE_BYTES, TRANSPOSE, TRANSPOSE_MANY, WEAVE } method;

typedef struct transposition {
    oar_axis_group groups[2];
    int64_t offsets[2][OAR_TRANSPOSE_TABLE];
    oar_transpose_block block; // what all blocks share
    oar_transpose_fn *tiles;
    int item;
} transposition;

// The first two axes are cut into blocks of `steps`; the last block of each takes what is left
// over.
typedef struct copy_job {
    oar_copy_plan plan;
    method method;
    int64_t steps[2], blocks[2];
    int64_t leads[2];  // the first block is longer by this, which aligns the others
    bool fetches;      // each block prefetches the next
    bool third_inside; // the third axis advances before the second's blocks
    const oar_copy_loops *loops;
    const oar_weave *weave;
    const transposition *transposition;
} copy_job;

// Shares the blocks among the threads.
void oar_copy_job_run(const oar_call *call, copy_job *job);
