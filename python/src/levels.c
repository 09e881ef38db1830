// distribute_fpn_proposals with a new tensor for each level, as a framework's slice takes several
// times as long.
#include "binding.h"

enum { ROIS, RESTORE_INDEX, COUNTS };
// Past this, copying takes longer than slicing.
enum { MOST_BOXES = 32768 };

static oar_tensor level_of(const py_call *call, int position, int64_t level) {
    const oar_tensor *whole = &call->outputs[position].view;
    oar_tensor one = oar_tensor_view(whole->data, whole->dtype, whole->rank - 1, whole->shape + 1);
    one.offset = level * oar_tensor_bytes(&one);
    return one;
}

// The list is held by the frame.
static PyObject *copy_levels(py_call *call, int position) {
    const oar_tensor *whole = &call->outputs[position].view;
    PyObject *levels = frame_hold(&call->frame, PyList_New((Py_ssize_t)whole->shape[0]));
    for (int64_t level = 0; levels && level < whole->shape[0]; level++) {
        const oar_tensor one = level_of(call, position, level);
        const oar_tensor counts = level_of(call, COUNTS, level);
        int64_t rows = one.shape[0];
        if (position == ROIS && !sum_counts(call, &counts, &rows))
            return NULL;
        PyObject *created =
            frame_hold(&call->frame, result_copy_rows(&call->frame, &call->first, &one, rows));
        PyObject *result = created ? result_finish(&call->first, created) : NULL;
        if (!result || PyList_SetItem(levels, (Py_ssize_t)level, result) < 0)
            return NULL;
    }
    return levels;
}

static PyObject *collect_levels(py_call *call, bool with_counts) {
    PyObject *rois = copy_levels(call, ROIS);
    PyObject *counts = rois && with_counts ? copy_levels(call, COUNTS) : Py_None;
    PyObject *restore_index =
        rois && counts ? result_finish(&call->first, call->outputs[RESTORE_INDEX].created) : NULL;
    return restore_index ? Py_BuildValue("(ONO)", rois, restore_index, counts) : NULL;
}

static bool copying_pays(const py_call *call) {
    return !call->diverter && on_cpu(call->context.place) &&
           oar_tensor_count(call->args[0].tensor) <= 4 * (int64_t)MOST_BOXES;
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
    if (open ? !copying_pays(&call) : call.diverter != NULL) {
        PyErr_Clear();
        result = Py_NewRef(Py_None);
    } else if (open) {
        call.scratch = 1U << ROIS | 1U << COUNTS;
        if (call_execute(&call))
            result = collect_levels(&call, args[count - 1] != Py_None);
    }
    frame_close(&call.frame);
    return result;
}
