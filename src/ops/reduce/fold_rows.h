// The notation for a fold, whose row beside its OAR_OPERATOR gives it kernels on every device, a
// reference, cases and workloads:
//
//     OAR_FOLD(name, lanes, fields, start, lift, join, finish, ulps, reference)
//
// `lanes` is FLOATS, or NUMBERS if results may also be integers. `fields` counts the numbers in a
// state. engines/reduce/fold.h defines the four formulas. They are for a LANE template, and may use
// `zero`; all but `finish` are statements. `reference` is a function of check.c, and
// float results are within `ulps` of it.
//
// There is no guard: operators.def includes this each time that it is read.
#ifndef OAR_FOLD
#define OAR_FOLD(...)
#endif

#define OAR_DTYPES_REDUCED (OAR_DTYPES_REAL | OAR_DTYPE(OAR_BOOL))

// OAR_ON_INTEGERS(lanes, code) keeps the code if such a fold is compiled for integers.
#define OAR_ON_INTEGERS(lanes, ...) OAR_ON_INTEGERS_##lanes(__VA_ARGS__)
#define OAR_ON_INTEGERS_FLOATS(...)
#define OAR_ON_INTEGERS_NUMBERS(...) __VA_ARGS__
