// Places, copies, streams, fallback and failures, on a device whose memory has handles.
#include "mock_device.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static float singles[6] = {1, 2, 3, 4, 5, 6};
static double doubles[6] = {1, 2, 3, 4, 5, 6};

// Of a tensor of 6 floats on any place, in row-major order.
static double element(const oar_tensor *tensor, int i) {
    double all[6];
    oar_tensor host = oar_tensor_view(all, tensor->dtype, tensor->rank, tensor->shape);
    EXPECT_OK(oar_tensor_copy(NULL, tensor, &host));
    float single;
    memcpy(&single, (char *)all + i * sizeof single, sizeof single);
    return tensor->dtype == OAR_F32 ? single : all[i];
}

// The same 2 by 3 memory, read backwards and column by column.
static oar_tensor twisted(oar_tensor tensor) {
    tensor.offset += 5 * oar_dtype_size(tensor.dtype);
    tensor.strides[0] = -1;
    tensor.strides[1] = -2;
    return tensor;
}

static oar_tensor upload(const oar_context *context, oar_dtype dtype) {
    oar_tensor host = VIEW(dtype == OAR_F32 ? (void *)singles : doubles, dtype, 2, 3);
    return mock_upload(context, &host);
}

TEST(places_are_read_and_written) {
    mock_register();
    oar_place place, same;
    char text[32];
    EXPECT_OK(oar_place_parse("mock:1", &place));
    EXPECT_TEXT(oar_place_format(place).text, "mock:1");
    EXPECT_OK(oar_device_describe(place, text, sizeof text));
    EXPECT_TEXT(text, "mock number 1");
    EXPECT_OK(oar_place_from_dlpack(1234, 1, &same));
    EXPECT(oar_place_equal(place, same));
    EXPECT_OK(oar_place_parse("cpu", &place));
    EXPECT(place.kind == 0 && place.index == 0);

    EXPECT_ERROR(oar_place_parse("mock:2", &place), OAR_NOT_FOUND, "mock:2", "has 2");
    EXPECT_ERROR(oar_place_from_dlpack(4321, 0, &place), OAR_NOT_FOUND, "4321");
    const char *const malformed[] = {"", ":0", "mock:", "mock:-1", "mock:0x", "mock:4294967296"};
    for (int i = 0; i < COUNT_OF(malformed); i++)
        EXPECT_ERROR(oar_place_parse(malformed[i], &place), OAR_BAD_VALUE, malformed[i]);
}

static oar_status no_driver(int32_t *count) {
    return toy_host->fail(OAR_DEVICE_FAILED, "no driver");
}

TEST(a_dlpack_type_goes_to_the_kind_that_has_the_device) {
    static oar_device absent;
    absent = mock_device;
    absent.kind = "absent";
    absent.count = no_driver;
    oar_plugin *plugin = toy_plugin("absent", NULL, NULL);
    plugin->device = &absent;
    EXPECT_OK(toy_register(plugin));
    oar_place place;
    EXPECT_ERROR(oar_place_from_dlpack(1234, 1, &place), OAR_NOT_FOUND, "absent", "no driver");
    mock_register();
    EXPECT_OK(oar_place_from_dlpack(1234, 1, &place));
    EXPECT_TEXT(oar_place_format(place).text, "mock:1");
}

TEST(two_devices_select_one_kernel_and_keep_their_data_apart) {
    mock_register();
    for (int32_t index = 0; index < 2; index++) {
        oar_context context = mock_context(index);
        singles[5] = (float)(10 + index);
        oar_tensor x = upload(&context, OAR_F32), out = {0};
        EXPECT_OK(toy_magnify(NULL, &x, &out));
        EXPECT(oar_place_equal(out.place, context.place) && mock.last_index == index);
        EXPECT(element(&out, 5) == 20 + 2 * index);
    }
    EXPECT(mock.kernel_runs == 2 && mock.launches == 2 && oar_fallback_count(NULL) == 0);
}

TEST(mixed_places_are_refused) {
    mock_register();
    oar_context first = mock_context(0), second = mock_context(1);
    oar_tensor x = upload(&first, OAR_F32), out = upload(&second, OAR_F32);
    oar_tensor host = VIEW(singles, OAR_F32, 2, 3), created = {0};
    EXPECT_ERROR(toy_magnify(NULL, &x, &out), OAR_BAD_VALUE, "out is on mock:1", "x is on mock:0");
    EXPECT_ERROR(toy_magnify(NULL, &x, &host), OAR_BAD_VALUE, "out is on cpu", "x is on mock:0");
    EXPECT_ERROR(toy_magnify(&second, &x, &created), OAR_BAD_VALUE, "x is on mock:0",
                 "the context is on mock:1");
    EXPECT_ERROR(toy_magnify(&first, &x, &host), OAR_BAD_VALUE, "out is on cpu", "x is on mock:0");
    EXPECT(element(&out, 5) == 6 && singles[5] == 6 && !created.data);
}

