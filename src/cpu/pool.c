// The parallel loop and its threads. A loop ends when its ranges are done, not when every worker
// has woken, so a late worker delays nothing.
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/builtin.h"
#include "core/float_mode.h"
#include "cpu/openmp.h"

enum { SPIN_NS = 100000, MAX_SHARES = 64 };

// Each worker starts on its own share of the grains, which keeps that data in its cache from one
// loop to the next, and then helps with the others.
typedef struct share {
    _Alignas(64) _Atomic int64_t next;
    int64_t end;
} share;

typedef struct loop {
    oar_range_fn body;
    void *job;
    int64_t count, grain;
    int32_t workers, share_count;
    share shares[MAX_SHARES];
} loop;

static void work(void *opaque, int32_t worker) {
    OAR_STANDARD_FLOATS();
    loop *l = opaque;
    for (int32_t visited = 0; visited < l->share_count; visited++) {
        share *s = &l->shares[(worker + visited) % l->share_count];
        int64_t first = atomic_load_explicit(&s->next, memory_order_relaxed);
        while (first < s->end) {
            // Long ranges while much is left and single grains at the end: few claims, even finish.
            const int64_t last = first + 1 + (s->end - first) / 4;
            if (!atomic_compare_exchange_weak(&s->next, &first, last))
                continue;
            const int64_t end = last * l->grain;
            l->body(l->job, first * l->grain, end < l->count ? end : l->count, worker);
            first = atomic_load_explicit(&s->next, memory_order_relaxed);
        }
    }
}

// `gate` counts the workers inside the current loop, and says whether more may enter.
enum { GATE_OPEN = 1 << 30 };

static struct {
    _Alignas(64) _Atomic uint32_t generation; // the futex that sleepers wait on
    _Atomic int32_t wanted;                   // workers of the latest loop, the caller included
    _Atomic int32_t callers_core;
    _Alignas(64) _Atomic int32_t gate;
    loop *current;
    _Alignas(64) _Atomic bool taken;
    int32_t started;           // threads so far; they are workers 1 and up
    _Atomic uint32_t sleepers; // bit min(worker, 31); the shared last bit is never cleared
} pool;

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); // `yield` does nothing on a core with one thread
#endif
}

static int64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static uint32_t wake_bit(int32_t worker) { return 1U << (worker < 31 ? worker : 31); }

static uint32_t await_loop(uint32_t seen, int32_t worker) {
    // When every core is busy a worker may wake on the caller's, where spinning would stall it.
    const bool spins = worker < pool.wanted && sched_getcpu() != pool.callers_core;
    const int64_t sleep_at = spins ? now_ns() + SPIN_NS : 0;
    while (pool.generation == seen) {
        if (now_ns() < sleep_at) {
            relax();
        } else {
            pool.sleepers |= wake_bit(worker);
            syscall(SYS_futex, &pool.generation, FUTEX_WAIT_BITSET_PRIVATE, seen, NULL, NULL,
                    wake_bit(worker));
            if (worker < 31)
                pool.sleepers &= ~wake_bit(worker);
        }
    }
    return pool.generation;
}

static void *serve(void *argument) {
    const int32_t worker = (int32_t)(intptr_t)argument;
    for (uint32_t seen = pool.generation;; seen = await_loop(seen, worker)) {
        int32_t gate = pool.gate;
        while ((gate & GATE_OPEN) && !atomic_compare_exchange_weak(&pool.gate, &gate, gate + 1))
            relax();
        if (!(gate & GATE_OPEN))
            continue;
        if (worker < pool.current->workers)
            work(pool.current, worker);
        pool.gate--;
    }
    return NULL;
}

// Where the system has no more threads to give, the loop runs on those there are.
static void start_threads(int32_t wanted) {
    sigset_t all, before;
    sigfillset(&all);
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before); // signals are for the program's own threads
    cpu_set_t cores; // a thread inherits them, and OpenMP may have left this one a single core
    const bool bound = sched_getaffinity(0, sizeof cores, &cores) == 0 && oar_openmp_unbind(&cores);
    pthread_t thread;
    while (pool.started < wanted &&
           pthread_create(&thread, NULL, serve, (void *)(intptr_t)(pool.started + 1)) == 0) {
        if (bound)
            pthread_setaffinity_np(thread, sizeof cores, &cores);
        pthread_setname_np(thread, "oarlock");
        pthread_detach(thread);
        pool.started++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void run_on_pool(loop *l) {
    pool.current = l;
    pool.wanted = l->workers;
    atomic_store_explicit(&pool.callers_core, sched_getcpu(), memory_order_relaxed);
    pool.gate = GATE_OPEN;
    pool.generation++;
    if (pool.started < l->workers - 1)
        start_threads(l->workers - 1);
    const uint32_t needed = 2 * wake_bit(l->workers - 1) - 1;
    if (pool.sleepers & needed)
        syscall(SYS_futex, &pool.generation, FUTEX_WAKE_BITSET_PRIVATE, INT_MAX, NULL, NULL,
                needed);
    work(l, 0);
    pool.gate -= GATE_OPEN;
    for (int spins = 0; spins < 1000 && pool.gate != 0; spins++)
        relax();
    while (pool.gate != 0) // the worker may be waiting for this very core
        sched_yield();
    pool.current = NULL;
}

static void forget_threads(void) {
    pool.started = 0;
    pool.sleepers = 0;
    pool.gate = 0;
    pool.taken = false;
}

__attribute__((constructor)) static void start_afresh_after_fork(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

void oar_parallel_run(const oar_executor *executor, int32_t threads, int64_t count, int64_t grain,
                      oar_range_fn body, void *job) {
    if (count <= 0)
        return;
    grain = grain > 0 ? grain : 1;
    // The pool serves one loop at a time; a nested or concurrent one runs on its caller.
    if (threads <= 1 || count <= grain || (!executor->run && atomic_exchange(&pool.taken, true))) {
        body(job, 0, count, 0);
        return;
    }
    const int64_t grains = (count - 1) / grain + 1;
    loop l;
    l.body = body;
    l.job = job;
    l.count = count;
    l.grain = grain;
    l.workers = grains < threads ? (int32_t)grains : threads;
    l.share_count = l.workers < MAX_SHARES ? l.workers : MAX_SHARES;
    for (int32_t i = 0; i < l.share_count; i++) {
        atomic_init(&l.shares[i].next, grains * i / l.share_count);
        l.shares[i].end = grains * (i + 1) / l.share_count;
    }
    if (executor->run) {
        executor->run(executor->user, l.workers, work, &l);
    } else {
        run_on_pool(&l);
        pool.taken = false;
    }
}
