// What the host accepts from a plug-in, and which kernel a call then selects.
#include "mock_device.h"

#include <string.h>

#define F32 OAR_DTYPE(OAR_F32)
#define F64 OAR_DTYPE(OAR_F64)

static float values[4] = {1, 2, 3, 4};
static const char *latest_kernel;

static oar_status run_red(const oar_call *call) {
    latest_kernel = "red";
    return OAR_OK;
}

static oar_status run_blue(const oar_call *call) {
    latest_kernel = "blue";
    return OAR_OK;
}

static oar_selection select_magnify(oar_tensor x) {
    const oar_arg args[3] = {oar_arg_tensor(&x)};
    oar_selection selection;
    EXPECT_OK(oar_op_select(&toy_magnify_op, NULL, args, &selection));
    return selection;
}

// The name of the kernel that runs, which must be the one that oar_op_select foretells.
static const char *run_magnify(oar_tensor x) {
    oar_tensor out = {0};
    latest_kernel = "plain";
    EXPECT_OK(toy_magnify(NULL, &x, &out));
    oar_tensor_free(NULL, &out);
    EXPECT_TEXT(select_magnify(x).kernel, latest_kernel);
    return latest_kernel;
}

static oar_tensor gapped(void) {
    oar_tensor x = VIEW(values, OAR_F32, 2);
    x.strides[0] = 2;
    return x;
}

// A number that grows with every operator, kernel and device kind.
static int32_t registry_size(void) {
    int32_t size = oar_op_count();
    oar_kind_info kind;
    oar_kernel_info kernel;
    for (int32_t i = 0; oar_kind_at(i, &kind); i++)
        size++;
    for (int32_t op = 0; oar_op_at(op); op++)
        for (int32_t i = 0; oar_kernel_at(oar_op_at(op), i, &kernel); i++)
            size++;
    return size;
}

// The plug-in is rejected whole, it is listed with the reason, and all else keeps working.
static void rejected(test_site site, const oar_plugin *plugin, const char *const *parts) {
    int32_t size = registry_size();
    test_expect_status(site, toy_register(plugin), OAR_PLUGIN_REJECTED);
    test_expect_text(site, oar_last_error(), parts);
    test_expect_equal(site, registry_size(), size);
    oar_plugin_info last = {0};
    for (int32_t i = 0; oar_plugin_at(i, &last);)
        i++;
    test_expect_text(site, last.rejected, parts);
    EXPECT_TEXT(run_magnify(VIEW(values, OAR_F32, 4)), "plain");
}

#define EXPECT_REJECTED(plugin, ...)                                                               \
    rejected(SITE(plugin), plugin, (const char *const[]){__VA_ARGS__, NULL})

static const oar_kernel red_override[] = {{"magnify", "red", run_red, F32, .priority = 5}, {0}};

static oar_plugin *on_device(const oar_device *device, const oar_kernel *kernels) {
    oar_plugin *plugin = toy_plugin("vendor", NULL, kernels);
    plugin->device = device;
    return plugin;
}

static oar_status start_without_driver(void) {
    return toy_host->fail(OAR_DEVICE_FAILED, "driver %d is too old", 41);
}

static oar_status must_not_start(void) { test_fail(SITE(start), "ran"); }

TEST(a_newer_interface_is_rejected_before_it_starts) {
    toys_register();
    oar_plugin *plugin = toy_plugin("future", "cpu", red_override);
    plugin->interface_version++;
    plugin->start = must_not_start;
    EXPECT_REJECTED(plugin, "interface 2", "newer");
}

TEST(a_failed_start_is_rejected_with_its_message) {
    toys_register();
    oar_plugin *plugin = on_device(&mock_device, red_override);
    plugin->start = start_without_driver;
    EXPECT_REJECTED(plugin, "failed to start", "driver 41 is too old");
    plugin->start = NULL;
    EXPECT_OK(toy_register(plugin));
}

TEST(one_bad_kernel_rejects_the_device_and_the_good_kernels_too) {
    toys_register();
    static const oar_kernel kernels[] = {
        {"magnify", "red", run_red, F32, .priority = 5}, {"mangify", "typo", run_red, F32}, {0}};
    EXPECT_REJECTED(toy_plugin("vendor", "cpu", kernels), "unknown operator 'mangify'", "'typo'");
    EXPECT_REJECTED(on_device(&mock_device, kernels), "unknown operator 'mangify'");
    oar_place place;
    EXPECT_ERROR(oar_place_parse("mock", &place), OAR_NOT_FOUND, "'mock'", "cpu");
}

