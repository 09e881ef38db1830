// The memory and references that one call borrows, and its error messages.
#include "binding.h"

enum { ALIGNMENT = 64 };

void frame_open(py_frame *frame, const char *function) {
    frame->function = function;
    frame->argument = "the tensor";
    frame->item = -1;
    frame->most_items = SAMPLED_ITEMS;
    frame->sampled = NULL;
    frame->held = NULL;
    frame->blocks = NULL;
    frame->used = 0;
}

void frame_close(py_frame *frame) {
    for (frame_link *link = frame->held; link; link = link->next)
        Py_DECREF(link->object);
    while (frame->blocks) {
        frame_link *block = frame->blocks;
        frame->blocks = block->next;
        free(block);
    }
}

void *frame_allocate(py_frame *frame, size_t bytes) {
    if (bytes <= sizeof frame->memory - frame->used) {
        void *memory = frame->memory + frame->used;
        frame->used += (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
        return memory;
    }
    frame_link *block = bytes <= PY_SSIZE_T_MAX ? malloc(sizeof *block + ALIGNMENT + bytes) : NULL;
    if (!block)
        return PyErr_Format(PyExc_MemoryError, "%s: cannot allocate %zu bytes", frame->function,
                            bytes);
    block->next = frame->blocks;
    frame->blocks = block;
    char *memory = (char *)(block + 1);
    return memory + (-(uintptr_t)memory & (ALIGNMENT - 1));
}

PyObject *frame_hold(py_frame *frame, PyObject *object) {
    frame_link *link = object ? frame_allocate(frame, sizeof *link) : NULL;
    if (!link) {
        Py_XDECREF(object);
        return NULL;
    }
    *link = (frame_link){frame->held, object};
    frame->held = link;
    return object;
}

bool frame_fail(const py_frame *frame, PyObject *type, const char *format, ...) {
    va_list values;
    va_start(values, format);
    PyObject *text = PyUnicode_FromFormatV(format, values);
    va_end(values);
    if (text && frame->item >= 0)
        PyErr_Format(type, "%s: %s[%zd] %U", frame->function, frame->argument, frame->item, text);
    else if (text)
        PyErr_Format(type, "%s: %s %U", frame->function, frame->argument, text);
    Py_XDECREF(text);
    return false;
}

bool frame_fail_type(const py_frame *frame, const char *expected, PyObject *given) {
    PyErr_Clear();
    PyObject *name = PyType_GetName(Py_TYPE(given));
    if (name)
        frame_fail(frame, PyExc_TypeError, "must be %s, not %U", expected, name);
    Py_XDECREF(name);
    return false;
}

bool frame_blame(const py_frame *frame) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError))
        return false;
    PyObject *raised =
        PyErr_ExceptionMatches(PyExc_ValueError) ? PyExc_ValueError : PyExc_TypeError;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    // PyTorch's C++ errors end in a stack trace of dozens of lines.
    PyObject *text = PyObject_Str(value);
    PyObject *parts =
        text ? PyObject_CallMethod(text, "partition", "s", "\nException raised from ") : NULL;
    if (parts)
        frame_fail(frame, raised, "cannot be used: %S", PyTuple_GetItem(parts, 0));
    Py_XDECREF(parts);
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

PyObject *exception_for(oar_status status) {
    switch (status) {
    case OAR_BAD_VALUE: return PyExc_ValueError;
    case OAR_BAD_TYPE: return PyExc_TypeError;
    case OAR_BAD_INDEX: return PyExc_IndexError;
    case OAR_NOT_FOUND: return PyExc_LookupError;
    case OAR_NO_KERNEL: return PyExc_NotImplementedError;
    case OAR_NO_MEMORY: return PyExc_MemoryError;
    case OAR_PLUGIN_REJECTED: return PyExc_ImportError;
    default: return PyExc_RuntimeError;
    }
}

bool succeeded(oar_status status) {
    if (status == OAR_OK)
        return true;
    // An exception from a framework's allocator says more than the status that it caused.
    if (!PyErr_Occurred())
        PyErr_Format(exception_for(status), "%s", oar_last_error());
    return false;
}
