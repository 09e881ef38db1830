// What the call path accepts, and how it refuses the rest.
#include "toys.h"

#include <math.h>
#include <string.h>

static float values[6] = {1, 2, 3, 4, 5, 6};
static float results[12];

// The call is refused with a message that names the operator, and writes nothing.
static void refused(test_site site, oar_tensor x, oar_tensor out, oar_status status,
                    const char *const *parts) {
    const oar_tensor before = out;
    test_expect_status(site, toy_magnify(NULL, &x, &out), status);
    test_expect_text(site, oar_last_error(), parts);
    EXPECT(strncmp(oar_last_error(), "magnify: ", 9) == 0);
    EXPECT(out.data == before.data && out.dtype == before.dtype && out.rank == before.rank);
    for (int i = 0; i < COUNT_OF(results); i++)
        test_expect(site, results[i] == 0);
}

#define EXPECT_REFUSED(x, out, status, ...)                                                        \
    refused(SITE(x), x, out, status, (const char *const[]){__VA_ARGS__, NULL})

static oar_tensor input(void) { return VIEW(values, OAR_F32, 2, 3); }
static oar_tensor output(void) { return VIEW(results, OAR_F32, 2, 3); }

static oar_tensor strided(oar_tensor tensor, int64_t rows, int64_t columns) {
    tensor.strides[0] = rows;
    tensor.strides[1] = columns;
    return tensor;
}

TEST(a_bad_input_is_named_with_its_value) {
    toys_register();
    EXPECT_REFUSED(VIEW(values, OAR_I32, 2, 3), output(), OAR_BAD_TYPE, "x has", "int32",
                   "float32");
    EXPECT_REFUSED(VIEW(values, (oar_dtype)99, 2, 3), output(), OAR_BAD_TYPE, "x has", "99");
    EXPECT_REFUSED(VIEW(values, OAR_F32, 2, -3), output(), OAR_BAD_VALUE, "x has", "[2, -3]");
    EXPECT_REFUSED(VIEW(NULL, OAR_F32, 2, 3), output(), OAR_BAD_VALUE, "x has", "NULL");
    oar_tensor x = input();
    x.offset = 2;
    EXPECT_REFUSED(x, output(), OAR_BAD_VALUE, "x is unaligned");
    x = input();
    x.rank = OAR_MAX_RANK + 1;
    EXPECT_REFUSED(x, output(), OAR_BAD_VALUE, "x has rank 17");
    x.rank = -1;
    EXPECT_REFUSED(x, output(), OAR_BAD_VALUE, "x has rank -1");
    x = input();
    x.place.kind = 31;
    EXPECT_REFUSED(x, output(), OAR_NOT_FOUND, "31");
    x.place = (oar_place){0, 1};
    EXPECT_REFUSED(x, output(), OAR_NOT_FOUND, "cpu:1");
}

TEST(a_bad_output_is_named_with_what_it_should_be) {
    toys_register();
    EXPECT_REFUSED(input(), VIEW(results, OAR_F32, 3, 2), OAR_BAD_VALUE, "out", "[2, 3]", "[3, 2]");
    EXPECT_REFUSED(input(), VIEW(results, OAR_F32, 6), OAR_BAD_VALUE, "out", "[6]");
    EXPECT_REFUSED(input(), VIEW(results, OAR_I32, 2, 3), OAR_BAD_TYPE, "out", "float32", "int32");
    EXPECT_REFUSED(input(), VIEW(NULL, OAR_F32, 2, 3), OAR_BAD_VALUE, "out", "NULL");
    const oar_tensor x = input();
    EXPECT_ERROR(toy_magnify(NULL, &x, NULL), OAR_BAD_TYPE, "out is NULL");
}

TEST(sizes_that_overflow_are_refused) {
    toys_register();
    const int64_t big = INT64_C(1) << 32;
    const oar_tensor none = {0};
    EXPECT_REFUSED(VIEW(values, OAR_F32, big, big), none, OAR_BAD_VALUE, "x has", "4294967296");
    EXPECT_REFUSED(VIEW(values, OAR_F32, 0, big, big), none, OAR_BAD_VALUE, "x has");
    EXPECT_REFUSED(VIEW(values, OAR_F32, INT64_MAX), none, OAR_BAD_VALUE, "x has");
    EXPECT_REFUSED(strided(input(), INT64_MAX, 1), none, OAR_BAD_VALUE, "x has", "strides");
    EXPECT_REFUSED(strided(input(), 1, INT64_MIN), none, OAR_BAD_VALUE, "x has", "strides");
    oar_tensor x = input(), created;
    x.offset = INT64_MIN;
    EXPECT_REFUSED(x, none, OAR_BAD_VALUE, "x has", "offset");
    EXPECT_ERROR(oar_tensor_create(NULL, OAR_F64, 2, (int64_t[]){big, big}, &created),
                 OAR_BAD_VALUE, "4294967296");
}

