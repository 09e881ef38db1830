// What the extension's files share. A function that returns false or NULL has set a Python
// exception, and all but those that say otherwise need the GIL.
#ifndef OARLOCK_PYTHON_BINDING_H
#define OARLOCK_PYTHON_BINDING_H

#include <Python.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <dlpack.h>
#include <oarlock/oarlock.h>

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))

static inline bool on_cpu(oar_place place) { return place.kind == 0; }

// frame.c: what one call borrows, and its errors

typedef struct frame_link {
    struct frame_link *next;
    PyObject *object;
} frame_link;

enum { SAMPLED_ITEMS = 1 << 14 };

typedef struct py_frame {
    const char *function; // with `argument`, for messages
    const char *argument;
    Py_ssize_t item;     // of a list that is being read, or -1
    int32_t most_items;  // that are read of a list of numbers
    const char *sampled; // an argument that has more, or NULL
    frame_link *held;    // references to drop
    frame_link *blocks;  // memory to free
    size_t used;
    _Alignas(64) char memory[4096];
} py_frame;

void frame_open(py_frame *frame, const char *function);
void frame_close(py_frame *frame);
// Aligned to 64 bytes, and valid until the frame closes.
void *frame_allocate(py_frame *frame, size_t bytes);
// Takes over a new reference, or a NULL, and lends it back until the frame closes.
PyObject *frame_hold(py_frame *frame, PyObject *object);
// Raises "function: argument " and the text, which is in PyUnicode_FromFormat's format.
bool frame_fail(const py_frame *frame, PyObject *type, const char *format, ...);
bool frame_fail_type(const py_frame *frame, const char *expected, PyObject *given);
// Puts the function's and the argument's name before the exception that is set.
bool frame_blame(const py_frame *frame);
PyObject *exception_for(oar_status status);
// Raises the exception that matches a failure.
bool succeeded(oar_status status);

// route.c: how the tensors of one Python type are read

typedef enum py_reader {
    READ_OWN,
    READ_NUMPY,
    READ_EXCHANGE,
    READ_DESCRIPTION,
    READ_CAPSULE,
    READ_NOTHING, // a tracer's tensors have no memory
} py_reader;

// The arguments of a framework's `empty`. Building them costs a tenth of a tiny call.
typedef struct py_layout {
    PyObject *arguments;
    oar_dtype dtype;
    int32_t rank;
    int64_t shape[OAR_MAX_RANK];
} py_layout;

// The C side of a Framework (_frameworks.py), which explains the fields. NULL stands for None.
typedef struct py_route {
    struct py_route *next;
    PyTypeObject *type;
    PyObject *framework;
    py_reader reader;
    const DLPackExchangeAPI *exchange;
    PyObject *gradient_flag, *gradient_value, *is_recording, *divert, *amend;
    PyObject *forward_mode, *has_tangent, *is_watched, *is_traced;
    PyObject *is_negated, *is_conjugated, *storage_offset, *resolve, *is_readable, *diagnose;
    PyObject *describe, *export, *stream, *allocator, *dtypes, *adopt, *written;
    bool lends_workspace, immutable, torch_shortcut, torch_threads, torch_watch;
    PyObject *empty; // allocator's result for `empty_place`
    oar_place empty_place;
    py_layout layouts[8]; // the latest, by their hashes
} py_route;

// A Python tensor as C sees it.
typedef struct py_operand {
    PyObject *object;  // as the caller gave it
    PyObject *standin; // a clean copy that is read or written in its place, or NULL
    py_route *route;
    bool needs_gradient;
} py_operand;

bool routes_start(void);
// False without an exception if `object` is no tensor.
bool route_find(PyObject *object, py_route **found);
// By exchange, description or capsule, and without the checks of operand_read.
bool route_read(py_frame *frame, const py_route *route, PyObject *object, bool writing,
                oar_tensor *view);
bool operand_read(py_frame *frame, PyObject *object, bool writing, py_operand *operand,
                  oar_tensor *view);
// For a use through which no gradient can flow.
bool operand_check_no_gradient(const py_frame *frame, const py_operand *operand);
// For what is read as a number, which may be a tensor.
bool number_check_no_gradient(const py_frame *frame, PyObject *object);
// Whether a tracer, or another observer of the framework's operators, is active in this thread.
bool route_is_watched(const py_route *route);
// For a use that no tracer can record.
bool operand_check_not_traced(const py_frame *frame, const py_operand *operand);
bool operand_written(const py_operand *operand);
// The place of `operand`, and its framework's current stream there.
bool operand_context(const py_operand *operand, oar_place place, oar_context *context);
// Waits for the device if the framework of `operand` cannot know when work on it ends, and so might
// read it or reuse its memory too early.
bool operand_settle(const py_operand *operand, const oar_context *context);
// Calls a function of a module of the package. `format` is Py_BuildValue's, for a tuple.
PyObject *package_call(const char *module, const char *function, const char *format, ...);
PyObject *call_with(PyObject *callable, PyObject *argument);
PyObject *integer_tuple(const int64_t *values, int count);

// create.c: new tensors in any framework

// Gives the dense `view` memory from the framework of `like`.
PyObject *result_create(py_frame *frame, const py_operand *like, oar_tensor *view);

// ndarray.c

bool ndarray_start(void);
bool ndarray_read(py_frame *frame, py_operand *operand, bool writing, oar_tensor *view);
// Replaces a NumPy scalar that is an integer or a float by Python's number. False on failure.
bool ndarray_unbox(py_frame *frame, PyObject **object);
bool ndarray_write_back(const py_operand *operand);
PyObject *ndarray_create(oar_tensor *view);

