// No result depends on the floating-point mode of any thread, and each thread keeps its own.
#include "core/float_mode.h"
#include "each_case.h"
#include "test.h"

#include <float.h>
#include <string.h>

// Subnormals flushed, each direction of rounding, and every exception trapping.
static const oar_float_mode odd_modes[] = {
#ifdef __x86_64__
    0x9FC0, 0x3F80, 0x5F80, 0x7F80, 0,
#elif defined(__aarch64__)
    1 << 24 | 1 << 19, 1 << 22, 2 << 22, 3 << 22, 0x9F00,
#else
    FE_UPWARD,
    FE_DOWNWARD,
    FE_TOWARDZERO,
#endif
};

static oar_float_mode current_mode(void) {
    return oar_float_mode_get() & ~(oar_float_mode)OAR_FLOAT_FLAGS;
}

// Returns the mode that the processor has accepted.
static oar_float_mode switch_to(oar_float_mode mode) {
    oar_float_mode_set(mode);
    return current_mode();
}

// Plays lent threads that are in the mode at `user`.
static void run_in_mode(void *user, int32_t count, void (*task)(void *job, int32_t index),
                        void *job) {
    const oar_float_mode callers = current_mode(), own = switch_to(*(oar_float_mode *)user);
    for (int32_t i = 0; i < count; i++)
        task(job, i);
    const oar_float_mode left = current_mode();
    switch_to(callers);
    EXPECT(left == own);
}

static void expect_same_bits(const oar_case *c, const oar_context *context, oar_float_mode mode) {
    const test_site site = {__FILE__, __LINE__, c->op->name};
    oar_arg args[OAR_MAX_PARAMS];
    oar_tensor outputs[OAR_MAX_OUTPUTS] = {0}, inferred[OAR_MAX_OUTPUTS];
    memcpy(args, c->args, sizeof args);
    for (int32_t i = 0; i < c->op->output_count; i++)
        args[c->op->param_count - c->op->output_count + i] = oar_arg_output(&outputs[i]);
    oar_selection selection;

    mode = switch_to(mode);
    const oar_status inference = oar_op_infer(c->op, args, inferred);
    oar_op_select(c->op, context, args, &selection);
    const oar_status status = oar_op_call(c->op, context, args);
    const oar_float_mode left = current_mode();
    switch_to(OAR_STANDARD_FLOAT_MODE);

    test_expect(site, left == mode);
    test_expect_status(site, status, c->status);
    for (int32_t i = 0; status == OAR_OK && i < c->op->output_count; i++) {
        const int64_t bytes = oar_tensor_bytes(&c->expected[i]);
        test_expect_status(site, inference, OAR_OK);
        test_expect_equal(site, oar_tensor_bytes(&inferred[i]), bytes);
        test_expect_equal(site, oar_tensor_bytes(&outputs[i]), bytes);
        test_expect(site, !outputs[i].data ||
                              !memcmp(outputs[i].data, c->expected[i].data, (size_t)bytes));
        oar_tensor_free(NULL, &outputs[i]);
    }
}

static void call_in_each_mode(oar_case *c) {
    c->status = oar_op_call(c->op, &(oar_context){.threads = 1}, c->args);
    for (int i = 0; i < COUNT_OF(odd_modes); i++) {
        oar_float_mode mode = odd_modes[i];
        expect_same_bits(c, &(oar_context){.threads = 2}, mode);
        expect_same_bits(c, &(oar_context){.threads = 4, .executor = {run_in_mode, &mode}},
                         OAR_STANDARD_FLOAT_MODE);
    }
    free_outputs(c, NULL);
}

TEST(every_operator_gives_the_same_bits_in_every_mode) {
    for_each_case(call_in_each_mode);
    for_each_varied_case(6, 1 << 17, call_in_each_mode);
}

TEST(the_pool_does_not_keep_the_mode_that_it_was_started_in) {
    enum { COUNT = 1 << 22 };
    static float tiny[COUNT], copy[COUNT];
    for (int i = 0; i < COUNT; i++)
        tiny[i] = FLT_TRUE_MIN;
    const oar_tensor x = VIEW(tiny, OAR_F32, COUNT), other = VIEW(copy, OAR_F32, COUNT);
    const oar_context context = {.threads = 4};
    switch_to(odd_modes[0]);
    EXPECT_OK(oar_tensor_copy(&context, &x, &other));
    switch_to(OAR_STANDARD_FLOAT_MODE);
    oar_tensor truths = {0};
    for (int round = 0; round < 20; round++) {
        EXPECT_OK(oar_cast(&context, &x, OAR_BOOL, &truths));
        EXPECT(!memchr(truths.data, 0, COUNT));
    }
    oar_tensor_free(NULL, &truths);
}
