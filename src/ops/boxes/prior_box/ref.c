#include "args.h"
#include "ops/suppression/suppression_ref.h"

static oar_box_f64 place(const oar_prior_box_args *args, oar_xywh_f64 cell) {
    double f[4];
    oar_prior_frame(args, f);
    const oar_box_f64 frame = {f[0], f[1], f[2], f[3]};
    if (args->box.output->dtype == OAR_F64)
        return oar_place_prior_f64(cell, frame, args->offset.real, args->clip.integer);
    return oar_ref_widen(oar_place_prior_f32((oar_xywh_f32){cell.x, cell.y, cell.w, cell.h},
                                             oar_ref_narrow(frame), (float)args->offset.real,
                                             args->clip.integer));
}

oar_status oar_prior_box_ref(const oar_call *call) {
    const oar_prior_box_args *args = (const void *)call->args;
    const oar_tensor *var = args->var.output;
    const int64_t width = var->shape[1], priors = var->shape[2];
    oar_prior_ratios ratios;
    oar_prior_list_ratios(args, &ratios);
    for (int64_t i = 0, count = oar_tensor_count(var) / 4; i < count; i++) {
        const int64_t row = i / priors / width, column = i / priors % width;
        const oar_prior_size size = oar_prior_size_at(args, &ratios, i % priors);
        oar_ref_store_box(args->box.output, 4 * i,
                          place(args, (oar_xywh_f64){column, row, size.width, size.height}));
        for (int k = 0; k < 4; k++)
            oar_store_f64(oar_tensor_data(var), var->dtype, 4 * i + k,
                          oar_as_computed(var->dtype, args->variance.reals[k]));
    }
    return OAR_OK;
}
