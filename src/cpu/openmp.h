// What OpenMP runtimes, and libraries that bring one, do to a process without its user's asking.
#pragma once

#include <sched.h>
#include <stdbool.h>

// With OMP_PROC_BIND a runtime binds the thread that loads it to one of its places. If `cores` is
// such a place, this adds the others and returns true.
bool oar_openmp_unbind(cpu_set_t *cores);

// Importing Paddle sets OMP_NUM_THREADS to 1 if it is unset. This tells that 1 from the user's.
bool oar_openmp_limit_is_paddles(void);
