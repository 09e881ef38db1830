// A counting sort in pieces: ranges of rows that lie in one image. The levels wait in restore_index
// between the two passes.
#include "args.h"
#include "ops/describe.h"
#include "ops/roi/snapshot_cpu.h"
#include "simd.h"

enum { LEVEL_LIMIT = 500 }; // keeps every threshold's power of two within f64

oar_status oar_distribute_fpn_proposals_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_distribute_fpn_proposals_args *args = (const void *)list;
    const oar_tensor *rois = args->fpn_rois.tensor, *counts = args->rois_num.tensor;
    const int64_t lowest = args->min_level.integer;
    OAR_TRY(oar_check_shape("fpn_rois", rois, OAR_SHAPE(OAR_ANY_EXTENT, 4)));
    OAR_TRY(oar_check_range("min_level", lowest, 0, LEVEL_LIMIT));
    OAR_TRY(oar_check_range("max_level", args->max_level.integer, lowest,
                            lowest + OAR_FPN_MAX_LEVELS - 1));
    OAR_TRY(oar_check_range("refer_level", args->refer_level.integer, 0, LEVEL_LIMIT));
    OAR_TRY(oar_check_range("refer_scale", args->refer_scale.integer, 1, INT32_MAX));
    if (counts)
        OAR_TRY(oar_check_shape("rois_num", counts, OAR_SHAPE(OAR_ANY_EXTENT)));
    const int64_t levels = args->max_level.integer - lowest + 1, rows = rois->shape[0];
    const int64_t images = counts ? counts->shape[0] : 1;
    OAR_TRY(oar_check_range("the number of rows in fpn_rois", rows, 0, INT32_MAX / levels));
    OAR_TRY(oar_check_range("the length of rois_num", images, 0, INT32_MAX / levels));
    oar_tensor_set_shape(&outputs[0], rois->dtype, OAR_SHAPE(levels, rows, 4));
    oar_tensor_set_shape(&outputs[1], OAR_I32, OAR_SHAPE(rows, 1));
    oar_tensor_set_shape(&outputs[2], OAR_I32, OAR_SHAPE(levels, images));
    return OAR_OK;
}

enum { PIECE_ROWS = 8192, ZEROING_GRAIN = 65536 };

typedef struct job {
    oar_fpn_levels levels;
    oar_fpn_classify_fn *classify;
    oar_dtype dtype;
    int64_t rows, box_bytes;
    const char *boxes;
    char *out;
    int32_t *restore;
    int32_t *first_rows; // of each piece, and then the end
    // By piece and level: first how many of its boxes go there, and then where they begin.
    int32_t *places;
    int32_t totals[OAR_FPN_MAX_LEVELS], bases[OAR_FPN_MAX_LEVELS];
} job;

static void count_pieces(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (int64_t piece = begin; piece < end; piece++) {
        const int32_t first = j->first_rows[piece], count = j->first_rows[piece + 1] - first;
        const int32_t *found = j->restore + first;
        j->classify(&j->levels, j->boxes + first * j->box_bytes, j->dtype, count,
                    j->restore + first);
        for (int32_t level = 0; level < j->levels.count; level++) {
            int32_t sum = 0;
            for (int32_t i = 0; i < count; i++)
                sum += found[i] == level;
            j->places[piece * j->levels.count + level] = sum;
        }
    }
}

static inline void move_piece(const job *j, int64_t piece, size_t box_bytes) {
    int32_t places[OAR_FPN_MAX_LEVELS], shifts[OAR_FPN_MAX_LEVELS], *restore = j->restore;
    for (int32_t level = 0; level < j->levels.count; level++) {
        places[level] = (int32_t)(level * j->rows) + j->places[piece * j->levels.count + level];
        shifts[level] = j->bases[level] - (int32_t)(level * j->rows);
    }
    const char *boxes = j->boxes;
    char *out = j->out;
    for (int64_t row = j->first_rows[piece], end = j->first_rows[piece + 1]; row < end; row++) {
        const int32_t level = restore[row], place = places[level]++;
        memcpy(out + place * box_bytes, boxes + row * box_bytes, box_bytes);
        restore[row] = place + shifts[level];
    }
}

