// Arguments and elements as text, for the report of a failure.
#include "check/layout.h"
#include "check/trial.h"
#include "math/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { VALUES_SHOWN = 24 };

oar_phrase oar_element_format(const oar_tensor *dense, int64_t i) {
    oar_phrase out;
    const char *data = oar_tensor_data(dense);
    oar_dtype dtype = dense->dtype, part = oar_dtype_part(dtype);
    if (dtype == OAR_I64) {
        snprintf(out.text, sizeof out.text, "%" PRId64, ((const int64_t *)data)[i]);
    } else if (dtype == OAR_U64) {
        snprintf(out.text, sizeof out.text, "%" PRIu64, ((const uint64_t *)data)[i]);
    } else if (dtype == OAR_BOOL) {
        snprintf(out.text, sizeof out.text, "%d", ((const uint8_t *)data)[i]);
    } else if (dtype != part) {
        snprintf(out.text, sizeof out.text, "%.17g%+.17gj", oar_load_f64(data, part, 2 * i),
                 oar_load_f64(data, part, 2 * i + 1));
    } else if (isnan(oar_load_f64(data, dtype, i))) {
        // Exact outputs can differ in a NaN's bits alone.
        uint64_t bits = 0;
        memcpy(&bits, data + i * oar_dtype_size(dtype), (size_t)oar_dtype_size(dtype));
        snprintf(out.text, sizeof out.text, "nan(0x%" PRIx64 ")", bits);
    } else {
        int digits = dtype == OAR_F64 ? 17 : dtype == OAR_F32 ? 9 : 10;
        snprintf(out.text, sizeof out.text, "%.*g", digits, oar_load_f64(data, dtype, i));
    }
    return out;
}

oar_phrase oar_list_format(const int64_t *values, int32_t count) {
    oar_phrase out = {"["};
    size_t used = 1;
    int32_t i = 0;
    for (; i < count && used + 32 < sizeof out.text; i++)
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%" PRId64,
                                 i ? ", " : "", values[i]);
    snprintf(out.text + used, sizeof out.text - used, i < count ? ", ...]" : "]");
    return out;
}

static void print_tensor(FILE *file, const oar_tensor *tensor, const oar_tensor *values) {
    fprintf(file, "%s%s", oar_dtype_name(tensor->dtype),
            oar_list_format(tensor->shape, tensor->rank).text);
    if (!oar_tensor_is_dense(tensor))
        fprintf(file, " strides %s", oar_list_format(tensor->strides, tensor->rank).text);
    if ((uintptr_t)oar_tensor_data(tensor) % 16 != 0)
        fprintf(file, " at 16n+%d", (int)((uintptr_t)oar_tensor_data(tensor) % 16));
    int64_t count = values && oar_tensor_is_dense(values) ? oar_tensor_count(values) : 0;
    for (int64_t i = 0; i < count && i < VALUES_SHOWN; i++)
        fprintf(file, "%s %s", i ? "," : ":", oar_element_format(values, i).text);
    if (count > VALUES_SHOWN)
        fputs(", ...", file);
}

static void print_arg(FILE *file, const oar_arg *arg, const oar_arg *drawn) {
    switch (arg->kind) {
    case OAR_ARG_ABSENT: fputs("(default)", file); break;
    case OAR_ARG_TENSOR: print_tensor(file, arg->tensor, drawn->tensor); break;
    case OAR_ARG_OUTPUT: print_tensor(file, arg->output, NULL); break;
    case OAR_ARG_BOOL: fputs(arg->integer ? "true" : "false", file); break;
    case OAR_ARG_INT: fprintf(file, "%" PRId64, arg->integer); break;
    case OAR_ARG_FLOAT: fprintf(file, "%.17g", arg->real); break;
    case OAR_ARG_DTYPE: fputs(oar_dtype_name((oar_dtype)arg->integer), file); break;
    case OAR_ARG_TEXT: fprintf(file, "\"%s\"", arg->text); break;
    case OAR_ARG_INTS: fputs(oar_list_format(arg->integers, arg->count).text, file); break;
    case OAR_ARG_FLOATS:
        fputc('[', file);
        for (int32_t i = 0; i < arg->count; i++)
            fprintf(file, "%s%.17g", i ? ", " : "", arg->reals[i]);
        fputc(']', file);
        break;
    case OAR_ARG_TENSORS:
        fprintf(file, "%d tensors", arg->count);
        for (int32_t i = 0; i < arg->count; i++) {
            fputs("\n      ", file);
            print_tensor(file, &arg->tensor[i], &drawn->tensor[i]);
        }
    }
}

void oar_args_print(FILE *file, const oar_case *c, const oar_arg *args) {
    for (int32_t i = 0; i < c->op->param_count; i++) {
        fprintf(file, "    %s = ", c->op->params[i].name);
        print_arg(file, &args[i], &c->args[i]);
        fputc('\n', file);
    }
}