// torch.c: these decline with no exception

bool torch_start(const char *path);
bool torch_read(PyObject *object, bool writing, oar_tensor *view);
PyObject *torch_create(oar_tensor *view);
// `keys` holds a byte for each dispatch key that an observer switches on.
bool torch_watch_start(const char *path, PyObject *keys);
bool torch_may_be_watched(void);

// threads.c

// False, with no exception, if the PyTorch library at `path` cannot lend its threads.
bool threads_start(const char *path);
void threads_borrow(oar_context *context);

// storage.c

typedef struct py_storage {
    atomic_size_t users;
    oar_tensor whole;
} py_storage;

// Dense, with the place, dtype and shape of `like`.
py_storage *storage_create(const oar_tensor *like);
// These two need no GIL, and no interpreter.
py_storage *storage_share(py_storage *storage);
void storage_release(py_storage *storage);

// dlpack.c

bool dlpack_place(int32_t device_type, int32_t device_id, oar_place *place);
bool dlpack_device(oar_place place, DLDevice *device);
bool dlpack_read(const py_frame *frame, const DLTensor *source, oar_tensor *view);
bool dlpack_read_capsule(const py_frame *frame, PyObject *capsule, bool writing, oar_tensor *view);
// A capsule that shares `storage`.
PyObject *dlpack_export(py_storage *storage, const oar_tensor *view, bool versioned, bool copied);

// tensor.c: oarlock.Tensor

extern PyTypeObject *tensor_type;

bool tensor_start(PyObject *module);
const oar_tensor *tensor_view(PyObject *tensor);
PyObject *tensor_create(oar_tensor *view);
PyObject *tensor_copy(PyObject *source, oar_place place);

// values.c: arguments that are not tensors

bool value_read(py_frame *frame, oar_arg_kind kind, PyObject *object, oar_arg *arg);
PyObject *value_to_python(const oar_arg *arg);

// heads.c: the fields of each named head, in the order of oarlock.Head.
PyObject *list_heads(PyObject *module, PyObject *unused);

// call.c and results.c: operators as functions

typedef struct py_signature {
    const oar_op *op;
    int input_count; // tensors and attributes; `padded` and `out` follow in `names`
    int positional_count;
    int padded_slot; // -1 if the operator has no padded form
    int out_slot;
    bool counted;                 // some output has a counter
    bool makes_from_numbers;      // it needs no tensor among its inputs
    uint32_t stacked;             // bit i: output i has OAR_PARAM_STACKED
    int counter[OAR_MAX_OUTPUTS]; // the output that counts this one's rows, or -1
    PyObject *names[OAR_MAX_PARAMS + 2];
} py_signature;

typedef struct py_output {
    py_operand given;  // `object` is NULL unless it came through out=
    PyObject *created; // held by the frame
    oar_tensor view;
} py_output;

typedef struct py_call {
    const py_signature *signature;
    py_operand first;         // results are of its framework
    const py_route *diverter; // of an input that is traced or needs a gradient, or NULL
    const py_route *watcher;  // of an input whose framework has an observer, or NULL
    oar_context context;
    bool trimming, skips_padding;
    uint32_t scratch;                    // bit i: on the CPU, output i is only read by the binding
    int missing;                         // outputs yet to be created
    uint64_t elements;                   // of all tensors so far
    PyThreadState *resumer;              // set while the GIL is released
    PyObject *slots[OAR_MAX_PARAMS + 2]; // the arguments as given, or NULL, in the order of `names`
    oar_arg args[OAR_MAX_PARAMS];
    py_output outputs[OAR_MAX_OUTPUTS];
    py_frame frame;
} py_call;

bool signature_fill(py_signature *signature, const oar_op *op);
PyObject *call_run(const py_signature *signature, PyObject *const *args, Py_ssize_t count,
                   PyObject *keywords);
// Binds and converts the arguments. The frame must be closed even if this fails.
bool call_open(py_call *call, const py_signature *signature, PyObject *const *args,
               Py_ssize_t count, PyObject *keywords);
bool call_execute(py_call *call);
// Whether Python returns the output.
bool output_is_returned(const py_call *call, int position);
bool output_create(py_call *call, int position, oar_tensor *view);
PyObject *outputs_collect(py_call *call);
// Makes `counts` a dense view on the host.
bool counts_fetch(py_call *call, oar_tensor *counts);
bool sum_counts(py_call *call, const oar_tensor *counts, int64_t *sum);
// The first rows of the dense `view`, for result_finish. `whole` is the view as result_create gave
// it, or NULL if it is scratch.
PyObject *result_trim(py_call *call, const oar_tensor *view, PyObject *whole, int64_t rows);
// Turns what result_create gave into the framework's tensor.
PyObject *result_finish(const py_call *call, PyObject *created);

// stacks.c: calls of an operator with stacked outputs, without `out`

// Gives each stacked output as a list of trimmed items, but None for the counts unless
// `with_counts`. It gives None, and runs nothing, where the call must be recorded.
PyObject *call_to_lists(const py_signature *signature, bool with_counts, PyObject *const *args,
                        Py_ssize_t count);
// Cuts all items to the rows of the longest. A call that is recorded is not trimmed.
PyObject *call_to_longest(const py_signature *signature, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords);

// runtime.c: devices, plug-ins and settings

extern PyMethodDef runtime_methods[];

bool runtime_start(PyObject *module);
// Before a process's first call: loads the plug-ins of installed packages, and settles its threads.
bool runtime_discover(void);
// Issues the warning that this thread's latest call left, if any.
bool runtime_warn(void);

#endif
