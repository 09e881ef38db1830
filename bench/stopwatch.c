// Times the benchmark's cases through C. It stands between the Python binding and oar_op_call, and
// while it is started repeats each call that passes, so that no case is written twice.
#include <dlfcn.h>
#include <oarlock/oarlock.h>
#include <string.h>
#include <time.h>

typedef oar_status call_fn(const oar_op *, const oar_context *, const oar_arg *);
static call_fn *call_library, *call_trimmed;
static double budget, total;

__attribute__((constructor)) static void find_library(void) {
    *(void **)&call_library = dlsym(RTLD_NEXT, "oar_op_call");
    *(void **)&call_trimmed = dlsym(RTLD_NEXT, "oar_op_call_trimmed");
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double time_calls(const oar_op *op, const oar_context *context, const oar_arg *args) {
    double elapsed = 0;
    int64_t done = 0;
    oar_status status = oar_synchronize(context);
    for (const double start = now(); status == OAR_OK && elapsed < budget;
         elapsed = now() - start) {
        const int64_t batch = done / 2 + 1;
        for (int64_t i = 0; i < batch && status == OAR_OK; i++)
            status = call_library(op, context, args);
        if (status == OAR_OK)
            status = oar_synchronize(context);
        done += batch;
    }
    return status == OAR_OK ? elapsed / (double)done : __builtin_nan("");
}

static __attribute__((noinline)) void time_apart(const oar_op *op, const oar_context *given,
                                                 const oar_arg *given_args) {
    const oar_context context = {.place = given->place, .stream = given->stream};
    oar_tensor outputs[OAR_MAX_OUTPUTS] = {0};
    oar_arg args[OAR_MAX_PARAMS];
    const int inputs = op->param_count - op->output_count;
    memcpy(args, given_args, (size_t)inputs * sizeof *args);
    for (int i = 0; i < op->output_count; i++)
        args[inputs + i] = oar_arg_output(&outputs[i]);
    if (call_library(op, &context, args) == OAR_OK)
        total += time_calls(op, &context, args);
    for (int i = 0; i < op->output_count; i++)
        oar_tensor_free(&context, &outputs[i]);
}

oar_status oar_op_call(const oar_op *op, const oar_context *context, const oar_arg *args) {
    if (budget > 0)
        time_apart(op, context, args);
    return call_library(op, context, args);
}

oar_status oar_op_call_trimmed(const oar_op *op, const oar_context *context, const oar_arg *args) {
    if (budget > 0)
        time_apart(op, context, args);
    return call_trimmed(op, context, args);
}

OAR_API void stopwatch_start(double seconds_per_call) {
    budget = seconds_per_call;
    total = 0;
}

// The summed time of the calls since the start.
OAR_API double stopwatch_stop(void) {
    budget = 0;
    return total;
}
