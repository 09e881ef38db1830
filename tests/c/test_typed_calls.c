// The forms that `make generate` gives to numbers, lists and arguments that may be left out.
#include "test.h"

TEST(a_number_may_stand_in_any_position) {
    const int32_t values[] = {1, 2};
    const bool choices[] = {true, false};
    int32_t sums[2];
    float chosen[2];
    const oar_tensor x = VIEW(values, OAR_I32, 2), condition = VIEW(choices, OAR_BOOL, 2);
    oar_tensor integers = VIEW(sums, OAR_I32, 2), floats = VIEW(chosen, OAR_F32, 2);
    EXPECT_OK(oar_add(NULL, &x, &x, &integers));
    EXPECT(sums[0] == 2 && sums[1] == 4);
    EXPECT_OK(oar_add_mixed(NULL, oar_arg_int(10), oar_arg_tensor(&x), &integers));
    EXPECT(sums[0] == 11 && sums[1] == 12);
    EXPECT_OK(oar_where_mixed(NULL, &condition, oar_arg_float(0.5), oar_arg_int(3), &floats));
    EXPECT(chosen[0] == 0.5F && chosen[1] == 3);
    EXPECT_ERROR(oar_add_mixed(NULL, oar_arg_int(1), oar_arg_int(2), &integers), OAR_BAD_TYPE,
                 "add", "no other input is a tensor");
}

TEST(an_argument_without_a_default_may_be_left_out) {
    const float values[2][2] = {{1, 5}, {3, 2}};
    const oar_tensor x = VIEW(values, OAR_F32, 2, 2);
    const int64_t axis = 0;
    int64_t positions[2];
    oar_tensor each = VIEW(positions, OAR_I64, 2), one = VIEW(positions, OAR_I64, 1, 1);
    EXPECT_OK(oar_argmax(NULL, &x, &axis, false, OAR_I64, &each));
    EXPECT(positions[0] == 1 && positions[1] == 0);
    EXPECT_OK(oar_argmin(NULL, &x, NULL, true, OAR_I64, &one));
    EXPECT_EQUAL(positions[0], 0);

    double columns[2];
    float total = 0;
    oar_tensor by_column = VIEW(columns, OAR_F64, 2), whole = VIEW(&total, OAR_F32, 1, 1);
    EXPECT_OK(oar_sum(NULL, &x, &axis, 1, OAR_F64, false, &by_column));
    EXPECT(columns[0] == 4 && columns[1] == 7);
    EXPECT_OK(oar_sum(NULL, &x, NULL, 0, OAR_DTYPE_NONE, true, &whole));
    EXPECT(total == 11);
}
