// Rows of a dense target that are joined from pieces, on the CPU.
#pragma once

#include "engines/copy/cpu/weave.h"
#include "engines/copy/piece.h"

typedef struct oar_join {
    const oar_piece *pieces;
    int32_t count;
    const char *shared_source;
    int64_t width, slab_rows;
    const oar_copy_loops *loops;
    bool woven, fetches;
    oar_weave weave;
} oar_join;

// All pieces lie in `shared_source`, which is as large as the target; or it is NULL.
void oar_join_prepare(oar_join *join, const oar_call *call, const oar_piece *pieces, int32_t count,
                      int64_t rows, const char *shared_source);

// Writes bytes [begin, end) of `target`, reading each piece `shift` bytes further on.
void oar_join_run(const oar_join *join, int64_t shift, char *target, int64_t begin, int64_t end);

// Writes all rows, on the threads.
void oar_join_all(const oar_join *join, const oar_call *call, char *target, int64_t rows);
