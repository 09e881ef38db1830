// Every operator's use of memory on the CPU, over the cases of `oarlock check`.
#include "each_case.h"
#include "toys.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Atomic int64_t heap_calls;

#ifndef OARLOCK_SANITIZED
// The program's own definitions take the place of glibc's, inside the library too.
// NOLINTBEGIN(bugprone-reserved-identifier)
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *memory, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
// NOLINTEND(bugprone-reserved-identifier)

static void *counted(void *memory) {
    heap_calls++;
    return memory;
}

OAR_API void *malloc(size_t bytes) { return counted(__libc_malloc(bytes)); }
OAR_API void *calloc(size_t count, size_t bytes) { return counted(__libc_calloc(count, bytes)); }
OAR_API void *realloc(void *memory, size_t bytes) { return counted(__libc_realloc(memory, bytes)); }
OAR_API void *aligned_alloc(size_t alignment, size_t bytes) {
    return counted(__libc_memalign(alignment, bytes));
}
OAR_API int posix_memalign(void **memory, size_t alignment, size_t bytes) {
    *memory = aligned_alloc(alignment, bytes);
    return *memory ? 0 : -1;
}
#endif

static void fail_each_allocation(oar_case *c) {
    const test_site site = {__FILE__, __LINE__, c->op->name};
    toy_heap heap = {0};
    const oar_context context = {.allocator = toy_allocator(&heap), .threads = 2};
    oar_op_call(c->op, &context, c->args);
    free_outputs(c, &context);
    test_expect_equal(site, heap.live, 0);
    for (int failing = heap.calls; failing > 0; failing--) {
        heap = (toy_heap){.failing_call = failing};
        test_expect_status(site, oar_op_call(c->op, &context, c->args), OAR_NO_MEMORY);
        EXPECT_TEXT(oar_last_error(), c->op->name, "allocator");
        test_expect_equal(site, heap.live, 0);
        test_expect(site, !c->expected[0].data);
    }
}

TEST(each_failed_allocation_is_an_error_and_leaks_nothing) { for_each_case(fail_each_allocation); }

static void *take_from_arena(void *used, size_t bytes) {
    static _Alignas(64) char arena[256 << 20];
    size_t start = *(size_t *)used;
    *(size_t *)used += (bytes + 63) / 64 * 64;
    return *(size_t *)used <= sizeof arena ? arena + start : NULL;
}

static char offenders[32 * 1024];

static void call_without_malloc(oar_case *c) {
    size_t used = 0;
    const oar_context context = {.allocator = {take_from_arena, NULL, &used}, .threads = 2};
    const oar_status first = oar_op_call(c->op, &context, c->args);
    const int64_t before = heap_calls;
    const oar_status second = oar_op_call(c->op, &context, c->args);
    if (heap_calls != before && !strstr(offenders, c->op->name))
        snprintf(strchr(offenders, '\0'), 32, " %.30s", c->op->name);
    EXPECT(first != OAR_NO_MEMORY && second == first);
}

TEST(a_warm_call_with_an_allocator_never_calls_malloc) {
#ifdef OARLOCK_SANITIZED
    test_skip("the sanitizer has replaced malloc");
#endif
    oar_tensor tensor;
    EXPECT(oar_op_count() > 0);
    const int64_t before = heap_calls;
    EXPECT_OK(oar_tensor_create(NULL, OAR_F32, 0, NULL, &tensor));
    EXPECT(heap_calls > before); // the library's calls are seen
    oar_tensor_free(NULL, &tensor);
    for_each_case(call_without_malloc);
    if (offenders[0])
        test_fail(SITE(malloc), "was called by%s", offenders);
}

// Every class of every cell is a candidate, which takes the most workspace.
TEST(a_warm_letterbox_and_detect_never_call_malloc) {
#ifdef OARLOCK_SANITIZED
    test_skip("the sanitizer has replaced malloc");
#endif
    static uint8_t pixels[360 * 480 * 3];
    static float values[84 * 2100];
    for (int i = 0; i < COUNT_OF(values); i++)
        values[i] = (float)(1 + i * 37 % 320) / (i < 4 * 2100 ? 1.0F : 320.0F);
    const oar_tensor photo = VIEW(pixels, OAR_U8, 360, 480, 3);
    const oar_tensor output = VIEW(values, OAR_F32, 1, 84, 2100);
    const oar_letterbox_options preparation = oar_letterbox_defaults(320, 320, OAR_F32);
    oar_tensor batch = {0}, transform = {0};
    oar_head head = *oar_head_find("yolov8");
    head.multi_label = true;
    oar_detect_options options = oar_detect_defaults();
    options.transform = &transform;
    options.classes = (const int64_t[]){0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
    options.class_count = 16;
    oar_detections found = {0};

    size_t used = 0;
    const oar_context context = {.allocator = {take_from_arena, NULL, &used}, .threads = 2};
    int64_t before = 0;
    for (int frame = 0; frame < 2; frame++) { // the first makes the outputs and starts the threads
        before = heap_calls;
        EXPECT_OK(oar_letterbox(&context, &photo, 1, &preparation, &batch, &transform));
        EXPECT_OK(oar_detect(&context, &output, 1, &head, &options, &found));
    }
    EXPECT_EQUAL(heap_calls, before);
    EXPECT(*(const int32_t *)oar_tensor_data(&found.counts) > 0);
}
