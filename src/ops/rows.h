// The notation of a family's operators.def, which states each operator once:
//
//     OAR_OPERATOR(name, infer, "What it does.", parameters...)
//
// `infer` is a function of the family, or `by_rules` where the flags' shape rules say all. The
// parameters are in Python's order with the outputs last, and each is one of the forms below, less
// its prefix OAR_ROW_. The last argument of a form is optional: flags of oar_param_flags, less
// OAR_PARAM_.
//
// A reader defines OAR_OPERATOR and includes the file. It gets each parameter as the arguments
// (name, kind, flags, further fields of oar_param) through OAR_EACH_PARAM.
#pragma once

#define OAR_DTYPES_ORDERED (OAR_DTYPE(OAR_BOOL) | OAR_DTYPES_REAL)

// clang-format off
#define OAR_FLAGS(...) (0 __VA_OPT__(| __VA_ARGS__))
#define OAR_ROW_PARAM(name, kind, flags, ...) (name, OAR_ARG_##kind, flags, __VA_ARGS__)

#define OAR_ROW_INPUT(name, accepted, ...) OAR_ROW_PARAM(name, TENSOR, OAR_FLAGS(__VA_ARGS__), .dtypes = (accepted))
#define OAR_ROW_INPUTS(name, accepted, ...) OAR_ROW_PARAM(name, TENSORS, OAR_FLAGS(__VA_ARGS__), .dtypes = (accepted))
// Inputs that the call path converts: integers of any dtype, and any mix of integers and floats.
#define OAR_ROW_INDICES(name, ...) OAR_ROW_INPUT(name, OAR_DTYPES_INDEX, WIDENED | OAR_FLAGS(__VA_ARGS__))
#define OAR_ROW_REALS(name, ...) OAR_ROW_INPUT(name, OAR_DTYPES_FLOAT, PROMOTED | WIDENED | OAR_FLAGS(__VA_ARGS__))

// Attributes without a default, and with one.
#define OAR_ROW_BOOL(name, ...) OAR_ROW_PARAM(name, BOOL, OAR_FLAGS(__VA_ARGS__), )
#define OAR_ROW_INT(name, ...) OAR_ROW_PARAM(name, INT, OAR_FLAGS(__VA_ARGS__), )
#define OAR_ROW_FLOAT(name, ...) OAR_ROW_PARAM(name, FLOAT, OAR_FLAGS(__VA_ARGS__), )
#define OAR_ROW_DTYPE(name, ...) OAR_ROW_PARAM(name, DTYPE, OAR_FLAGS(__VA_ARGS__), )
#define OAR_ROW_TEXT(name, ...) OAR_ROW_PARAM(name, TEXT, OAR_FLAGS(__VA_ARGS__), )
#define OAR_ROW_INTS(name, ...) OAR_ROW_PARAM(name, INTS, OAR_FLAGS(__VA_ARGS__), )
#define OAR_ROW_FLOATS(name, ...) OAR_ROW_PARAM(name, FLOATS, OAR_FLAGS(__VA_ARGS__), )
#define OAR_ROW_PRESET(name, of_kind, member, value, ...) \
    OAR_ROW_PARAM(name, of_kind, OPTIONAL | OAR_FLAGS(__VA_ARGS__), .preset = {OAR_ARG_##of_kind, .member = (value)})
#define OAR_ROW_BOOL_OR(name, value, ...) OAR_ROW_PRESET(name, BOOL, integer, value, __VA_ARGS__)
#define OAR_ROW_INT_OR(name, value, ...) OAR_ROW_PRESET(name, INT, integer, value, __VA_ARGS__)
#define OAR_ROW_FLOAT_OR(name, value, ...) OAR_ROW_PRESET(name, FLOAT, real, value, __VA_ARGS__)
#define OAR_ROW_DTYPE_OR(name, value, ...) OAR_ROW_PRESET(name, DTYPE, integer, value, __VA_ARGS__)
#define OAR_ROW_TEXT_OR(name, value, ...) OAR_ROW_PRESET(name, TEXT, text, value, __VA_ARGS__)
// A list's default is in parentheses: FLOATS_OR(steps, (0, 0)).
#define OAR_ROW_INTS_OR(name, values, ...) OAR_ROW_LIST(name, INTS, integers, int64_t, values, __VA_ARGS__)
#define OAR_ROW_FLOATS_OR(name, values, ...) OAR_ROW_LIST(name, FLOATS, reals, double, values, __VA_ARGS__)
#define OAR_ROW_LIST(name, of_kind, member, type, values, ...) \
    OAR_ROW_PARAM(name, of_kind, OPTIONAL | OAR_FLAGS(__VA_ARGS__), .preset = {OAR_ARG_##of_kind, \
        sizeof((type[]){OAR_ITEMS values}) / sizeof(type), .member = (const type[]){OAR_ITEMS values}})
#define OAR_ITEMS(...) __VA_ARGS__

// An output; one whose dtype the shape rules fix; and one whose rows another output counts.
#define OAR_ROW_OUTPUT(name, ...) OAR_ROW_PARAM(name, OUTPUT, OAR_FLAGS(__VA_ARGS__), )
#define OAR_ROW_OUTPUT_OF(name, dtype, ...) OAR_ROW_PARAM(name, OUTPUT, OAR_FLAGS(__VA_ARGS__), .dtypes = OAR_DTYPE(dtype))
#define OAR_ROW_ROWS(name, counter, ...) OAR_ROW_PARAM(name, OUTPUT, OAR_FLAGS(__VA_ARGS__), .counted_by = #counter)

// Applies `use` to each parameter. The preprocessor has no loops, so each step leaves the next one
// unexpanded, and OAR_RESCAN scans the text often enough for OAR_MAX_PARAMS steps.
#define OAR_EACH_PARAM(use, ...) OAR_RESCAN(OAR_EACH_STEP(use, __VA_ARGS__))
#define OAR_EACH_STEP(use, param, ...) \
    OAR_APPLY(use, OAR_ROW_##param) __VA_OPT__(OAR_NEXT_STEP OAR_NO_ARGUMENTS(use, __VA_ARGS__))
#define OAR_NEXT_STEP() OAR_EACH_STEP
#define OAR_NO_ARGUMENTS ()
#define OAR_APPLY(use, arguments) use arguments
#define OAR_RESCAN(...) OAR_RESCAN_6(OAR_RESCAN_6(OAR_RESCAN_6(OAR_RESCAN_6(OAR_RESCAN_6(__VA_ARGS__)))))
#define OAR_RESCAN_6(...) OAR_SCAN(OAR_SCAN(OAR_SCAN(OAR_SCAN(OAR_SCAN(OAR_SCAN(__VA_ARGS__))))))
#define OAR_SCAN(...) __VA_ARGS__
// clang-format on
