// Runs any operator from its descriptor: binds Python's arguments, converts them, and calls.
#include "binding.h"

// Below this many elements a CPU call is shorter than the wait to get the GIL back may be.
enum { TINY_ELEMENTS = 2048 };

static int position_of(const oar_param *params, int count, const char *name) {
    for (int i = 0; name && i < count; i++)
        if (strcmp(params[i].name, name) == 0)
            return i;
    return -1;
}

bool signature_fill(py_signature *signature, const oar_op *op) {
    int inputs = op->param_count - op->output_count;
    const oar_param *outputs = op->params + inputs;
    *signature = (struct py_signature){.op = op, .input_count = inputs};
    while (signature->positional_count < inputs &&
           !(op->params[signature->positional_count].flags & OAR_PARAM_KEYWORD))
        signature->positional_count++;

    for (int i = 0; i < op->output_count; i++) {
        signature->counter[i] = position_of(outputs, op->output_count, outputs[i].counted_by);
        signature->counted |= signature->counter[i] >= 0;
        signature->makes_from_numbers |= (outputs[i].flags & OAR_PARAM_KEY) != 0;
        signature->stacked |= outputs[i].flags & OAR_PARAM_STACKED ? 1U << i : 0;
    }
    int slots = inputs;
    signature->padded_slot = position_of(op->params, inputs, "padded");
    if (signature->counted && signature->padded_slot < 0)
        signature->padded_slot = slots++;
    signature->out_slot = slots;

    for (int slot = 0; slot <= slots; slot++) {
        const char *name = slot < inputs ? op->params[slot].name : slot < slots ? "padded" : "out";
        signature->names[slot] = PyUnicode_InternFromString(name);
        if (!signature->names[slot])
            return false;
    }
    return true;
}

static int slot_of(const py_signature *signature, PyObject *name) {
    for (int slot = 0; slot <= signature->out_slot; slot++)
        if (signature->names[slot] == name)
            return slot;
    for (int slot = 0; slot <= signature->out_slot; slot++)
        if (PyUnicode_Compare(signature->names[slot], name) == 0)
            return slot;
    return -1;
}

static bool bind_slots(const py_signature *signature, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords, PyObject **slots) {
    const char *function = signature->op->name;
    if (count > signature->positional_count) {
        PyErr_Format(PyExc_TypeError, "%s: takes at most %d positional arguments, not %zd",
                     function, signature->positional_count, count);
        return false;
    }
    memset(slots, 0, (size_t)(signature->out_slot + 1) * sizeof *slots);
    for (Py_ssize_t slot = 0; slot < count; slot++)
        slots[slot] = args[slot];
    for (Py_ssize_t i = keywords ? PyTuple_Size(keywords) : 0; i-- > 0;) {
        PyObject *name = PyTuple_GetItem(keywords, i);
        int slot = slot_of(signature, name);
        if (slot < 0 || slots[slot]) {
            PyErr_Format(PyExc_TypeError,
                         slot < 0 ? "%s: has no argument named %R" : "%s: %R is given twice",
                         function, name);
            return false;
        }
        slots[slot] = args[count + i];
    }
    return true;
}

static bool is_given(const PyObject *object) { return object && object != Py_None; }

static bool is_number(PyObject *object) { return PyLong_Check(object) || PyFloat_Check(object); }

static oar_arg_kind kind_of_number(PyObject *number) {
    if (PyBool_Check(number))
        return OAR_ARG_BOOL;
    return PyLong_Check(number) ? OAR_ARG_INT : OAR_ARG_FLOAT;
}

// A tensor of one element, where only a number will do, is an integer or a float as its dtype is.
static bool unbox_item(py_frame *frame, PyObject **object) {
    if (!PyObject_HasAttrString(*object, "item"))
        return true;
    if (!number_check_no_gradient(frame, *object))
        return false;
    *object = frame_hold(frame, PyObject_CallMethod(*object, "item", NULL));
    return *object || frame_blame(frame);
}

