// Reads the tensors of any framework, by a route that is worked out once per type.
#include "binding.h"

static py_route *routes;
static PyObject *level_name, *load_module;

PyObject *package_call(const char *module, const char *function, const char *format, ...) {
    PyObject *imported = PyObject_CallFunction(load_module, "s", module);
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    va_list values;
    va_start(values, format);
    PyObject *args = callable ? Py_VaBuildValue(format, values) : NULL;
    va_end(values);
    PyObject *result = args ? PyObject_CallObject(callable, args) : NULL;
    Py_XDECREF(args);
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    return result;
}

PyObject *integer_tuple(const int64_t *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *call_with(PyObject *callable, PyObject *argument) {
    return PyObject_CallFunctionObjArgs(callable, argument, NULL);
}

// Routes

bool routes_start(void) {
    static py_route own = {.reader = READ_OWN};
    own.type = tensor_type;
    routes = &own;
    PyObject *imports = PyImport_ImportModule("oarlock._imports");
    load_module = imports ? PyObject_GetAttrString(imports, "load") : NULL;
    Py_XDECREF(imports);
    return load_module != NULL;
}

// A reference that lasts for the life of the process, or NULL for None.
static PyObject *field(PyObject *framework, const char *name) {
    PyObject *value = PyErr_Occurred() ? NULL : PyObject_GetAttrString(framework, name);
    if (value == Py_None)
        Py_CLEAR(value);
    return value;
}

static const DLPackExchangeAPI *usable_exchange(PyObject *capsule) {
    if (!capsule || !PyCapsule_IsValid(capsule, "dlpack_exchange_api"))
        return NULL;
    const DLPackExchangeAPIHeader *header = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    while (header && header->version.major != DLPACK_MAJOR_VERSION)
        header = header->prev_api;
    const DLPackExchangeAPI *exchange = (const DLPackExchangeAPI *)header;
    return exchange && exchange->dltensor_from_py_object_no_sync ? exchange : NULL;
}

static bool route_fill(py_route *route, PyObject *framework) {
    route->framework = framework;
    route->exchange = usable_exchange(field(framework, "exchange"));
    route->gradient_flag = field(framework, "gradient_flag");
    route->gradient_value = field(framework, "gradient_value");
    route->is_negated = field(framework, "is_negated");
    route->is_conjugated = field(framework, "is_conjugated");
    route->is_recording = field(framework, "is_recording");
    route->forward_mode = field(framework, "forward_mode");
    route->has_tangent = field(framework, "has_tangent");
    if (route->forward_mode && !level_name)
        level_name = PyUnicode_InternFromString("_current_level");
    route->divert = field(framework, "divert");
    route->is_watched = field(framework, "is_watched");
    route->is_traced = field(framework, "is_traced");
    route->amend = field(framework, "amend");
    route->resolve = field(framework, "resolve");
    route->is_readable = field(framework, "is_readable");
    route->diagnose = field(framework, "diagnose");
    route->storage_offset = field(framework, "storage_offset");
    route->describe = field(framework, "describe");
    route->export = field(framework, "export");
    route->stream = field(framework, "stream");
    route->allocator = field(framework, "allocator");
    route->dtypes = field(framework, "dtypes");
    route->adopt = field(framework, "adopt");
    route->written = field(framework, "written");
    route->lends_workspace = field(framework, "lends_workspace") == Py_True;
    route->immutable = field(framework, "immutable") == Py_True;
    PyObject *library = field(framework, "torch_library");
    route->torch_shortcut = library && torch_start(PyBytes_AsString(library));
    route->torch_threads = library && threads_start(PyBytes_AsString(library));
    PyObject *keys = field(framework, "watch_keys");
    route->torch_watch = library && keys && torch_watch_start(PyBytes_AsString(library), keys);
    route->reader = route->exchange   ? READ_EXCHANGE
                    : route->describe ? READ_DESCRIPTION
                    : route->export   ? READ_CAPSULE
                    : route->divert   ? READ_NOTHING
                                      : READ_NUMPY;
    return !PyErr_Occurred() && (route->reader != READ_NUMPY || ndarray_start());
}

static py_route *route_add(PyTypeObject *type) {
    PyObject *framework = package_call("oarlock._frameworks", "framework_of", "(O)", type);
    if (!framework || framework == Py_None) {
        Py_XDECREF(framework);
        return NULL;
    }
    py_route *added = calloc(1, sizeof *added);
    if (!added)
        return (py_route *)PyErr_NoMemory();
    if (!route_fill(added, framework)) {
        free(added);
        return NULL;
    }
    added->type = (PyTypeObject *)Py_NewRef((PyObject *)type);
    py_route *last = routes;
    while (last->next)
        last = last->next;
    last->next = added;
    return added;
}

bool route_find(PyObject *object, py_route **found) {
    py_route *route = routes;
    while (route && route->type != Py_TYPE(object))
        route = route->next;
    *found = route ? route : route_add(Py_TYPE(object));
    return *found != NULL;
}

// Reading

static bool read_description(py_frame *frame, const py_route *route, PyObject *object,
                             oar_tensor *view) {
    PyObject *description = frame_hold(frame, call_with(route->describe, object));
    unsigned long long address;
    int device_type, device_id, dtype;
    PyObject *shape, *strides;
    if (!description ||
        !PyArg_ParseTuple(description, "KiiiO!O!", &address, &device_type, &device_id, &dtype,
                          &PyTuple_Type, &shape, &PyTuple_Type, &strides))
        return frame_blame(frame);
    if (PyTuple_Size(shape) > OAR_MAX_RANK)
        return frame_fail(frame, PyExc_ValueError, "has rank %zd; the most is %d",
                          PyTuple_Size(shape), OAR_MAX_RANK);
    view->data = (void *)(uintptr_t)address;
    view->offset = 0;
    view->dtype = (oar_dtype)dtype;
    view->rank = (int32_t)PyTuple_Size(shape);
    int size = oar_dtype_size(view->dtype);
    if (size == 0)
        return frame_fail(frame, PyExc_TypeError, "has a dtype that oarlock lacks");
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t stride = PyLong_AsLongLong(PyTuple_GetItem(strides, axis));
        view->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
        view->strides[axis] = stride / size;
        if (view->shape[axis] > 1 && stride % size)
            return frame_fail(frame, PyExc_ValueError,
                              "has strides %S, which are not multiples of its %d-byte elements",
                              strides, size);
    }
    return dlpack_place(device_type, device_id, &view->place);
}

