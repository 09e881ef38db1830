// The notation for an elementwise operator, whose one row gives it kernels on every device, a
// reference, cases and workloads:
//
//     OAR_UNARY(name, lanes, formula, ulps, reference, "What it does.")
//
// `formula` is an expression of x, and in OAR_BINARY of y, for a LANE template. `reference` is the
// same in plain C on doubles or 128-bit integers, and float results are within `ulps` of it.
//
//     lanes     Dtypes                      The formula is compiled for
//     FLOATS    floats; integers as f32     f32 and f64
//     NUMBERS   bool, integers and floats   those, and unsigned integers, which serve either sign
//     BITS      bool, integers and floats   unsigned integers alone, which hold the elements' bits
//
// An operator with other parameters has an OAR_OPERATOR, and an OAR_FORMULA of x, y and z for its
// first `arity` parameters.
//
// There is no guard: operators.def includes this each time that it is read.
#ifndef OAR_FORMULA
#define OAR_FORMULA(name, lanes, arity, formula, ulps, reference)
#endif

#define OAR_OPERAND (SHAPES | PROMOTED | IN_PLACE)

#define OAR_UNARY(name, lanes, formula, ulps, reference, doc)                                      \
    OAR_OPERATOR(name, by_rules, doc, INPUT(x, OAR_DTYPES_OF_##lanes, OAR_OPERAND), OUTPUT(out))   \
    OAR_FORMULA(name, lanes, 1, formula, ulps, reference)

#define OAR_BINARY(name, lanes, formula, ulps, reference, doc)                                     \
    OAR_OPERATOR(name, by_rules, doc, INPUT(x, OAR_DTYPES_OF_##lanes, OAR_OPERAND | OR_NUMBER),    \
                 INPUT(y, OAR_DTYPES_OF_##lanes, OAR_OPERAND | OR_NUMBER), OUTPUT(out))            \
    OAR_FORMULA(name, lanes, 2, formula, ulps, reference)

#define OAR_DTYPES_OF_FLOATS OAR_DTYPES_FLOAT
#define OAR_DTYPES_OF_NUMBERS (OAR_DTYPES_REAL | OAR_DTYPE(OAR_BOOL))
#define OAR_DTYPES_OF_BITS OAR_DTYPES_OF_NUMBERS

// OAR_ON(FLOAT, lanes, code) keeps the code if such a formula is compiled for floats.
#define OAR_ON(lane, lanes, ...) OAR_ON_PASTED(lane, lanes, __VA_ARGS__)
#define OAR_ON_PASTED(lane, lanes, ...) OAR_ON_##lane##_##lanes(__VA_ARGS__)
#define OAR_ON_FLOAT_FLOATS(...) __VA_ARGS__
#define OAR_ON_FLOAT_NUMBERS(...) __VA_ARGS__
#define OAR_ON_FLOAT_BITS(...)
#define OAR_ON_UNSIGNED_FLOATS(...)
#define OAR_ON_UNSIGNED_NUMBERS(...) __VA_ARGS__
#define OAR_ON_UNSIGNED_BITS(...) __VA_ARGS__
