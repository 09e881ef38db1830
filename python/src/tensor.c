// oarlock.Tensor: memory on any device, in the order of that device's default stream.
#include "binding.h"

typedef struct py_tensor {
    PyObject header;
    py_storage *storage;
    oar_tensor view;
} py_tensor;

PyTypeObject *tensor_type;

const oar_tensor *tensor_view(PyObject *object) { return &((py_tensor *)object)->view; }

static py_storage *storage_of(PyObject *object) { return ((py_tensor *)object)->storage; }

static PyObject *view_of(py_storage *storage, const oar_tensor *view) {
    py_tensor *self = (py_tensor *)PyType_GenericAlloc(tensor_type, 0);
    if (self) {
        self->storage = storage_share(storage);
        self->view = *view;
    }
    return (PyObject *)self;
}

PyObject *tensor_create(oar_tensor *view) {
    py_storage *storage = storage_create(view);
    if (!storage)
        return NULL;
    *view = storage->whole;
    PyObject *tensor = view_of(storage, view);
    storage_release(storage);
    return tensor;
}

static void destroy(PyObject *self) {
    storage_release(storage_of(self));
    PyObject_Free(self);
    Py_DECREF((PyObject *)tensor_type);
}

// Copies

// Later work on `waiting` comes after the work queued on `working`. Needs no GIL.
static oar_status order_streams(oar_place place, void *working, void *waiting) {
    if (working == waiting)
        return OAR_OK;
    void *event;
    oar_status status = oar_event_record(&(oar_context){.place = place, .stream = working}, &event);
    if (status != OAR_OK)
        return status;
    status = oar_event_wait(&(oar_context){.place = place, .stream = waiting}, event);
    oar_event_destroy(place, event);
    return status;
}

// `context` is the source's. The target is on its device's default stream.
static bool copy_into(const oar_context *context, const oar_tensor *source,
                      const oar_tensor *target) {
    PyThreadState *resumer = PyEval_SaveThread();
    oar_status status;
    if (on_cpu(source->place)) {
        status = oar_tensor_copy(&(oar_context){.place = target->place}, source, target);
    } else if (oar_place_equal(source->place, target->place)) {
        status = order_streams(target->place, NULL, context->stream);
        status = status == OAR_OK ? oar_tensor_copy(context, source, target) : status;
        status = status == OAR_OK ? order_streams(target->place, context->stream, NULL) : status;
    } else {
        status = oar_tensor_copy(context, source, target);
        status = status == OAR_OK ? oar_synchronize(context) : status;
    }
    PyEval_RestoreThread(resumer);
    return succeeded(status);
}

PyObject *tensor_copy(PyObject *object, oar_place place) {
    py_frame frame;
    py_operand operand;
    oar_tensor source;
    oar_context context;
    PyObject *copy = NULL;
    frame_open(&frame, "to");
    if (operand_read(&frame, object, false, &operand, &source) &&
        operand_check_no_gradient(&frame, &operand) && operand_check_not_traced(&frame, &operand) &&
        operand_context(&operand, source.place, &context)) {
        oar_tensor target = source;
        target.place = place;
        copy = tensor_create(&target);
        if (copy && !(copy_into(&context, &source, &target) && operand_settle(&operand, &context)))
            Py_CLEAR(copy);
    }
    frame_close(&frame);
    return copy;
}

static PyObject *to_numpy(PyObject *self, PyObject *unused) {
    const oar_tensor *source = tensor_view(self);
    oar_tensor target = oar_tensor_view(NULL, source->dtype, source->rank, source->shape);
    PyObject *array = ndarray_start() ? ndarray_create(&target) : NULL;
    if (array && !copy_into(&(oar_context){.place = source->place}, source, &target))
        Py_CLEAR(array);
    return array;
}

// NumPy casts the result to `dtype` itself.
static PyObject *to_array(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"dtype", "copy", NULL};
    PyObject *dtype = NULL, *copy = NULL;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|OO:__array__", names, &dtype, &copy))
        return NULL;
    if (copy == Py_False)
        return PyErr_Format(PyExc_ValueError, "only from_dlpack shares an oarlock.Tensor's memory");
    return to_numpy(self, NULL);
}

static PyObject *get_place(PyObject *self, void *unused) {
    return PyUnicode_FromString(oar_place_format(tensor_view(self)->place).text);
}

static PyObject *reduce(PyObject *self, PyObject *unused) {
    PyObject *array = to_numpy(self, unused);
    PyObject *to = array ? PyObject_GetAttrString(PyType_GetModule(tensor_type), "to") : NULL;
    PyObject *result = to ? Py_BuildValue("(O(ON))", to, array, get_place(self, NULL)) : NULL;
    Py_XDECREF(to);
    Py_XDECREF(array);
    return result;
}

// DLPack

static PyObject *get_dlpack_device(PyObject *self, PyObject *unused) {
    DLDevice device;
    if (!dlpack_device(tensor_view(self)->place, &device))
        return NULL;
    return Py_BuildValue("(ii)", (int)device.device_type, device.device_id);
}

