// NumPy arrays, through NumPy's C API. The API is loaded when the first array is met.
#include "binding.h"

#include "core/float_mode.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

static PyArray_Descr *descriptors[OAR_DTYPE_COUNT];

bool ndarray_start(void) { return PyArray_ImportNumPyAPI() == 0; }

// A borrowed reference.
static PyArray_Descr *descriptor_for(oar_dtype dtype) {
    if (!descriptors[dtype])
        descriptors[dtype] = (PyArray_Descr *)package_call("oarlock._frameworks", "numpy_dtype",
                                                           "(s)", oar_dtype_name(dtype));
    return descriptors[dtype];
}

static bool is_bfloat16(const PyArray_Descr *descriptor) {
    static int known = NPY_NOTYPE; // not -1, which all dtypes of the new interface have
    if (descriptor->type_num != known && PyTypeNum_ISUSERDEF(descriptor->type_num)) {
        PyObject *name = PyType_GetName(descriptor->typeobj);
        if (name && PyUnicode_CompareWithASCIIString(name, "bfloat16") == 0)
            known = descriptor->type_num;
        Py_XDECREF(name);
    }
    return descriptor->type_num == known;
}

static oar_dtype dtype_of(const PyArray_Descr *descriptor) {
    switch (descriptor->type_num) {
    case NPY_BOOL: return OAR_BOOL;
    case NPY_BYTE: return OAR_I8;
    case NPY_UBYTE: return OAR_U8;
    case NPY_SHORT: return OAR_I16;
    case NPY_USHORT: return OAR_U16;
    case NPY_INT: return OAR_I32;
    case NPY_UINT: return OAR_U32;
    case NPY_LONG: return NPY_SIZEOF_LONG == 8 ? OAR_I64 : OAR_I32;
    case NPY_ULONG: return NPY_SIZEOF_LONG == 8 ? OAR_U64 : OAR_U32;
    case NPY_LONGLONG: return OAR_I64;
    case NPY_ULONGLONG: return OAR_U64;
    case NPY_HALF: return OAR_F16;
    case NPY_FLOAT: return OAR_F32;
    case NPY_DOUBLE: return OAR_F64;
    case NPY_CFLOAT: return OAR_C64;
    case NPY_CDOUBLE: return OAR_C128;
    default: return is_bfloat16(descriptor) ? OAR_BF16 : OAR_DTYPE_NONE;
    }
}

// False if a view cannot express the array: it is unaligned, byte-swapped, or steps by parts of
// an element.
static bool fill_view(PyArrayObject *array, oar_dtype dtype, oar_tensor *view) {
    int size = oar_dtype_size(dtype);
    int shift = __builtin_ctz((unsigned)size);
    int alignment = dtype >= OAR_C64 ? size / 2 : size;
    view->data = PyArray_DATA(array);
    view->offset = 0;
    view->place = (oar_place){0, 0};
    view->dtype = dtype;
    view->rank = PyArray_NDIM(array);
    uintptr_t remainders = (uintptr_t)view->data & (uintptr_t)(alignment - 1);
    for (int axis = 0; axis < view->rank; axis++) {
        npy_intp stride = PyArray_STRIDE(array, axis);
        view->shape[axis] = PyArray_DIM(array, axis);
        view->strides[axis] = stride >> shift;
        remainders |= view->shape[axis] > 1 ? (uintptr_t)(stride & (size - 1)) : 0;
    }
    return remainders == 0 && PyArray_ISNOTSWAPPED(array);
}

bool ndarray_read(py_frame *frame, py_operand *operand, bool writing, oar_tensor *view) {
    PyObject *object = operand->object;
    if (!PyArray_Check(object)) {
        if (writing)
            return frame_fail_type(frame, "an array", object);
        object = frame_hold(frame, PyArray_FromScalar(object, NULL));
        if (!object)
            return false;
    }
    PyArrayObject *array = (PyArrayObject *)object;
    oar_dtype dtype = dtype_of(PyArray_DESCR(array));
    if (dtype == OAR_DTYPE_NONE)
        return frame_fail(frame, PyExc_TypeError, "has dtype %S, which oarlock does not support",
                          PyArray_DESCR(array));
    if (PyArray_NDIM(array) > OAR_MAX_RANK)
        return frame_fail(frame, PyExc_ValueError, "has rank %d; the most is %d",
                          PyArray_NDIM(array), OAR_MAX_RANK);
    if (writing && !PyArray_ISWRITEABLE(array))
        return frame_fail(frame, PyExc_ValueError, "is read-only");
    if (fill_view(array, dtype, view))
        return true;

    PyArray_Descr *native = descriptor_for(dtype);
    if (!native)
        return false;
    Py_INCREF((PyObject *)native);
    int wanted = NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY | NPY_ARRAY_ENSUREARRAY;
    operand->standin = frame_hold(frame, PyArray_FromArray(array, native, wanted));
    if (operand->standin)
        fill_view((PyArrayObject *)operand->standin, dtype, view);
    return operand->standin != NULL;
}

bool ndarray_unbox(py_frame *frame, PyObject **object) {
    OAR_STANDARD_FLOATS(); // or widening a subnormal might flush it
    py_route *route;
    if (!route_find(*object, &route) || route->reader != READ_NUMPY)
        return !PyErr_Occurred() || frame_blame(frame);
    const bool whole = PyArray_IsScalar(*object, Integer);
    if (!whole && !PyArray_IsScalar(*object, Floating))
        return true;
    PyObject *number = frame_hold(frame, whole ? PyNumber_Index(*object) : PyNumber_Float(*object));
    if (!number)
        return false;
    // The upper half of uint64 fits no argument, so it stays a tensor.
    int overflow = 0;
    if (whole)
        PyLong_AsLongLongAndOverflow(number, &overflow);
    *object = overflow ? *object : number;
    return true;
}

bool ndarray_write_back(const py_operand *operand) {
    return !operand->standin || PyArray_CopyInto((PyArrayObject *)operand->object,
                                                 (PyArrayObject *)operand->standin) == 0;
}

PyObject *ndarray_create(oar_tensor *view) {
    PyArray_Descr *descriptor = descriptor_for(view->dtype);
    if (!descriptor)
        return NULL;
    npy_intp shape[OAR_MAX_RANK];
    for (int axis = 0; axis < view->rank; axis++)
        shape[axis] = (npy_intp)view->shape[axis];
    Py_INCREF((PyObject *)descriptor);
    PyObject *array =
        PyArray_NewFromDescr(&PyArray_Type, descriptor, view->rank, shape, NULL, NULL, 0, NULL);
    if (array) {
        view->data = PyArray_DATA((PyArrayObject *)array);
        view->offset = 0;
    }
    return array;
}
