#include "args.h"

oar_status oar_gather_ref(const oar_call *call) {
    const oar_gather_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor;
    const int axis = oar_wrap_axis(args->axis.integer, x->rank);
    const oar_index_list list =
        oar_list_of(args->index.tensor, x->shape[axis], OAR_BAD_INDEX_MESSAGE("index"));
    const int64_t slice = oar_tensor_extent(x, axis + 1, x->rank) * oar_dtype_size(x->dtype);
    char *out = oar_tensor_data(args->out.output);
    for (int64_t outer = 0; outer < oar_tensor_extent(x, 0, axis); outer++) {
        for (int64_t i = 0; i < list.count; i++, out += slice) {
            const int64_t index = oar_load_index(list.data, list.dtype, i);
            const int64_t row =
                outer * list.extent + (index % list.extent + list.extent) % list.extent;
            if (oar_index_fits(index, list.least, list.extent))
                memcpy(out, (const char *)oar_tensor_data(x) + row * slice, (size_t)slice);
            else
                memset(out, oar_undefined_byte(x->dtype), (size_t)slice);
        }
    }
    return oar_check_each_index(call, &list);
}
