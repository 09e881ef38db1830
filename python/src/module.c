// oarlock._core: the module, and the operators' descriptors as built-in functions.
#include "binding.h"

// Each function's `self` is a module of its own with this state. Python then treats it as a plain
// function: it shows no receiver, and pickles by name.
typedef struct function_state {
    py_signature signature;
    PyMethodDef definition;
    PyObject *doc;
} function_state;

static PyModuleDef function_module = {PyModuleDef_HEAD_INIT, .m_name = "oarlock._ops",
                                      .m_size = sizeof(function_state)};

static PyObject *run(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    const function_state *state = PyModule_GetState(self);
    return call_run(&state->signature, args, count, keywords);
}

static bool find_signature(PyObject *name, py_signature *signature) {
    const char *text;
    const oar_op *op;
    return PyArg_Parse(name, "s:op", &text) && succeeded(oar_op_find(text, &op)) &&
           signature_fill(signature, op);
}

static void drop_signature(py_signature *signature) {
    for (int slot = 0; slot <= signature->out_slot; slot++)
        Py_CLEAR(signature->names[slot]);
}

static PyObject *make_function(PyObject *module, PyObject *args) {
    PyObject *name, *doc;
    if (!PyArg_ParseTuple(args, "UU", &name, &doc))
        return NULL;
    const char *text = PyUnicode_AsUTF8AndSize(doc, NULL);
    PyObject *self = text ? PyModule_Create(&function_module) : NULL;
    PyObject *home = self ? PyModule_GetNameObject(self) : NULL;
    function_state *state = home ? PyModule_GetState(self) : NULL;
    PyObject *function = NULL;
    if (state && find_signature(name, &state->signature)) {
        state->doc = Py_NewRef(doc);
        state->definition = (PyMethodDef){state->signature.op->name, AS_METHOD(run),
                                          METH_FASTCALL | METH_KEYWORDS, text};
        // A function reads its definition while it is being destroyed, so the state is never freed.
        function = PyCFunction_NewEx(&state->definition, Py_NewRef(self), home);
    }
    Py_XDECREF(home);
    Py_XDECREF(self);
    return function;
}

// Of `args[0]`, a function from make_function, after which come at least `least` more arguments.
static const py_signature *stacked_signature(PyObject *const *args, Py_ssize_t count, int least) {
    if (count > least && PyCFunction_Check(args[0]) &&
        PyCFunction_GetFunction(args[0]) == AS_METHOD(run)) {
        const function_state *state = PyModule_GetState(PyCFunction_GetSelf(args[0]));
        if (state->signature.stacked)
            return &state->signature;
    }
    PyErr_SetString(PyExc_TypeError, "an operator with stacked outputs is required");
    return NULL;
}

static PyObject *run_to_lists(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    const py_signature *signature = stacked_signature(args, count, 1);
    return signature ? call_to_lists(signature, args[1] == Py_True, args + 2, count - 2) : NULL;
}

static PyObject *run_to_longest(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    const py_signature *signature = stacked_signature(args, count, 0);
    return signature ? call_to_longest(signature, args + 1, count - 1, keywords) : NULL;
}

// Opens the call `args[0](*args[1:])`, and gives it to `answer` instead of running it.
static PyObject *ask_about(PyObject *(*answer)(const py_call *), PyObject *const *args,
                           Py_ssize_t count, PyObject *keywords) {
    if (count < 1)
        return PyErr_Format(PyExc_TypeError, "op is required");
    py_signature signature = {.op = NULL};
    PyObject *result = NULL;
    if (runtime_discover() && find_signature(args[0], &signature)) {
        py_call call;
        if (call_open(&call, &signature, args + 1, count - 1, keywords))
            result = answer(&call);
        frame_close(&call.frame);
    }
    drop_signature(&signature);
    return result;
}

static PyObject *selection_of(const py_call *call) {
    oar_selection chosen;
    if (!succeeded(oar_op_select(call->signature->op, &call->context, call->args, &chosen)))
        return NULL;
    return Py_BuildValue("(ssiNs)", chosen.kernel, chosen.plugin, chosen.priority,
                         PyBool_FromLong(chosen.fallback), chosen.why);
}

// ((dtype, padded shape), ...)
static PyObject *outputs_of(const py_call *call) {
    const oar_op *op = call->signature->op;
    oar_tensor outputs[OAR_MAX_OUTPUTS];
    PyObject *all =
        succeeded(oar_op_infer(op, call->args, outputs)) ? PyTuple_New(op->output_count) : NULL;
    for (int i = 0; all && i < op->output_count; i++) {
        PyObject *one = Py_BuildValue("(sN)", oar_dtype_name(outputs[i].dtype),
                                      integer_tuple(outputs[i].shape, outputs[i].rank));
        if (!one || PyTuple_SetItem(all, i, one) < 0)
            Py_CLEAR(all);
    }
    return all;
}

