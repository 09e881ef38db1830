#include "args.h"
#include "ops/indexing/position_ref.h"

oar_status oar_take_along_axis_ref(const oar_call *call) {
    const oar_take_along_axis_args *args = (const void *)call->args;
    const oar_tensor *arr = args->arr.tensor, *indices = args->indices.tensor,
                     *out = args->out.output;
    const int rank = arr->rank, axis = oar_wrap_axis(args->axis.integer, rank);
    const int64_t size = oar_dtype_size(arr->dtype);
    const oar_index_list list =
        oar_list_of(indices, arr->shape[axis], OAR_BAD_INDEX_MESSAGE("indices"));
    for (int64_t i = 0, count = oar_tensor_count(out); i < count; i++) {
        int64_t position[OAR_MAX_RANK] = {0};
        oar_unravel(i, rank, out->shape, position);
        const int64_t index =
            oar_load_index(list.data, list.dtype, oar_ravel(indices, rank, position));
        char *target = (char *)oar_tensor_data(out) + i * size;
        if (!oar_index_fits(index, list.least, list.extent)) {
            memset(target, oar_undefined_byte(arr->dtype), (size_t)size);
            continue;
        }
        position[axis] = (index + list.extent) % list.extent;
        memcpy(target, (const char *)oar_tensor_data(arr) + oar_ravel(arr, rank, position) * size,
               (size_t)size);
    }
    return oar_check_each_index(call, &list);
}