TEST(an_output_may_overlap_nothing) {
    toys_register();
    EXPECT_REFUSED(output(), output(), OAR_BAD_VALUE, "out overlaps x");
    EXPECT_REFUSED(output(), VIEW(results + 5, OAR_F32, 2, 3), OAR_BAD_VALUE, "out overlaps x");
    EXPECT_REFUSED(strided(VIEW(results + 10, OAR_F32, 2, 3), -3, -1), output(), OAR_BAD_VALUE,
                   "out overlaps x");
    EXPECT_REFUSED(input(), strided(output(), 0, 1), OAR_BAD_VALUE, "out", "overlap itself");
    EXPECT_REFUSED(input(), strided(output(), 2, 1), OAR_BAD_VALUE, "out", "overlap itself");

    oar_tensor x = input(), first = output(), second = VIEW(results + 5, OAR_I32, 7);
    oar_arg args[PROBE_PARAMS] = {[XS] = oar_arg_tensors(&x, 1),
                                  [FIRST] = oar_arg_output(&first),
                                  [SECOND] = oar_arg_output(&second)};
    EXPECT_ERROR(oar_op_call(&toy_probe_op, NULL, args), OAR_BAD_VALUE, "first overlaps second");
    oar_tensor shared = {0};
    args[FIRST] = args[SECOND] = oar_arg_output(&shared);
    EXPECT_ERROR(oar_op_call(&toy_probe_op, NULL, args), OAR_BAD_VALUE, "first and second");

    oar_tensor neighbour = VIEW(results + 6, OAR_F32, 2, 3);
    EXPECT_OK(toy_magnify(NULL, &first, &neighbour));
}

TEST(a_kernel_that_fails_leaves_the_outputs_alone) {
    toys_register();
    values[4] = NAN;
    EXPECT_REFUSED(input(), output(), OAR_BAD_INDEX, "x[4] is NaN");
    EXPECT_REFUSED(input(), strided(output(), 6, 2), OAR_BAD_INDEX, "x[4] is NaN");
    EXPECT_REFUSED(input(), (oar_tensor){0}, OAR_BAD_INDEX, "x[4] is NaN");
}

TEST(a_dense_kernel_serves_any_strides) {
    toys_register();
    oar_tensor x = strided(VIEW(values + 5, OAR_F32, 2, 3), -1, -2), out = strided(output(), 6, 2);
    EXPECT_OK(toy_magnify(NULL, &x, &out));
    const float expected[] = {12, 0, 8, 0, 4, 0, 10, 0, 6, 0, 2, 0};
    for (int i = 0; i < COUNT_OF(expected); i++)
        EXPECT(results[i] == expected[i]);
    x = strided(input(), 0, 1);
    out = output();
    EXPECT_OK(toy_magnify(NULL, &x, &out));
    EXPECT(results[2] == 6 && results[3] == 2);
}

TEST(a_zeroed_output_is_created) {
    toys_register();
    oar_tensor x = input(), out = {0};
    EXPECT_OK(toy_magnify(NULL, &x, &out));
    EXPECT(out.dtype == OAR_F32 && out.rank == 2 && out.shape[0] == 2 && out.shape[1] == 3);
    EXPECT(oar_tensor_is_dense(&out) && ((float *)oar_tensor_data(&out))[5] == 12);
    oar_tensor_free(NULL, &out);
    EXPECT(!out.data && out.dtype == OAR_DTYPE_NONE);
}

TEST(scalars_and_empty_tensors_are_ordinary) {
    toys_register();
    oar_tensor x = oar_tensor_view(values + 2, OAR_F32, 0, NULL), out = {0};
    EXPECT_OK(toy_magnify(NULL, &x, &out));
    EXPECT(out.rank == 0 && *(float *)oar_tensor_data(&out) == 6);
    oar_tensor_free(NULL, &out);
    x = VIEW(NULL, OAR_F32, 3, 0);
    EXPECT_OK(toy_magnify(NULL, &x, &out));
    EXPECT(out.rank == 2 && out.shape[0] == 3 && out.shape[1] == 0);
    EXPECT_OK(toy_magnify(NULL, &x, &out));
    oar_tensor_free(NULL, &out);
}

static oar_arg seen[PROBE_PARAMS];

static oar_status remember(const oar_call *call) {
    memcpy(seen, call->args, sizeof seen);
    return OAR_OK;
}

// Calls `probe` by name, with one argument beyond those that it needs.
static oar_status probe_with(const char *name, oar_arg value) {
    static oar_named_arg args[4]; // a single number stands for a list that points into them
    oar_tensor x = input(), first = output(), second = {0};
    args[0] = (oar_named_arg){"second", oar_arg_output(&second)};
    args[1] = (oar_named_arg){name, value};
    args[2] = (oar_named_arg){"xs", oar_arg_tensor(&x)};
    args[3] = (oar_named_arg){"first", oar_arg_output(&first)};
    toy_probe_hook = remember;
    oar_status status = oar_call_by_name(NULL, "probe", args, COUNT_OF(args));
    oar_tensor_free(NULL, &second);
    return status;
}

