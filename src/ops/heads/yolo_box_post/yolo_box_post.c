// Three parallel steps: tiles find candidates, images suppress them, and images write their rows.
#include "args.h"
#include "engines/rank/cpu/engine.h"
#include "engines/suppress/cpu/nms_engine.h"
#include "engines/suppress/cpu/rows.h"
#include "ops/describe.h"
#include "simd.h"

// The name of this level's parameter, given that of level 0, which the others follow in order.
#define NAME_OF(first) (&OAR_PARAM_OF(yolo_box_post, first))[level].name

static oar_status check_level(const oar_yolo_box_post_args *args, int level) {
    const oar_yolo_level own = oar_yolo_post_level(args, level);
    if (own.anchor_values == 0 || own.anchor_values % 2 != 0 ||
        own.anchor_values > 2 * OAR_YOLO_POST_MOST_ANCHORS)
        return oar_fail(OAR_BAD_VALUE, "%s has %d values; it needs 1 to %d (width, height) pairs",
                        NAME_OF(anchors0), own.anchor_values, OAR_YOLO_POST_MOST_ANCHORS);
    OAR_TRY(oar_check_shape(NAME_OF(boxes0), own.boxes,
                            OAR_SHAPE(args->image_shape.tensor->shape[0],
                                      own.anchor_values / 2 * (5 + args->class_num.integer),
                                      OAR_ANY_EXTENT, OAR_ANY_EXTENT)));
    OAR_TRY(oar_check_map_sides(NAME_OF(boxes0), own.boxes));
    OAR_TRY(oar_check_range("the number of cells per anchor", oar_tensor_extent(own.boxes, 2, 4), 0,
                            OAR_NMS_MOST));
    return oar_check_range(NAME_OF(downsample_ratio0), own.downsample_ratio, 1, INT32_MAX);
}

oar_status oar_yolo_box_post_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_yolo_box_post_args *args = (const void *)list;
    const oar_dtype dtype = args->boxes0.tensor->dtype;
    OAR_TRY(oar_check_shape("image_shape", args->image_shape.tensor, OAR_SHAPE(OAR_ANY_EXTENT, 2)));
    const int64_t images = args->image_shape.tensor->shape[0];
    OAR_TRY(oar_check_shape("image_scale", args->image_scale.tensor, OAR_SHAPE(images, 2)));
    OAR_TRY(oar_check_range("class_num", args->class_num.integer, 0, INT32_MAX));
    OAR_TRY(oar_check_classes("class_num", args->class_num.integer, dtype));
    for (int level = 0; level < OAR_YOLO_POST_LEVELS; level++)
        OAR_TRY(check_level(args, level));
    const int64_t cells = oar_yolo_post_cells(args);
    OAR_TRY(oar_check_range("the number of cells per image", cells, 0, OAR_NMS_MOST));
    OAR_TRY(oar_check_not_nan("conf_thresh", args->conf_thresh.real));
    OAR_TRY(oar_check_not_nan("scale_x_y", args->scale_x_y.real));
    OAR_TRY(oar_check_not_negative("nms_threshold", args->nms_threshold.real));
    oar_tensor_set_shape(&outputs[0], dtype, OAR_SHAPE(images * cells, 6));
    oar_tensor_set_shape(&outputs[1], OAR_I32, OAR_SHAPE(images));
    return OAR_OK;
}

enum { TILES_PER_GRAIN = 4, CANDIDATES_PER_GRAIN = 512, ROWS_PER_GRAIN = 4096 };

typedef struct job {
    const oar_call *call;
    const oar_yolo_box_post_args *args;
    oar_nms_rule rule;
    int64_t images, cells, tile_count; // `cells` and `tile_count` are per image
    int64_t width;                     // bytes of the type computed in
    oar_yolo_tile *tiles;
    int64_t *tile_slots;            // each tile's first cell
    oar_yolo_candidates candidates; // a slot for each cell of each image
    int32_t *found;                 // by image and tile
    int64_t *starts;                // by image: of its candidates in `kept`
    int64_t *kept;                  // slots within the image, in the order of the result
    int64_t *first_rows;            // by image
    int32_t *counts;
    int64_t most; // the most candidates that an image has
    char *scratch;
    size_t scratch_bytes; // per worker
} job;

