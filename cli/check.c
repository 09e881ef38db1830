// `oarlock check`: random cases of every operator and dtype, against the reference.
#include "check/reference.h"
#include "check/trial.h"
#include "cli.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

typedef struct tally {
    int64_t native, fallback, failed;
} tally;

typedef struct checker {
    const cli_options *options;
    int64_t passed, failed;
    // The case in progress.
    oar_place place;
    oar_case_id id;
    oar_case c;
    oar_trial trial; // its `c` is NULL until the reference has answered
} checker;

static void report(const checker *k, const char *problem) {
    const char *op = k->c.op->name, *dtype = oar_dtype_name(k->id.dtype);
    oar_place_name place = oar_place_format(k->place);
    printf("FAILED %s, %s, on %s: %s\n", op, dtype, place.text, problem);
    const oar_trial *trial = k->trial.c ? &k->trial : NULL;
    if (trial && trial->selection.kernel)
        printf("  kernel %s from %s%s\n", trial->selection.kernel, trial->selection.plugin,
               trial->selection.fallback ? ", as the fallback" : "");
    if (trial && k->place.kind == 0)
        printf("  with %s and %d threads%s\n", oar_isa_name(trial->context.max_isa),
               trial->context.threads, trial->context.executor.run ? ", last first" : "");
    oar_args_print(stdout, &k->c, trial ? trial->args : k->c.args);
    printf("  replay: oarlock check --device %s --seed %llu --max-elements %lld --dtype %s"
           " --case %lld",
           place.text, (unsigned long long)k->id.seed, (long long)k->id.max_elements, dtype,
           (long long)k->id.number);
    if (k->options->isa)
        printf(" --isa %s", oar_isa_name(k->options->isa));
    if (k->options->threads)
        printf(" --threads %d", k->options->threads);
    printf(" %s\n", op);
}

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
static struct sigaction earlier_actions[NSIG];
static const checker *volatile running;

// Stdio is safe enough here: the signal comes from a kernel, which holds none of its locks.
static void report_crash(int number, siginfo_t *info, void *context) {
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&reported))
        sleep(1); // another thread is printing
    else if (running)
        report(running, !running->trial.c   ? "crashed in drawing the case or in the reference"
                        : number == SIGSEGV ? "crashed on an access outside its memory"
                                            : "crashed");
    // On return the fault recurs, and a sanitizer or debugger has its turn.
    sigaction(number, &earlier_actions[number], NULL);
    if (info->si_code <= 0)
        raise(number);
}

static void watch_for_crashes(void) {
    struct sigaction action = {.sa_sigaction = report_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < sizeof fatal_signals / sizeof *fatal_signals; i++)
        sigaction(fatal_signals[i], &action, &earlier_actions[fatal_signals[i]]);
}

// On a machine with few cores the first workers take nearly all the work. Here the last one does.
static void run_last_first(void *user, int32_t count, void (*task)(void *, int32_t), void *job) {
    while (count-- > 0)
        task(job, count);
}

enum { THREAD_COUNTS = 3 };

// Returns how many instruction sets are checked.
static int list_isas(const cli_options *options, oar_isa *isas) {
    int count = 0;
    for (oar_isa isa = OAR_ISA_BASELINE; isa < OAR_ISA_COUNT; isa++)
        if (options->isa ? isa == options->isa : oar_cpu_runs(isa))
            isas[count++] = isa;
    return count;
}

// Each case meets every instruction set and every thread count, in pairs that change with the case.
static int cpu_runs(const cli_options *options) {
    oar_isa isas[OAR_ISA_COUNT];
    const int count = list_isas(options, isas);
    return options->threads || count > THREAD_COUNTS ? count : THREAD_COUNTS;
}

static void vary_cpu(checker *k, int run, oar_context *context) {
    int32_t many = oar_num_threads() + 5;
    const int32_t counts[THREAD_COUNTS] = {1, 2, many < OAR_MAX_THREADS ? many : OAR_MAX_THREADS};
    const cli_options *options = k->options;
    oar_isa isas[OAR_ISA_COUNT] = {OAR_ISA_BASELINE};
    const int count = list_isas(options, isas);
    context->max_isa = isas[count > 1 ? run % count : 0];
    int64_t turn = (run + k->id.number + k->id.dtype) % THREAD_COUNTS;
    context->threads = options->threads ? options->threads : counts[turn];
    context->executor.run = oar_case_chance(&k->c, 0.25) ? run_last_first : NULL;
}

