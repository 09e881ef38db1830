// The notation for an elementwise operator, whose one row gives it kernels on every device, a
// reference, cases and workloads:
//
//     OAR_UNARY(name, lanes, work, formula, ulps, reference, "What it does.")
//
// `formula` is an expression of x, and in OAR_BINARY of y, for a LANE template. It may use the
// members of oar_formula_constants too. `reference` is the same in plain C, on doubles or 128-bit
// integers, and float results are within `ulps` of it.
//
//     lanes     Dtypes                      The formula is compiled for
//     FLOATS    floats; integers as f32     f32 and f64
//     NUMBERS   bool, integers and floats   those, and unsigned integers, which serve either sign
//     INTEGERS  bool and integers           unsigned integers alone
//     BITS      bool, integers and floats   unsigned integers alone, which hold the elements' bits
//
//     work      The formula                 So
//     LIGHT     is as fast as a copy
//     MEDIUM    is about one exp            threads share it sooner, and f64 is as HEAVY on a GPU
//     HEAVY     is long, or has branches    a GPU's thread takes few elements
//     DIVISION  is HEAVY                    an integer y is first searched for zeros
//     TEST      is LIGHT, and a comparison  the result is bool
//
// An operator with other parameters has an OAR_OPERATOR, and an OAR_FORMULA of x, y and z for its
// first `arity` parameters. The formula and the reference have the next two as a and b, unless
// plan.h derives others for the formula.
//
// There is no guard: operators.def includes this each time that it is read.
#ifndef OAR_FORMULA
#define OAR_FORMULA(name, lanes, arity, work, formula, ulps, reference)
#endif

#define OAR_OPERAND (SHAPES | PROMOTED | IN_PLACE)
#define OAR_ROW_OPERAND(name, lanes, ...)                                                          \
    OAR_ROW_INPUT(name, OAR_DTYPES_OF_##lanes, OAR_OPERAND | OAR_FLAGS(__VA_ARGS__))

#define OAR_UNARY(name, lanes, work, formula, ulps, reference, doc)                                \
    OAR_OPERATOR(name, by_rules, doc, OPERAND(x, lanes), OUTPUT(out))                              \
    OAR_FORMULA(name, lanes, 1, work, formula, ulps, reference)

#define OAR_BINARY(name, lanes, work, formula, ulps, reference, doc)                               \
    OAR_OPERATOR(name, by_rules, doc, OPERAND(x, lanes, OR_NUMBER), OPERAND(y, lanes, OR_NUMBER),  \
                 OUTPUT(out))                                                                      \
    OAR_FORMULA(name, lanes, 2, work, formula, ulps, reference)

#define OAR_BITWISE(name, formula, doc)                                                            \
    OAR_OPERATOR(name, oar_bitwise_infer, doc, OPERAND(x, INTEGERS, OR_NUMBER),                    \
                 OPERAND(y, INTEGERS, OR_NUMBER), OUTPUT(out))                                     \
    OAR_FORMULA(name, INTEGERS, 2, LIGHT, formula, 0, formula)

#define OAR_UNARY_TEST(name, lanes, formula, reference, doc)                                       \
    OAR_OPERATOR(name, by_rules, doc, OPERAND(x, lanes), OUTPUT_OF(out, OAR_BOOL))                 \
    OAR_FORMULA(name, lanes, 1, TEST, formula, 0, reference)

// Its operands keep their exact values, so y is not promoted. As x is, a number there has a dtype
// to select the kernel by.
#define OAR_BINARY_TEST(name, formula, reference, doc)                                             \
    OAR_OPERATOR(name, by_rules, doc, OPERAND(x, NUMBERS, OR_NUMBER),                              \
                 INPUT(y, OAR_DTYPES_OF_NUMBERS, SHAPES | IN_PLACE | OR_NUMBER),                   \
                 OUTPUT_OF(out, OAR_BOOL))                                                         \
    OAR_FORMULA(name, NUMBERS, 2, TEST, formula, 0, reference)

#define OAR_DTYPES_OF_FLOATS OAR_DTYPES_FLOAT
#define OAR_DTYPES_OF_NUMBERS (OAR_DTYPES_REAL | OAR_DTYPE(OAR_BOOL))
#define OAR_DTYPES_OF_INTEGERS (OAR_DTYPES_INTEGER | OAR_DTYPE(OAR_BOOL))
#define OAR_DTYPES_OF_BITS OAR_DTYPES_OF_NUMBERS

// OAR_ON(FLOAT, lanes, code) keeps the code if such a formula is compiled for floats.
#define OAR_ON(lane, lanes, ...) OAR_ON_PASTED(lane, lanes, __VA_ARGS__)
#define OAR_ON_PASTED(lane, lanes, ...) OAR_ON_##lane##_##lanes(__VA_ARGS__)
#define OAR_ON_FLOAT_FLOATS(...) __VA_ARGS__
#define OAR_ON_FLOAT_NUMBERS(...) __VA_ARGS__
#define OAR_ON_FLOAT_INTEGERS(...)
#define OAR_ON_FLOAT_BITS(...)
#define OAR_ON_UNSIGNED_FLOATS(...)
#define OAR_ON_UNSIGNED_NUMBERS(...) __VA_ARGS__
#define OAR_ON_UNSIGNED_INTEGERS(...) __VA_ARGS__
#define OAR_ON_UNSIGNED_BITS(...) __VA_ARGS__