// Counts the tiles, and also lists them if `tiles` has been allocated.
static int64_t list_tiles(const job *j) {
    int64_t count = 0, cell = 0;
    for (int level = 0; level < OAR_YOLO_POST_LEVELS; level++) {
        const int64_t plane = oar_tensor_extent(oar_yolo_post_level(j->args, level).boxes, 2, 4);
        for (int anchor = 0; anchor < oar_yolo_post_level(j->args, level).anchor_values / 2;
             anchor++, cell += plane) {
            for (int64_t first = 0; first < plane; first += OAR_YOLO_TILE, count++) {
                if (!j->tiles)
                    continue;
                j->tiles[count] = (oar_yolo_tile){level, anchor, first,
                                                  oar_min_i64(plane - first, OAR_YOLO_TILE)};
                j->tile_slots[count] = cell + first;
            }
        }
    }
    return count;
}

static void find_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (int64_t i = begin; i < end; i++) {
        const int64_t image = i / j->tile_count, tile = i % j->tile_count;
        j->found[i] = (int32_t)OAR_SIMD_SELECT(j->call, oar_yolo_find_candidates)(
            j->args, image, &j->tiles[tile], &j->candidates,
            image * j->cells + j->tile_slots[tile]);
    }
}

typedef struct scratch {
    uint64_t *items;
    int32_t *slots;
    char *scores, *engine;
    size_t bytes;
} scratch;

static scratch scratch_in(const job *j, char *block) {
    const size_t most = (size_t)j->most;
    const size_t for_nms = oar_nms_scratch(&j->rule, j->most),
                 for_ranking = oar_best_scratch(j->most, j->most);
    scratch s = {0};
    s.items = oar_carve(block, &s.bytes, most * sizeof *s.items);
    s.slots = oar_carve(block, &s.bytes, most * sizeof *s.slots);
    s.scores = oar_carve(block, &s.bytes, most * (size_t)j->width);
    s.engine = oar_carve(block, &s.bytes, for_nms > for_ranking ? for_nms : for_ranking);
    return s;
}

// Writes the slots of the image's candidates to `order`, by label and then best first. The items'
// keys then tell the labels apart.
static int64_t order_candidates(const job *j, int64_t image, int64_t *order, const scratch *s) {
    const int64_t base = image * j->cells;
    int64_t count = 0;
    for (int64_t tile = 0; tile < j->tile_count; tile++) {
        const int64_t found = j->found[image * j->tile_count + tile], slot = j->tile_slots[tile];
        memcpy(s->scores + count * j->width, j->candidates.scores + (base + slot) * j->width,
               (size_t)(found * j->width));
        for (int64_t i = 0; i < found; i++)
            s->slots[count++] = (int32_t)(slot + i);
    }
    const oar_scores scores = {s->scores, j->rule.dtype, count, 1};
    oar_best(j->call, &scores, count, order, s->engine);
    for (int64_t rank = 0; rank < count; rank++) {
        order[rank] = s->slots[order[rank]];
        s->items[rank] =
            oar_item((uint32_t)(j->candidates.labels[base + order[rank]] + 1), (uint32_t)rank);
    }
    oar_sort_items(j->call, s->items, count, count);
    for (int64_t i = 0; i < count; i++)
        s->slots[i] = (int32_t)order[oar_item_index(s->items[i])];
    for (int64_t i = 0; i < count; i++)
        order[i] = s->slots[i];
    return count;
}

static void suppress_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const scratch s = scratch_in(j, j->scratch + (size_t)worker * j->scratch_bytes);
    for (int64_t image = begin; image < end; image++) {
        int64_t *order = j->kept + j->starts[image], kept = 0;
        const int64_t count = order_candidates(j, image, order, &s);
        const oar_boxes boxes = {j->candidates.boxes + 4 * image * j->cells * j->width, 4};
        for (int64_t first = 0, last; first < count; first = last) {
            for (last = first + 1;
                 last < count && oar_item_key(s.items[last]) == oar_item_key(s.items[first]);)
                last++;
            oar_nms_run nms;
            oar_nms_begin(&nms, j->call, j->rule, last - first, order + kept, s.engine);
            oar_nms_offer(&nms, &boxes, order, first, last - first);
            kept += nms.kept_count;
        }
        j->counts[image] = (int32_t)kept;
    }
}

