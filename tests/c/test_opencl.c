// The OpenCL plug-in on two devices of PoCL.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

#include "test.h"

static const int64_t first_axis[] = {0};

static void open_two_devices(oar_context *first, oar_context *second) {
    setenv("POCL_DEVICES", "pthread pthread", 1);
    *first = *second = (oar_context){0};
    if (oar_place_parse("opencl:1", &second->place) != OAR_OK)
        test_skip(oar_last_error());
    EXPECT_OK(oar_place_parse("opencl:0", &first->place));
}

static oar_tensor upload(const oar_context *context, const int32_t values[3]) {
    const oar_tensor host = VIEW(values, OAR_I32, 3);
    oar_tensor tensor;
    EXPECT_OK(oar_tensor_create(context, host.dtype, host.rank, host.shape, &tensor));
    EXPECT_OK(oar_tensor_copy(context, &host, &tensor));
    return tensor;
}

static bool holds(const oar_context *context, const oar_tensor *tensor, const int32_t expected[3]) {
    int32_t values[3];
    const oar_tensor host = VIEW(values, OAR_I32, 3);
    EXPECT_OK(oar_tensor_copy(context, tensor, &host));
    return memcmp(values, expected, sizeof values) == 0;
}

static oar_selection flip_kernel_for(const oar_tensor *x) {
    const oar_op *flip;
    const oar_arg args[] = {oar_arg_tensor(x), oar_arg_ints(first_axis, 1), oar_arg_absent()};
    oar_selection selection;
    EXPECT_OK(oar_op_find("flip", &flip));
    EXPECT_OK(oar_op_select(flip, NULL, args, &selection));
    return selection;
}

TEST(two_devices_select_one_kernel_and_keep_their_data_apart) {
    oar_context first, second;
    open_two_devices(&first, &second);
    oar_tensor a = upload(&first, (int32_t[]){1, 2, 3}), b = upload(&second, (int32_t[]){7, 8, 9});
    EXPECT_TEXT(flip_kernel_for(&a).kernel, "flip_opencl");
    EXPECT(flip_kernel_for(&a).kernel == flip_kernel_for(&b).kernel);

    oar_tensor flipped_a = {0}, flipped_b = {0};
    EXPECT_OK(oar_flip(NULL, &a, first_axis, 1, &flipped_a));
    EXPECT_OK(oar_flip(NULL, &b, first_axis, 1, &flipped_b));
    EXPECT_EQUAL(flipped_b.place.index, 1);
    EXPECT(holds(NULL, &flipped_a, (int32_t[]){3, 2, 1}));
    EXPECT(holds(NULL, &flipped_b, (int32_t[]){9, 8, 7}));

    EXPECT_ERROR(oar_flip(NULL, &a, first_axis, 1, &b), OAR_BAD_VALUE, "opencl:0", "opencl:1");
    EXPECT(holds(NULL, &b, (int32_t[]){7, 8, 9}));
    EXPECT_OK(oar_tensor_copy(NULL, &a, &b));
    EXPECT(holds(NULL, &b, (int32_t[]){1, 2, 3}));
    EXPECT_EQUAL(oar_fallback_count(NULL), 0);
    oar_tensor *all[] = {&a, &b, &flipped_a, &flipped_b};
    for (int i = 0; i < COUNT_OF(all); i++)
        oar_tensor_free(NULL, all[i]);
}

static void open_two_queues(oar_context *first, oar_context *second) {
    open_two_devices(first, second);
    second->place = first->place;
    EXPECT_OK(oar_stream_create(first->place, &first->stream));
    EXPECT_OK(oar_stream_create(second->place, &second->stream));
}

TEST(an_event_orders_two_queues) {
    oar_context producer, consumer;
    open_two_queues(&producer, &consumer);
    oar_tensor x = upload(&producer, (int32_t[]){1, 2, 3}), flipped = {0};
    void *done;
    EXPECT_OK(oar_flip(&producer, &x, first_axis, 1, &flipped));
    EXPECT_OK(oar_event_record(&producer, &done));
    EXPECT_OK(oar_event_wait(&consumer, done));
    EXPECT(holds(&consumer, &flipped, (int32_t[]){3, 2, 1}));
    oar_event_destroy(producer.place, done);
    oar_tensor_free(&producer, &x);
    oar_tensor_free(&producer, &flipped);
    oar_stream_destroy(producer.place, producer.stream);
    oar_stream_destroy(consumer.place, consumer.stream);
}

// Queues a search of a sorter in itself, which must hold indices below 3.
static void search_by(const oar_context *context, const oar_tensor *sorter) {
    oar_tensor found = {0};
    EXPECT_OK(oar_searchsorted(context, sorter, sorter, true, false, sorter, &found));
    oar_tensor_free(context, &found);
}

// Holds back the queue's later work until `release_queue`.
static cl_event hold_queue(const oar_context *context) {
    cl_context owner;
    clGetCommandQueueInfo(context->stream, CL_QUEUE_CONTEXT, sizeof(cl_context), &owner, NULL);
    cl_event gate = clCreateUserEvent(owner, NULL);
    EXPECT_OK(oar_event_wait(context, gate));
    return gate;
}

static void release_queue(cl_event gate) {
    EXPECT_EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_SUCCESS);
    clReleaseEvent(gate);
}

TEST(a_held_queue_neither_hides_nor_loses_a_fault) {
    oar_context held, other;
    open_two_queues(&held, &other);
    oar_tensor seven = upload(&held, (int32_t[]){0, 7, 1});
    oar_tensor nine = upload(&other, (int32_t[]){0, 9, 1});
    cl_event gate = hold_queue(&held);
    search_by(&held, &seven);
    search_by(&other, &nine);
    EXPECT_ERROR(oar_synchronize(&other), OAR_BAD_INDEX, "sorter", "9");
    EXPECT_OK(oar_synchronize(&other));
    release_queue(gate);
    EXPECT_ERROR(oar_synchronize(&held), OAR_BAD_INDEX, "sorter", "7");
    EXPECT_OK(oar_synchronize(&held));
    oar_tensor_free(&held, &seven);
    oar_tensor_free(&other, &nine);
    oar_stream_destroy(held.place, held.stream);
    oar_stream_destroy(other.place, other.stream);
}

TEST(the_first_fault_outlives_later_calls_and_stays_with_its_queue) {
    oar_context producer, consumer;
    open_two_queues(&producer, &consumer);
    oar_tensor sorters[] = {upload(&producer, (int32_t[]){0, 7, 1}),
                            upload(&producer, (int32_t[]){0, 1, 2}),
                            upload(&producer, (int32_t[]){0, 9, 1})};
    for (int i = 0; i < 30; i++)
        search_by(&producer, &sorters[i == 0 ? 0 : 1 + i % 2]);
    void *done;
    EXPECT_OK(oar_event_record(&producer, &done));
    EXPECT_OK(oar_event_wait(&consumer, done));
    EXPECT_OK(oar_synchronize(&consumer));
    EXPECT_ERROR(oar_synchronize(&producer), OAR_BAD_INDEX, "sorter", "7");
    EXPECT_OK(oar_synchronize(&producer));
    oar_stream_destroy(producer.place, producer.stream);
    oar_event_destroy(consumer.place, done);
    for (int i = 0; i < COUNT_OF(sorters); i++)
        oar_tensor_free(&consumer, &sorters[i]);
    oar_stream_destroy(consumer.place, consumer.stream);
}