TEST(a_duplicate_names_both_sides) {
    mock_register();
    static const oar_kernel again[] = {{"magnify", "red", run_red, F64}, {0}};
    EXPECT_REJECTED(toy_plugin("vendor", "cpu", again), "duplicate", "magnify", "float64",
                    "'plain' of plug-in 'toys'", "'red' of plug-in 'vendor'");
    static const oar_kernel twice[] = {{"magnify", "red", run_red, F32 | F64, .priority = 1},
                                       {"magnify", "blue", run_blue, F32, .priority = 1},
                                       {0}};
    EXPECT_REJECTED(toy_plugin("vendor", "cpu", twice), "duplicate", "'red'", "'blue'");
    EXPECT_REJECTED(on_device(&mock_device, NULL), "duplicate", "'mock'", "'mocks'", "'vendor'");
    oar_plugin *plugin = toy_plugin("vendor", "cpu", NULL);
    plugin->ops = (const oar_op *const[]){&toy_magnify_op, NULL};
    EXPECT_REJECTED(plugin, "duplicate", "'magnify'", "'toys'", "'vendor'");
}

TEST(a_malformed_plugin_is_rejected) {
    toys_register();
    EXPECT_REJECTED(NULL, "NULL");
    EXPECT_REJECTED(&(oar_plugin){0}, "size");
    EXPECT_REJECTED(toy_plugin(NULL, "cpu", red_override), "name");
    EXPECT_REJECTED(toy_plugin("vendor", NULL, red_override), "device_kind");
    EXPECT_REJECTED(toy_plugin("vendor", "npu", red_override), "unknown device kind 'npu'");
    static const oar_kernel hollow[] = {{"magnify", "hollow", NULL, F32}, {0}};
    EXPECT_REJECTED(toy_plugin("vendor", "cpu", hollow), "'hollow'", "function");
    oar_plugin *plugin = toy_plugin("vendor", "cpu", red_override);
    plugin->kernel_size = 0;
    EXPECT_REJECTED(plugin, "kernel_size");
    oar_op op = toy_magnify_op;
    op.name = "no_outputs";
    op.output_count = 0;
    plugin = toy_plugin("vendor", "cpu", NULL);
    plugin->ops = (const oar_op *const[]){&op, NULL};
    EXPECT_REJECTED(plugin, "'no_outputs'");
}

TEST(a_malformed_device_is_rejected) {
    toys_register();
    oar_device devices[] = {mock_device, mock_device, mock_device, mock_device};
    devices[0].copy = NULL;
    EXPECT_REJECTED(on_device(&devices[0], NULL), "copy");
    devices[1].kind = "My:Chip";
    EXPECT_REJECTED(on_device(&devices[1], NULL), "'My:Chip'");
    devices[2].event_wait = NULL;
    EXPECT_REJECTED(on_device(&devices[2], NULL), "event");
    devices[3].synchronize = NULL;
    EXPECT_REJECTED(on_device(&devices[3], NULL), "synchronize");
}

TEST(older_and_shorter_structs_load) {
    toys_register();
    // What follows each stated size would break something if it were read.
    static const struct older_kernel {
        const char *op, *name;
        oar_kernel_fn run;
        uint32_t dtypes, strided;
    } kernels[] = {{"magnify", "red", run_red, F32}, {"magnify", "blue", run_blue, F64}, {0}};
    static oar_device device;
    device = mock_device;
    device.size = offsetof(oar_device, dlpack_type);
    oar_plugin *plugin = on_device(&device, (const oar_kernel *)kernels);
    plugin->kernel_size = sizeof *kernels;
    plugin->size = offsetof(oar_plugin, start);
    plugin->start = must_not_start;
    EXPECT_OK(toy_register(plugin));

    oar_context context = mock_context(0);
    EXPECT_OK(oar_stream_create(context.place, &context.stream));
    oar_tensor host = VIEW(values, OAR_F32, 4), x = mock_upload(&context, &host), out = {0};
    EXPECT_OK(toy_magnify(&context, &x, &out));
    EXPECT_OK(oar_synchronize(&context));
    EXPECT_TEXT(latest_kernel, "red");
    EXPECT(!context.stream && mock.launches == 0 && mock.synchronizations == 0);
    x.dtype = OAR_F64;
    EXPECT_TEXT(select_magnify(x).kernel, "blue");
    EXPECT_EQUAL(select_magnify(x).priority, 0);
}

