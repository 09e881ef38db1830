// The routes of a ranking on the CPU. Without any, each row's words go through a vector quicksort
// that skips the parts with no wanted rank.
//
// rows.c       rank.tiles          short rows, one to a lane; with .outer_tiles, .pour, .check_ties
//              rank.panels         interleaved rows, copied out together; with .outer_panels and
//                                  .line_buffer
//              rank.dense_row      a strided row, copied for a shortlist
//              rank.team           all threads on one long row
// select.c     rank.few            a row of two vectors, ranked by comparing all pairs
//              rank.shortlist      a small k: the minima of blocks say which to read again
//              rank.samples        other ranks: samples give a band of keys, which a pass collects
//              rank.common_keys    a row of a few distinct keys: a pass for each
// presorted.c  rank.presorted      a row in order or in reverse order
// counting.c   rank.counting       a long row of 1- or 2-byte elements
// sort_row.c   rank.narrow_words   key and index in 32 bits, not 64
// sort_words.c rank.half_words     parts whose words lie close, sorted in half the bits
#pragma once

#include "engines/rank/ranking.h"

// The CPU kernel of the ordering operators. `x` may have any strides.
oar_status oar_ranking_run(const oar_call *call, const oar_ranking *ranking);
