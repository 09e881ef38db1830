// Arguments that are not tensors: numbers, lists of them, text and dtypes.
#include "binding.h"

#include "core/float_mode.h"

static bool read_integer(const py_frame *frame, PyObject *object, int64_t *value) {
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow)
        return frame_fail(frame, PyExc_ValueError,
                          "is %S, which does not fit in 64 bits with its sign", object);
    if (*value == -1 && PyErr_Occurred())
        return frame_fail_type(frame, "an integer", object);
    if (PyLong_Check(object))
        return true;
    // A Paddle tensor of floats passes for an integer, and drops its fraction.
    const double real = PyFloat_AsDouble(object);
    PyErr_Clear();
    return real == -1.0 || real == (double)*value ||
           frame_fail(frame, PyExc_TypeError, "must be an integer, and has a fraction");
}

static bool read_real(const py_frame *frame, PyObject *object, double *value) {
    if (!PyFloat_Check(object) && !PyLong_Check(object) && !number_check_no_gradient(frame, object))
        return false;
    OAR_STANDARD_FLOATS(); // or widening a subnormal of NumPy's might flush it
    *value = PyFloat_AsDouble(object);
    if (*value != -1.0 || !PyErr_Occurred())
        return true;
    if (!PyErr_ExceptionMatches(PyExc_OverflowError))
        return frame_fail_type(frame, "a number", object);
    PyErr_Clear();
    return frame_fail(frame, PyExc_ValueError, "is too large for a float");
}

static bool read_flag(const py_frame *frame, PyObject *object, int64_t *value) {
    bool number = PyBool_Check(object) || (PyNumber_Check(object) && !PyFloat_Check(object));
    *value = number ? PyObject_IsTrue(object) : -1;
    return *value >= 0 || frame_fail_type(frame, "a bool", object);
}

static bool read_text(const py_frame *frame, PyObject *object, const char **text) {
    Py_ssize_t length;
    if (!PyUnicode_Check(object))
        return frame_fail_type(frame, "a str", object);
    *text = PyUnicode_AsUTF8AndSize(object, &length);
    if (!*text)
        return frame_blame(frame);
    return strlen(*text) == (size_t)length ||
           frame_fail(frame, PyExc_ValueError, "holds a null character");
}

static bool read_dtype(py_frame *frame, PyObject *object, int64_t *value) {
    static PyObject *known; // dtypes and their names, so it stays small
    if (!known && !(known = PyDict_New()))
        return false;
    PyObject *code = PyDict_GetItem(known, object);
    if (!code) {
        code = frame_hold(frame, package_call("oarlock._frameworks", "dtype_code", "(O)", object));
        if (!code || PyDict_SetItem(known, object, code) < 0)
            return frame_blame(frame);
    }
    *value = PyLong_AsLongLong(code);
    return true;
}

// A 0-d array passes for a sequence, but has no length.
static bool has_items(PyObject *object) {
    if (PyLong_CheckExact(object) || PyUnicode_Check(object) || PyBytes_Check(object) ||
        !PySequence_Check(object))
        return false;
    if (PySequence_Size(object) >= 0)
        return true;
    PyErr_Clear();
    return false;
}

static bool read_list(py_frame *frame, PyObject *object, oar_arg *arg) {
    bool many = PyTuple_CheckExact(object) || has_items(object);
    Py_ssize_t count = many ? PySequence_Size(object) : 1;
    if (count > INT32_MAX)
        return frame_fail(frame, PyExc_ValueError, "has %zd items; the most is %d", count,
                          INT32_MAX);
    if (count > frame->most_items) {
        count = frame->most_items;
        frame->sampled = frame->argument;
    }
    _Static_assert(sizeof(int64_t) == sizeof(double), "one buffer serves both kinds of list");
    void *values = frame_allocate(frame, (size_t)count * sizeof(int64_t));
    bool good = values != NULL;
    for (Py_ssize_t i = 0; good && i < count; i++) {
        frame->item = many ? i : -1;
        PyObject *item = many ? PySequence_GetItem(object, i) : Py_NewRef(object);
        good = item && (arg->kind == OAR_ARG_INTS ? read_integer(frame, item, (int64_t *)values + i)
                                                  : read_real(frame, item, (double *)values + i));
        Py_XDECREF(item);
    }
    frame->item = -1;
    *arg = arg->kind == OAR_ARG_INTS ? oar_arg_ints(values, (int32_t)count)
                                     : oar_arg_floats(values, (int32_t)count);
    return good;
}

bool value_read(py_frame *frame, oar_arg_kind kind, PyObject *object, oar_arg *arg) {
    *arg = oar_arg_make(kind, 0, 0);
    switch (kind) {
    case OAR_ARG_BOOL: return read_flag(frame, object, &arg->integer);
    case OAR_ARG_INT: return read_integer(frame, object, &arg->integer);
    case OAR_ARG_FLOAT: return read_real(frame, object, &arg->real);
    case OAR_ARG_DTYPE: return read_dtype(frame, object, &arg->integer);
    case OAR_ARG_TEXT: return read_text(frame, object, &arg->text);
    case OAR_ARG_INTS:
    case OAR_ARG_FLOATS: return read_list(frame, object, arg);
    default: return frame_fail(frame, PyExc_TypeError, "is of a kind that Python cannot pass");
    }
}

static PyObject *real_tuple(const double *values, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *value = PyFloat_FromDouble(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

PyObject *value_to_python(const oar_arg *arg) {
    switch (arg->kind) {
    case OAR_ARG_BOOL: return PyBool_FromLong(arg->integer != 0);
    case OAR_ARG_INT: return PyLong_FromLongLong(arg->integer);
    case OAR_ARG_FLOAT: return PyFloat_FromDouble(arg->real);
    case OAR_ARG_DTYPE: return PyUnicode_FromString(oar_dtype_name((oar_dtype)arg->integer));
    case OAR_ARG_TEXT: return PyUnicode_FromString(arg->text);
    case OAR_ARG_INTS: return integer_tuple(arg->integers, arg->count);
    case OAR_ARG_FLOATS: return real_tuple(arg->reals, arg->count);
    default: return Py_NewRef(Py_None);
    }
}
