// The result is taken as one list of boxes, a block at a time, so that lanes are full at any shape.
#include "simd.h"

#include "simd/box_rows.h"
#include "simd/log.h"

#define LANE_TEMPLATE "ops/boxes/box_coder/code_tmpl.h"
#include "simd/for_vectors.h"

enum { BLOCK = 128, WIDEST_BOX = 32 };

typedef struct block {
    int64_t first, count;
    const void *priors, *variances, *targets; // one for each box; `variances` may be NULL
} block;

#define LANE_TEMPLATE "ops/boxes/box_coder/block_tmpl.h"
#include "simd/for_vectors.h"

VEC_INLINE void repeat_boxes(char *to, const char *from, size_t bytes, oar_pairing pairing,
                             int64_t columns, const block *b) {
    int64_t row = b->first / columns, column = b->first % columns;
    for (int64_t left = b->count; left > 0; row++, column = 0) {
        const int64_t run = oar_min_i64(left, columns - column);
        const char *box = from + (pairing == OAR_PAIR_ROW ? row : column) * bytes;
        const size_t step = pairing == OAR_PAIR_ROW ? 0 : bytes;
#pragma GCC unroll 4
        for (int64_t i = 0; i < run; i++, to += bytes, box += step)
            memcpy(to, box, bytes);
        left -= run;
    }
}

// The rows of `tensor` that a block takes, side by side: where they lie, or else in `spare`.
static const void *line_up(const oar_tensor *tensor, oar_pairing pairing, int64_t columns,
                           const block *b, char *spare) {
    if (!tensor)
        return NULL;
    const char *data = oar_tensor_data(tensor);
    const int64_t bytes = 4 * (int64_t)oar_dtype_size(tensor->dtype);
    if (pairing == OAR_PAIR_EACH || (pairing == OAR_PAIR_ROW && columns == 1))
        return data + b->first * bytes;
    if (pairing == OAR_PAIR_COLUMN && b->first % columns + b->count <= columns)
        return data + b->first % columns * bytes;
    switch (bytes) {
    case 8: repeat_boxes(spare, data, 8, pairing, columns, b); break;
    case 16: repeat_boxes(spare, data, 16, pairing, columns, b); break;
    default: repeat_boxes(spare, data, WIDEST_BOX, pairing, columns, b); break;
    }
    return spare;
}

void OAR_SIMD_NAME(oar_code_boxes)(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const oar_coder_job *job = opaque;
    const oar_box_coder_args *args = job->args;
    const oar_coding *coding = &job->coding;
    _Alignas(64) char spare[3][BLOCK * WIDEST_BOX];
    for (; begin < end; begin += BLOCK) {
        block b = {begin, oar_min_i64(end - begin, BLOCK)};
        b.priors = line_up(args->prior_box.tensor, coding->priors, coding->columns, &b, spare[0]);
        b.variances =
            line_up(args->prior_box_var.tensor, coding->priors, coding->columns, &b, spare[1]);
        b.targets =
            line_up(args->target_box.tensor, coding->targets, coding->columns, &b, spare[2]);
        if (args->out.output->dtype == OAR_F64)
            v_code_block_f64(job, b);
        else
            v_code_block_f32(job, b);
    }
}
