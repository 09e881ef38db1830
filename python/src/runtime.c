// Devices, plug-ins, warnings and settings.
#include "binding.h"

#include <pthread.h>

static PyObject *fallback_warning;
static bool discovered;

static void discover_again(void) { discovered = false; }

// The handler may run without the GIL and cannot raise, so it only leaves a note.
static _Thread_local char pending_warning[512];

static void note_warning(const char *message) {
    (void)snprintf(pending_warning, sizeof pending_warning, "%s", message);
}

bool runtime_warn(void) {
    if (!pending_warning[0])
        return true;
    char message[sizeof pending_warning];
    memcpy(message, pending_warning, sizeof message);
    pending_warning[0] = '\0';
    return !PyErr_Occurred() && PyErr_WarnFormat(fallback_warning, 1, "%s", message) == 0;
}

bool runtime_start(PyObject *module) {
    fallback_warning = PyErr_NewExceptionWithDoc(
        "oarlock.FallbackWarning", "A device had no kernel for a call, which ran on the CPU.",
        PyExc_RuntimeWarning, NULL);
    oar_set_warning_handler(note_warning);
    pthread_atfork(NULL, NULL, discover_again);
    return PyModule_AddObjectRef(module, "FallbackWarning", fallback_warning) == 0;
}

bool runtime_discover(void) {
    if (discovered)
        return true;
    PyObject *worker = package_call("oarlock._workers", "is_loader_worker", "()");
    if (worker == Py_True && !getenv("OARLOCK_NUM_THREADS"))
        (void)oar_set_num_threads(1);
    PyObject *finished = worker ? package_call("oarlock._entry_points", "load", "()") : NULL;
    Py_XDECREF(worker);
    discovered |= finished == Py_True;
    Py_XDECREF(finished);
    return finished != NULL;
}

static PyObject *none_or_error(oar_status status) {
    return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static bool read_place(PyObject *object, oar_place *place) {
    const char *text;
    return runtime_discover() && PyArg_Parse(object, "s:place", &text) &&
           succeeded(oar_place_parse(text, place));
}

// Appends a new reference to `*list`, which is dropped on any failure.
static void append(PyObject **list, PyObject *item) {
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *to(PyObject *module, PyObject *args, PyObject *keywords) {
    static char *names[] = {"x", "place", NULL};
    PyObject *source, *name;
    oar_place place;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OU:to", names, &source, &name) ||
        !read_place(name, &place))
        return NULL;
    return tensor_copy(source, place);
}

static bool read_context(PyObject *object, oar_context *context) {
    *context = (oar_context){.stream = NULL};
    if (PyUnicode_Check(object))
        return read_place(object, &context->place);
    py_frame frame;
    py_operand operand;
    oar_tensor view;
    frame_open(&frame, "synchronize");
    frame.argument = "its argument";
    bool read = runtime_discover() && operand_read(&frame, object, false, &operand, &view) &&
                operand_context(&operand, view.place, context);
    frame_close(&frame);
    return read;
}

static PyObject *synchronize(PyObject *module, PyObject *object) {
    oar_context context;
    if (!read_context(object, &context))
        return NULL;
    PyThreadState *resumer = PyEval_SaveThread();
    oar_status status = oar_synchronize(&context);
    PyEval_RestoreThread(resumer);
    return none_or_error(status);
}

static PyObject *list_devices(PyObject *module, PyObject *unused) {
    PyObject *list = PyList_New(0);
    oar_kind_info kind;
    for (int32_t number = 0; list && oar_kind_at(number, &kind); number++) {
        int32_t count = 0;
        if (oar_device_count(number, &count) != OAR_OK)
            continue;
        for (oar_place place = {number, 0}; list && place.index < count; place.index++) {
            char text[512];
            bool described = oar_device_describe(place, text, sizeof text) == OAR_OK;
            append(&list,
                   Py_BuildValue("(ssNs)", oar_place_format(place).text, kind.name,
                                 PyUnicode_FromFormat("%s", described ? text : oar_last_error()),
                                 kind.plugin));
        }
    }
    return list;
}

static PyObject *list_kernels(PyObject *module, PyObject *args) {
    const char *name;
    const oar_op *op;
    if (!PyArg_ParseTuple(args, "s", &name) || !succeeded(oar_op_find(name, &op)))
        return NULL;
    PyObject *list = PyList_New(0);
    oar_kernel_info kernel;
    for (int32_t i = 0; list && oar_kernel_at(op, i, &kernel); i++)
        append(&list, Py_BuildValue("(sssIIi)", kernel.name, kernel.device_kind, kernel.plugin,
                                    kernel.dtypes, kernel.strided, kernel.priority));
    return list;
}

// [(name, kind, flags, dtypes, default, the output that counts its rows), ...]
static PyObject *list_params(PyObject *module, PyObject *args) {
    static const char *const kinds[] = {
        [OAR_ARG_TENSOR] = "tensor", [OAR_ARG_TENSORS] = "tensors", [OAR_ARG_OUTPUT] = "output",
        [OAR_ARG_BOOL] = "bool",     [OAR_ARG_INT] = "int",         [OAR_ARG_FLOAT] = "float",
        [OAR_ARG_DTYPE] = "dtype",   [OAR_ARG_TEXT] = "text",       [OAR_ARG_INTS] = "ints",
        [OAR_ARG_FLOATS] = "floats"};
    const char *name;
    const oar_op *op;
    if (!PyArg_ParseTuple(args, "s", &name) || !succeeded(oar_op_find(name, &op)))
        return NULL;
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && i < op->param_count; i++) {
        const oar_param *param = &op->params[i];
        append(&list,
               Py_BuildValue("(szIINz)", param->name, kinds[param->kind], param->flags,
                             param->dtypes, value_to_python(&param->preset), param->counted_by));
    }
    return list;
}

