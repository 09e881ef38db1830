// Operator descriptors and the generic calls that they drive.
//
// Every call treats its outputs alike. One that the caller has filled in must have the dtype and
// shape that oar_op_infer gives, may have any strides, and may overlap no other argument, except
// that it may be an input which has OAR_PARAM_IN_PLACE. One left zeroed is created; free it with
// oar_tensor_free. A refused call writes to no output.
#ifndef OARLOCK_OPERATOR_H
#define OARLOCK_OPERATOR_H

#include <oarlock/context.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OAR_MAX_PARAMS 32
#define OAR_MAX_OUTPUTS 8

typedef enum oar_arg_kind {
    OAR_ARG_ABSENT = 0, // takes the parameter's default
    OAR_ARG_TENSOR,
    OAR_ARG_TENSORS,
    OAR_ARG_OUTPUT,
    OAR_ARG_BOOL,
    OAR_ARG_INT,
    OAR_ARG_FLOAT,
    OAR_ARG_DTYPE,
    OAR_ARG_TEXT,
    OAR_ARG_INTS,
    OAR_ARG_FLOATS
} oar_arg_kind;

typedef struct oar_arg {
    oar_arg_kind kind;
    int32_t count; // the length of a list
    union {
        int64_t integer; // also a bool (0 or 1) or a dtype
        double real;
        const char *text;
        const int64_t *integers;
        const double *reals;
        const oar_tensor *tensor; // `count` of them in a list
        oar_tensor *output;
    };
} oar_arg;

static inline oar_arg oar_arg_make(oar_arg_kind kind, int32_t count, int64_t integer) {
    oar_arg arg = {kind, count, {integer}};
    return arg;
}
static inline oar_arg oar_arg_absent(void) { return oar_arg_make(OAR_ARG_ABSENT, 0, 0); }
static inline oar_arg oar_arg_bool(bool value) { return oar_arg_make(OAR_ARG_BOOL, 0, value); }
static inline oar_arg oar_arg_int(int64_t value) { return oar_arg_make(OAR_ARG_INT, 0, value); }
static inline oar_arg oar_arg_dtype(oar_dtype value) {
    return oar_arg_make(OAR_ARG_DTYPE, 0, value);
}
static inline oar_arg oar_arg_float(double value) {
    oar_arg arg = oar_arg_make(OAR_ARG_FLOAT, 0, 0);
    arg.real = value;
    return arg;
}
// NULL gives an absent argument.
static inline oar_arg oar_arg_text(const char *text) {
    oar_arg arg = oar_arg_make(text ? OAR_ARG_TEXT : OAR_ARG_ABSENT, 0, 0);
    arg.text = text;
    return arg;
}
static inline oar_arg oar_arg_ints(const int64_t *values, int32_t count) {
    oar_arg arg = oar_arg_make(OAR_ARG_INTS, count, 0);
    arg.integers = values;
    return arg;
}
static inline oar_arg oar_arg_floats(const double *values, int32_t count) {
    oar_arg arg = oar_arg_make(OAR_ARG_FLOATS, count, 0);
    arg.reals = values;
    return arg;
}
// NULL gives an absent argument.
static inline oar_arg oar_arg_tensor(const oar_tensor *tensor) {
    oar_arg arg = oar_arg_make(tensor ? OAR_ARG_TENSOR : OAR_ARG_ABSENT, tensor ? 1 : 0, 0);
    arg.tensor = tensor;
    return arg;
}
static inline oar_arg oar_arg_tensors(const oar_tensor *tensors, int32_t count) {
    oar_arg arg = oar_arg_make(OAR_ARG_TENSORS, count, 0);
    arg.tensor = tensors;
    return arg;
}
static inline oar_arg oar_arg_output(oar_tensor *output) {
    oar_arg arg = oar_arg_make(OAR_ARG_OUTPUT, 1, 0);
    arg.output = output;
    return arg;
}

