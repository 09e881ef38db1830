// What a caller may lend a call: memory, outputs, threads, and a cap on the instruction set.
#include "toys.h"

#include <stdlib.h>
#include <string.h>

static float values[64] = {1, 2, 3};

static oar_status probe(const oar_context *context, oar_tensor *first, oar_tensor *second) {
    const oar_tensor x = VIEW(values, OAR_F32, 64);
    const oar_arg args[PROBE_PARAMS] = {[XS] = oar_arg_tensors(&x, 1),
                                        [FIRST] = oar_arg_output(first),
                                        [SECOND] = oar_arg_output(second)};
    return oar_op_call(&toy_probe_op, context, args);
}

static oar_status run_hook(const oar_context *context, oar_kernel_fn hook) {
    oar_tensor first = {0}, second = {0};
    toy_probe_hook = hook;
    oar_status status = probe(context, &first, &second);
    oar_tensor_free(context, &first);
    oar_tensor_free(context, &second);
    return status;
}

TEST(the_allocator_gives_workspace_and_outputs) {
    toys_register();
    toy_heap heap = {0};
    const oar_context context = {.allocator = toy_allocator(&heap)};
    oar_tensor x = VIEW(values, OAR_F32, 64), out = {0};
    EXPECT_OK(toy_magnify(&context, &x, &out));
    EXPECT(heap.calls >= 2 && heap.live == 1 && ((float *)out.data)[2] == 6);
    oar_tensor_free(&context, &out);
    EXPECT_EQUAL(heap.live, 0);
}

// More blocks than a call keeps track of on its stack, and of every small size.
static oar_status take_many_blocks(const oar_call *call) {
    unsigned char *blocks[200];
    for (int i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = call->host->workspace(call, (size_t)i);
        if (!blocks[i])
            return OAR_NO_MEMORY;
        EXPECT((uintptr_t)blocks[i] % 64 == 0);
        memset(blocks[i], i, (size_t)i);
    }
    for (int i = 1; i < COUNT_OF(blocks); i++)
        EXPECT(blocks[i][0] == i && blocks[i][i - 1] == i);
    return OAR_OK;
}

TEST(workspace_is_aligned_apart_and_released_on_every_path) {
    toys_register();
    EXPECT_OK(run_hook(NULL, take_many_blocks));
    toy_heap heap = {0};
    const oar_context context = {.allocator = toy_allocator(&heap)};
    EXPECT_OK(run_hook(&context, take_many_blocks));
    for (int failing = heap.calls; failing > 0; failing--) {
        EXPECT_EQUAL(heap.live, 0);
        heap = (toy_heap){.failing_call = failing};
        EXPECT_ERROR(run_hook(&context, take_many_blocks), OAR_NO_MEMORY, "probe", "allocator");
    }
}

static oar_status take_too_much(const oar_call *call) {
    return call->host->workspace(call, SIZE_MAX - 8) ? OAR_OK : OAR_NO_MEMORY;
}

TEST(a_workspace_size_does_not_wrap_round) {
    toys_register();
    toy_heap heap = {0};
    EXPECT_ERROR(run_hook(NULL, take_too_much), OAR_NO_MEMORY, "probe", "bytes");
    EXPECT_ERROR(run_hook(&(oar_context){.allocator = toy_allocator(&heap)}, take_too_much),
                 OAR_NO_MEMORY, "probe", "bytes");
}

static int32_t storage[2][80];

static oar_status create_in_storage(void *user, int32_t position, oar_tensor *output) {
    EXPECT(oar_tensor_is_dense(output) && output->dtype == (position ? OAR_I32 : OAR_F32));
    EXPECT_EQUAL(output->shape[0], position ? 7 : 64);
    output->data = storage[position];
    output->offset = 8;
    return position == *(int *)user ? OAR_NO_MEMORY : OAR_OK;
}

static oar_status mark_second(const oar_call *call) {
    *(int32_t *)oar_tensor_data(call->args[SECOND].output) = 42;
    return OAR_OK;
}

