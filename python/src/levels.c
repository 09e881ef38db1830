// distribute_fpn_proposals with a tensor for each level.
#include "binding.h"

enum { ROIS, RESTORE_INDEX, COUNTS };
// On the CPU a framework's slice takes longer than a copy of so many.
enum { MOST_COPIED_BOXES = 32768 };

static oar_tensor level_of(const oar_tensor *whole, int64_t level) {
    oar_tensor one = oar_tensor_view(whole->data, whole->dtype, whole->rank - 1, whole->shape + 1);
    one.place = whole->place;
    one.offset = whole->offset + level * oar_tensor_bytes(&one);
    return one;
}

// Held by the frame, as is the result of the next.
static PyObject *trim_level(py_call *call, const py_output *output, int64_t level, int64_t rows) {
    py_frame *frame = &call->frame;
    const oar_tensor view = level_of(&output->view, level);
    PyObject *whole = NULL;
    if (output->created) {
        PyObject *key = frame_hold(frame, PyLong_FromLongLong(level));
        whole = key ? frame_hold(frame, PyObject_GetItem(output->created, key)) : NULL;
        if (!whole)
            return NULL;
    }
    return frame_hold(frame, result_trim(call, &view, whole, rows));
}

static PyObject *split_levels(py_call *call, int position, const oar_tensor *counts) {
    PyObject *levels = frame_hold(&call->frame, PyList_New((Py_ssize_t)counts->shape[0]));
    for (int64_t level = 0; levels && level < counts->shape[0]; level++) {
        const oar_tensor own = level_of(counts, level);
        int64_t rows = own.shape[0];
        if (position == ROIS && !sum_counts(call, &own, &rows))
            return NULL;
        PyObject *trimmed = trim_level(call, &call->outputs[position], level, rows);
        PyObject *result = trimmed ? result_finish(call, trimmed) : NULL;
        if (!result || PyList_SetItem(levels, (Py_ssize_t)level, result) < 0)
            return NULL;
    }
    return levels;
}

static PyObject *collect_levels(py_call *call, bool with_counts) {
    oar_tensor fetched = call->outputs[COUNTS].view;
    PyObject *rois = counts_fetch(call, &fetched) ? split_levels(call, ROIS, &fetched) : NULL;
    PyObject *counts = rois && with_counts ? split_levels(call, COUNTS, &fetched) : Py_None;
    PyObject *restore_index =
        rois && counts ? result_finish(call, call->outputs[RESTORE_INDEX].created) : NULL;
    return restore_index ? Py_BuildValue("(ONO)", rois, restore_index, counts) : NULL;
}

PyObject *distribute_to_lists(PyObject *module, PyObject *const *args, Py_ssize_t count) {
    static py_signature signature;
    const oar_op *op;
    if (!signature.names[signature.out_slot] &&
        !(succeeded(oar_op_find("distribute_fpn_proposals", &op)) &&
          signature_fill(&signature, op)))
        return NULL;
    py_call call;
    PyObject *result = NULL;
    const bool open = call_open(&call, &signature, args, count, NULL);
    if (call.diverter || call.watcher) {
        PyErr_Clear();
        result = Py_NewRef(Py_None);
    } else if (open) {
        const bool few = oar_tensor_count(call.args[0].tensor) <= 4 * (int64_t)MOST_COPIED_BOXES;
        call.scratch = (uint32_t)few << ROIS | 1U << COUNTS;
        call.skips_padding = true;
        if (call_execute(&call))
            result = collect_levels(&call, args[count - 1] != Py_None);
    }
    frame_close(&call.frame);
    return result;
}
