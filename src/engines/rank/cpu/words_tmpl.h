// The table of kernels for words of WORD_BITS.
#pragma once

#include "engines/rank/cpu/few_tmpl.h"
#include "engines/rank/cpu/settle_tmpl.h"
#include "engines/rank/cpu/sieve_tmpl.h"
#include "engines/rank/cpu/steps_tmpl.h"
#include "engines/rank/cpu/tile_tmpl.h"

const oar_word_kernels OAR_SIMD_NAME(WORD_KERNELS) = {
    .word_size = WORD_SIZE,
    .lanes = LANES,
    .network = NETWORK_WORDS,
    .copies = &OAR_SIMD_NAME(oar_copy_loops),
    .encode = encode,
    .decode = decode,
    .pack = pack,
    .pack_wide = pack_wide,
    .unpack = unpack,
    .steps = steps,
    .count_from = count_from,
    .sort = sort,
    .partition = partition,
    .settle = settle,
    .fold = fold,
    .shortlist = shortlist,
    .mark = mark,
    .sift = sift,
    .take = take,
    .rank_few = rank_few,
    .rank_tile = rank_tile,
};