static bool read_tensor(py_call *call, PyObject *object, bool writing, py_operand *operand,
                        oar_tensor *view) {
    const bool read = operand_read(&call->frame, object, writing, operand, view);
    if (read ? operand->needs_gradient : operand->route && operand->route->reader == READ_NOTHING)
        call->diverter = operand->route;
    if (!read)
        return false;
    if ((!call->first.object || operand->route != call->first.route) &&
        route_is_watched(operand->route))
        call->watcher = operand->route;
    // Sizes are not checked yet, so the sum may wrap; the call is then refused anyway.
    call->elements += (uint64_t)oar_tensor_count(view);
    if (!call->first.object) {
        call->first = *operand;
        return operand_context(operand, view->place, &call->context);
    }
    // Two frameworks share no stream, so nothing would order their work.
    if (!on_cpu(view->place) && oar_place_equal(view->place, call->context.place) &&
        operand->route->framework != call->first.route->framework)
        return frame_fail(&call->frame, PyExc_TypeError,
                          "is a %S beside a %S; on %s all tensors must be of one framework",
                          operand->route->type, call->first.route->type,
                          oar_place_format(view->place).text);
    return true;
}

// One tensor passes for a list of one.
static bool read_inputs(py_call *call, oar_arg_kind kind, PyObject *object, oar_arg *arg) {
    py_frame *frame = &call->frame;
    PyObject *items = NULL;
    if (kind == OAR_ARG_TENSORS && (PyTuple_Check(object) || PyList_Check(object))) {
        // A list may change, and drop its tensors, while the GIL is released.
        items = frame_hold(frame, PySequence_Tuple(object));
        if (!items)
            return false;
    }
    Py_ssize_t count = items ? PyTuple_Size(items) : 1;
    if (count > INT32_MAX)
        return frame_fail(frame, PyExc_ValueError, "has %zd tensors; the most is %d", count,
                          INT32_MAX);
    oar_tensor *views = frame_allocate(frame, (size_t)count * sizeof *views);
    if (!views)
        return false;
    *arg = kind == OAR_ARG_TENSORS ? oar_arg_tensors(views, (int32_t)count) : oar_arg_tensor(views);
    for (Py_ssize_t i = 0; i < count; i++) {
        py_operand operand;
        frame->item = items ? i : -1;
        if (!read_tensor(call, items ? PyTuple_GetItem(items, i) : object, false, &operand,
                         &views[i]))
            return false;
    }
    frame->item = -1;
    return true;
}

// `out` is a tensor, or has a tensor or None for each result.
static bool read_outputs(py_call *call, PyObject *out) {
    py_frame *frame = &call->frame;
    const py_signature *signature = call->signature;
    int count = signature->op->output_count;
    int returned = 0;
    for (int i = 0; i < count; i++) {
        py_output *output = &call->outputs[i];
        output->given.object = NULL;
        output->created = NULL;
        output->view.data = NULL; // with no dtype, it asks for the output to be created
        output->view.dtype = OAR_DTYPE_NONE;
        call->args[signature->input_count + i] = oar_arg_output(&output->view);
        returned += output_is_returned(call, i);
    }
    call->missing = count;
    if (!is_given(out))
        return true;

    frame->argument = "out";
    bool many = PyTuple_Check(out) || PyList_Check(out);
    PyObject *items = frame_hold(frame, many ? PySequence_Tuple(out) : PyTuple_Pack(1, out));
    if (!items)
        return false;
    if (PyTuple_Size(items) != returned)
        return frame_fail(frame, PyExc_ValueError, "must hold %d tensors, not %zd", returned,
                          PyTuple_Size(items));
    for (int i = 0, next = 0; i < count; i++) {
        py_output *output = &call->outputs[i];
        PyObject *item = output_is_returned(call, i) ? PyTuple_GetItem(items, next++) : NULL;
        if (!is_given(item))
            continue;
        if (!read_tensor(call, item, true, &output->given, &output->view))
            return false;
        call->missing--;
    }
    return true;
}

// A call that has no tensor at all gets its framework and place from the package.
static __attribute__((noinline)) bool read_default_like(py_call *call) {
    static PyObject *like;
    if (!like && !(like = package_call("oarlock._frameworks", "default_like", "()")))
        return false;
    py_operand operand;
    oar_tensor view;
    return read_tensor(call, like, false, &operand, &view);
}