static bool hand_to_stream(oar_place place, PyObject *stream) {
    if (stream == Py_None || on_cpu(place))
        return true;
    long long handle = PyLong_AsLongLong(stream);
    if (handle == -1) // the consumer asks for no ordering
        return !PyErr_Occurred();
    // In the protocol 0 and 1 name the default stream.
    return succeeded(order_streams(place, NULL, handle > 1 ? (void *)(uintptr_t)handle : NULL));
}

// The protocol asks for a BufferError where the consumer's device is out of reach.
static bool find_target(int device_type, int device_id, oar_place *place) {
    if (dlpack_place(device_type, device_id, place))
        return true;
    PyErr_Format(PyExc_BufferError, "%s", oar_last_error());
    return false;
}

static PyObject *to_dlpack(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    PyObject *stream = Py_None, *version = Py_None, *device = Py_None, *copy = Py_None;
    int major = 0, minor, device_type, device_id;
    oar_place place = tensor_view(self)->place;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$OOOO:__dlpack__", names, &stream, &version,
                                     &device, &copy) ||
        (version != Py_None && !PyArg_Parse(version, "(ii)", &major, &minor)) ||
        (device != Py_None && (!PyArg_Parse(device, "(ii)", &device_type, &device_id) ||
                               !find_target(device_type, device_id, &place))))
        return NULL;
    bool copying = copy == Py_True || !oar_place_equal(place, tensor_view(self)->place);
    if (copying && copy == Py_False)
        return PyErr_Format(PyExc_BufferError, "moving to %s takes a copy, but copy is False",
                            oar_place_format(place).text);
    PyObject *source = copying ? tensor_copy(self, place) : Py_NewRef(self);
    PyObject *capsule =
        source && hand_to_stream(place, stream)
            ? dlpack_export(storage_of(source), tensor_view(source), major >= 1, copying)
            : NULL;
    Py_XDECREF(source);
    return capsule;
}

// Views

static bool append_slice(oar_tensor *view, const oar_tensor *base, int axis, PyObject *slice) {
    Py_ssize_t start = 0, stop = PY_SSIZE_T_MAX, step = 1;
    if (slice && PySlice_Unpack(slice, &start, &stop, &step) < 0)
        return false;
    Py_ssize_t extent = PySlice_AdjustIndices((Py_ssize_t)base->shape[axis], &start, &stop, step);
    if (extent > 0)
        view->offset += start * base->strides[axis] * oar_dtype_size(base->dtype);
    view->shape[view->rank] = extent;
    view->strides[view->rank++] = base->strides[axis] * (extent > 1 ? step : 1);
    return true;
}

static bool pick_index(oar_tensor *view, const oar_tensor *base, int axis, PyObject *item) {
    Py_ssize_t index = PyNumber_AsSsize_t(item, PyExc_IndexError);
    if (index == -1 && PyErr_Occurred())
        return false;
    int64_t extent = base->shape[axis];
    if (index < -extent || index >= extent) {
        PyErr_Format(PyExc_IndexError, "index %zd is out of range for axis %d of extent %lld",
                     index, axis, (long long)extent);
        return false;
    }
    view->offset +=
        (index < 0 ? index + extent : index) * base->strides[axis] * oar_dtype_size(base->dtype);
    return true;
}

static PyObject *subscript(PyObject *self, PyObject *key) {
    const oar_tensor *base = tensor_view(self);
    Py_ssize_t count = PyTuple_Check(key) ? PyTuple_Size(key) : 1;
    if (count > base->rank)
        return PyErr_Format(PyExc_IndexError, "%zd indices for a tensor of rank %d", count,
                            base->rank);
    oar_tensor view = *base;
    view.rank = 0;
    for (int axis = 0; axis < base->rank; axis++) {
        PyObject *item = axis >= count        ? NULL
                         : PyTuple_Check(key) ? PyTuple_GetItem(key, axis)
                                              : key;
        if (!(!item || PySlice_Check(item) ? append_slice(&view, base, axis, item)
                                           : pick_index(&view, base, axis, item)))
            return NULL;
    }
    return view_of(storage_of(self), &view);
}

static Py_ssize_t length(PyObject *self) {
    if (tensor_view(self)->rank > 0)
        return (Py_ssize_t)tensor_view(self)->shape[0];
    PyErr_SetString(PyExc_TypeError, "a tensor of rank 0 has no length");
    return -1;
}

// `first` counts elements from the start of `memory`.
static bool stays_within(const oar_tensor *view, int64_t first, const oar_tensor *memory) {
    int64_t ends[2] = {first, first}, count = 1, reach;
    bool overflow = false;
    for (int axis = 0; axis < view->rank; axis++) {
        if (view->shape[axis] < 0)
            return false;
        int64_t *end = &ends[view->strides[axis] > 0];
        overflow |= __builtin_mul_overflow(view->shape[axis] - 1, view->strides[axis], &reach) ||
                    __builtin_add_overflow(*end, reach, end);
        overflow |= __builtin_mul_overflow(count, view->shape[axis], &count);
    }
    int64_t limit = oar_tensor_count(memory);
    return !overflow && first >= 0 && first <= limit &&
           (count == 0 || (ends[0] >= 0 && ends[1] < limit));
}

