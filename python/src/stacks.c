// Calls that trim the outputs with OAR_PARAM_STACKED, whose items lie along the first axis. The
// last such output holds counts: the sum of its item i is the number of rows in use in the others'
// item i.
#include "binding.h"

// On the CPU a framework's slice takes longer than a copy, for inputs of up to 32,768 boxes.
enum { MOST_COPIED_ELEMENTS = 4 * 32768 };

static int counter_of(const py_signature *signature) {
    return 31 - __builtin_clz(signature->stacked);
}

static oar_tensor item_of(const oar_tensor *whole, int64_t item) {
    oar_tensor one = oar_tensor_view(whole->data, whole->dtype, whole->rank - 1, whole->shape + 1);
    one.place = whole->place;
    one.offset = whole->offset + item * oar_tensor_bytes(&one);
    return one;
}

// Held by the frame.
static PyObject *trim_item(py_call *call, const py_output *output, int64_t item, int64_t rows) {
    py_frame *frame = &call->frame;
    const oar_tensor view = item_of(&output->view, item);
    PyObject *whole = NULL;
    // A framework that adopts results may need each to be aligned, so it gets copies.
    if (output->created && !call->first.route->adopt) {
        PyObject *key = frame_hold(frame, PyLong_FromLongLong(item));
        whole = key ? frame_hold(frame, PyObject_GetItem(output->created, key)) : NULL;
        if (!whole)
            return NULL;
    }
    return frame_hold(frame, result_trim(call, &view, whole, rows));
}

static PyObject *split(py_call *call, int position, const oar_tensor *counts, bool is_counter) {
    PyObject *list = frame_hold(&call->frame, PyList_New((Py_ssize_t)counts->shape[0]));
    for (int64_t item = 0; list && item < counts->shape[0]; item++) {
        const oar_tensor own = item_of(counts, item);
        int64_t rows = own.shape[0];
        if (!is_counter && !sum_counts(call, &own, &rows))
            return NULL;
        PyObject *trimmed = trim_item(call, &call->outputs[position], item, rows);
        PyObject *result = trimmed ? result_finish(call, trimmed) : NULL;
        if (!result || PyList_SetItem(list, (Py_ssize_t)item, result) < 0)
            return NULL;
    }
    return Py_XNewRef(list);
}

static PyObject *collect_lists(py_call *call, int counter, bool with_counts) {
    const py_signature *signature = call->signature;
    oar_tensor counts = call->outputs[counter].view;
    PyObject *results =
        counts_fetch(call, &counts) ? PyTuple_New(signature->op->output_count) : NULL;
    for (int i = 0; results && i < signature->op->output_count; i++) {
        PyObject *result;
        if (!(signature->stacked >> i & 1))
            result = result_finish(call, call->outputs[i].created);
        else if (i == counter && !with_counts)
            result = Py_NewRef(Py_None);
        else
            result = split(call, i, &counts, i == counter);
        if (!result || PyTuple_SetItem(results, i, result) < 0)
            Py_CLEAR(results);
    }
    return results;
}

PyObject *call_to_lists(const py_signature *signature, bool with_counts, PyObject *const *args,
                        Py_ssize_t count) {
    py_call call;
    PyObject *result = NULL;
    const bool open = call_open(&call, signature, args, count, NULL);
    if (call.diverter || call.watcher) {
        PyErr_Clear();
        result = Py_NewRef(Py_None);
    } else if (open) {
        const int counter = counter_of(signature);
        call.scratch = call.elements <= MOST_COPIED_ELEMENTS ? signature->stacked : 1U << counter;
        call.skips_padding = true;
        if (call_execute(&call))
            result = collect_lists(&call, counter, with_counts);
    }
    frame_close(&call.frame);
    return result;
}

// For result_finish, and held by the frame.
static PyObject *cut_items(py_call *call, oar_tensor source, int64_t rows) {
    source.shape[1] = rows;
    oar_tensor target = oar_tensor_view(NULL, source.dtype, source.rank, source.shape);
    target.place = source.place;
    PyObject *cut = frame_hold(&call->frame, result_create(&call->frame, &call->first, &target));
    const oar_context context = {.place = call->context.place, .stream = call->context.stream};
    return cut && succeeded(oar_tensor_copy(&context, &source, &target)) ? cut : NULL;
}

static PyObject *collect_longest(py_call *call, int counter) {
    oar_tensor counts = call->outputs[counter].view;
    if (!counts_fetch(call, &counts))
        return NULL;
    int64_t longest = 0;
    for (int64_t item = 0, rows; item < counts.shape[0]; item++) {
        const oar_tensor own = item_of(&counts, item);
        if (!sum_counts(call, &own, &rows))
            return NULL;
        longest = rows > longest ? rows : longest;
    }
    PyObject *results = PyTuple_New(call->signature->op->output_count);
    for (int i = 0; results && i < call->signature->op->output_count; i++) {
        const py_output *output = &call->outputs[i];
        PyObject *cut =
            call->scratch >> i & 1 ? cut_items(call, output->view, longest) : output->created;
        PyObject *result = cut ? result_finish(call, cut) : NULL;
        if (!result || PyTuple_SetItem(results, i, result) < 0)
            Py_CLEAR(results);
    }
    return results;
}

PyObject *call_to_longest(const py_signature *signature, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    py_call call;
    PyObject *result = NULL;
    const bool open = call_open(&call, signature, args, count, keywords);
    const bool diverted = call.diverter || call.watcher;
    if (open && !diverted) {
        const int counter = counter_of(signature);
        call.scratch = signature->stacked & ~(1U << counter);
        call.skips_padding = true;
        if (call_execute(&call))
            result = collect_longest(&call, counter);
    }
    frame_close(&call.frame);
    if (!diverted)
        return result;
    PyErr_Clear();
    return call_run(signature, args, count, keywords);
}