static bool read_arguments(py_call *call, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    const py_signature *signature = call->signature;
    py_frame *frame = &call->frame;
    PyObject **slots = call->slots;
    if (!runtime_discover() || !bind_slots(signature, args, count, keywords, slots))
        return false;

    for (int nth = 0; nth < signature->input_count; nth++) {
        // `like` comes last, but it gives the framework. And if it is a compiler's stand-in, that
        // must be known before a symbolic size is read as a constant.
        const int i = signature->makes_from_numbers ? signature->input_count - 1 - nth : nth;
        const oar_param *param = &signature->op->params[i];
        oar_arg *arg = &call->args[i];
        frame->argument = param->name;
        if ((param->flags & OAR_PARAM_OR_NUMBER) && is_given(slots[i]) && !is_number(slots[i]) &&
            !(param->kind == OAR_ARG_TENSOR ? ndarray_unbox : unbox_item)(frame, &slots[i]))
            return false;
        if (slots[i] == Py_None && (param->flags & OAR_PARAM_OR_NONE)) {
            *arg = oar_arg_int(-1);
        } else if (!is_given(slots[i])) {
            *arg = oar_arg_absent();
            if (!(param->flags & OAR_PARAM_OPTIONAL))
                return frame_fail(frame, PyExc_TypeError, "is required");
        } else if ((param->flags & OAR_PARAM_OR_NUMBER) && is_number(slots[i])) {
            if (!value_read(frame, kind_of_number(slots[i]), slots[i], arg))
                return false;
        } else if ((param->flags & OAR_PARAM_OR_NUMBER) && param->kind == OAR_ARG_TENSOR &&
                   (PyList_CheckExact(slots[i]) || PyTuple_CheckExact(slots[i]) ||
                    PyComplex_CheckExact(slots[i]))) {
            return frame_fail_type(frame, "a tensor or a real number", slots[i]);
        } else if (param->kind == OAR_ARG_TENSOR || param->kind == OAR_ARG_TENSORS) {
            if (!read_inputs(call, param->kind, slots[i], arg))
                return false;
        } else if (!value_read(frame, param->kind, slots[i], arg)) {
            return false;
        }
    }
    if (!call->first.object && !signature->makes_from_numbers) {
        frame->argument = signature->op->params[0].name;
        if (call->args[0].kind != OAR_ARG_TENSORS)
            return frame_fail(frame, PyExc_TypeError,
                              "is a number, and no other input is a tensor");
        return frame_fail(frame, PyExc_ValueError, "is empty; it must hold at least one tensor");
    }

    int slot = signature->padded_slot;
    oar_arg padded = oar_arg_bool(slot < 0);
    frame->argument = "padded";
    if (slot >= 0 && is_given(slots[slot]) &&
        !value_read(frame, OAR_ARG_BOOL, slots[slot], &padded))
        return false;
    call->trimming = !padded.integer;
    call->skips_padding = call->trimming && signature->counted;
    // An operator's own `padded` may default to true, as suits C. In Python it is always opt-in.
    if (slot >= 0 && slot < signature->input_count)
        call->args[slot] = padded;
    return read_outputs(call, slots[signature->out_slot]) &&
           (call->first.object || read_default_like(call));
}

// A very long list takes seconds to read, so the operator is first asked about its beginning.
static __attribute__((noinline)) bool read_in_full(py_call *call, PyObject *const *args,
                                                   Py_ssize_t count, PyObject *keywords) {
    py_frame *frame = &call->frame;
    oar_tensor outputs[OAR_MAX_OUTPUTS];
    const oar_status status = oar_op_infer(call->signature->op, call->args, outputs);
    if (status != OAR_OK) {
        PyErr_Format(exception_for(status), "%s (only the first %d items of %s were read)",
                     oar_last_error(), SAMPLED_ITEMS, frame->sampled);
        return false;
    }
    frame->most_items = INT32_MAX;
    return read_arguments(call, args, count, keywords);
}

bool call_open(py_call *call, const py_signature *signature, PyObject *const *args,
               Py_ssize_t count, PyObject *keywords) {
    call->signature = signature;
    call->first.object = NULL;
    call->diverter = call->watcher = NULL;
    call->elements = 0;
    call->scratch = 0;
    call->resumer = NULL;
    frame_open(&call->frame, signature->op->name);
    return read_arguments(call, args, count, keywords) &&
           (!call->frame.sampled || read_in_full(call, args, count, keywords));
}

// The GIL is kept until the last output exists, so that it changes hands once at most.
static void release_gil_when_ready(py_call *call) {
    if (call->missing == 0 && (call->elements > TINY_ELEMENTS || !on_cpu(call->context.place)))
        call->resumer = PyEval_SaveThread();
}

static oar_status create_output(void *user, int32_t position, oar_tensor *view) {
    py_call *call = user;
    if (!output_create(call, position, view))
        return OAR_NO_MEMORY;
    call->elements += (uint64_t)oar_tensor_count(view);
    call->missing--;
    release_gil_when_ready(call);
    return OAR_OK;
}

