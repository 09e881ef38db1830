#include "each_case.h"

#include "test.h"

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
            for (int32_t o = 0; o < op->output_count; o++)
                c.args[op->param_count - op->output_count + o] = oar_arg_output(&c.expected[o]);
            test(&c);
            oar_case_free(&c);
        }
    }
}

void free_outputs(oar_case *c, const oar_context *context) {
    for (int32_t i = 0; i < c->op->output_count; i++)
        oar_tensor_free(context, &c->expected[i]);
}
