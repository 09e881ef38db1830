#include <math.h>

#include "math/scalar.h"
#include "ops/heads/args.h"

oar_status oar_yolo_box_head_ref(const oar_call *call) {
    const oar_yolo_box_head_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor;
    const int64_t plane = x->shape[2] * x->shape[3];
    for (int64_t i = 0, count = oar_tensor_count(x); i < count; i++) {
        const int64_t entry = i / plane % (5 + args->class_num.integer);
        const double t = oar_load_f64(oar_tensor_data(x), x->dtype, i);
        oar_store_f64(oar_tensor_data(args->out.output), x->dtype, i,
                      entry == 2 || entry == 3 ? exp(t) : 1 / (1 + exp(-t)));
    }
    return OAR_OK;
}
