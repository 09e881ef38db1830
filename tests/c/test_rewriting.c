// Inputs that change during a call give any values, but no stray access and no hang.
//
// The calling thread does all the work, and the rewriting too: between passes, from the context's
// allocator and executor, and within them, from a timer's signal. So it needs no second core.
#include "check/layout.h"
#include "check/trial.h"
#include "each_case.h"
#include "test.h"

#include <signal.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LEAST_PAUSE_NS = 20000, HANG_SECONDS = 120 };

// An input between guard pages, and the two sets of bytes that it switches between.
typedef struct input {
    oar_block block;
    const char *versions[2];
    int size; // of an element
    bool changes;
} input;

static struct {
    oar_trial trial;
    oar_allocator guarded;
    oar_context context; // of the calls
    input *inputs;
    int input_count, rounds;
    volatile int version;
    int chances, chance_to_take; // to rewrite between passes
    volatile int64_t pause_ns;   // after which the timer fires again, or 0
    timer_t timer;
} now;

static void show_version(int version) {
    now.version = version;
    for (const input *in = now.inputs; in < now.inputs + now.input_count; in++)
        if (in->changes)
            memcpy(in->block.data, in->versions[version], (size_t)in->block.bytes);
}

static void set_timer(int64_t ns) {
    const struct itimerspec once = {.it_value = {ns / 1000000000, ns % 1000000000}};
    timer_settime(now.timer, 0, &once, NULL);
}

static int64_t clock_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

// The call gets at least a fifth of the time. Rewriting a large input would otherwise starve it.
static void on_timer(int signal) {
    const int64_t start = clock_ns();
    show_version(!now.version);
    set_timer(now.pause_ns ? now.pause_ns + (clock_ns() - start) / 4 : 0);
}

static void on_crash(int signal) {
    const char *parts[] = {now.trial.c->op->name, signal == SIGALRM ? " hung\n" : " crashed\n"};
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    raise(signal);
}

static void between_passes(void) {
    if (now.chances++ == now.chance_to_take)
        show_version(!now.version);
}

static void *allocate(void *user, size_t bytes) {
    between_passes();
    return now.guarded.allocate(user, bytes);
}

static void run_here(void *user, int32_t count, void (*task)(void *job, int32_t index), void *job) {
    between_passes();
    for (int32_t i = 0; i < count; i++)
        task(job, i);
    between_passes();
}

static void guard_input(oar_case *c, oar_tensor *tensor) {
    const oar_reach reach = oar_layout_reach(tensor);
    tensor->place = now.trial.context.place;
    if (reach.bytes == 0)
        return;
    input *in = &now.inputs[now.input_count++];
    *in = (input){.versions = {(char *)oar_tensor_data(tensor) - reach.origin,
                               oar_case_memory(c, (size_t)reach.bytes)},
                  .size = oar_dtype_size(tensor->dtype),
                  .changes = true};
    EXPECT_OK(
        oar_block_create(&now.trial.context, reach.bytes, oar_case_chance(c, 0.7), &in->block));
    tensor->data = in->block.data;
    tensor->offset = reach.origin;
}

static void guard_inputs(oar_case *c) {
    size_t total = 0;
    for (int32_t i = 0; i < c->op->param_count; i++)
        total += (size_t)oar_arg_tensor_count(&c->args[i]);
    now.inputs = oar_case_memory(c, total * sizeof *now.inputs);
    for (oar_arg *arg = c->args; arg < c->args + c->op->param_count; arg++) {
        const int32_t count = oar_arg_tensor_count(arg);
        oar_tensor *tensors = oar_case_memory(c, (size_t)count * sizeof *tensors);
        for (int32_t i = 0; i < count; i++) {
            tensors[i] = arg->tensor[i];
            guard_input(c, &tensors[i]);
        }
        if (count > 0)
            arg->tensor = tensors;
    }
}

// Elements in other places are still valid indices and counts. The fills are zeros, small and huge
// numbers, and NaN or -1.
static void draw_other_version(oar_case *c, input *in) {
    static const int fills[] = {0, 0x3C, 0x7B, 0xFF};
    char *other = (char *)in->versions[1];
    const size_t bytes = (size_t)in->block.bytes;
    const int64_t choice = oar_case_int(c, 0, 7);
    if (choice < COUNT_OF(fills)) {
        memset(other, fills[choice], bytes);
    } else if (choice == COUNT_OF(fills)) {
        for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
            const uint64_t bits = oar_case_bits(c);
            memcpy(other + at, &bits, bytes - at < sizeof bits ? bytes - at : sizeof bits);
        }
    } else {
        const size_t turn = (size_t)(oar_case_int(c, 1, in->block.bytes / in->size) * in->size);
        memcpy(other, in->versions[0] + turn, bytes - turn);
        memcpy(other + bytes - turn, in->versions[0], turn);
    }
}

