#include "each_case.h"

#include "check/layout.h"
#include "test.h"

static void run_and_free(oar_case *c, void (*test)(oar_case *c)) {
    for (int32_t o = 0; o < c->op->output_count; o++)
        c->args[c->op->param_count - c->op->output_count + o] = oar_arg_output(&c->expected[o]);
    test(c);
    oar_case_free(c);
}

void for_each_case(void (*test)(oar_case *c)) {
    static const int64_t numbers[] = {0, 1, 2, 3, 5, 6, 7, OAR_LARGEST_CASE};
    for (int32_t i = 0; i < oar_op_count(); i++) {
        const oar_op *op = oar_op_at(i);
        oar_case picker = {.op = op};
        for (int k = 0; oar_reference_cases(op) && k < COUNT_OF(numbers); k++) {
            const oar_case_id id = {1, oar_case_dtype(&picker, oar_op_dtypes(op)), numbers[k],
                                    1 << 16};
            oar_case c;
            oar_case_draw(&c, op, oar_reference_cases(op), &id);
            run_and_free(&c, test);
        }
    }
}

static void vary_strides(oar_case *c, oar_arg *arg) {
    const int32_t count = oar_arg_tensor_count(arg);
    if (count == 0)
        return;
    oar_tensor *tensors = oar_case_memory(c, (size_t)count * sizeof *tensors);
    for (int32_t i = 0; i < count; i++) {
        tensors[i] = arg->tensor[i];
        oar_layout_draw(c, &arg->tensor[i], &tensors[i]);
        const oar_reach reach = oar_layout_reach(&tensors[i]);
        tensors[i].data = oar_case_memory(c, (size_t)reach.bytes);
        tensors[i].offset = reach.origin;
        oar_elements_copy(&arg->tensor[i], &tensors[i]);
    }
    arg->tensor = tensors;
}

static oar_dtype next_dtype(uint32_t dtypes, oar_dtype dtype) {
    do
        dtype = (dtype + 1) % OAR_DTYPE_COUNT;
    while (!(dtypes & OAR_DTYPE(dtype)));
    return dtype;
}

void for_each_varied_case(int count, int64_t max_elements, void (*test)(oar_case *c)) {
    for (int32_t i = 0; i < oar_op_count(); i++) {
        const oar_op *op = oar_op_at(i);
        oar_case_id id = {0, OAR_DTYPE_NONE, OAR_LARGEST_CASE, max_elements};
        for (; oar_reference_cases(op) && id.seed < (uint64_t)count; id.seed++) {
            id.dtype = next_dtype(oar_op_dtypes(op), id.dtype);
            oar_case c;
            oar_case_draw(&c, op, oar_reference_cases(op), &id);
            for (int32_t p = 0; p < op->param_count; p++)
                if (oar_case_chance(&c, 0.3))
                    vary_strides(&c, &c.args[p]);
            run_and_free(&c, test);
        }
    }
}

// Neighbours with one table of workloads run on one engine, so one in eight stands for them.
void for_each_workload(int count, void (*test)(oar_case *c)) {
    const oar_workload *previous = NULL;
    for (int32_t i = 0, repeats = 0; i < oar_op_count(); i++) {
        const oar_cases *cases = oar_reference_cases(oar_op_at(i));
        if (!cases || !cases->workloads)
            continue;
        repeats = cases->workloads == previous ? repeats + 1 : 0;
        previous = cases->workloads;
        for (int w = 0; repeats % 8 == 0 && w < count && cases->workloads[w].name; w++) {
            oar_case c;
            oar_case_build(&c, oar_op_at(i), cases, &cases->workloads[w]);
            run_and_free(&c, test);
        }
    }
}

void free_outputs(oar_case *c, const oar_context *context) {
    for (int32_t i = 0; i < c->op->output_count; i++)
        oar_tensor_free(context, &c->expected[i]);
}