static PyObject *strided_view(py_frame *frame, PyObject *self, PyObject *shape, PyObject *strides,
                              int64_t offset) {
    oar_arg extents, steps;
    frame->argument = "shape";
    if (!value_read(frame, OAR_ARG_INTS, shape, &extents))
        return NULL;
    frame->argument = "strides";
    if (!value_read(frame, OAR_ARG_INTS, strides, &steps))
        return NULL;
    if (extents.count != steps.count || extents.count > OAR_MAX_RANK)
        return PyErr_Format(PyExc_ValueError,
                            "as_strided: shape and strides must have one length, at most %d",
                            OAR_MAX_RANK);
    oar_tensor view = *tensor_view(self);
    view.rank = extents.count;
    memcpy(view.shape, extents.integers, (size_t)view.rank * sizeof(int64_t));
    memcpy(view.strides, steps.integers, (size_t)view.rank * sizeof(int64_t));
    const oar_tensor *memory = &storage_of(self)->whole;
    int shift = __builtin_ctz((unsigned)oar_dtype_size(view.dtype));
    int64_t first;
    if (__builtin_add_overflow((view.offset - memory->offset) >> shift, offset, &first) ||
        !stays_within(&view, first, memory))
        return PyErr_Format(PyExc_ValueError,
                            "as_strided: shape %S, strides %S and offset %lld leave the memory",
                            shape, strides, (long long)offset);
    view.offset = memory->offset + (first << shift);
    return view_of(storage_of(self), &view);
}

static PyObject *as_strided(PyObject *self, PyObject *args, PyObject *keywords) {
    static char *names[] = {"shape", "strides", "offset", NULL};
    PyObject *shape, *strides;
    long long offset = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "OO|L:as_strided", names, &shape, &strides,
                                     &offset))
        return NULL;
    py_frame frame;
    frame_open(&frame, "as_strided");
    PyObject *view = strided_view(&frame, self, shape, strides, offset);
    frame_close(&frame);
    return view;
}

// The type

static PyObject *get_shape(PyObject *self, void *unused) {
    return integer_tuple(tensor_view(self)->shape, tensor_view(self)->rank);
}

static PyObject *get_strides(PyObject *self, void *unused) {
    return integer_tuple(tensor_view(self)->strides, tensor_view(self)->rank);
}

static PyObject *get_ndim(PyObject *self, void *unused) {
    return PyLong_FromLong(tensor_view(self)->rank);
}

static PyObject *get_dtype(PyObject *self, void *unused) {
    return PyUnicode_FromString(oar_dtype_name(tensor_view(self)->dtype));
}

static PyObject *represent(PyObject *self) {
    const oar_tensor *view = tensor_view(self);
    PyObject *shape = get_shape(self, NULL);
    PyObject *text =
        shape
            ? PyUnicode_FromFormat("oarlock.Tensor(shape=%S, dtype='%s', place='%s')", shape,
                                   oar_dtype_name(view->dtype), oar_place_format(view->place).text)
            : NULL;
    Py_XDECREF(shape);
    return text;
}

static PyGetSetDef properties[] = {
    {"shape", get_shape, NULL, "The extent of each axis.", NULL},
    {"strides", get_strides, NULL, "The step along each axis, in elements.", NULL},
    {"ndim", get_ndim, NULL, "The number of axes.", NULL},
    {"dtype", get_dtype, NULL, "NumPy's name for the elements' type.", NULL},
    {"place", get_place, NULL, "The device, such as 'opencl:0'.", NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

static PyMethodDef methods[] = {
    {"numpy", to_numpy, METH_NOARGS,
     "numpy($self, /)\n--\n\nWaits for the device, and returns a copy as a NumPy array."},
    {"as_strided", AS_METHOD(as_strided), METH_VARARGS | METH_KEYWORDS,
     "as_strided($self, /, shape, strides, offset=0)\n--\n\n"
     "A view of the same memory, starting `offset` elements after this tensor's first."},
    {"__array__", AS_METHOD(to_array), METH_VARARGS | METH_KEYWORDS, NULL},
    {"__dlpack__", AS_METHOD(to_dlpack), METH_VARARGS | METH_KEYWORDS, NULL},
    {"__dlpack_device__", get_dlpack_device, METH_NOARGS, NULL},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool tensor_start(PyObject *module) {
    PyType_Slot slots[] = {
        {Py_tp_doc, "A tensor on any device, made by oarlock.to or by an operator. Integers and\n"
                    "slices index it, giving views."},
        {Py_tp_dealloc, (void *)destroy},
        {Py_tp_repr, (void *)represent},
        {Py_tp_getset, properties},
        {Py_tp_methods, methods},
        {Py_mp_subscript, (void *)subscript},
        {Py_mp_length, (void *)length},
        {0, NULL},
    };
    PyType_Spec spec = {
        "oarlock.Tensor", sizeof(py_tensor), 0,
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION | Py_TPFLAGS_IMMUTABLETYPE, slots};
    tensor_type = (PyTypeObject *)PyType_FromModuleAndSpec(module, &spec, NULL);
    return tensor_type && PyModule_AddType(module, tensor_type) == 0;
}
