// Faults on the streams of a GPU kit's port that has no stream IDs: the simulator.
#include "test.h"

static oar_context new_stream(void) {
    oar_context context = {0};
    EXPECT_OK(oar_place_parse("sim", &context.place));
    EXPECT_OK(oar_stream_create(context.place, &context.stream));
    return context;
}

// Gathers from a tensor of one element, which is also the index.
static void gather_at(const oar_context *context, int64_t index) {
    const oar_tensor host = VIEW(&index, OAR_I64, 1);
    oar_tensor x, out = {0};
    EXPECT_OK(oar_tensor_create(context, host.dtype, host.rank, host.shape, &x));
    EXPECT_OK(oar_tensor_copy(context, &host, &x));
    EXPECT_OK(oar_gather(context, &x, &x, 0, &out));
    oar_tensor_free(context, &x);
    oar_tensor_free(context, &out);
}

TEST(each_stream_is_told_of_its_own_fault_once) {
    EXPECT_OK(oar_plugin_load(SIMULATOR));
    oar_context streams[1500]; // more than the device has records
    for (int i = 0; i < COUNT_OF(streams); i++) {
        streams[i] = new_stream();
        gather_at(&streams[i], i % 3 == 0 ? 0 : i % 3 == 1 ? 7 : 9);
    }
    for (int i = COUNT_OF(streams) - 1; i >= 0; i--) {
        if (i % 3 != 0)
            EXPECT_ERROR(oar_synchronize(&streams[i]), OAR_BAD_INDEX,
                         i % 3 == 1 ? "holds 7" : "holds 9");
        EXPECT_OK(oar_synchronize(&streams[i]));
        oar_stream_destroy(streams[i].place, streams[i].stream);
    }
}

TEST(a_new_stream_inherits_nothing_with_its_handle) {
    EXPECT_OK(oar_plugin_load(SIMULATOR));
    for (int round = 0; round < 3; round++) {
        const oar_context context = new_stream();
        gather_at(&context, 7);
        oar_stream_destroy(context.place, context.stream);
    }
}
