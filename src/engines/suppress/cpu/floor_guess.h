// Guessing from a sample how high an image's last row will score.
#pragma once

#include "engines/suppress/cpu/classwise.h"

// For the image with `boxes` boxes from `first_box` on. Sets `*guess` to a score that several times
// as many candidates exceed as the image may keep, or to -INFINITY where a guess would save little.
//
// Attempts count from 0. For a later one, `*guess` comes in as the guess that proved too high, and
// `found` is the rows that it left. The second guess is lower, and the third is always -INFINITY.
oar_status oar_guess_floor(const oar_call *call, const oar_classwise *problem, int64_t first_box,
                           int64_t boxes, int attempt, int64_t found, double *guess);
