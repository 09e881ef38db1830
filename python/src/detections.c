// detect with its results cut to the rows of the image that has most.
#include "binding.h"

enum { COUNTS = 4 }; // the outputs before it are [images, rows, ...]

// For result_finish, and held by the frame.
static PyObject *cut_rows(py_call *call, oar_tensor source, int64_t rows) {
    source.shape[1] = rows;
    oar_tensor target = oar_tensor_view(NULL, source.dtype, source.rank, source.shape);
    target.place = source.place;
    PyObject *cut = frame_hold(&call->frame, result_create(&call->frame, &call->first, &target));
    const oar_context context = {.place = call->context.place, .stream = call->context.stream};
    return cut && succeeded(oar_tensor_copy(&context, &source, &target)) ? cut : NULL;
}

static PyObject *collect_detections(py_call *call) {
    oar_tensor counts = call->outputs[COUNTS].view;
    if (!counts_fetch(call, &counts))
        return NULL;
    const int32_t *count = oar_tensor_data(&counts);
    int64_t rows = 0;
    for (int64_t image = 0; image < counts.shape[0]; image++)
        rows = count[image] > rows ? count[image] : rows;
    PyObject *results = PyTuple_New(COUNTS + 1);
    for (int i = 0; results && i <= COUNTS; i++) {
        const py_output *output = &call->outputs[i];
        PyObject *cut = i == COUNTS ? output->created : cut_rows(call, output->view, rows);
        PyObject *result = cut ? result_finish(call, cut) : NULL;
        if (!result || PyTuple_SetItem(results, i, result) < 0)
            Py_CLEAR(results);
    }
    return results;
}

PyObject *detect_trimmed(PyObject *module, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static py_signature signature;
    const oar_op *op;
    if (!signature.names[signature.out_slot] &&
        !(succeeded(oar_op_find("detect", &op)) && signature_fill(&signature, op)))
        return NULL;
    py_call call;
    PyObject *result = NULL;
    const bool open = call_open(&call, &signature, args, count, keywords);
    const bool diverted = call.diverter || call.watcher;
    if (open && !diverted) {
        call.scratch = (1U << COUNTS) - 1;
        call.skips_padding = true;
        if (call_execute(&call))
            result = collect_detections(&call);
    }
    frame_close(&call.frame);
    if (!diverted)
        return result;
    PyErr_Clear();
    return call_run(&signature, args, count, keywords);
}
