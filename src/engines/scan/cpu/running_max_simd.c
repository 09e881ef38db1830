#include "engines/scan/cpu/running_max.h"

#include "math/key.h"

enum {
    MOST_NARROW = 8, // columns, which are quicker one by one than in vectors
    BLOCK = 32       // steps of a row that are first tested together
};

static __attribute__((noinline)) void put_positions(const oar_running_max *j, int64_t at,
                                                    const int64_t *restrict positions, int count) {
    if (j->position_dtype == OAR_I64) {
        memcpy((int64_t *)j->positions + at, positions, (size_t)count * sizeof *positions);
        return;
    }
    int32_t *narrow = (int32_t *)j->positions + at;
    for (int i = 0; i < count; i++)
        narrow[i] = (int32_t)positions[i];
}

// The hardware does not foresee the jump from one step of a strip to the next.
static __attribute__((noinline)) void prefetch_step(const oar_running_max *j, int64_t at,
                                                    int count) {
    const int size = oar_dtype_size(j->dtype), position_size = oar_dtype_size(j->position_dtype);
    for (int64_t byte = at * size; count < j->width && byte < (at + count) * size; byte += 64) {
        __builtin_prefetch((const void *)((uintptr_t)j->x + byte));
        __builtin_prefetch((const void *)((uintptr_t)j->values + byte), 1);
    }
    for (int64_t byte = at * position_size; count < j->width && byte < (at + count) * position_size;
         byte += 64)
        __builtin_prefetch((const void *)((uintptr_t)j->positions + byte), 1);
}

#define LANE_TEMPLATE "engines/scan/cpu/running_max_tmpl.h"
#include "simd/for_unsigned.h"

void OAR_SIMD_NAME(oar_running_max_slabs)(const oar_running_max *job, int64_t columns) {
    const bool is_narrow = job->width <= MOST_NARROW;
    switch (oar_dtype_size(job->dtype)) {
    case 1: is_narrow ? v_scan_narrow_u8(job) : v_scan_wide_u8(job, (int)columns); break;
    case 2: is_narrow ? v_scan_narrow_u16(job) : v_scan_wide_u16(job, (int)columns); break;
    case 4: is_narrow ? v_scan_narrow_u32(job) : v_scan_wide_u32(job, (int)columns); break;
    default: is_narrow ? v_scan_narrow_u64(job) : v_scan_wide_u64(job, (int)columns); break;
    }
}