TEST(a_call_by_name_applies_defaults) {
    toys_register();
    EXPECT_OK(probe_with("text", oar_arg_text("hello")));
    EXPECT_TEXT(seen[TEXT].text, "hello");
    EXPECT(seen[XS].kind == OAR_ARG_TENSORS && seen[XS].count == 1);
    EXPECT(seen[MASK].tensor == NULL && seen[INTS].count == 0);
    EXPECT(seen[FLAG].integer == 0 && seen[COUNT].integer == 7 && seen[REAL].real == 0.5);
}

TEST(an_integer_stands_for_a_float_a_bool_or_a_list) {
    toys_register();
    EXPECT_OK(probe_with("real", oar_arg_int(3)));
    EXPECT(seen[REAL].kind == OAR_ARG_FLOAT && seen[REAL].real == 3);
    EXPECT_OK(probe_with("flag", oar_arg_int(-5)));
    EXPECT_EQUAL(seen[FLAG].integer, 1);
    EXPECT_OK(probe_with("ints", oar_arg_int(9)));
    EXPECT(seen[INTS].kind == OAR_ARG_INTS && seen[INTS].count == 1);
}

TEST(a_bad_attribute_is_named) {
    toys_register();
    const oar_tensor mask = input();
    EXPECT_ERROR(probe_with("count", oar_arg_float(1.5)), OAR_BAD_TYPE, "probe: count", "integer");
    EXPECT_ERROR(probe_with("count", oar_arg_int(-4)), OAR_BAD_VALUE, "probe: count is -4");
    EXPECT_ERROR(probe_with("count", oar_arg_int(INT64_MAX)), OAR_BAD_VALUE, "second has shape");
    EXPECT_ERROR(probe_with("count", oar_arg_make(77, 0, 0)), OAR_BAD_TYPE, "count");
    EXPECT_ERROR(probe_with("dtype", oar_arg_dtype(50)), OAR_BAD_TYPE, "dtype is 50");
    EXPECT_ERROR(probe_with("ints", oar_arg_ints(NULL, 2)), OAR_BAD_TYPE, "ints is NULL");
    EXPECT_ERROR(probe_with("floats", oar_arg_floats(NULL, -1)), OAR_BAD_VALUE, "floats", "-1");
    EXPECT_ERROR(probe_with("mask", oar_arg_tensor(&mask)), OAR_BAD_TYPE, "mask", "bool");
}

TEST(a_bad_name_is_refused) {
    toys_register();
    EXPECT_ERROR(probe_with("colour", oar_arg_int(1)), OAR_BAD_TYPE, "probe", "'colour'");
    EXPECT_ERROR(probe_with(NULL, oar_arg_int(1)), OAR_BAD_TYPE, "probe", "no parameter");
    EXPECT_ERROR(probe_with("first", oar_arg_absent()), OAR_BAD_TYPE, "first is given twice");
    EXPECT_ERROR(oar_call_by_name(NULL, "probe", NULL, 0), OAR_BAD_TYPE, "xs is missing");
    EXPECT_ERROR(oar_call_by_name(NULL, "mangify", NULL, 0), OAR_NOT_FOUND, "'mangify'");
    EXPECT_ERROR(oar_call_by_name(NULL, NULL, NULL, 0), OAR_NOT_FOUND, "no operator");
    EXPECT_ERROR(oar_op_call(NULL, NULL, seen), OAR_NOT_FOUND, "not registered");
}

TEST(a_bad_item_of_a_list_is_named_by_position) {
    toys_register();
    const oar_tensor xs[] = {input(), input(), VIEW(values, OAR_F32, -1)};
    oar_tensor outputs[2];
    oar_arg args[PROBE_PARAMS] = {[XS] = oar_arg_tensors(xs, 3)};
    EXPECT_ERROR(oar_op_infer(&toy_probe_op, args, outputs), OAR_BAD_VALUE, "xs[2]");
    args[XS].count = 0;
    EXPECT_ERROR(oar_op_infer(&toy_probe_op, args, outputs), OAR_BAD_VALUE, "xs is empty");
}

TEST(shapes_are_inferred_without_data_or_device) {
    toys_register();
    oar_tensor x = VIEW(NULL, OAR_F16, 1 << 20, 1 << 20), outputs[2];
    x.place = (oar_place){9, 9};
    const oar_arg args[PROBE_PARAMS] = {[XS] = oar_arg_tensors(&x, 1), [COUNT] = oar_arg_int(5)};
    EXPECT_OK(oar_op_infer(&toy_probe_op, args, outputs));
    EXPECT(outputs[0].dtype == OAR_F16 && outputs[0].strides[0] == 1 << 20 && !outputs[0].data);
    EXPECT(outputs[1].dtype == OAR_I32 && outputs[1].rank == 1 && outputs[1].shape[0] == 5);
}

TEST(every_listed_operator_is_found_by_name) {
    EXPECT(oar_op_count() > 0 && !oar_op_at(oar_op_count()) && !oar_op_at(-1));
    for (int32_t i = 0; i < oar_op_count(); i++) {
        const oar_op *found = NULL;
        EXPECT_OK(oar_op_find(oar_op_at(i)->name, &found));
        EXPECT(found == oar_op_at(i));
    }
}