// The framework's own exception stands unless `diagnose` knows the cause.
static bool refuse_unreadable(const py_frame *frame, const py_route *route, PyObject *object) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *cause = route->diagnose ? call_with(route->diagnose, object) : NULL;
    PyErr_Restore(type, value, traceback);
    if (cause && cause != Py_None) {
        PyErr_Clear();
        frame_fail(frame, PyExc_TypeError, "%S", cause);
    } else {
        frame_blame(frame);
    }
    Py_XDECREF(cause);
    return false;
}

bool route_read(py_frame *frame, const py_route *route, PyObject *object, bool writing,
                oar_tensor *view) {
    if (route->reader == READ_EXCHANGE) {
        DLTensor tensor;
        if (route->exchange->dltensor_from_py_object_no_sync(object, &tensor))
            return refuse_unreadable(frame, route, object);
        return dlpack_read(frame, &tensor, view);
    }
    if (route->reader == READ_DESCRIPTION)
        return read_description(frame, route, object, view);
    PyObject *capsule = frame_hold(frame, call_with(route->export, object));
    return capsule ? dlpack_read_capsule(frame, capsule, writing, view) : frame_blame(frame);
}

// Consumes `answer`. A failure counts as a yes, and shows again when the tensor is read.
static bool answers(PyObject *answer, const PyObject *expected) {
    if (!answer)
        PyErr_Clear();
    bool yes = !answer || answer == expected;
    Py_XDECREF(answer);
    return yes;
}

static bool needs_gradient(const py_route *route, PyObject *object) {
    if (route->gradient_flag &&
        answers(PyObject_GetAttr(object, route->gradient_flag), route->gradient_value) &&
        answers(PyObject_CallNoArgs(route->is_recording), Py_True))
        return true;
    PyObject *level =
        route->forward_mode ? PyDict_GetItemWithError(route->forward_mode, level_name) : NULL;
    return level && PyLong_AsLong(level) >= 0 &&
           answers(call_with(route->has_tangent, object), Py_True);
}

// A view of freed storage has its offset for an address. Most real addresses are far above any
// offset, so asking is seldom needed.
static bool lacks_storage(const py_route *route, PyObject *object, const oar_tensor *view) {
    uint64_t address = (uintptr_t)view->data;
    if (address >> 40 || !route->storage_offset || oar_tensor_count(view) == 0)
        return false;
    PyObject *offset = call_with(route->storage_offset, object);
    uint64_t elements = offset ? PyLong_AsUnsignedLongLong(offset) : 0;
    Py_XDECREF(offset);
    if (!PyErr_Occurred())
        return address == elements * (uint64_t)oar_dtype_size(view->dtype);
    PyErr_Clear();
    return true;
}

static bool resolve(py_frame *frame, py_operand *operand, bool writing, oar_tensor *view) {
    const py_route *route = operand->route;
    operand->standin =
        frame_hold(frame, PyObject_CallFunctionObjArgs(route->resolve, operand->object,
                                                       writing ? Py_True : Py_False, NULL));
    if (!operand->standin)
        return frame_blame(frame);
    return route_read(frame, route, operand->standin, writing, view) &&
           (!lacks_storage(route, operand->standin, view) ||
            frame_fail(frame, PyExc_ValueError, "has no memory: its storage is empty"));
}