static PyObject *list_plugins(PyObject *module, PyObject *unused) {
    PyObject *list = PyList_New(0);
    oar_plugin_info plugin;
    // Paths, and reasons that quote them, need not be UTF-8.
    for (int32_t i = 0; list && oar_plugin_at(i, &plugin); i++)
        append(&list, Py_BuildValue("(yyy)", plugin.name, plugin.path, plugin.rejected));
    return list;
}

static PyObject *load_bundled(PyObject *module, PyObject *unused) {
    oar_plugin_load_bundled();
    return Py_NewRef(Py_None);
}

static PyObject *load_plugin(PyObject *module, PyObject *object) {
    PyObject *path;
    if (!runtime_discover() || !PyUnicode_FSConverter(object, &path))
        return NULL;
    oar_status status = oar_plugin_load(PyBytes_AsString(path));
    Py_DECREF(path);
    return none_or_error(status);
}

static PyObject *set_fallback(PyObject *module, PyObject *args) {
    const char *name;
    if (!PyArg_ParseTuple(args, "z:set_fallback", &name))
        return NULL;
    if (!name)
        return none_or_error(oar_set_fallback(OAR_FALLBACK_DEFAULT));
    if (strcmp(name, "warn") == 0)
        return none_or_error(oar_set_fallback(OAR_FALLBACK_WARN));
    if (strcmp(name, "error") == 0)
        return none_or_error(oar_set_fallback(OAR_FALLBACK_ERROR));
    return PyErr_Format(PyExc_ValueError,
                        "set_fallback: policy must be 'warn', 'error' or None, not '%s'", name);
}

// Returns the choices that were made under the list before.
static PyObject *force_routes(PyObject *module, PyObject *args) {
    const char *list;
    if (!PyArg_ParseTuple(args, "z:force_routes", &list))
        return NULL;
    PyObject *met = PyUnicode_FromString(oar_routes_met());
    if (met && !succeeded(oar_routes_force(list)))
        Py_CLEAR(met);
    return met;
}

static PyObject *fallback_count(PyObject *module, PyObject *args, PyObject *keywords) {
    static char *names[] = {"op", NULL};
    const char *name = NULL;
    const oar_op *op = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|z:fallback_count", names, &name) ||
        !runtime_discover() || (name && !succeeded(oar_op_find(name, &op))))
        return NULL;
    return PyLong_FromLongLong(oar_fallback_count(op));
}

static PyObject *num_threads(PyObject *module, PyObject *unused) {
    return runtime_discover() ? PyLong_FromLong(oar_num_threads()) : NULL;
}

static PyObject *set_num_threads(PyObject *module, PyObject *args) {
    int threads;
    if (!PyArg_ParseTuple(args, "i:set_num_threads", &threads) || !runtime_discover())
        return NULL;
    return none_or_error(oar_set_num_threads(threads));
}

static PyObject *cpu_isa(PyObject *module, PyObject *unused) {
    return PyUnicode_FromString(oar_isa_name(oar_cpu_isa()));
}

PyMethodDef runtime_methods[] = {
    {"to", AS_METHOD(to), METH_VARARGS | METH_KEYWORDS,
     "to($module, /, x, place)\n--\n\n"
     "Copies any framework's tensor to a new, dense oarlock.Tensor on `place`, such as "
     "'opencl:0'."},
    {"synchronize", synchronize, METH_O,
     "synchronize($module, place_or_tensor, /)\n--\n\n"
     "Waits for a place's default stream, or for the current stream of a tensor's framework on "
     "its\n"
     "device, and raises what a kernel found wrong in device memory meanwhile."},
    {"load_plugin", load_plugin, METH_O,
     "load_plugin($module, path, /)\n--\n\n"
     "Loads a plug-in's shared library, whole or not at all. ImportError gives the reason."},
    {"set_fallback", set_fallback, METH_VARARGS,
     "set_fallback($module, policy, /)\n--\n\n"
     "Says what a device does with a call that it has no kernel for: 'warn' runs it on the CPU,\n"
     "'error' raises NotImplementedError, None restores the default."},
    {"fallback_count", AS_METHOD(fallback_count), METH_VARARGS | METH_KEYWORDS,
     "fallback_count($module, /, op=None)\n--\n\n"
     "How many calls, of the named operator or of all, have fallen back to the CPU."},
    {"num_threads", num_threads, METH_NOARGS,
     "num_threads($module, /)\n--\n\nThe most CPU threads that a call uses."},
    {"set_num_threads", set_num_threads, METH_VARARGS,
     "set_num_threads($module, threads, /)\n--\n\n"
     "Sets the most CPU threads that a call uses. 0 restores the default."},
    {"cpu_isa", cpu_isa, METH_NOARGS,
     "cpu_isa($module, /)\n--\n\nThe instruction set that CPU kernels use, such as 'avx2'."},
    {"force_routes", force_routes, METH_VARARGS, NULL},
    {"list_devices", list_devices, METH_NOARGS, NULL},
    {"list_kernels", list_kernels, METH_VARARGS, NULL},
    {"list_params", list_params, METH_VARARGS, NULL},
    {"list_plugins", list_plugins, METH_NOARGS, NULL},
    {"load_bundled", load_bundled, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
