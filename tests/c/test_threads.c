// The parallel loop, and calls from many threads and after fork.
#include "toys.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ITEMS = 5000 };

typedef struct census {
    const oar_call *call;
    int64_t count, grain;
    bool nests;
    _Atomic int busy[OAR_MAX_THREADS];
    unsigned char visits[MOST_ITEMS];
} census;

static void take_census(const oar_call *call, int64_t count, int64_t grain, bool nests);

static void visit(void *job, int64_t begin, int64_t end, int32_t worker) {
    census *c = job;
    EXPECT(begin >= 0 && begin < end && end <= c->count && begin % c->grain == 0);
    EXPECT(worker >= 0 && worker < c->call->threads);
    EXPECT(c->busy[worker]++ == 0);
    for (int64_t i = begin; i < end; i++)
        c->visits[i]++;
    if (c->nests)
        take_census(c->call, 50, 3, false);
    c->busy[worker]--;
}

static void take_census(const oar_call *call, int64_t count, int64_t grain, bool nests) {
    census c = {.call = call, .count = count, .grain = grain, .nests = nests};
    call->host->parallel_for(call, count, grain, visit, &c);
    for (int64_t i = 0; i < count; i++)
        EXPECT_EQUAL(c.visits[i], 1);
}

static oar_status run_loops(const oar_call *call) {
    const int64_t counts[] = {0, 1, 2, 63, 64, 65, 1000, MOST_ITEMS};
    const int64_t grains[] = {1, 7, 64, INT64_MAX};
    for (int i = 0; i < COUNT_OF(counts); i++)
        for (int j = 0; j < COUNT_OF(grains); j++)
            take_census(call, counts[i], grains[j], counts[i] == 65);
    return OAR_OK;
}

static void probe(int32_t threads) {
    float in = 0, out = 0;
    int32_t counts[7];
    oar_tensor x = VIEW(&in, OAR_F32, 1), first = VIEW(&out, OAR_F32, 1);
    oar_tensor second = VIEW(counts, OAR_I32, 7);
    const oar_arg args[PROBE_PARAMS] = {[XS] = oar_arg_tensors(&x, 1),
                                        [FIRST] = oar_arg_output(&first),
                                        [SECOND] = oar_arg_output(&second)};
    EXPECT_OK(oar_op_call(&toy_probe_op, &(oar_context){.threads = threads}, args));
}

TEST(the_loop_covers_each_item_once_with_any_thread_count) {
    toys_register();
    toy_probe_hook = run_loops;
    const int32_t threads[] = {1, 2, 3, 8, 70, 2};
    for (int i = 0; i < COUNT_OF(threads); i++)
        probe(threads[i]);
}

// Returns only once every thread of the call is inside the loop.
static void meet(void *job, int64_t begin, int64_t end, int32_t worker) {
    _Atomic int *absent = job;
    *absent -= (int)(end - begin);
    while (*absent > 0)
        sched_yield();
}

static oar_status run_meeting(const oar_call *call) {
    _Atomic int absent = call->threads;
    call->host->parallel_for(call, call->threads, 1, meet, (void *)&absent);
    return OAR_OK;
}

TEST(every_worker_takes_part_and_wakes_from_sleep) {
    toys_register();
    toy_probe_hook = run_meeting;
    const int32_t threads[] = {2, 4, 2, 40, 3, 40};
    for (int i = 0; i < COUNT_OF(threads); i++) {
        probe(threads[i]);
        usleep(5000);
    }
}

static void magnify_and_check(int32_t threads, float seed) {
    enum { LENGTH = 1000 };
    float in[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        in[i] = seed + (float)i;
    oar_tensor x = VIEW(in, OAR_F32, LENGTH), out = {0};
    EXPECT_OK(toy_magnify(&(oar_context){.threads = threads}, &x, &out));
    for (int i = 0; i < LENGTH; i++)
        EXPECT(((float *)out.data)[i] == 2 * in[i]);
    oar_tensor_free(NULL, &out);
}

static _Atomic bool stop;
static _Atomic int rounds;

// Alternates good calls with bad ones whose messages are this thread's own.
static void *keep_calling(void *argument) {
    const int number = *(int *)argument;
    char shape[32];
    snprintf(shape, sizeof shape, "[%d]", -number);
    for (; !stop; rounds++) {
        oar_tensor bad = VIEW(NULL, OAR_F32, -number), out = {0};
        EXPECT(toy_magnify(NULL, &bad, &out) == OAR_BAD_VALUE);
        sched_yield();
        EXPECT_TEXT(oar_last_error(), shape);
        magnify_and_check(1 + number % 4, (float)number);
    }
    return NULL;
}

static void while_threads_call(void (*action)(void)) {
    pthread_t threads[6];
    int numbers[] = {1, 2, 3, 4, 5, 6};
    toys_register();
    for (int i = 0; i < COUNT_OF(threads); i++)
        EXPECT(pthread_create(&threads[i], NULL, keep_calling, &numbers[i]) == 0);
    while (rounds < 100)
        usleep(100);
    action();
    for (const int enough = rounds + 100; rounds < enough;)
        usleep(100);
    stop = true;
    for (int i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static _Atomic int override_runs;

static oar_status counted_magnify(const oar_call *call) {
    override_runs++;
    return toy_magnify_kernel(call);
}

static void load_override(void) {
    static const oar_kernel kernels[] = {
        {.op = "magnify", .run = counted_magnify, .dtypes = OAR_DTYPES_FLOAT, .priority = 1}, {0}};
    EXPECT_OK(toy_register(toy_plugin("override", "cpu", kernels)));
}

TEST(many_threads_call_while_a_plugin_loads) {
    while_threads_call(load_override);
    EXPECT(override_runs > 0);
}

static void fork_and_call(void) {
#ifdef OARLOCK_SANITIZED
    test_skip("a sanitizer's own locks do not survive fork in a program with threads");
#endif
    for (int i = 0; i < 10; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(300);
            magnify_and_check(3, 1);
            toy_probe_hook = run_meeting;
            probe(3);
            load_override();
            _exit(EXIT_SUCCESS);
        }
        int status = -1;
        waitpid(child, &status, 0);
        EXPECT_EQUAL(status, 0);
    }
}

TEST(a_child_forked_during_calls_has_working_threads) { while_threads_call(fork_and_call); }

static void *find_operator(void *unused) {
    const oar_op *op = NULL;
    EXPECT_OK(oar_op_find("yolo_box_head", &op));
    return NULL;
}

TEST(the_first_call_may_come_from_many_threads) {
    pthread_t threads[8];
    for (int i = 0; i < COUNT_OF(threads); i++)
        EXPECT(pthread_create(&threads[i], NULL, find_operator, NULL) == 0);
    for (int i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}