static bool check_case(checker *k, const oar_context *device, tally *cases) {
    const oar_arg *key = &k->c.args[oar_op_key(k->c.op)];
    if (!oar_reference_run(&k->c)) {
        report(k, k->c.error);
        return false;
    }
    const bool promoted = k->c.op->params[key - k->c.args].flags & OAR_PARAM_PROMOTED;
    if (!promoted && oar_arg_tensor_count(key) > 0 && key->tensor->dtype != k->id.dtype) {
        report(k, "the case's key has another dtype");
        return false;
    }
    // Every third case takes routes by chance, so that small inputs reach those meant for large
    // ones.
    char chance[32];
    snprintf(chance, sizeof chance, "?%llu", (unsigned long long)k->c.random);
    cli_require(oar_routes_force(k->options->routes      ? k->options->routes
                                 : k->id.number % 3 == 1 ? chance
                                                         : NULL));
    bool on_cpu = device->place.kind == 0, passed = true;
    for (int run = 0; passed && run < (on_cpu ? cpu_runs(k->options) : 1); run++) {
        oar_context context = *device;
        if (on_cpu)
            vary_cpu(k, run, &context);
        passed = oar_trial_run(&k->trial, &k->c, &context);
        if (!passed)
            report(k, k->trial.problem);
        oar_trial_free(&k->trial);
    }
    if (passed)
        ++*(k->trial.selection.fallback ? &cases->fallback : &cases->native);
    return passed;
}

// Stops at the first failure, as the next would most likely say the same.
static void check_dtype(checker *k, const oar_context *device, const oar_op *op, tally *cases) {
    int64_t only = k->options->only_case, end = only < 0 ? k->options->cases : only + 1;
    bool passed = true;
    for (k->id.number = only < 0 ? 0 : only; passed && k->id.number < end; k->id.number++) {
        k->trial.c = NULL;
        running = k;
        oar_case_draw(&k->c, op, oar_reference_cases(op), &k->id);
        passed = check_case(k, device, cases);
        running = NULL;
        oar_case_free(&k->c);
    }
    cases->failed += !passed;
}

static void check_op(checker *k, const oar_context *device, const oar_op *op, tally *ops) {
    uint32_t dtypes = oar_op_dtypes(op);
    if (k->options->dtype)
        dtypes &= OAR_DTYPE(k->options->dtype);
    if (!dtypes || !oar_reference_cases(op)) {
        printf("  %-26s unchecked: %s\n", op->name,
               oar_reference_cases(op) ? "it does not take this dtype" : "it has no reference");
        return;
    }
    double start = cli_seconds();
    tally cases = {0};
    for (k->id.dtype = OAR_BOOL; k->id.dtype < OAR_DTYPE_COUNT; k->id.dtype++)
        if (dtypes & OAR_DTYPE(k->id.dtype))
            check_dtype(k, device, op, &cases);

    const char *verdict = cases.failed ? "FAILED" : cases.native ? "native" : "fallback";
    ++*(cases.failed ? &ops->failed : cases.native ? &ops->native : &ops->fallback);
    printf("  %-26s %-8s %5lld cases %6.2f s", op->name, verdict,
           (long long)cases.native + cases.fallback + cases.failed, cli_seconds() - start);
    if (cases.native && cases.fallback)
        printf("  (%lld fell back)", (long long)cases.fallback);
    putchar('\n');
    k->passed += cases.native + cases.fallback;
    k->failed += cases.failed;
}

static void check_device(const oar_context *device, void *user) {
    checker *k = user;
    k->place = device->place;
    tally ops = {0};
    const oar_op *op = NULL;
    for (int32_t i = 0; (op = cli_op_at(k->options, i)); i++)
        check_op(k, device, op, &ops);
    printf("  operators: %lld native, %lld fallback, %lld failed\n", (long long)ops.native,
           (long long)ops.fallback, (long long)ops.failed);
}

bool cli_check(const cli_options *options) {
    checker k = {.options = options,
                 .id = {.seed = options->seed, .max_elements = options->max_elements}};
    printf("seed %llu\n", (unsigned long long)options->seed);
    watch_for_crashes();
    cli_visit_devices(options, check_device, &k);
    printf("%lld passed, %lld failed\n", (long long)k.passed, (long long)k.failed);
    return k.passed > 0 && k.failed == 0;
}
