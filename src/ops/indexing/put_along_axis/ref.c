#include "args.h"
#include "ops/indexing/position_ref.h"

// The element of arr that the `i`th index names, and the element of values that goes there. False
// for a bad index, which is skipped.
static bool locate(const oar_put_along_axis_args *args, const int64_t *shape, int64_t i,
                   int64_t *target, int64_t *source) {
    const oar_tensor *arr = args->arr.tensor, *indices = args->indices.tensor;
    const int rank = arr->rank, axis = oar_wrap_axis(args->axis.integer, rank);
    int64_t position[OAR_MAX_RANK] = {0};
    oar_unravel(i, rank, shape, position);
    *source =
        args->values.kind == OAR_ARG_TENSOR ? oar_ravel(args->values.tensor, rank, position) : 0;
    const int64_t index = oar_load_index(oar_tensor_data(indices), indices->dtype,
                                         oar_ravel(indices, rank, position));
    if (!oar_index_fits(index, -arr->shape[axis], arr->shape[axis]))
        return false;
    position[axis] = (index + arr->shape[axis]) % arr->shape[axis];
    *target = oar_ravel(arr, rank, position);
    return true;
}

static void add_integer(char *target, const char *value, size_t size) {
    uint64_t a = 0, b = 0;
    memcpy(&a, target, size);
    memcpy(&b, value, size);
    a += b;
    memcpy(target, &a, size);
}

oar_status oar_put_along_axis_ref(const oar_call *call) {
    const oar_put_along_axis_args *args = (const void *)call->args;
    const oar_tensor *arr = args->arr.tensor;
    const oar_dtype dtype = arr->dtype;
    const int64_t size = oar_dtype_size(dtype), elements = oar_tensor_count(arr);
    const oar_index_list list =
        oar_list_of(args->indices.tensor, arr->shape[oar_wrap_axis(args->axis.integer, arr->rank)],
                    OAR_BAD_INDEX_MESSAGE("indices"));
    const bool is_tensor = args->values.kind == OAR_ARG_TENSOR, add = oar_put_adds(args);
    const oar_element constant =
        is_tensor ? (oar_element){{0}} : oar_element_of(&args->values, dtype);
    const char *values = is_tensor ? oar_tensor_data(args->values.tensor) : (const char *)&constant;
    int64_t shape[OAR_MAX_RANK] = {0}, count = 1, target, source;
    oar_put_shape(args, shape);
    for (int i = 0; i < arr->rank; i++)
        count *= shape[i];

    char *out = oar_tensor_data(args->out.output);
    memcpy(out, oar_tensor_data(arr), (size_t)(elements * size));
    for (int64_t i = 0; add && !args->include_self.integer && i < count; i++)
        if (locate(args, shape, i, &target, &source))
            memset(out + target * size, 0, (size_t)size);
    if (!add || (OAR_DTYPE(dtype) & OAR_DTYPES_INTEGER)) {
        for (int64_t i = 0; i < count; i++) {
            if (!locate(args, shape, i, &target, &source))
                continue;
            if (add)
                add_integer(out + target * size, values + source * size, (size_t)size);
            else
                memcpy(out + target * size, values + source * size, (size_t)size);
        }
        return oar_check_each_index(call, &list);
    }
    double *sums;
    OAR_WORKSPACE(call, sums, elements);
    for (int64_t i = 0; i < elements; i++)
        sums[i] = oar_load_f64(out, dtype, i);
    for (int64_t i = 0; i < count; i++)
        if (locate(args, shape, i, &target, &source))
            sums[target] += oar_load_f64(values, dtype, source);
    for (int64_t i = 0; i < elements; i++)
        oar_store_f64(out, dtype, i, sums[i]);
    return oar_check_each_index(call, &list);
}