enum oar_param_flags {
    OAR_PARAM_OPTIONAL = 1,   // may be absent, and then takes `preset`, which may be absent too
    OAR_PARAM_KEYWORD = 2,    // Python takes it by name only
    OAR_PARAM_COUNT_ONLY = 4, // an output that Python drops once it has trimmed the others by it
    OAR_PARAM_OR_NUMBER = 8,  // an input that may be a number; kernels get a bool as an integer
    OAR_PARAM_OR_NONE = 16,   // an integer, such as a limit, whose -1 Python also writes as None
    // An input that may also have any integer dtype, or any float dtype if `dtypes` has one. The
    // call converts it to one of `dtypes`.
    OAR_PARAM_WIDENED = 32,
    // As OAR_PARAM_WIDENED, and all inputs with this flag are converted to one common dtype.
    // Without that flag too, an input for floats may also be bool.
    OAR_PARAM_PROMOTED = 64,
    OAR_PARAM_STACKED = 128, // an output whose first axis Python may return as a list
    OAR_PARAM_IN_PLACE =
        1 << 16,             // an input that an output may be: the same view of the same memory
    OAR_PARAM_KEY = 1 << 17, // the input whose dtype selects the kernel, if not the first

    // The shape rules. With them every output has the key's dtype, or the one in its own `dtypes`.
    OAR_PARAM_SHAPES = 1 << 18,       // outputs have this input's shape; several inputs broadcast
    OAR_PARAM_REDUCED_AXES = 1 << 19, // the axes that outputs lack: all if it is absent or empty
    OAR_PARAM_KEEPDIM = 1 << 20,      // a bool that keeps those axes, with an extent of 1
    OAR_PARAM_RESULT_DTYPE = 1 << 21  // a dtype that the outputs have instead, if it is given
};

typedef struct oar_param {
    const char *name;
    oar_arg_kind kind;
    uint32_t flags;
    uint32_t dtypes; // of an input: those that its kernels take
    oar_arg preset;
    // Of an output of data-dependent length: the output whose sum is the number of rows in use.
    const char *counted_by;
} oar_param;

// Parameters are in Python's order, the outputs last. The first is an input. The key is the dtype
// (that of the first tensor, in a list) of the input with OAR_PARAM_KEY, or else of the first.
// This struct grows only at the end, and a plug-in states its size in oar_plugin.op_size.
typedef struct oar_op {
    const char *name;
    const char *doc;
    const oar_param *params;
    int32_t param_count;
    int32_t output_count;
    // Checks what the parameters' kinds and dtypes do not, reading no tensor's data, and calls
    // oar_tensor_set_shape on each of `outputs` that the shape rules have not described, or not
    // rightly. It may be NULL where the rules say all.
    oar_status (*infer)(const oar_arg *args, oar_tensor *outputs);
    const void *data; // for a kernel that serves several operators
} oar_op;

OAR_API int32_t oar_op_count(void);
// NULL past the last.
OAR_API const oar_op *oar_op_at(int32_t position);
OAR_API oar_status oar_op_find(const char *name, const oar_op **op);

// In these four, `args` has one entry per parameter.
OAR_API oar_status oar_op_call(const oar_op *op, const oar_context *context, const oar_arg *args);
// As oar_op_call, but if the call creates all its outputs, their rows past the count are
// unspecified. Filling them takes most of the time where a small result has a large capacity.
OAR_API oar_status oar_op_call_trimmed(const oar_op *op, const oar_context *context,
                                       const oar_arg *args);
// Describes `op->output_count` dense outputs without data. Inputs need no data either, and the
// outputs in `args` are not looked at.
OAR_API oar_status oar_op_infer(const oar_op *op, const oar_arg *args, oar_tensor *outputs);

typedef struct oar_selection {
    const char *kernel; // its name
    const char *plugin; // who registered it
    int32_t priority;
    bool fallback;  // it is the CPU's, as the device has none for this call
    char why[1024]; // the choice in words: the key, the kernels passed over, the copies made
} oar_selection;

// Which kernel the call would run, and why. Runs nothing; the outputs may be absent.
OAR_API oar_status oar_op_select(const oar_op *op, const oar_context *context, const oar_arg *args,
                                 oar_selection *selection);

typedef struct oar_named_arg {
    const char *name;
    oar_arg value;
} oar_named_arg;

// Arguments come in any order; those left out take their defaults.
OAR_API oar_status oar_call_by_name(const oar_context *context, const char *op_name,
                                    const oar_named_arg *args, int32_t count);

typedef struct oar_kernel_info {
    const char *name;
    const char *device_kind;
    const char *plugin;
    uint32_t dtypes;
    uint32_t strided; // bit i: parameter i is taken with any strides
    int32_t priority;
} oar_kernel_info;

// Lists the kernels of `op` among the plug-ins loaded so far. False past the last.
OAR_API bool oar_kernel_at(const oar_op *op, int32_t position, oar_kernel_info *info);

#ifdef __cplusplus
}
#endif
#endif