static PyObject *select_kernel(PyObject *module, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    return ask_about(selection_of, args, count, keywords);
}

static PyObject *infer_outputs(PyObject *module, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    return ask_about(outputs_of, args, count, keywords);
}

// One unset element on the CPU. Broadcast, it stands for any tensor in inference.
static PyObject *make_element(PyObject *module, PyObject *dtype) {
    py_frame frame;
    oar_arg code;
    frame_open(&frame, "make_element");
    const bool known = value_read(&frame, OAR_ARG_DTYPE, dtype, &code);
    frame_close(&frame);
    oar_tensor view = oar_tensor_view(NULL, (oar_dtype)code.integer, 0, NULL);
    return known ? tensor_create(&view) : NULL;
}

static PyObject *describe_slot(const py_signature *signature, int slot) {
    oar_arg preset = slot == signature->padded_slot ? oar_arg_bool(false) : oar_arg_absent();
    bool optional = true;
    if (slot < signature->input_count && slot != signature->padded_slot) {
        preset = signature->op->params[slot].preset;
        optional = signature->op->params[slot].flags & OAR_PARAM_OPTIONAL;
    }
    return Py_BuildValue("(ONN)", signature->names[slot], PyBool_FromLong(optional),
                         value_to_python(&preset));
}

// (doc, how many parameters are positional, ((name, optional, default), ...))
static PyObject *describe_op(PyObject *module, PyObject *name) {
    py_signature signature = {.op = NULL};
    PyObject *slots = find_signature(name, &signature) ? PyTuple_New(signature.out_slot + 1) : NULL;
    for (int slot = 0; slots && slot <= signature.out_slot; slot++) {
        PyObject *description = describe_slot(&signature, slot);
        if (!description || PyTuple_SetItem(slots, slot, description) < 0)
            Py_CLEAR(slots);
    }
    drop_signature(&signature);
    return slots ? Py_BuildValue("(ziN)", signature.op->doc, signature.positional_count, slots)
                 : NULL;
}

static PyObject *list_ops(PyObject *module, PyObject *unused) {
    int32_t count = oar_op_count();
    PyObject *names = PyTuple_New(count);
    for (int32_t i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(oar_op_at(i)->name);
        if (!name || PyTuple_SetItem(names, i, name) < 0)
            Py_CLEAR(names);
    }
    return names;
}

static bool add_dtype_names(PyObject *module) {
    PyObject *names = PyTuple_New(OAR_DTYPE_COUNT);
    for (int dtype = 0; names && dtype < OAR_DTYPE_COUNT; dtype++) {
        PyObject *name = PyUnicode_FromString(oar_dtype_name((oar_dtype)dtype));
        if (!name || PyTuple_SetItem(names, dtype, name) < 0)
            Py_CLEAR(names);
    }
    bool added = PyModule_AddObjectRef(module, "DTYPE_NAMES", names) == 0;
    Py_XDECREF(names);
    return added;
}

static PyMethodDef methods[] = {
    {"list_ops", list_ops, METH_NOARGS, NULL},
    {"list_heads", list_heads, METH_NOARGS, NULL},
    {"describe_op", describe_op, METH_O, NULL},
    {"make_function", make_function, METH_VARARGS, NULL},
    {"select", AS_METHOD(select_kernel), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"infer", AS_METHOD(infer_outputs), METH_FASTCALL | METH_KEYWORDS, NULL},
    {"make_element", make_element, METH_O, NULL},
    {"call_to_lists", AS_METHOD(run_to_lists), METH_FASTCALL, NULL},
    {"call_to_longest", AS_METHOD(run_to_longest), METH_FASTCALL | METH_KEYWORDS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef core_module = {PyModuleDef_HEAD_INIT, .m_name = "oarlock._core", .m_size = -1,
                                  .m_methods = methods};

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void) {
    PyObject *module = PyModule_Create(&core_module);
    if (!module || PyModule_AddFunctions(module, runtime_methods) < 0 || !runtime_start(module) ||
        !tensor_start(module) || !routes_start() || !add_dtype_names(module) ||
        PyModule_AddStringConstant(module, "VERSION", oar_version()) < 0) {
        Py_XDECREF(module);
        return NULL;
    }
    return module;
}
