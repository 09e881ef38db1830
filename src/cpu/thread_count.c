// How many threads this process should use.
#include <limits.h>
#include <oarlock/context.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/error.h"
#include "cpu/openmp.h"

static _Atomic int32_t chosen, detected;

// 0 unless `text` begins with a positive number.
static long leading_number(const char *text) {
    const long value = text ? strtol(text, NULL, 10) : 0;
    return value > 0 ? value : 0;
}

static long lower(long limit, long other) { return other > 0 && other < limit ? other : limit; }

static bool read_line(const char *directory, const char *name, char *line, int capacity) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    const bool found = file && fgets(line, capacity, file);
    if (file)
        fclose(file);
    return found;
}

// The CPUs that one cgroup of version 2 or 1 allows, rounded up; 0 for no limit.
static long quota_of(const char *group) {
    char line[64];
    long quota = 0, period = 0;
    if (read_line(group, "cpu.max", line, sizeof line)) {
        quota = leading_number(line);
        period = leading_number(strchr(line, ' '));
    } else if (read_line(group, "cpu.cfs_quota_us", line, sizeof line)) {
        quota = leading_number(line);
        period =
            read_line(group, "cpu.cfs_period_us", line, sizeof line) ? leading_number(line) : 0;
    }
    return period > 0 ? (quota + period - 1) / period : 0;
}

// Every ancestor's quota applies too, and in a container only the root may be visible.
static long lower_to_quotas(long limit, const char *mount, const char *group) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", mount, group);
    for (char *end = path + strcspn(path, "\n"); end >= path + strlen(mount);
         end = strrchr(path, '/')) {
        *end = '\0';
        limit = lower(limit, quota_of(path));
    }
    return limit;
}

static long lower_to_cgroups(long limit) {
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return limit;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, groups)) {
        const char *group = strstr(line, ":/");
        if (group && strncmp(line, "0::", 3) == 0)
            limit = lower_to_quotas(limit, "/sys/fs/cgroup", group + 1);
        else if (group && (strstr(line, ":cpu,") || strstr(line, ":cpu:") || strstr(line, ",cpu:")))
            limit = lower_to_quotas(limit, "/sys/fs/cgroup/cpu", group + 1);
    }
    fclose(groups);
    return limit;
}

static __attribute__((noinline)) int32_t detect(void) {
    long threads = leading_number(getenv("OARLOCK_NUM_THREADS"));
    if (threads == 0) {
        cpu_set_t allowed;
        threads = sysconf(_SC_NPROCESSORS_ONLN);
        if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
            oar_openmp_unbind(&allowed);
            threads = CPU_COUNT(&allowed);
        }
        if (!oar_openmp_limit_is_paddles())
            threads = lower(threads, leading_number(getenv("OMP_NUM_THREADS")));
        threads = lower_to_cgroups(threads);
    }
    return threads < 1 ? 1 : (int32_t)lower(OAR_MAX_THREADS, threads);
}

// A forked worker often has its own affinity or environment.
static void forget(void) { detected = 0; }
__attribute__((constructor)) static void detect_again_after_fork(void) {
    pthread_atfork(NULL, NULL, forget);
}

int32_t oar_num_threads(void) {
    int32_t threads = chosen;
    if (threads == 0)
        threads = detected;
    if (threads == 0)
        detected = threads = detect();
    return threads;
}

oar_status oar_set_num_threads(int32_t threads) {
    if (threads < 0 || threads > OAR_MAX_THREADS)
        return oar_fail(OAR_BAD_VALUE, "the thread count is %d; it must be in [0, %d]", threads,
                        OAR_MAX_THREADS);
    chosen = threads;
    return OAR_OK;
}
