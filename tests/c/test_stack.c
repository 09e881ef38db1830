// How much of its thread's stack a call takes, and that it can do without the pads that spare it.
#include "core/pad.h"
#include "each_case.h"
#include "test.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// As docs/c-api.md promises. That leaves an interpreter room on a stack of 64 KiB.
enum { MOST_BYTES = 48 << 10, PAINT = 0xA7 };

static _Alignas(4096) char stack[256 << 10];
static char offenders[4096];

static bool refuses_pads;
static int refused_pads;

#ifndef OARLOCK_SANITIZED
// Takes the place of glibc's, inside the library too.
OAR_API void *mmap(void *address, size_t bytes, int protection, int flags, int file, off_t offset) {
    if (refuses_pads && bytes == OAR_PAD_BYTES)
        return refused_pads++, MAP_FAILED;
    return (void *)syscall(SYS_mmap, address, bytes, protection, flags, file, offset);
}
#endif

typedef struct job {
    oar_case *c;
    oar_isa isa;
    const char *top;
} job;

// The caller takes part in every loop, so all that a worker needs may come on top of the call.
static void run_here(void *user, int32_t count, void (*task)(void *job, int32_t index),
                     void *loop) {
    for (int32_t i = 0; i < count; i++)
        task(loop, i);
}

static void *call(void *opaque) {
    job *j = opaque;
    j->top = __builtin_frame_address(0);
    const oar_context context = {.threads = 4, .max_isa = j->isa, .executor = {run_here}};
    j->c->status = oar_case_call(j->c, &context, j->c->args);
    return NULL;
}

static int64_t bytes_taken(oar_case *c, oar_isa isa) {
    job j = {c, isa};
    memset(stack, PAINT, sizeof stack);
    pthread_attr_t attributes;
    pthread_t thread;
    EXPECT(pthread_attr_init(&attributes) == 0);
    EXPECT(pthread_attr_setstack(&attributes, stack, sizeof stack) == 0);
    EXPECT(pthread_create(&thread, &attributes, call, &j) == 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    const char *lowest = stack;
    while (*lowest == (char)PAINT)
        lowest++;
    return j.top - lowest;
}

// Each call has a new thread, which has no pads yet.
static void repeat_without_pads(oar_case *c) {
    const test_site site = {__FILE__, __LINE__, c->op->name};
    oar_case first = *c;
    memset(c->expected, 0, sizeof c->expected);
    refuses_pads = true;
    bytes_taken(c, OAR_ISA_BEST);
    refuses_pads = false;
    test_expect_status(site, c->status, first.status);
    for (int32_t i = 0; i < c->op->output_count; i++) {
        const size_t bytes = (size_t)oar_tensor_bytes(&c->expected[i]);
        test_expect(site, !bytes || !memcmp(c->expected[i].data, first.expected[i].data, bytes));
    }
    free_outputs(&first, NULL);
}

static void measure(oar_case *c) {
    for (oar_isa isa = OAR_ISA_BASELINE; isa < OAR_ISA_COUNT; isa++) {
        const int64_t bytes = oar_cpu_runs(isa) ? bytes_taken(c, isa) : 0;
        const size_t used = strlen(offenders);
        if (bytes > MOST_BYTES)
            snprintf(offenders + used, sizeof offenders - used, "\n  %s with %s: %lld bytes",
                     c->op->name, oar_isa_name(isa), (long long)bytes);
    }
    repeat_without_pads(c);
    free_outputs(c, NULL);
}

TEST(every_operator_fits_a_small_stack_and_survives_without_pads) {
#ifdef OARLOCK_SANITIZED
    test_skip("the sanitizer enlarges every frame");
#endif
    for_each_case(measure);
    for_each_varied_case(14, 1 << 18, measure);
    for_each_workload(3, measure);
    EXPECT(refused_pads > 0);
    if (offenders[0])
        test_fail(SITE(stack), "was taken by%s", offenders);
}
