// The parts of the CPU's kernel. `line` is what oar_line_up_items gives.
#pragma once

#include "ops/selection/unique/args.h"

// table.c: integers of a short range are counted instead of sorted. `done` says if these were.
oar_status oar_unique_by_table(const oar_call *call, const oar_grouping *g, const oar_tensor *line,
                               bool *done);

// slices.c: sets a byte of `heads` for each slice that begins a run. If the grouping sorts, it puts
// the slices in `order` first.
oar_status oar_group_slices(const oar_call *call, const oar_grouping *g, const oar_tensor *line,
                            int64_t *order, uint8_t *heads);

// unique.c: fills rows past the count. `user` begins with an oar_grouping.
void oar_pad_groups(int64_t begin, int64_t end, const void *user);
