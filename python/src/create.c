// Creates a tensor in the framework of another.
#include "binding.h"

#include <sys/mman.h>

// A large output's time goes into first touching its pages. NumPy asks for huge ones itself.
static void advise_huge_pages(const oar_tensor *view) {
#ifdef MADV_HUGEPAGE
    const uintptr_t huge = (uintptr_t)2 << 20;
    uintptr_t begin = (uintptr_t)oar_tensor_data(view);
    uintptr_t end = begin + (uintptr_t)oar_tensor_bytes(view);
    if (end - begin >= 2 * huge) {
        begin = (begin + huge - 1) & -huge;
        (void)madvise((void *)begin, (end & -huge) - begin, MADV_HUGEPAGE);
    }
#endif
}

// A new reference to the function that makes tensors on `place`.
static PyObject *empty_function(const py_operand *like, oar_place place) {
    py_route *route = like->route;
    if (!route->empty || !oar_place_equal(route->empty_place, place)) {
        PyObject *empty = call_with(route->allocator, like->object);
        if (!empty)
            return NULL;
        PyObject *previous = route->empty;
        route->empty = empty;
        route->empty_place = place;
        Py_XDECREF(previous);
    }
    return Py_NewRef(route->empty);
}

// A new reference to (shape, strides, dtype).
static PyObject *empty_arguments(const py_frame *frame, py_route *route, const oar_tensor *view) {
    uint64_t hash = (uint64_t)oar_tensor_count(view) + (uint64_t)view->dtype * 31 + view->rank;
    py_layout *layout = &route->layouts[hash * 0x9E3779B97F4A7C15 >> 61];
    size_t shape_bytes = (size_t)view->rank * sizeof view->shape[0];
    if (layout->dtype == view->dtype && layout->rank == view->rank &&
        memcmp(layout->shape, view->shape, shape_bytes) == 0)
        return Py_NewRef(layout->arguments);

    PyObject *dtype = PyTuple_GetItem(route->dtypes, view->dtype);
    if (dtype == Py_None)
        return PyErr_Format(PyExc_TypeError, "%s: the result is %s, which the framework lacks",
                            frame->function, oar_dtype_name(view->dtype));
    PyObject *shape = integer_tuple(view->shape, view->rank);
    PyObject *strides = shape ? integer_tuple(view->strides, view->rank) : NULL;
    PyObject *arguments = strides ? PyTuple_Pack(3, shape, strides, dtype) : NULL;
    Py_XDECREF(strides);
    Py_XDECREF(shape);
    if (arguments) {
        Py_XDECREF(layout->arguments);
        layout->arguments = Py_NewRef(arguments);
        layout->dtype = view->dtype;
        layout->rank = view->rank;
        memcpy(layout->shape, view->shape, shape_bytes);
    }
    return arguments;
}

static PyObject *create_with_allocator(py_frame *frame, const py_operand *like, oar_tensor *view) {
    PyObject *empty = empty_function(like, view->place);
    PyObject *arguments = empty ? empty_arguments(frame, like->route, view) : NULL;
    PyObject *created = arguments ? PyObject_CallObject(empty, arguments) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(empty);
    oar_tensor found;
    if (!created || !route_read(frame, like->route, created, true, &found)) {
        Py_XDECREF(created);
        return NULL;
    }
    // A framework's tracing mode may hand out tensors that have none.
    if (!oar_place_equal(found.place, view->place) || (!found.data && oar_tensor_count(view))) {
        Py_DECREF(created);
        return PyErr_Format(PyExc_RuntimeError, "%s: the framework gave no memory on %s",
                            frame->function, oar_place_format(view->place).text);
    }
    view->data = found.data;
    view->offset = found.offset;
    return created;
}

PyObject *result_create(py_frame *frame, const py_operand *like, oar_tensor *view) {
    const py_route *route = like->route;
    if (route->reader == READ_NUMPY)
        return ndarray_create(view);
    PyObject *created = route->torch_shortcut && on_cpu(view->place) ? torch_create(view) : NULL;
    if (!created)
        created = route->allocator ? create_with_allocator(frame, like, view) : tensor_create(view);
    if (created && on_cpu(view->place))
        advise_huge_pages(view);
    return created;
}