// As are the tensors of some checkpoints that are mapped into memory.
static bool is_unaligned(const oar_tensor *view) {
    const uintptr_t alignment = (uintptr_t)oar_dtype_size(view->dtype) >> (view->dtype >= OAR_C64);
    return (((uintptr_t)view->data + (uintptr_t)view->offset) & (alignment - 1)) != 0;
}

static bool check_readable(const py_frame *frame, const py_route *route, PyObject *object) {
    if (!route->is_readable || !answers(call_with(route->is_readable, object), Py_False))
        return true;
    PyObject *cause = call_with(route->diagnose, object);
    if (!cause)
        return frame_blame(frame);
    const bool readable = cause == Py_None || frame_fail(frame, PyExc_TypeError, "%S", cause);
    Py_DECREF(cause);
    return readable;
}

bool route_is_watched(const py_route *route) {
    return route->is_watched && (!route->torch_watch || torch_may_be_watched()) &&
           answers(PyObject_CallNoArgs(route->is_watched), Py_True);
}

bool operand_check_not_traced(const py_frame *frame, const py_operand *operand) {
    return !route_is_watched(operand->route) ||
           !answers(PyObject_CallNoArgs(operand->route->is_traced), Py_True) ||
           frame_fail(frame, PyExc_TypeError, "is being traced, and its copy would be a constant");
}

bool operand_check_no_gradient(const py_frame *frame, const py_operand *operand) {
    return !operand->needs_gradient ||
           frame_fail(frame, PyExc_ValueError,
                      "requires a gradient, which would be lost; detach() it or use no_grad()");
}

bool number_check_no_gradient(const py_frame *frame, PyObject *object) {
    py_operand operand = {.object = object};
    if (!route_find(object, &operand.route))
        return !PyErr_Occurred() || frame_blame(frame);
    operand.needs_gradient = needs_gradient(operand.route, object);
    return operand_check_no_gradient(frame, &operand);
}

bool operand_read(py_frame *frame, PyObject *object, bool writing, py_operand *operand,
                  oar_tensor *view) {
    operand->object = object;
    operand->standin = NULL;
    operand->needs_gradient = false;
    if (!route_find(object, &operand->route))
        return PyErr_Occurred() ? frame_blame(frame) : frame_fail_type(frame, "a tensor", object);
    const py_route *route = operand->route;
    if (route->reader == READ_NUMPY)
        return ndarray_read(frame, operand, writing, view);
    if (route->reader == READ_OWN) {
        *view = *tensor_view(object);
        return true;
    }
    if (route->reader == READ_NOTHING)
        return frame_fail(frame, PyExc_TypeError, "is being traced, and has no data");
    if (writing && route->immutable)
        return frame_fail(frame, PyExc_ValueError, "is read-only");

    // DLPack drops a gradient, a negation and a conjugation without a word.
    operand->needs_gradient = needs_gradient(route, object);
    if (writing && !operand_check_no_gradient(frame, operand))
        return false;
    if (route->torch_shortcut && torch_read(object, writing, view) && !is_unaligned(view))
        return true;
    if (route->is_negated && answers(call_with(route->is_negated, object), Py_True))
        return resolve(frame, operand, writing, view);
    if (!check_readable(frame, route, object) || !route_read(frame, route, object, writing, view))
        return false;
    if (view->dtype >= OAR_C64 && route->is_conjugated &&
        answers(call_with(route->is_conjugated, object), Py_True))
        return resolve(frame, operand, writing, view);
    if (route->resolve && !writing && is_unaligned(view))
        return resolve(frame, operand, writing, view);
    return !lacks_storage(route, object, view) || resolve(frame, operand, writing, view);
}

bool operand_written(const py_operand *operand) {
    if (operand->route->reader == READ_NUMPY)
        return ndarray_write_back(operand);
    if (!operand->route->written)
        return true;
    PyObject *result = call_with(operand->route->written, operand->object);
    Py_XDECREF(result);
    return result != NULL;
}

bool operand_context(const py_operand *operand, oar_place place, oar_context *context) {
    *context = (oar_context){.place = place};
    const py_route *route = operand->route;
    if (on_cpu(place)) {
        if (route->torch_threads)
            threads_borrow(context);
        return true;
    }
    if (route->exchange) {
        DLDevice device;
        return dlpack_device(place, &device) &&
               route->exchange->current_work_stream(device.device_type, device.device_id,
                                                    &context->stream) == 0;
    }
    if (!route->stream)
        return true;
    PyObject *stream = call_with(route->stream, operand->object);
    context->stream = stream ? PyLong_AsVoidPtr(stream) : NULL;
    Py_XDECREF(stream);
    return !PyErr_Occurred();
}

bool operand_settle(const py_operand *operand, const oar_context *context) {
    if (operand->route->reader != READ_CAPSULE || on_cpu(context->place))
        return true;
    PyThreadState *resumer = PyEval_SaveThread();
    oar_status status = oar_synchronize(context);
    PyEval_RestoreThread(resumer);
    return succeeded(status);
}
