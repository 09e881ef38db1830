// Creates a call's outputs, and turns them into what Python returns.
#include "binding.h"

// A slice keeps its whole buffer alive. Where that is larger than FREE_BYTES, and than MOST_WASTE
// times the slice, the rows are copied instead.
enum { FREE_BYTES = 64 << 10, MOST_WASTE = 8 };
// From here on a result gets huge pages, without which nonzero of a dense mask takes 3 times as
// long.
enum { MOST_SCRATCH_BYTES = 4 << 20 };
// From here on the call's threads share the copy of a result's rows.
enum { LEAST_SHARED_BYTES = 256 << 10 };

bool output_is_returned(const py_call *call, int position) {
    const py_signature *signature = call->signature;
    const oar_param *param = &signature->op->params[signature->input_count + position];
    return !(call->trimming && param->flags & OAR_PARAM_COUNT_ONLY);
}

static bool is_trimmed(const py_call *call, int position) {
    return call->trimming && call->signature->counter[position] >= 0;
}

bool output_create(py_call *call, int position, oar_tensor *view) {
    // On the CPU, what will be trimmed or dropped starts as scratch memory. Copying a few rows
    // costs less than a framework's slice, and the result does not keep the padding alive.
    const bool copied = is_trimmed(call, position) && oar_tensor_bytes(view) <= MOST_SCRATCH_BYTES;
    if (on_cpu(view->place) &&
        (call->scratch >> position & 1 || copied || !output_is_returned(call, position))) {
        view->data = frame_allocate(&call->frame, (size_t)oar_tensor_bytes(view));
        view->offset = 0;
        return view->data != NULL;
    }
    call->outputs[position].created =
        frame_hold(&call->frame, result_create(&call->frame, &call->first, view));
    return call->outputs[position].created != NULL;
}

// Otherwise they need oar_synchronize, which on a GPU takes microseconds more.
static bool copies_report_faults(oar_place place) {
    oar_kind_info kind;
    return oar_kind_at(place.kind, &kind) && kind.copy_reports;
}

// The one place where a call waits for its device, so the device's faults surface here.
bool counts_fetch(py_call *call, oar_tensor *counts) {
    if (on_cpu(counts->place) && oar_tensor_is_dense(counts))
        return true;
    const oar_tensor source = *counts;
    void *values = frame_allocate(&call->frame, (size_t)oar_tensor_bytes(counts));
    if (!values)
        return false;
    *counts = oar_tensor_view(values, source.dtype, source.rank, source.shape);
    oar_context context = {.place = call->context.place, .stream = call->context.stream};
    PyThreadState *resumer = PyEval_SaveThread();
    oar_status status = oar_tensor_copy(&context, &source, counts);
    if (status == OAR_OK && !(copies_report_faults(source.place) && oar_tensor_count(counts) > 0))
        status = oar_synchronize(&context);
    PyEval_RestoreThread(resumer);
    return succeeded(status);
}

bool sum_counts(py_call *call, const oar_tensor *counts, int64_t *sum) {
    if (!(OAR_DTYPE(counts->dtype) & OAR_DTYPES_INDEX)) {
        PyErr_Format(PyExc_TypeError, "%s: counts must be int32 or int64, not %s",
                     call->frame.function, oar_dtype_name(counts->dtype));
        return false;
    }
    oar_tensor fetched = *counts;
    if (!counts_fetch(call, &fetched))
        return false;
    const void *values = oar_tensor_data(&fetched);
    uint64_t total = 0;
    for (int64_t i = oar_tensor_count(counts); i-- > 0;)
        total += (uint64_t)(counts->dtype == OAR_I32 ? ((const int32_t *)values)[i]
                                                     : ((const int64_t *)values)[i]);
    *sum = (int64_t)total;
    return true;
}

PyObject *result_finish(const py_call *call, PyObject *created) {
    PyObject *adopt = call->first.route->adopt;
    return adopt && Py_IS_TYPE(created, tensor_type)
               ? PyObject_CallFunction(adopt, "OOsK", created, call->first.object,
                                       call->frame.function, (unsigned long long)call->elements)
               : Py_NewRef(created);
}

static bool has_rows(const py_frame *frame, const oar_tensor *view, int64_t rows) {
    if (view->rank > 0 && rows >= 0 && rows <= view->shape[0])
        return true;
    PyErr_Format(PyExc_RuntimeError, "%s: a count of %lld rows does not fit its output",
                 frame->function, (long long)rows);
    return false;
}

static PyObject *copy_rows(py_call *call, oar_tensor source, int64_t rows) {
    source.shape[0] = rows;
    oar_tensor target = source;
    PyObject *created = result_create(&call->frame, &call->first, &target);
    if (!created || oar_tensor_count(&target) == 0)
        return created;
    oar_context context = call->context;
    context.allocator = (oar_allocator){0};
    if (on_cpu(source.place) && oar_tensor_bytes(&source) < LEAST_SHARED_BYTES)
        memcpy(oar_tensor_data(&target), oar_tensor_data(&source),
               (size_t)oar_tensor_bytes(&source));
    else if (!succeeded(oar_tensor_copy_async(&context, &source, &target)))
        Py_CLEAR(created);
    return created;
}

static PyObject *slice_rows(const oar_tensor *view, PyObject *whole, int64_t rows) {
    return rows == view->shape[0] ? Py_NewRef(whole)
                                  : PySequence_GetSlice(whole, 0, (Py_ssize_t)rows);
}

PyObject *result_trim(py_call *call, const oar_tensor *view, PyObject *whole, int64_t rows) {
    if (!has_rows(&call->frame, view, rows))
        return NULL;
    const bool wastes = oar_tensor_bytes(view) > FREE_BYTES && rows < view->shape[0] / MOST_WASTE;
    return !whole || wastes ? copy_rows(call, *view, rows) : slice_rows(view, whole, rows);
}

static PyObject *first_rows(py_call *call, const py_output *output, int64_t rows) {
    if (!output->given.object)
        return result_trim(call, &output->view, output->created, rows);
    return has_rows(&call->frame, &output->view, rows)
               ? slice_rows(&output->view, output->given.object, rows)
               : NULL;
}

// `sums` remembers each output's sum, or holds -1.
static PyObject *collect(py_call *call, int position, int64_t *sums) {
    const py_output *output = &call->outputs[position];
    if (output->given.object && !operand_written(&output->given))
        return NULL;
    PyObject *result = output->given.object ? output->given.object : output->created;
    if (is_trimmed(call, position)) {
        int counter = call->signature->counter[position];
        if (sums[counter] < 0 && !sum_counts(call, &call->outputs[counter].view, &sums[counter]))
            return NULL;
        result = frame_hold(&call->frame, first_rows(call, output, sums[counter]));
        if (!result)
            return NULL;
    }
    return output->given.object ? Py_NewRef(result) : result_finish(call, result);
}

PyObject *outputs_collect(py_call *call) {
    int positions[OAR_MAX_OUTPUTS];
    int64_t sums[OAR_MAX_OUTPUTS];
    int count = 0;
    for (int i = 0; i < call->signature->op->output_count; i++) {
        sums[i] = -1;
        if (output_is_returned(call, i))
            positions[count++] = i;
    }
    if (count == 1)
        return collect(call, positions[0], sums);
    PyObject *results = PyTuple_New(count);
    for (int i = 0; results && i < count; i++) {
        PyObject *result = collect(call, positions[i], sums);
        if (!result || PyTuple_SetItem(results, i, result) < 0)
            Py_CLEAR(results);
    }
    return results;
}