static void write_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const oar_dtype dtype = j->args->out.output->dtype;
    void *out = oar_tensor_data(j->args->out.output);
    for (int64_t image = begin; image < end; image++) {
        for (int64_t i = 0, at = 6 * j->first_rows[image]; i < j->counts[image]; i++, at += 6) {
            const int64_t slot = image * j->cells + j->kept[j->starts[image] + i];
            oar_store_computed(out, dtype, at, j->candidates.labels[slot]);
            oar_store_computed(out, dtype, at + 1,
                               oar_load_f64(j->candidates.objectness, j->rule.dtype, slot));
            oar_store_computed_box(out, dtype, at + 2, j->candidates.boxes, slot);
        }
    }
}

static oar_status find_candidates(job *j) {
    const oar_call *call = j->call;
    const int64_t slots = j->images * j->cells;
    j->tile_count = list_tiles(j);
    OAR_WORKSPACE(call, j->tiles, j->tile_count);
    OAR_WORKSPACE(call, j->tile_slots, j->tile_count);
    list_tiles(j);
    OAR_WORKSPACE(call, j->found, j->images * j->tile_count);
    OAR_WORKSPACE(call, j->candidates.boxes, 4 * slots * j->width);
    OAR_WORKSPACE(call, j->candidates.scores, slots * j->width);
    OAR_WORKSPACE(call, j->candidates.objectness, slots * j->width);
    OAR_WORKSPACE(call, j->candidates.labels, slots);
    const int64_t grain = oar_ceil_div(TILES_PER_GRAIN * OAR_YOLO_TILE * j->tile_count, j->cells);
    oar_parallel_for(call, j->images * j->tile_count, grain, find_range, j);
    return OAR_OK;
}

static oar_status suppress(job *j) {
    const oar_call *call = j->call;
    OAR_WORKSPACE(call, j->starts, j->images);
    int64_t total = 0;
    for (int64_t image = 0; image < j->images; image++) {
        j->starts[image] = total;
        for (int64_t tile = 0; tile < j->tile_count; tile++)
            total += j->found[image * j->tile_count + tile];
        j->most = oar_max_i64(j->most, total - j->starts[image]);
    }
    OAR_WORKSPACE(call, j->kept, total);
    j->scratch_bytes = scratch_in(j, NULL).bytes;
    OAR_WORKSPACE(call, j->scratch,
                  j->scratch_bytes * (size_t)oar_min_i64(call->threads, j->images));
    oar_parallel_for(call, j->images, oar_ceil_div(CANDIDATES_PER_GRAIN * j->images, total + 1),
                     suppress_range, j);
    return OAR_OK;
}

static oar_status run(const oar_call *call) {
    const oar_yolo_box_post_args *args = (const void *)call->args;
    const oar_tensor *counts = args->nms_rois_num.output;
    job j = {call,
             args,
             oar_yolo_post_rule(args),
             counts->shape[0],
             oar_yolo_post_cells(args),
             .counts = oar_tensor_data(counts)};
    if (j.cells == 0) {
        memset(j.counts, 0, (size_t)oar_tensor_bytes(counts));
        return OAR_OK;
    }
    j.rule.dtype = oar_computed_dtype(j.rule.dtype);
    j.width = oar_dtype_size(j.rule.dtype);
    OAR_WORKSPACE(call, j.first_rows, j.images);
    OAR_TRY(find_candidates(&j));
    OAR_TRY(suppress(&j));
    int64_t total = 0;
    for (int64_t image = 0; image < j.images; image++) {
        j.first_rows[image] = total;
        total += j.counts[image];
    }
    oar_parallel_for(call, j.images, oar_ceil_div(ROWS_PER_GRAIN * j.images, total + 1),
                     write_range, &j);
    oar_pad_rows(call, args->out.output, total, 0);
    return OAR_OK;
}

const oar_kernel oar_yolo_box_post_cpu_kernels[] = {
    {"yolo_box_post", "yolo_box_post_simd", run, OAR_DTYPES_FLOAT},
    {0},
};
