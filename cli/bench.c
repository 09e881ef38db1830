// `oarlock bench`: each operator's workloads, checked and then timed beside a plain copy.
#include "check/reference.h"
#include "check/trial.h"
#include "cli.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

typedef struct bencher {
    const cli_options *options;
    int timed, failed;
} bencher;

// A call of an operator, or with no `op` the device's own copy between the first two arguments.
typedef struct timed_call {
    const oar_context *context;
    const oar_op *op;
    const oar_arg *args;
} timed_call;

static double time_batch(const timed_call *call, int64_t count) {
    double start = cli_seconds();
    for (int64_t i = 0; i < count; i++) {
        oar_status status =
            call->op ? oar_op_call(call->op, call->context, call->args)
                     : oar_tensor_copy(call->context, call->args[0].tensor, call->args[1].output);
        if (status != OAR_OK)
            cli_require(status);
    }
    cli_require(oar_synchronize(call->context));
    return cli_seconds() - start;
}

static int compare_times(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

// Seconds per call. A batch is long enough to hide the clock and the wait for the device.
static double median_time(const bencher *b, const timed_call *call) {
    enum { LEAST_SAMPLES = 3, MOST_SAMPLES = 51 };
    double budget = (double)b->options->milliseconds * 1e-3, samples[MOST_SAMPLES];
    time_batch(call, 1);
    int64_t batch = 1;
    while (time_batch(call, batch) < budget / MOST_SAMPLES)
        batch *= 2;
    int count = 0;
    double end = cli_seconds() + budget;
    while (count < LEAST_SAMPLES || (count < MOST_SAMPLES && cli_seconds() < end))
        samples[count++] = time_batch(call, batch) / (double)batch;
    qsort(samples, (size_t)count, sizeof *samples, compare_times);
    return samples[count / 2];
}

// Of a copy that reads and writes `bytes` in all, in the same kind of memory as the workload's.
static double copy_time(const bencher *b, const oar_context *context, int64_t bytes) {
    int64_t half = bytes / 2 + 1;
    oar_block blocks[2];
    oar_tensor sides[2];
    for (int i = 0; i < 2; i++) {
        if (oar_block_create(context, half, false, &blocks[i]) != OAR_OK ||
            oar_block_fill(context, &blocks[i], OAR_POISON) != OAR_OK)
            errx(EXIT_FAILURE, "no memory for a copy of %lld bytes", (long long)half);
        sides[i] = oar_tensor_view(blocks[i].data, OAR_U8, 1, &half);
        sides[i].place = context->place;
    }
    oar_arg args[] = {oar_arg_tensor(&sides[0]), oar_arg_output(&sides[1])};
    const oar_op *op = context->place.kind == 0 ? &cli_memcpy_op : NULL;
    double seconds = median_time(b, &(timed_call){context, op, args});
    for (int i = 0; i < 2; i++)
        oar_block_free(context, &blocks[i]);
    return seconds;
}

static void time_trial(const bencher *b, const oar_trial *trial, const char *name) {
    double seconds = median_time(b, &(timed_call){&trial->context, trial->c->op, trial->args});
    double copy = copy_time(b, &trial->context, trial->bytes), bytes = (double)trial->bytes;
    printf("  %-24s %-36s %12.2f %10.3f %8.1f %6.0f%%%s\n", trial->c->op->name, name, seconds * 1e6,
           bytes * 1e-6, bytes * 1e-9 / seconds, 100 * copy / seconds,
           trial->selection.fallback ? "  fallback" : "");
}

// Says how many times as long the workload takes with each of its choices reversed.
static void time_routes(const bencher *b, const oar_trial *trial) {
    const timed_call call = {&trial->context, trial->c->op, trial->args};
    char met[2048], *rest = NULL;
    cli_require(oar_routes_force(""));
    time_batch(&call, 1);
    snprintf(met, sizeof met, "%s", oar_routes_met());
    for (char *choice = strtok_r(met, ",", &rest); choice; choice = strtok_r(NULL, ",", &rest)) {
        const bool taken = choice[0] == '+';
        cli_require(oar_routes_force(""));
        const double chosen = median_time(b, &call);
        choice[0] = taken ? '-' : '+';
        cli_require(oar_routes_force(choice));
        printf("      %5.2fx as long %s %s\n", median_time(b, &call) / chosen,
               taken ? "without" : "with", choice + 1);
    }
}

static void bench_workload(bencher *b, const oar_context *context, const oar_op *op,
                           const oar_workload *workload) {
    oar_case c;
    oar_trial trial = {0};
    cli_require(oar_routes_force(b->options->routes));
    oar_case_build(&c, op, oar_reference_cases(op), workload);
    bool answered = oar_reference_run(&c) && c.status == OAR_OK;
    if (answered && oar_trial_run(&trial, &c, context)) {
        time_trial(b, &trial, workload->name);
        if (b->options->each_route)
            time_routes(b, &trial);
        b->timed++;
    } else {
        printf("FAILED %s, %s: %s\n", op->name, workload->name, answered ? trial.problem : c.error);
        oar_args_print(stdout, &c, answered ? trial.args : c.args);
        b->failed++;
    }
    oar_trial_free(&trial);
    oar_case_free(&c);
}

static void bench_dispatch(bencher *b, const oar_context *context, const oar_op *op) {
    float values[2][16] = {{0}};
    const int64_t shape[] = {4, 4};
    oar_tensor x = oar_tensor_view(values[0], OAR_F32, 2, shape);
    oar_tensor out = oar_tensor_view(values[1], OAR_F32, 2, shape);
    oar_arg args[] = {oar_arg_tensor(&x), oar_arg_output(&out)};
    printf("  %-24s %.1f ns to check a call, infer its shape, select a kernel and run it\n",
           op->name, median_time(b, &(timed_call){context, op, args}) * 1e9);
    b->timed++;
}

static void bench_device(const oar_context *device, void *user) {
    bencher *b = user;
    const char *filter = b->options->workload ? b->options->workload : "";
    oar_context context = *device;
    context.max_isa = b->options->isa;
    context.threads = b->options->threads;
    bool on_cpu = context.place.kind == 0;
    if (on_cpu && (context.max_isa || context.threads))
        printf("  with %s and %d threads\n",
               oar_isa_name(context.max_isa ? context.max_isa : oar_cpu_isa()),
               context.threads ? context.threads : oar_num_threads());
    printf("  %-24s %-36s %12s %10s %8s %7s\n", "operator", "workload", "median us", "MB moved",
           "GB/s", "of copy");
    const oar_op *op = NULL;
    for (int32_t i = 0; (op = cli_op_at(b->options, i)); i++) {
        const oar_cases *cases = oar_reference_cases(op);
        for (const oar_workload *w = cases ? cases->workloads : NULL; w && w->name; w++)
            if (strstr(w->name, filter))
                bench_workload(b, &context, op, w);
        if (on_cpu && op == &cli_dispatch_op && strstr(op->name, filter))
            bench_dispatch(b, &context, op);
    }
}

bool cli_bench(const cli_options *options) {
    bencher b = {.options = options};
    cli_yardsticks_register();
    cli_visit_devices(options, bench_device, &b);
    if (b.timed + b.failed == 0)
        warnx("no workload matches");
    return b.timed > 0 && b.failed == 0;
}