// Narrow elements may look like poison by chance.
static bool holds_poison(const oar_tensor *output) {
    char poison[2 * sizeof(int64_t)];
    memset(poison, OAR_WORKSPACE_POISON, sizeof poison);
    return output->data && oar_dtype_size(output->dtype) >= 4 &&
           memmem(output->data, (size_t)oar_tensor_bytes(output), poison, sizeof poison);
}

// Returns the nanoseconds that it took. The timer first fires after `delay_ns`, unless that is 0.
static int64_t call_once(oar_case *c, int64_t delay_ns) {
    const test_site site = {__FILE__, __LINE__, c->op->name};
    now.chances = 0;
    const int64_t start = clock_ns();
    set_timer(delay_ns);
    oar_status status = oar_op_call(c->op, &now.context, c->args);
    now.pause_ns = 0;
    set_timer(0);
    const int64_t duration = clock_ns() - start;
    if (status == OAR_OK)
        status = oar_synchronize(&now.trial.context);
    if (status != OAR_OK && status != OAR_BAD_INDEX && status != OAR_BAD_VALUE)
        test_fail(site, "failed: %s", oar_last_error());
    const bool on_cpu = now.trial.context.place.kind == 0;
    for (int32_t i = 0; on_cpu && status == OAR_OK && i < c->op->output_count; i++)
        if (holds_poison(&c->expected[i]))
            test_fail(site, "left stale memory in output %d", i);
    free_outputs(c, &now.context);
    oar_workspace_inspect(&now.trial);
    if (now.trial.problem[0])
        test_fail(site, "%s", now.trial.problem);
    return duration;
}

static void call_while_rewriting(oar_case *c) {
    alarm(HANG_SECONDS);
    now.trial.c = c;
    now.context.threads = oar_case_chance(c, 0.7) ? 4 : 1;
    now.context.max_isa = (oar_isa)oar_case_int(c, 0, OAR_ISA_COUNT - 1);
    guard_inputs(c);
    show_version(0);
    now.chance_to_take = -1;
    const int64_t duration = call_once(c, 0);
    const int chances = now.chances;
    for (int round = 0; now.input_count > 0 && round < now.rounds; round++) {
        const input *surely = &now.inputs[oar_case_int(c, 0, now.input_count - 1)];
        for (input *in = now.inputs; in < now.inputs + now.input_count; in++)
            if ((in->changes = in == surely || oar_case_chance(c, 0.3)))
                draw_other_version(c, in);
        show_version(oar_case_chance(c, 0.3));
        const bool by_timer = round % 3 > 0;
        now.chance_to_take = by_timer ? -1 : (int)oar_case_int(c, 0, chances);
        now.pause_ns = round % 3 == 2 ? LEAST_PAUSE_NS + oar_case_int(c, 0, duration / 4) : 0;
        call_once(c, by_timer ? oar_case_int(c, 1, now.pause_ns ? now.pause_ns : duration) : 0);
        show_version(0);
    }
    while (now.input_count > 0)
        oar_block_free(&now.trial.context, &now.inputs[--now.input_count].block);
}

static void prepare(const char *place, int rounds) {
    static char signal_stack[256 << 10]; // the simulator's threads have small ones
    EXPECT(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL) ==
           0);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_ONSTACK | SA_RESTART},
              NULL);
    const struct sigaction crash = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    sigaction(SIGSEGV, &crash, NULL);
    sigaction(SIGALRM, &crash, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1};
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &now.timer) == 0);

    EXPECT_OK(oar_place_parse(place, &now.trial.context.place));
    now.guarded = oar_workspace_allocator(&now.trial);
    now.context = (oar_context){.place = now.trial.context.place,
                                .allocator = {allocate, now.guarded.release, now.guarded.user},
                                .executor = {run_here}};
    now.rounds = rounds;
}

TEST(small_cases_survive) {
    prepare("cpu", 24);
    for_each_varied_case(26, 1 << 13, call_while_rewriting);
}

TEST(large_cases_survive) {
    prepare("cpu", 12);
    for_each_varied_case(13, 1 << 18, call_while_rewriting);
}

TEST(workloads_survive) {
    prepare("cpu", 6);
    for_each_workload(2, call_while_rewriting);
}

#ifdef SIMULATOR
// Its memory is the host's.
TEST(gpu_kernels_survive) {
    EXPECT_OK(oar_plugin_load(SIMULATOR));
    prepare("sim", 6);
    for_each_varied_case(4, 1 << 14, call_while_rewriting);
}
#endif
