#include "mutate.h"

#include "math/scalar.h"

#include <float.h>
#include <math.h>
#include <string.h>

#define PICK(array, number) ((array)[(uint64_t)(number) % (sizeof(array) / sizeof *(array))])

static int64_t integer_of(const mutation *edit) {
    static const int64_t edges[] = {INT64_MIN, INT32_MIN, 1 << 16,          1 << 24,
                                    INT32_MAX, 1LL << 32, INT64_C(1) << 47, INT64_MAX};
    switch (edit->form % 8) {
    case 0: return edit->value;
    case 1: return (int64_t)((uint64_t)PICK(edges, edit->value) + edit->form / 8 % 3 - 1);
    case 2: return (int16_t)edit->value;
    case 3: return (int8_t)edit->value;
    default: return (uint8_t)edit->value % 8 - 1;
    }
}

static double real_of(const mutation *edit) {
    static const double edges[] = {NAN, INFINITY, DBL_MAX, FLT_MAX, 1e19,    3e9,   65504,
                                   1,   0.5,      0,       1e-7,    FLT_MIN, 1e-45, DBL_MIN};
    double real;
    switch (edit->form % 4) {
    case 0: return memcpy(&real, &(int64_t){edit->value}, sizeof real), real;
    case 1: return PICK(edges, edit->value) * (edit->form & 4 ? -1 : 1);
    case 2: return (double)(int16_t)edit->value / 16;
    default: return (double)(uint8_t)edit->value / 200;
    }
}

// Integers wrap, and a complex element gets its real part.
static void store(const oar_tensor *tensor, int64_t i, int64_t integer, double real) {
    const int size = oar_dtype_size(tensor->dtype);
    if (oar_dtype_is_float(tensor->dtype))
        oar_store_f64(tensor->data, tensor->dtype, i, real);
    else if (tensor->dtype == OAR_BOOL)
        ((bool *)tensor->data)[i] = integer & 1;
    else
        memcpy((char *)tensor->data + i * size, &integer, size < 8 ? (size_t)size : 8);
}

// Gives the tensor new memory, and in it the old values over and over.
static void rebuild(mutant *m, oar_tensor *tensor, oar_dtype dtype, int rank,
                    const int64_t *shape) {
    const oar_tensor old = *tensor;
    oar_tensor_set_shape(tensor, dtype, rank, shape);
    double count = 1;
    for (int axis = 0; axis < rank; axis++)
        count *= shape[axis] < 0 ? INFINITY : (double)shape[axis];
    m->lacks_data |= !(count <= MOST_ELEMENTS);
    if (m->lacks_data)
        return;
    tensor->data = oar_case_memory(&m->c, (size_t)oar_tensor_bytes(tensor));
    const int64_t known = oar_tensor_count(&old);
    for (int64_t i = 0; known > 0 && i < (int64_t)count; i++) {
        const double value = oar_load_f64(old.data, old.dtype, i % known);
        store(tensor, i, fabs(value) < 0x1p62 ? (int64_t)value : 0, value);
    }
}

// The argument's tensors, as copies that may be edited.
static oar_tensor *own_tensors(mutant *m, oar_arg *arg, int32_t count) {
    oar_tensor *tensors = oar_case_memory(&m->c, (size_t)count * sizeof *tensors);
    for (int32_t i = 0, known = oar_arg_tensor_count(arg); i < count; i++)
        tensors[i] = i < known ? arg->tensor[i] : tensors[i - known];
    arg->tensor = tensors;
    arg->count = count;
    return tensors;
}

// In every tensor at once, so that shapes which must agree still do.
static void replace_extent(mutant *m, int64_t from, int64_t to) {
    for (oar_arg *arg = m->c.args; arg < m->c.args + m->c.op->param_count; arg++) {
        const int32_t count = oar_arg_tensor_count(arg);
        oar_tensor *tensors = count ? own_tensors(m, arg, count) : NULL;
        for (int32_t i = 0; i < count; i++) {
            oar_tensor new = tensors[i];
            for (int axis = 0; axis < new.rank; axis++)
                new.shape[axis] = new.shape[axis] == from ? to : new.shape[axis];
            rebuild(m, &tensors[i], new.dtype, new.rank, new.shape);
        }
    }
}