TEST(views_of_one_handle_are_told_apart_by_offset) {
    mock_register();
    oar_context context = mock_context(0);
    oar_tensor whole = upload(&context, OAR_F32), top = whole;
    top.shape[0] = 1;
    oar_tensor bottom = top;
    bottom.offset = 2 * sizeof(float);
    EXPECT_ERROR(toy_magnify(&context, &top, &bottom), OAR_BAD_VALUE, "out overlaps x");
    bottom.offset = -3 * (int64_t)sizeof(float);
    EXPECT_ERROR(toy_magnify(&context, &top, &bottom), OAR_BAD_VALUE, "out", "before the start");
    bottom.offset = 3 * sizeof(float);
    EXPECT_OK(toy_magnify(&context, &top, &bottom));
    EXPECT(element(&whole, 2) == 3 && element(&whole, 5) == 6 && element(&whole, 3) == 2);
}

TEST(copies_go_between_any_places_and_layouts) {
    mock_register();
    const oar_context contexts[] = {{{0}}, mock_context(0), mock_context(1)};
    const double expected[4][6] = {
        {1, 2, 3, 4, 5, 6}, {6, 4, 2, 5, 3, 1}, {6, 3, 5, 2, 4, 1}, {1, 2, 3, 4, 5, 6}};
    for (int pair = 0; pair < 9; pair++) {
        for (int layouts = 0; layouts < 4; layouts++) {
            const oar_context *from = &contexts[pair / 3], *to = &contexts[pair % 3];
            oar_tensor blank = VIEW((double[6]){0}, OAR_F64, 2, 3);
            oar_tensor source = upload(from, OAR_F64), target = mock_upload(to, &blank);
            oar_tensor read = layouts & 1 ? twisted(source) : source;
            oar_tensor written = layouts & 2 ? twisted(target) : target;
            EXPECT_OK(oar_tensor_copy(to, &read, &written));
            for (int i = 0; i < 6; i++)
                EXPECT(element(&target, i) == expected[layouts][i]);
            oar_tensor_free(from, &source);
            oar_tensor_free(to, &target);
        }
    }
    EXPECT_EQUAL(mock.live, 0);
}

TEST(a_copy_needs_one_shape_and_dtype_and_no_overlap) {
    oar_tensor source = VIEW(singles, OAR_F32, 4), target = VIEW(doubles, OAR_F64, 4);
    EXPECT_ERROR(oar_tensor_copy(NULL, &source, &target), OAR_BAD_TYPE, "float32", "float64");
    target = VIEW(doubles, OAR_F32, 2, 2);
    EXPECT_ERROR(oar_tensor_copy(NULL, &source, &target), OAR_BAD_VALUE, "[4]", "[2, 2]");
    target = VIEW(singles + 1, OAR_F32, 4);
    EXPECT_ERROR(oar_tensor_copy(NULL, &source, &target), OAR_BAD_VALUE, "overlaps");
    EXPECT(doubles[0] == 1 && singles[1] == 2);
}

TEST(work_goes_to_the_contexts_stream_without_a_wait) {
    mock_register();
    oar_context context = mock_context(0), other = context;
    EXPECT_OK(oar_stream_create(context.place, &context.stream));
    oar_tensor host = VIEW(singles, OAR_F32, 2, 3), x = upload(&other, OAR_F32), out = {0};
    EXPECT_OK(oar_tensor_copy_async(&context, &host, &x));
    EXPECT(context.stream && mock.async_copies == 1 && mock.last_stream == context.stream);
    mock.last_stream = NULL;
    EXPECT_OK(toy_magnify(&context, &x, &out));
    EXPECT(mock.last_stream == context.stream && mock.synchronizations == 0);

    void *event = NULL;
    EXPECT_OK(oar_event_record(&context, &event));
    EXPECT_OK(oar_event_wait(&other, event));
    EXPECT(mock.waits == 1 && !mock.last_stream && mock.synchronizations == 0);
    EXPECT_OK(oar_synchronize(&context));
    EXPECT(mock.synchronizations == 1 && mock.last_stream == context.stream);
    oar_event_destroy(context.place, event);
    oar_stream_destroy(context.place, context.stream);
    EXPECT(mock.events == 0 && mock.streams == 0);
}

TEST(a_device_without_streams_or_events_gives_null) {
    oar_context context = {.stream = &context};
    void *event = &event;
    EXPECT_OK(oar_stream_create(context.place, &context.stream));
    EXPECT_OK(oar_event_record(&context, &event));
    EXPECT(!context.stream && !event);
    EXPECT_OK(oar_event_wait(&context, event));
    oar_event_destroy(context.place, event);
    oar_stream_destroy(context.place, context.stream);
}

static int warnings;
static char latest_warning[256];

static void keep_warning(const char *message) {
    warnings++;
    snprintf(latest_warning, sizeof latest_warning, "%s", message);
}

