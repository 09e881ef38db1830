// The commands of the `oarlock` program, and what they share.
#pragma once

#include <oarlock/oarlock.h>

typedef struct cli_options {
    const char *device;   // NULL for all
    const char *workload; // a part of the names to keep; NULL for all
    const char *routes;   // as oar_routes_force takes them; NULL for the default
    bool each_route;
    char **op_names; // none for all
    int op_count;
    uint64_t seed;
    int64_t cases, only_case; // only_case is -1 for all
    int64_t max_elements;
    int64_t milliseconds;
    oar_dtype dtype; // none for all
    oar_isa isa;
    int32_t threads;
} cli_options;

// Each returns whether it succeeded.
bool cli_devices(const cli_options *options);
bool cli_kernels(const cli_options *options);
bool cli_check(const cli_options *options);
bool cli_bench(const cli_options *options);

// Ends the program with the library's message, unless `status` is OAR_OK.
void cli_require(oar_status status);

// The operators that were named, or all. NULL past the last.
const oar_op *cli_op_at(const cli_options *options, int32_t position);

// Calls `visit` for the device that was named, or for each one found, with a stream of its own and
// the reference at hand.
void cli_visit_devices(const cli_options *options,
                       void (*visit)(const oar_context *context, void *user), void *user);

// Both are (x) -> out on the CPU: an empty kernel, and a copy that owes nothing to the library's.
extern const oar_op cli_dispatch_op, cli_memcpy_op;
void cli_yardsticks_register(void);

double cli_seconds(void);
