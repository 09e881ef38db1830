// The libFuzzer target. Its input names a case of `oarlock check` and lists edits to it. A call
// that is refused must say why; one that is accepted must agree with the reference.
#include "check/reference.h"
#include "check/trial.h"
#include "math/scalar.h"
#include "mutate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct __attribute__((packed)) header {
    uint8_t op, dtype, isa, threads, size;
    uint32_t seed;
} header;

enum { MOST_EDITS = 8 };

static void fail(const oar_case *c, const oar_arg *args, const char *problem) {
    fprintf(stderr, "FAILED %s: %s\n", c->op->name, problem);
    oar_args_print(stderr, c, args);
    abort();
}

static oar_dtype dtype_of(uint32_t dtypes, int number) {
    for (number %= __builtin_popcount(dtypes); number > 0; number--)
        dtypes &= dtypes - 1;
    return (oar_dtype)__builtin_ctz(dtypes);
}

static bool is_small(const oar_case *c, const oar_tensor *outputs) {
    for (int32_t i = 0; i < c->op->output_count; i++)
        if (oar_tensor_count(&outputs[i]) > 4 * MOST_ELEMENTS)
            return false;
    return true;
}

static oar_arg argument(const oar_case *c, const char *name) {
    for (int32_t i = 0; i < c->op->param_count; i++)
        if (strcmp(c->op->params[i].name, name) == 0)
            return c->args[i].kind ? c->args[i] : c->op->params[i].preset;
    return oar_arg_absent();
}

// A search in a table that is out of order has no right answer.
static bool may_be_unsorted(const oar_case *c, const oar_case *drawn) {
    return argument(c, "sorted_sequence").tensor != argument(drawn, "sorted_sequence").tensor ||
           argument(c, "sorter").tensor != argument(drawn, "sorter").tensor;
}

// Sums and products of floats meet their tolerance only if they neither cancel nor overflow, which
// the drawn elements see to.
static bool may_cancel_or_overflow(const oar_case *c, const oar_case *drawn, oar_dtype result) {
    static const char *const sums[] = {"sum", "mean", "var", "std", "norm", "cumsum"};
    if (!oar_dtype_is_float(result))
        return false;
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        if (strcmp(c->op->name, sums[i]) == 0)
            return argument(c, "x").tensor != argument(drawn, "x").tensor ||
                   argument(c, "dtype").kind != argument(drawn, "dtype").kind ||
                   argument(c, "dtype").integer != argument(drawn, "dtype").integer;
    return strstr(c->op->name, "prod") != NULL; // whose factors suit only the drawn axis
}

// The reference of roi_align visits every sample, which the kernels need not. Their rounding also
// grows with the samples, past the tolerance that suits the usual few.
static bool has_too_many_samples(const oar_case *c) {
    const oar_arg ratio = argument(c, "sampling_ratio"), scale = argument(c, "spatial_scale");
    if (!ratio.kind || ratio.integer > 0)
        return ratio.integer > 12;
    const oar_tensor *boxes = argument(c, "boxes").tensor;
    for (int64_t i = 0; i < oar_tensor_count(boxes); i++)
        if (fabs(oar_load_f64(boxes->data, boxes->dtype, i) *
                 (scale.kind == OAR_ARG_INT ? (double)scale.integer : scale.real)) > 5000)
            return true;
    return false;
}

static void compare(oar_case *c, const oar_context *context) {
    if (!oar_reference_run(c))
        fail(c, c->args, c->error);
    oar_trial trial;
    if (!oar_trial_run(&trial, c, context))
        fail(c, trial.args, trial.problem);
    oar_trial_free(&trial);
}

// With no reference, the sanitizers are the judges.
static oar_status run_alone(const oar_case *c, const oar_context *context) {
    oar_tensor outputs[OAR_MAX_OUTPUTS] = {0};
    oar_arg args[OAR_MAX_PARAMS];
    memcpy(args, c->args, sizeof args);
    for (int32_t i = 0; i < c->op->output_count; i++)
        args[c->op->param_count - c->op->output_count + i] = oar_arg_output(&outputs[i]);
    const oar_status status = oar_case_call(c, context, args);
    if (status != OAR_OK &&
        (strncmp(oar_last_error(), c->op->name, strlen(c->op->name)) != 0 || outputs[0].data))
        fail(c, c->args, oar_last_error());
    for (int32_t i = 0; i < c->op->output_count; i++)
        oar_tensor_free(context, &outputs[i]);
    return status;
}

static void judge(mutant *m, const oar_case *drawn, const oar_context *context) {
    oar_case *c = &m->c;
    oar_tensor outputs[OAR_MAX_OUTPUTS];
    if (oar_op_infer(c->op, c->args, outputs) != OAR_OK) {
        if (run_alone(c, context) == OAR_OK)
            fail(c, c->args, "the call ran, though shape inference refused it");
    } else if (!m->lacks_data && is_small(c, outputs)) {
        if (may_be_unsorted(c, drawn) || has_too_many_samples(c) ||
            may_cancel_or_overflow(c, drawn, outputs[0].dtype))
            run_alone(c, context);
        else
            compare(c, context);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv) { return oar_reference_register(); }

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < sizeof(header))
        return 0;
    const header *chosen = (const header *)data;
    const mutation *edits = (const mutation *)(chosen + 1);
    const size_t edit_count = (size - sizeof *chosen) / sizeof *edits;

    const oar_op *op = oar_op_at(chosen->op % oar_op_count());
    const oar_case_id id = {.seed = chosen->seed,
                            .dtype = dtype_of(oar_op_dtypes(op), chosen->dtype),
                            .number = OAR_LARGEST_CASE,
                            .max_elements = chosen->size == 255 ? 4096 : 16 + 2 * chosen->size};
    mutant m = {0};
    oar_case_draw(&m.c, op, oar_reference_cases(op), &id);
    const oar_case drawn = m.c;
    for (size_t i = 0; i < edit_count && i < MOST_EDITS; i++)
        mutate(&m, &edits[i]);
    judge(
        &m, &drawn,
        &(oar_context){.threads = 1 + chosen->threads % 3, .max_isa = chosen->isa % OAR_ISA_COUNT});
    oar_case_free(&m.c);
    return 0;
}
