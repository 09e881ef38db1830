// Guessing from a sample how high an image's last row will score.
#pragma once

#include "engines/suppress/cpu/classwise.h"

// For the image with `boxes` boxes from `first_box` on. Gives a score that a few times as many
// candidates exceed as the image may keep, or -INFINITY if that would not leave out most of them.
// After a first `attempt`, `*guess` comes in as the one that left only `found` rows, and goes out
// lower. The third is always -INFINITY.
oar_status oar_guess_floor(const oar_call *call, const oar_classwise *problem, int64_t first_box,
                           int64_t boxes, int attempt, int64_t found, double *guess);
