#include <stdio.h>

#include "launch.h"
#include "ops/heads/args.h"
#include "protocol.h"

static oar_status run(const oar_call *call) {
    static const char *const macros[] = {"F16", "BF16", "F32", "F64"};
    const oar_yolo_box_head_args *args = (const void *)call->args;
    const oar_tensor *x = args->x.tensor, *out = args->out.output;
    if (!oar_tensor_is_dense(x)) {
        OAR_TRY(opencl_relayout(call, x, out));
        x = out;
    }
    const int64_t count = oar_tensor_count(x),
                  group = (int64_t)opencl_device_at(call->place.index)->group_size;
    const oar_yolo_period period = oar_yolo_period_of(args);
    const opencl_divisor length = opencl_divide_by(period.length, count + group * YOLO_PER_ITEM);
    opencl_kernel kernel = {opencl_yolo_source, "", "activate_head"};
    snprintf(kernel.options, sizeof kernel.options, "-D%s", macros[x->dtype - OAR_F16]);
    opencl_args list = {0};
    opencl_add_tensor(&list, x);
    opencl_add_tensor(&list, out);
    opencl_add_long(&list, count);
    opencl_add_struct(&list, &length, sizeof length);
    opencl_add_long(&list, period.sizes_begin);
    opencl_add_long(&list, period.sizes_end);
    return opencl_launch(call, &kernel, oar_ceil_div(count, YOLO_PER_ITEM), 1, &list);
}

static bool accepts(int32_t index, const oar_arg *args) {
    return args->tensor->dtype != OAR_F64 || opencl_device_at(index)->has_f64;
}

const oar_kernel opencl_yolo_kernels[] = {
    {"yolo_box_head", "yolo_box_head_opencl", run, OAR_DTYPES_FLOAT,
     OAR_STRIDED(oar_yolo_box_head_args, x), .accepts = accepts},
    {0},
};