TEST(fallback_is_right_and_counted_and_warns_once) {
    mock_register();
    oar_set_warning_handler(keep_warning);
    for (int32_t call = 0; call < 3; call++) {
        oar_context context = mock_context(call % 2);
        oar_tensor x = twisted(upload(&context, OAR_F64)), out = {0};
        const oar_arg args[3] = {oar_arg_tensor(&x)};
        oar_selection selection;
        EXPECT_OK(oar_op_select(&toy_magnify_op, &context, args, &selection));
        EXPECT(selection.fallback);
        EXPECT_TEXT(selection.why, "falls back to 'plain' on cpu", "'on handles'", "another dtype");
        EXPECT_EQUAL(oar_fallback_count(&toy_magnify_op), call);
        EXPECT_OK(toy_magnify(&context, &x, &out));
        EXPECT(oar_place_equal(out.place, context.place) && element(&out, 1) == 8);
    }
    EXPECT(oar_fallback_count(NULL) == 3 && oar_fallback_count(&toy_probe_op) == 0);
    EXPECT_EQUAL(warnings, 1);
    EXPECT_TEXT(latest_warning, "magnify", "mock", "float64", "CPU");
}

TEST(fallback_can_be_an_error) {
    setenv("OARLOCK_FALLBACK", "error", 1);
    mock_register();
    oar_set_warning_handler(keep_warning);
    oar_context context = mock_context(0);
    oar_tensor x = upload(&context, OAR_F64), out = upload(&context, OAR_F64);
    EXPECT_ERROR(toy_magnify(&context, &x, &out), OAR_NO_KERNEL, "magnify", "mock:0", "float64",
                 "'plain' on cpu", "'on handles' on mock");
    EXPECT(element(&out, 0) == 1 && warnings == 0 && oar_fallback_count(NULL) == 0);

    // The context overrules the setting, which overrules the environment.
    EXPECT_OK(oar_set_fallback(OAR_FALLBACK_WARN));
    EXPECT_OK(toy_magnify(&context, &x, &out));
    context.fallback = OAR_FALLBACK_ERROR;
    EXPECT_ERROR(toy_magnify(&context, &x, &out), OAR_NO_KERNEL, "error");
    EXPECT_OK(oar_set_fallback(OAR_FALLBACK_DEFAULT));
    EXPECT_ERROR(toy_magnify(NULL, &x, &out), OAR_NO_KERNEL, "error");
    EXPECT_ERROR(oar_set_fallback(9), OAR_BAD_VALUE, "9");
}

TEST(a_fallback_that_is_refused_leaves_the_output_alone) {
    mock_register();
    oar_set_warning_handler(keep_warning);
    oar_context context = mock_context(0);
    oar_tensor out = upload(&context, OAR_F64);
    doubles[3] = NAN;
    oar_tensor x = upload(&context, OAR_F64);
    EXPECT_ERROR(toy_magnify(&context, &x, &out), OAR_BAD_INDEX, "magnify: x[3] is NaN");
    EXPECT(element(&out, 0) == 1 && mock.live == 2);
}

// Fails each allocation and copy of one call in turn, and then lets it succeed. `target` is a
// second tensor for a call that is a copy.
static void fail_each_step(const oar_context *context, const oar_tensor *x, oar_tensor *target,
                           bool is_copy) {
    const int live = mock.live;
    const void *data = target->data;
    for (int step = 1;; step++) {
        mock.steps = 0;
        mock.failing_step = step;
        oar_status status =
            is_copy ? oar_tensor_copy(context, x, target) : toy_magnify(context, x, target);
        mock.failing_step = 0;
        if (mock.steps < step) {
            EXPECT(status == OAR_OK && step > 1);
            return;
        }
        EXPECT(status == OAR_NO_MEMORY || status == OAR_DEVICE_FAILED);
        EXPECT_TEXT(oar_last_error(), is_copy ? "copy: " : "magnify: ", "injected");
        EXPECT(mock.live == live && target->data == data);
    }
}

TEST(a_call_that_fails_at_any_step_leaks_nothing) {
    mock_register();
    oar_set_warning_handler(keep_warning);
    const oar_context context = mock_context(1);
    for (int variant = 0; variant < 12; variant++) {
        const oar_dtype dtype = variant & 1 ? OAR_F64 : OAR_F32; // float64 falls back
        oar_tensor x = upload(&context, dtype), out = {0};
        if (variant & 2)
            x = twisted(x);
        if (variant >= 4)
            out = variant >= 8 ? twisted(upload(&context, dtype)) : upload(&context, dtype);
        fail_each_step(&context, &x, &out, false);
        EXPECT(element(&out, 1) == (variant & 2 ? 8 : 4));
        oar_tensor_free(&context, &x);
        oar_tensor_free(&context, &out);
        EXPECT_EQUAL(mock.live, 0);
    }
}

TEST(a_copy_that_fails_at_any_step_leaks_nothing) {
    mock_register();
    const oar_context first = mock_context(0), second = mock_context(1);
    oar_tensor source = twisted(upload(&first, OAR_F32));
    oar_tensor near = upload(&first, OAR_F32), far = twisted(upload(&second, OAR_F32));
    fail_each_step(&first, &source, &near, true);
    fail_each_step(&first, &source, &far, true);
    EXPECT(element(&near, 1) == 4 && element(&far, 1) == 4);
}