TEST(newer_and_longer_structs_load) {
    toys_register();
    static const struct newer_kernel {
        oar_kernel known;
        const char *addition;
    } kernels[] = {{{"magnify", "red", run_red, F64, .priority = 1}, "new"},
                   {{"magnify", "blue", run_blue, F32, .priority = 1}, "new"},
                   {{0}}};
    static struct {
        oar_plugin known;
        char addition[4096];
    } plugin;
    memset(&plugin, 0xFF, sizeof plugin);
    plugin.known = *toy_plugin("vendor", "cpu", &kernels->known);
    plugin.known.size = sizeof plugin;
    plugin.known.kernel_size = sizeof *kernels;
    EXPECT_OK(toy_register(&plugin.known));
    EXPECT_TEXT(run_magnify(VIEW(values, OAR_F32, 4)), "blue");
}

TEST(the_highest_priority_wins_in_any_order_of_loading) {
    toys_register();
    static const oar_kernel lower[] = {{"magnify", "blue", run_blue, F32, .priority = 2},
                                       {"magnify", "blue", run_blue, F64, .priority = -1},
                                       {0}};
    EXPECT_OK(toy_register(toy_plugin("first", "cpu", red_override)));
    EXPECT_OK(toy_register(toy_plugin("second", "cpu", lower)));
    EXPECT_TEXT(run_magnify(VIEW(values, OAR_F32, 4)), "red");
    EXPECT_TEXT(run_magnify(VIEW((double[1]){0}, OAR_F64, 1)), "plain");

    oar_selection selection = select_magnify(gapped());
    EXPECT(selection.priority == 5 && !selection.fallback);
    EXPECT_TEXT(selection.plugin, "first");
    EXPECT_TEXT(selection.why, "(magnify, cpu, strided, float32)", "x goes through a dense copy",
                "'plain' of plug-in 'toys' is passed over: lower priority");
}

static bool accepts_long(int32_t index, const oar_arg *args) {
    return args[0].tensor->shape[0] > 3;
}

TEST(a_kernel_may_decline_a_call) {
    toys_register();
    static const oar_kernel kernels[] = {
        {"magnify", "red", run_red, F32, .priority = 1, .accepts = accepts_long}, {0}};
    EXPECT_OK(toy_register(toy_plugin("vendor", "cpu", kernels)));
    EXPECT_TEXT(run_magnify(VIEW(values, OAR_F32, 4)), "red");
    EXPECT_TEXT(run_magnify(VIEW(values, OAR_F32, 3)), "plain");
    EXPECT_TEXT(select_magnify(VIEW(values, OAR_F32, 3)).why, "'red'", "declines");
}

TEST(dense_and_strided_kernels_share_a_priority) {
    toys_register();
    static const oar_kernel kernels[] = {{"magnify", "red", run_red, F32, OAR_STRIDED_ALL}, {0}};
    EXPECT_OK(toy_register(toy_plugin("vendor", "cpu", kernels)));
    EXPECT_TEXT(run_magnify(VIEW(values, OAR_F32, 4)), "plain");
    EXPECT_TEXT(run_magnify(gapped()), "red");
}

TEST(a_missing_kernel_lists_those_that_exist) {
    static oar_op op;
    op = toy_magnify_op;
    op.name = "rescale";
    static const oar_kernel kernels[] = {{"rescale", "red", run_red, F32}, {0}};
    static const oar_op *const ops[] = {&op, NULL};
    oar_plugin *plugin = toy_plugin("vendor", "cpu", kernels);
    plugin->ops = ops;
    EXPECT_OK(toy_register(plugin));
    oar_tensor x = VIEW((double[1]){0}, OAR_F64, 1), out = {0};
    const oar_named_arg args[] = {{"x", oar_arg_tensor(&x)}, {"out", oar_arg_output(&out)}};
    EXPECT_ERROR(oar_call_by_name(NULL, "rescale", args, 2), OAR_NO_KERNEL, "rescale", "float64",
                 "'red' on cpu (float32");
}

static oar_status count_without_driver(int32_t *count) { return start_without_driver(); }

TEST(a_kind_without_devices_says_why) {
    static oar_device device;
    device = mock_device;
    device.count = count_without_driver;
    EXPECT_OK(toy_register(on_device(&device, NULL)));
    oar_place place;
    int32_t count = -1;
    EXPECT_ERROR(oar_place_parse("mock", &place), OAR_NOT_FOUND, "mock", "driver 41 is too old");
    EXPECT_ERROR(oar_device_count(1, &count), OAR_NOT_FOUND, "driver 41 is too old");
    EXPECT_EQUAL(count, 0);
}