static void overwrite(mutant *m, oar_tensor *tensor, const mutation *edit, int64_t run) {
    rebuild(m, tensor, tensor->dtype, tensor->rank, tensor->shape); // others may share its data
    const int64_t count = m->lacks_data ? 0 : oar_tensor_count(tensor);
    for (int64_t i = 0; i < run && i < count; i++)
        store(tensor, (edit->which + i) % count, integer_of(edit), real_of(edit));
}

static void mutate_tensor(mutant *m, oar_arg *arg, const mutation *edit) {
    oar_tensor *tensor = own_tensors(m, arg, oar_arg_tensor_count(arg));
    tensor += edit->param / 32 % arg->count;
    oar_tensor new = *tensor;
    const int axis = edit->which % (new.rank ? new.rank : 1);
    switch (edit->kind % 10) {
    case 0: new.shape[axis] = integer_of(edit); break;
    case 1: replace_extent(m, new.shape[axis], integer_of(edit)); return;
    case 2: new.dtype = OAR_BOOL + edit->which % (OAR_DTYPE_COUNT - OAR_BOOL); break;
    case 3:
        for (const int rank = edit->which % (OAR_MAX_RANK + 1); new.rank != rank;)
            new.rank > rank ? new.rank-- : (new.shape[new.rank++] = 1);
        break;
    case 4:
        // The harness varies the strides of the calls that run.
        tensor->strides[axis] = integer_of(edit);
        m->lacks_data = true;
        return;
    case 5:
        if (arg->kind == OAR_ARG_TENSORS)
            own_tensors(m, arg, edit->which % 80);
        return;
    case 6: overwrite(m, tensor, edit, MOST_ELEMENTS); return;
    case 7: overwrite(m, tensor, edit, 4); return;
    default: overwrite(m, tensor, edit, 1); return;
    }
    rebuild(m, tensor, new.dtype, new.rank, new.shape);
}

// Changes one item, and at times the length.
static oar_arg mutate_list(mutant *m, oar_arg_kind kind, oar_arg old, const mutation *edit) {
    const int32_t known = old.kind == kind ? old.count : 0;
    const int32_t count = known && edit->kind % 2 ? known : edit->which % 40;
    union {
        int64_t integer;
        double real;
    } *items = oar_case_memory(&m->c, (size_t)count * sizeof *items);
    for (int32_t i = 0; known && i < count; i++)
        memcpy(&items[i], &old.integers[i % known], sizeof *items);
    if (count && kind == OAR_ARG_INTS)
        items[edit->which % count].integer = integer_of(edit);
    else if (count)
        items[edit->which % count].real = real_of(edit);
    return kind == OAR_ARG_INTS ? oar_arg_ints(&items->integer, count)
                                : oar_arg_floats(&items->real, count);
}

static oar_arg attribute_of(mutant *m, oar_arg_kind kind, oar_arg old, const mutation *edit) {
    switch (kind) {
    case OAR_ARG_INTS:
    case OAR_ARG_FLOATS: return mutate_list(m, kind, old, edit);
    case OAR_ARG_FLOAT: return oar_arg_float(real_of(edit));
    case OAR_ARG_TEXT:
        return oar_arg_text(memcpy(oar_case_memory(&m->c, 9), &(int64_t){edit->value}, 8));
    case OAR_ARG_BOOL:
    case OAR_ARG_DTYPE: return oar_arg_make(kind, 0, integer_of(edit));
    default: return oar_arg_int(integer_of(edit));
    }
}

void mutate(mutant *m, const mutation *edit) {
    const oar_op *op = m->c.op;
    const int inputs = op->param_count - op->output_count, position = edit->param % 32 % inputs;
    oar_arg *arg = &m->c.args[position];
    if (edit->kind >= 250)
        *arg = oar_arg_absent();
    else if (edit->kind >= 240)
        *arg = m->c.args[edit->which % inputs];
    else if (oar_arg_tensor_count(arg) > 0)
        mutate_tensor(m, arg, edit);
    else
        *arg = attribute_of(m, op->params[position].kind, *arg, edit);
}