TEST(the_output_factory_creates_what_is_missing) {
    toys_register();
    toy_probe_hook = mark_second;
    int failing = 0;
    const oar_context context = {.outputs = {create_in_storage, &failing}};
    float given[64];
    oar_tensor first = VIEW(given, OAR_F32, 64), second = {0};
    EXPECT_OK(probe(&context, &first, &second));
    EXPECT(first.data == given && second.data == storage[1] && storage[1][2] == 42);

    failing = 1;
    first = second = (oar_tensor){0};
    EXPECT_ERROR(probe(&context, &first, &second), OAR_NO_MEMORY, "probe", "factory", "second");
    EXPECT(!first.data && !second.data);
}

static void run_backwards(void *user, int32_t count, void (*task)(void *, int32_t), void *job) {
    *(int32_t *)user = count;
    while (count-- > 0)
        task(job, count);
}

TEST(the_executor_runs_the_parallel_loop) {
    toys_register();
    int32_t tasks = 0;
    const oar_context context = {.executor = {run_backwards, &tasks}, .threads = 3};
    float results[64];
    values[63] = 9;
    oar_tensor x = VIEW(values, OAR_F32, 64), out = VIEW(results, OAR_F32, 64);
    EXPECT_OK(toy_magnify(&context, &x, &out));
    EXPECT(tasks == 3 && results[0] == 2 && results[63] == 18);
}

static oar_call seen;

static oar_status remember(const oar_call *call) {
    seen = *call;
    return OAR_OK;
}

TEST(threads_come_from_the_context_the_setting_or_the_environment) {
    setenv("OARLOCK_NUM_THREADS", "5", 1);
    setenv("OMP_NUM_THREADS", "1", 1);
    toys_register();
    EXPECT_OK(run_hook(NULL, remember));
    EXPECT_EQUAL(seen.threads, 5);
    EXPECT_OK(oar_set_num_threads(3));
    EXPECT_OK(run_hook(NULL, remember));
    EXPECT_EQUAL(seen.threads, 3);
    EXPECT_OK(run_hook(&(oar_context){.threads = INT32_MAX}, remember));
    EXPECT_EQUAL(seen.threads, OAR_MAX_THREADS);
    EXPECT_ERROR(oar_set_num_threads(-2), OAR_BAD_VALUE, "-2");
    EXPECT_OK(oar_set_num_threads(0));
    EXPECT_EQUAL(oar_num_threads(), 5);
}

TEST(omp_num_threads_lowers_the_default) {
    setenv("OMP_NUM_THREADS", "1", 1);
    EXPECT_EQUAL(oar_num_threads(), 1);
}

TEST(the_context_caps_the_instruction_set) {
    toys_register();
    EXPECT_OK(run_hook(NULL, remember));
    EXPECT_EQUAL(seen.isa, oar_cpu_isa());
    EXPECT_OK(run_hook(&(oar_context){.max_isa = OAR_ISA_BASELINE}, remember));
    EXPECT_EQUAL(seen.isa, OAR_ISA_BASELINE);
}

TEST(an_instruction_set_that_the_processor_lacks_is_no_cap) {
    toys_register();
    EXPECT_EQUAL(oar_cpu_runs(OAR_ISA_NEON) && oar_cpu_runs(OAR_ISA_AVX2), false);
    for (oar_isa isa = OAR_ISA_BASELINE; isa < OAR_ISA_COUNT; isa++) {
        EXPECT_OK(run_hook(&(oar_context){.max_isa = isa}, remember));
        EXPECT_EQUAL(seen.isa, oar_cpu_runs(isa) ? isa : oar_cpu_isa());
    }
}

TEST(the_environment_caps_the_instruction_set_above_the_context) {
    setenv("OARLOCK_MAX_ISA", "baseline", 1);
    toys_register();
    EXPECT_OK(run_hook(&(oar_context){.max_isa = OAR_ISA_COUNT - 1}, remember));
    EXPECT_EQUAL(seen.isa, OAR_ISA_BASELINE);
    EXPECT_TEXT(oar_isa_name(oar_cpu_isa()), "baseline");
}