static void *borrow_workspace(void *user, size_t bytes) {
    py_call *call = user;
    if (call->resumer)
        PyEval_RestoreThread(call->resumer);
    oar_tensor view = {.place = call->context.place};
    oar_tensor_set_shape(&view, OAR_U8, 1, &(int64_t){(int64_t)bytes});
    bool made = !PyErr_Occurred() &&
                frame_hold(&call->frame, result_create(&call->frame, &call->first, &view));
    if (call->resumer)
        call->resumer = PyEval_SaveThread();
    return made ? oar_tensor_data(&view) : NULL;
}

// The frame gives it back when the call ends.
static void keep_workspace(void *user, void *memory) {}

bool call_execute(py_call *call) {
    call->context.outputs = (oar_output_factory){create_output, call};
    if (call->first.route->lends_workspace && !on_cpu(call->context.place))
        call->context.allocator = (oar_allocator){borrow_workspace, keep_workspace, call};
    release_gil_when_ready(call);
    oar_status status = (call->skips_padding ? oar_op_call_trimmed : oar_op_call)(
        call->signature->op, &call->context, call->args);
    if (call->resumer)
        PyEval_RestoreThread(call->resumer);
    call->resumer = NULL;
    if (status == OAR_OK && call->context.allocator.allocate)
        PyErr_Clear(); // a kernel may have made do without memory that it was refused
    // A framework that adopts the results waits for them itself.
    return runtime_warn() && succeeded(status) &&
           (call->first.route->adopt || operand_settle(&call->first, &call->context));
}

// If inference fails, so will the call, with the same message.
static __attribute__((noinline)) bool may_return_floats(const py_call *call) {
    const oar_op *op = call->signature->op;
    oar_tensor outputs[OAR_MAX_OUTPUTS];
    bool floats = false;
    if (oar_op_infer(op, call->args, outputs) == OAR_OK)
        for (int i = 0; i < op->output_count; i++)
            floats |= outputs[i].dtype >= OAR_F16;
    return floats;
}

// A None is left out where it means the default.
static PyObject *given_by_name(py_call *call) {
    const py_signature *signature = call->signature;
    PyObject *given = frame_hold(&call->frame, PyDict_New());
    for (int slot = 0; given && slot <= signature->out_slot; slot++) {
        PyObject *value = call->slots[slot];
        if (value == Py_None && slot < signature->input_count &&
            (signature->op->params[slot].flags & OAR_PARAM_OR_NONE))
            value = frame_hold(&call->frame, PyLong_FromLong(-1));
        if (is_given(value) && PyDict_SetItem(given, signature->names[slot], value) < 0)
            return NULL;
    }
    return given;
}

// A call for its framework to record or trace. That makes further calls, so it waits until this
// one's frame has left the stack.
typedef struct diversion {
    const py_route *route;
    PyObject *given; // a new reference
} diversion;

static diversion divert(py_call *call, const py_route *route) {
    PyErr_Clear();
    return (diversion){route, Py_XNewRef(given_by_name(call))};
}

// After a TypeError, which stands unless the framework offers other arguments.
static PyObject *retry(py_call *call) {
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyObject *given = given_by_name(call);
    PyObject *amended = frame_hold(
        &call->frame,
        given ? PyObject_CallFunctionObjArgs(call->first.route->amend, given, NULL) : NULL);
    if (!is_given(amended)) {
        PyErr_Restore(type, value, traceback);
        return NULL;
    }
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return package_call("oarlock._descriptors", "run", "(sO)", call->frame.function, amended);
}

static __attribute__((noinline)) PyObject *run_or_divert(const py_signature *signature,
                                                         PyObject *const *args, Py_ssize_t count,
                                                         PyObject *keywords, diversion *diverted) {
    py_call call;
    PyObject *result = NULL;
    const bool open = call_open(&call, signature, args, count, keywords);
    if (open && call.watcher)
        *diverted = divert(&call, call.watcher);
    else if (call.diverter &&
             (open ? may_return_floats(&call) : call.diverter->reader == READ_NOTHING))
        *diverted = divert(&call, call.diverter);
    else if (open && call_execute(&call))
        result = outputs_collect(&call);
    else if (open && call.first.route->amend && PyErr_ExceptionMatches(PyExc_TypeError))
        result = retry(&call);
    frame_close(&call.frame);
    return result;
}

PyObject *call_run(const py_signature *signature, PyObject *const *args, Py_ssize_t count,
                   PyObject *keywords) {
    diversion diverted = {NULL, NULL};
    PyObject *result = run_or_divert(signature, args, count, keywords, &diverted);
    return diverted.given ? PyObject_CallFunction(diverted.route->divert, "sN", signature->op->name,
                                                  diverted.given)
                          : result;
}
