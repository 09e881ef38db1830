#pragma once

#include "math/decode.h"
#include "math/log.h"
#include "ops/boxes/args.h"

// Which row of a tensor the result's box (i, j) takes.
typedef enum oar_pairing { OAR_PAIR_ROW, OAR_PAIR_COLUMN, OAR_PAIR_EACH } oar_pairing;

// The result is [rows, columns, 4].
typedef struct oar_coding {
    int64_t rows, columns;
    bool decode;
    oar_pairing priors, targets; // the variances go with the priors
    double offset;               // 1 where corners are pixels that belong to the box
    double variance[4];          // where there is no tensor of them
} oar_coding;

static inline bool oar_coder_decodes(const oar_box_coder_args *args) {
    return strcmp(args->code_type.text, "decode_center_size") == 0;
}

static inline oar_coding oar_coding_of(const oar_box_coder_args *args) {
    const bool decode = oar_coder_decodes(args);
    oar_coding coding = {args->out.output->shape[0],
                         args->out.output->shape[1],
                         decode,
                         decode && args->axis.integer == 1 ? OAR_PAIR_ROW : OAR_PAIR_COLUMN,
                         decode ? OAR_PAIR_EACH : OAR_PAIR_ROW,
                         args->box_normalized.integer ? 0.0 : 1.0,
                         {1, 1, 1, 1}};
    for (int k = 0; k < args->variance.count; k++)
        coding.variance[k] = args->variance.reals[k];
    return coding;
}

#define LANE_TEMPLATE "ops/boxes/box_coder/code_tmpl.h"
#include "math/for_scalars.h"
