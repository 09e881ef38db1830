#include "engines/reduce/extreme.h"
#include "ops/exact_ref.h"

oar_status oar_extreme_ref(const oar_call *call, bool least) {
    const oar_extreme_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    const int64_t outputs = oar_tensor_count(out), length = oar_tensor_count(x) / outputs;
    const int64_t inner =
        args->axis.kind == OAR_ARG_ABSENT || x->rank == 0
            ? 1
            : oar_tensor_extent(x, oar_wrap_axis(args->axis.integer, x->rank) + 1, x->rank);
    for (int64_t o = 0; o < outputs; o++) {
        const int64_t first = o / inner * length * inner + o % inner;
        int64_t position = 0;
        for (int64_t i = 1; i < length; i++) {
            const long double best =
                oar_load_exact(oar_tensor_data(x), x->dtype, first + position * inner);
            const long double value =
                oar_load_exact(oar_tensor_data(x), x->dtype, first + i * inner);
            if (least ? oar_is_below(value, best) : oar_is_below(best, value))
                position = i;
        }
        oar_store_f64(oar_tensor_data(out), out->dtype, o, (double)position);
    }
    return OAR_OK;
}
