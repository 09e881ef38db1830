#include "cpu/openmp.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RUNTIMES = 16 };

// Wheels bundle their own copies, under names such as libgomp-a34b3233.so.1.
typedef struct runtimes {
    const char *paths[MOST_RUNTIMES];
    int count;
} runtimes;

static int note_runtime(struct dl_phdr_info *library, size_t size, void *opaque) {
    runtimes *found = opaque;
    const char *name = strrchr(library->dlpi_name, '/');
    if (name && (strstr(name, "/libgomp") || strstr(name, "/libomp") || strstr(name, "/libiomp")))
        found->paths[found->count++] = library->dlpi_name;
    return found->count == MOST_RUNTIMES;
}

static void *open_if_loaded(const char *name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }

// Adds the runtime's places to `all`, and says whether `cores` is one of them.
static bool add_places(void *runtime, const cpu_set_t *cores, cpu_set_t *all) {
    int (*count_places)(void) = (int (*)(void))dlsym(runtime, "omp_get_num_places");
    int (*size_of)(int) = (int (*)(int))dlsym(runtime, "omp_get_place_num_procs");
    void (*list)(int, int *) = (void (*)(int, int *))dlsym(runtime, "omp_get_place_proc_ids");
    bool bound = false;
    for (int i = count_places && size_of && list ? count_places() : 0; i-- > 0;) {
        int members[CPU_SETSIZE];
        const int size = size_of(i);
        if (size > CPU_SETSIZE)
            continue;
        list(i, members);
        cpu_set_t place;
        CPU_ZERO(&place);
        for (int member = 0; member < size; member++)
            CPU_SET(members[member], &place);
        bound |= CPU_EQUAL(&place, cores);
        CPU_OR(all, all, &place);
    }
    return bound;
}

bool oar_openmp_unbind(cpu_set_t *cores) {
    const bool binding = getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") ||
                         getenv("GOMP_CPU_AFFINITY") || getenv("KMP_AFFINITY");
    if (!binding || CPU_COUNT(cores) >= sysconf(_SC_NPROCESSORS_ONLN))
        return false;
    runtimes found = {.count = 0};
    dl_iterate_phdr(note_runtime, &found);
    cpu_set_t all = *cores;
    bool bound = false;
    for (int i = 0; i < found.count; i++) {
        void *runtime = open_if_loaded(found.paths[i]);
        if (runtime) {
            bound |= add_places(runtime, cores, &all);
            dlclose(runtime);
        }
    }
    if (bound)
        *cores = all;
    return bound;
}

static bool is_one(const char *variable) {
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

static void *ask_for_threads(void *gomp) {
    int (*threads)(void) = (int (*)(void))dlsym(gomp, "omp_get_max_threads");
    return threads && threads() > 1 ? gomp : NULL;
}

// libgomp reads the variable when it is loaded, and Paddle loads it before setting that. A new
// thread shows what it read, whatever omp_set_num_threads has done since.
static bool gomp_saw_no_limit(void) {
    void *gomp = open_if_loaded("libgomp.so.1"), *unlimited = NULL;
    if (!gomp)
        return false;
    pthread_t thread;
    if (pthread_create(&thread, NULL, ask_for_threads, gomp) == 0)
        pthread_join(thread, &unlimited);
    dlclose(gomp);
    return unlimited != NULL;
}

// Variables are kept in the order in which they were first set.
static bool was_set_after(const char *variable, const char *other) {
    for (char **entry = environ; *entry && strncmp(*entry, variable, strlen(variable)) != 0;
         entry++)
        if (strncmp(*entry, other, strlen(other)) == 0)
            return true;
    return false;
}

bool oar_openmp_limit_is_paddles(void) {
    // Dask limits MKL and OpenBLAS too, and Paddle does not. Paddle's import begins by setting the
    // device root.
    if (!is_one("OMP_NUM_THREADS") ||
        (is_one("MKL_NUM_THREADS") && is_one("OPENBLAS_NUM_THREADS")) ||
        !was_set_after("OMP_NUM_THREADS=", "CUSTOM_DEVICE_ROOT="))
        return false;
    void *paddle = open_if_loaded("libphi_core.so");
    if (paddle)
        dlclose(paddle);
    return paddle && gomp_saw_no_limit();
}
