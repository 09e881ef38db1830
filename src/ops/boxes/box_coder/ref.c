#include "args.h"
#include "ops/suppression/suppression_ref.h"

static int64_t paired(const oar_coding *coding, oar_pairing pairing, int64_t i) {
    return pairing == OAR_PAIR_ROW      ? i / coding->columns
           : pairing == OAR_PAIR_COLUMN ? i % coding->columns
                                        : i;
}

oar_status oar_box_coder_ref(const oar_call *call) {
    const oar_box_coder_args *args = (const void *)call->args;
    const oar_coding coding = oar_coding_of(args);
    const double *listed = coding.variance;
    for (int64_t i = 0; i < coding.rows * coding.columns; i++) {
        const int64_t own = paired(&coding, coding.priors, i);
        const oar_box_f64 prior = oar_ref_load_box(args->prior_box.tensor, own);
        const oar_box_f64 variance =
            args->prior_box_var.tensor ? oar_ref_load_box(args->prior_box_var.tensor, own)
                                       : (oar_box_f64){listed[0], listed[1], listed[2], listed[3]};
        const oar_box_f64 target =
            oar_ref_load_box(args->target_box.tensor, paired(&coding, coding.targets, i));
        oar_ref_store_box(
            args->out.output, 4 * i,
            args->out.output->dtype == OAR_F64
                ? oar_code_box_f64(prior, variance, target, coding.offset, coding.decode)
                : oar_ref_widen(oar_code_box_f32(oar_ref_narrow(prior), oar_ref_narrow(variance),
                                                 oar_ref_narrow(target), (float)coding.offset,
                                                 coding.decode)));
    }
    return OAR_OK;
}