static void move_pieces(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (int64_t piece = begin; piece < end; piece++) {
        switch (j->box_bytes) {
        case 8: move_piece(j, piece, 8); break;
        case 16: move_piece(j, piece, 16); break;
        default: move_piece(j, piece, 32); break;
        }
    }
}

// Clears the rows past each level's boxes. The range counts through all levels.
static void zero_unused(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (int64_t level = begin / j->rows; level * j->rows < end; level++) {
        const int64_t first = oar_max_i64(begin, level * j->rows + j->totals[level]);
        const int64_t last = oar_min_i64(end, (level + 1) * j->rows);
        if (first < last)
            memset(j->out + first * j->box_bytes, 0, (size_t)((last - first) * j->box_bytes));
    }
}

static int64_t cut_pieces(const oar_counts *counts, int32_t *first_rows) {
    int64_t pieces = 0, first = 0;
    for (int64_t image = 0; image < counts->images; image++) {
        const int64_t end = first + oar_count_at(counts, image);
        for (; first < end; first = oar_min_i64(first + PIECE_ROWS, end))
            first_rows[pieces++] = (int32_t)first;
    }
    first_rows[pieces] = (int32_t)first;
    return pieces;
}

static void place_pieces(job *j, const oar_counts *counts, int32_t *per_level) {
    for (int32_t level = 0, joined = 0; level < j->levels.count; level++) {
        int32_t total = 0, *place = j->places + level;
        for (int64_t image = 0; image < counts->images; image++) {
            const int32_t before = total;
            for (int64_t left = oar_count_at(counts, image); left > 0; left -= PIECE_ROWS) {
                const int32_t boxes = *place;
                *place = total;
                total += boxes;
                place += j->levels.count;
            }
            per_level[level * counts->images + image] = total - before;
        }
        j->totals[level] = total;
        j->bases[level] = counts->padded ? (int32_t)(level * j->rows) : joined;
        joined += total;
    }
}

static oar_status run(const oar_call *call) {
    const oar_distribute_fpn_proposals_args *args = (const void *)call->args;
    const oar_tensor *rois = args->fpn_rois.tensor;
    oar_counts counts = oar_fpn_counts(args);
    int64_t used;
    OAR_TRY(oar_counts_snapshot(call, &counts));
    OAR_TRY(oar_counts_check(call, &counts, &used));
    job j = {.classify = OAR_SIMD_SELECT(call, oar_fpn_classify),
             .dtype = rois->dtype,
             .rows = counts.rows,
             .box_bytes = 4 * oar_dtype_size(rois->dtype),
             .boxes = oar_tensor_data(rois),
             .out = oar_tensor_data(args->multi_rois.output),
             .restore = oar_tensor_data(args->restore_index.output)};
    oar_fpn_levels_set(&j.levels, args);
    const int64_t most_pieces = counts.images + used / PIECE_ROWS + 1;
    OAR_WORKSPACE(call, j.first_rows, most_pieces + 1);
    OAR_WORKSPACE(call, j.places, most_pieces * j.levels.count);

    const int64_t pieces = cut_pieces(&counts, j.first_rows);
    const int64_t grain = 1 + pieces * PIECE_ROWS / (used + 1);
    oar_parallel_for(call, pieces, grain, count_pieces, &j);
    place_pieces(&j, &counts, oar_tensor_data(args->rois_num_per_level.output));
    oar_parallel_for(call, pieces, grain, move_pieces, &j);
    oar_parallel_for(call, j.levels.count * oar_padding_end(call, j.rows), ZEROING_GRAIN,
                     zero_unused, &j);
    for (int64_t row = used; row < j.rows; row++)
        j.restore[row] = 0;
    return OAR_OK;
}

const oar_kernel oar_distribute_fpn_proposals_cpu_kernels[] = {
    {"distribute_fpn_proposals", "distribute_fpn_proposals_simd", run, OAR_DTYPES_FLOAT},
    {0},
};
