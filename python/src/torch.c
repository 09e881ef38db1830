// A shortcut for plain CPU tensors through PyTorch's stable C interface, which has all that it
// needs from 2.16. Without it a tiny call is slower than PyTorch's own operators. Whatever it
// declines goes the general way, which also raises the errors.
#include "binding.h"

#include <dlfcn.h>

// As in PyTorch's shim.h files, where a handle is an AtenTensorHandle and 0 is success.
static struct {
    int32_t (*to_python)(void *handle, void *type, void **object);
    int32_t (*release)(void *handle);
    int32_t (*empty)(int64_t rank, const int64_t *shape, const int64_t *strides, int32_t dtype,
                     int32_t device_type, int32_t device_index, void **handle);
    int32_t (*device_type)(void *handle, int32_t *type);
    int32_t (*dtype)(void *handle, int32_t *dtype);
    int32_t (*rank)(void *handle, int64_t *rank);
    int32_t (*shape)(void *handle, int64_t **shape);
    int32_t (*strides)(void *handle, int64_t **strides);
    int32_t (*storage_offset)(void *handle, int64_t *offset);
    int32_t (*readable_data)(void *handle, void **data);
    int32_t (*writable_data)(void *handle, void **data);
    int32_t (*is_negated)(void *handle, bool *negated);
    int32_t (*is_conjugated)(void *handle, bool *conjugated);
    int32_t cpu;
    int32_t dtypes[OAR_DTYPE_COUNT];
} torch;

static bool read_constant(void *library, const char *prefix, const char *name, int32_t *value) {
    char symbol[64];
    (void)snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
    int32_t (*constant)(void) = (int32_t(*)(void))dlsym(library, symbol);
    if (constant)
        *value = constant();
    return constant != NULL;
}

// A handle points to a reference to the tensor, and so does this: the reference is the first field
// of the Python object. Asking PyTorch for a handle would copy it, which costs more than the rest.
static void *handle_of(PyObject *object) { return object + 1; }

// That layout is no part of the stable interface, so it is checked.
static bool handles_are_embedded(void) {
    void *handle, *object = NULL;
    const int64_t one = 1;
    if (torch.empty(1, &one, &one, torch.dtypes[OAR_U8], torch.cpu, -1, &handle))
        return false;
    bool embedded = !torch.to_python(handle, NULL, &object) &&
                    memcmp(handle, handle_of(object), sizeof(void *)) == 0;
    torch.release(handle);
    Py_XDECREF((PyObject *)object);
    return embedded;
}

bool torch_start(const char *path) {
    const struct {
        const char *name;
        void *slot;
    } functions[] = {
        {"torch_tensor_to_pyobject", &torch.to_python},
        {"aoti_torch_delete_tensor_object", &torch.release},
        {"aoti_torch_empty_strided", &torch.empty},
        {"aoti_torch_get_device_type", &torch.device_type},
        {"aoti_torch_get_dtype", &torch.dtype},
        {"aoti_torch_get_dim", &torch.rank},
        {"aoti_torch_get_sizes", &torch.shape},
        {"aoti_torch_get_strides", &torch.strides},
        {"aoti_torch_get_storage_offset", &torch.storage_offset},
        {"torch_get_const_data_ptr", &torch.readable_data},
        {"torch_get_mutable_data_ptr", &torch.writable_data},
        {"torch_is_neg", &torch.is_negated},
        {"torch_is_conj", &torch.is_conjugated},
    };
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    bool complete = library && read_constant(library, "aoti_torch_device_type_", "cpu", &torch.cpu);
    for (size_t i = 0; complete && i < sizeof functions / sizeof functions[0]; i++) {
        void *function = dlsym(library, functions[i].name);
        memcpy(functions[i].slot, &function, sizeof function);
        complete = function != NULL;
    }
    for (oar_dtype dtype = OAR_BOOL; complete && dtype < OAR_DTYPE_COUNT; dtype++)
        complete = read_constant(library, "aoti_torch_dtype_", oar_dtype_name(dtype),
                                 &torch.dtypes[dtype]);
    return complete && handles_are_embedded();
}

bool torch_read(PyObject *object, bool writing, oar_tensor *view) {
    void *handle = handle_of(object);
    int32_t device_type, code;
    int64_t rank, offset, *shape, *strides;
    bool negated, conjugated;
    if (torch.device_type(handle, &device_type) || device_type != torch.cpu ||
        torch.is_negated(handle, &negated) || negated || torch.is_conjugated(handle, &conjugated) ||
        conjugated || torch.dtype(handle, &code) || torch.rank(handle, &rank) ||
        rank > OAR_MAX_RANK || torch.shape(handle, &shape) || torch.strides(handle, &strides) ||
        torch.storage_offset(handle, &offset) ||
        (writing ? torch.writable_data : torch.readable_data)(handle, &view->data))
        return false;
    view->dtype = OAR_DTYPE_COUNT - 1;
    while (view->dtype != OAR_DTYPE_NONE && torch.dtypes[view->dtype] != code)
        view->dtype--;
    view->offset = 0;
    view->place = (oar_place){0, 0};
    view->rank = (int32_t)rank;
    for (int axis = 0; axis < rank; axis++) {
        view->shape[axis] = shape[axis];
        view->strides[axis] = strides[axis];
    }
    uintptr_t storage = (uintptr_t)view->data - (uintptr_t)offset * oar_dtype_size(view->dtype);
    return view->dtype != OAR_DTYPE_NONE && storage != 0;
}

PyObject *torch_create(oar_tensor *view) {
    void *handle, *object;
    if (torch.empty(view->rank, view->shape, view->strides, torch.dtypes[view->dtype], torch.cpu,
                    -1, &handle))
        return NULL;
    view->offset = 0;
    bool failed =
        torch.writable_data(handle, &view->data) || torch.to_python(handle, NULL, &object);
    torch.release(handle);
    return failed ? NULL : object;
}

// Asking PyTorch through Python whether it is tracing would take as long as a tiny call.
static struct {
    bool (*is_included)(uint16_t key);
    const uint8_t *keys;
    Py_ssize_t key_count;
} watch;

bool torch_watch_start(const char *path, PyObject *keys) {
    // c10::impl::tls_is_dispatch_key_included(c10::DispatchKey)
    static const char symbol[] = "_ZN3c104impl28tls_is_dispatch_key_includedENS_11DispatchKeyE";
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    watch.is_included = library ? (bool (*)(uint16_t))dlsym(library, symbol) : NULL;
    watch.keys = (const uint8_t *)PyBytes_AsString(keys);
    watch.key_count = PyBytes_Size(keys);
    return watch.is_included != NULL;
}

bool torch_may_be_watched(void) {
    for (Py_ssize_t i = 0; i < watch.key_count; i++)
        if (watch.is_included(watch.keys[i]))
            return true;
    return false;
}
