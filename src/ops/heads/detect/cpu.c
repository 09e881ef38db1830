// Two parallel steps. Tiles list their candidates; then each image ranks, decodes and suppresses
// its own, best first, and only as many as it takes to fill the result.
#include "engines/rank/cpu/engine.h"
#include "engines/suppress/cpu/nms_engine.h"
#include "engines/suppress/cpu/rows.h"
#include "ops/heads/detect/planning.h"
#include "simd.h"

enum {
    BYTES_PER_GRAIN = 1 << 18,
    CANDIDATES_PER_GRAIN = 512,
    TILE_STEP = 64, // a whole number of vectors in any dtype
    // The room first given to an image with several labels per cell. One that needs more is
    // scanned again.
    ROOM_PER_CELL = 8,
    LEAST_ROOM = 1 << 15,
    WIDEST_VECTOR = 64 // bytes
};

// A level's cells lie in runs of `run` that are evenly spaced in memory: a whole plane, or one row.
// Each run is cut into tiles of `tile` cells.
typedef struct tiling {
    int64_t first; // the level's first tile, within the image
    int32_t run, tile, tiles_per_run;
} tiling;

typedef struct job {
    const oar_call *call;
    oar_detect_plan plan;
    oar_detect_results results;
    tiling tilings[OAR_DETECT_MOST_LEVELS];
    int64_t tiles; // per image
    oar_candidate_list *lists;
    int64_t *rescanned; // NULL in the first scan, and then the images that lacked room
    int64_t most;       // candidates that any image ranks
    int64_t padding_end;
    char *scratch;
    size_t scratch_bytes; // per worker
} job;

static bool rows_follow(const oar_level *level, const oar_field *field) {
    return level->rows == 1 || field->row == field->column * level->columns;
}

static void cut_tiles(job *j) {
    const oar_detect_plan *plan = &j->plan;
    for (int i = 0; i < plan->level_count; i++) {
        const oar_level *level = &plan->levels[i];
        const bool whole =
            rows_follow(level, &level->scores) && rows_follow(level, &level->objectness);
        const int32_t run = level->columns * (whole ? level->rows : 1);
        // An even number, so that two threads finish together.
        const int64_t pieces = 2 * (1 + run / (2 * OAR_DETECT_TILE));
        const int64_t tile =
            oar_max_i64(oar_round_up(oar_ceil_div(run, pieces), TILE_STEP), OAR_DETECT_TILE / 4);
        j->tilings[i] = (tiling){j->tiles, run, (int32_t)tile, (int32_t)oar_ceil_div(run, tile)};
        j->tiles += plan->anchors * (whole ? 1 : level->rows) * j->tilings[i].tiles_per_run;
    }
}

static void scan_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    for (int64_t i = begin; i < end; i++) {
        const int64_t image = j->rescanned ? j->rescanned[i / j->tiles] : i / j->tiles;
        int level = j->plan.level_count - 1;
        while (j->tilings[level].first > i % j->tiles)
            level--;
        const tiling *t = &j->tilings[level];
        const int32_t number = (int32_t)(i % j->tiles - t->first);
        const int32_t start = number % t->tiles_per_run * t->tile;
        const oar_detect_tile tile = {image, &j->plan.levels[level],
                                      number / t->tiles_per_run * t->run + start,
                                      (int32_t)oar_min_i64(t->run - start, t->tile)};
        OAR_SIMD_SELECT(j->call, oar_detect_scan)(j->call, &j->plan, &tile, &j->lists[image]);
    }
}

static void scan(job *j, int64_t images) {
    const oar_detect_plan *plan = &j->plan;
    const int64_t cell_bytes =
        (int64_t)plan->classes * oar_dtype_size(plan->levels[0].scores.dtype);
    const int64_t image_bytes = oar_max_i64(plan->cells * (cell_bytes + 8), 1);
    oar_parallel_for(j->call, images * j->tiles,
                     oar_ceil_div(BYTES_PER_GRAIN * j->tiles, image_bytes), scan_range, j);
}

static oar_status rescan_crowded(job *j) {
    int64_t images = 0, room = 0;
    for (int64_t image = 0; image < j->plan.images; image++)
        room += j->lists[image].count > j->lists[image].capacity ? j->lists[image].count : 0;
    if (room == 0)
        return OAR_OK;
    uint64_t *words;
    OAR_WORKSPACE(j->call, words, room);
    OAR_WORKSPACE(j->call, j->rescanned, j->plan.images);
    for (int64_t image = 0; image < j->plan.images; image++) {
        oar_candidate_list *list = &j->lists[image];
        if (list->count > list->capacity) {
            *list = (oar_candidate_list){0, list->count, words};
            words += list->capacity;
            j->rescanned[images++] = image;
        }
    }
    scan(j, images);
    // Another thread may have rewritten the scores since they were counted.
    for (int64_t i = 0; i < images; i++) {
        oar_candidate_list *list = &j->lists[j->rescanned[i]];
        list->count = oar_min_i64(list->count, list->capacity);
    }
    return OAR_OK;
}

static oar_status refuse_value(const job *j, const char *format, long long image, uint32_t bits) {
    const long long value = oar_hundredths(oar_f32_from_bits(bits));
    return j->call->host->fail(OAR_BAD_VALUE, format, image, value / 100, value % 100);
}

static oar_status check_image(const job *j, long long image) {
    const oar_candidate_list *list = &j->lists[image];
    if (list->excess)
        return refuse_value(j, j->plan.excess_format, image, list->excess);
    if (list->pixels)
        return refuse_value(j, OAR_PIXELS_FORMAT, image, list->pixels);
    if (!j->plan.checked_transform)
        return OAR_OK;
    const oar_picture_end end = oar_picture_end_of(&j->plan, image);
    return oar_is_misfit(&j->plan, end)
               ? j->call->host->fail(OAR_BAD_VALUE, OAR_MISFIT_FORMAT, image, (long long)end.bottom,
                                     (long long)end.right)
               : OAR_OK;
}

static oar_status list_candidates(job *j) {
    const oar_detect_plan *plan = &j->plan;
    const int64_t room = oar_min_i64(plan->most_candidates,
                                     oar_max_i64((int64_t)ROOM_PER_CELL * plan->cells, LEAST_ROOM));
    uint64_t *words;
    OAR_WORKSPACE(j->call, j->lists, plan->images);
    OAR_WORKSPACE(j->call, words, plan->images * room);
    for (int64_t image = 0; image < plan->images; image++)
        j->lists[image] = (oar_candidate_list){0, room, words + image * room};
    if (plan->cells == 0 || plan->most_ranked == 0)
        return OAR_OK;
    cut_tiles(j);
    scan(j, plan->images);
    for (int64_t image = 0; image < plan->images; image++)
        OAR_TRY(check_image(j, image));
    return rescan_crowded(j);
}

typedef struct scratch {
    oar_box_f32 *boxes;
    int32_t *labels;
    int64_t *kept;
    char *decoder, *engine;
    size_t bytes;
} scratch;

static scratch scratch_in(const job *j, char *block) {
    const size_t most = (size_t)j->most;
    scratch s = {0};
    s.boxes = oar_carve(block, &s.bytes, most * sizeof *s.boxes);
    s.labels = oar_carve(block, &s.bytes, most * sizeof *s.labels);
    s.kept = oar_carve(block, &s.bytes, oar_min_i64(j->most, j->plan.nms.limit) * sizeof *s.kept);
    s.decoder = oar_carve(block, &s.bytes, 4 * (size_t)j->plan.box.bins * WIDEST_VECTOR);
    s.engine = oar_carve(block, &s.bytes, oar_nms_scratch(&j->plan.nms, j->most));
    return s;
}

static void pad(const job *j, int64_t image, int64_t end) {
    const oar_detect_results *to = &j->results;
    if (end <= to->counts[image])
        return;
    const int64_t first = image * j->plan.max_detections + to->counts[image];
    const size_t rows = (size_t)(end - to->counts[image]);
    memset(to->boxes + 4 * first, 0, 4 * rows * sizeof *to->boxes);
    memset(to->scores + first, 0, rows * sizeof *to->scores);
    memset(to->labels + first, -1, rows * sizeof *to->labels);
    memset(to->indices + first, -1, rows * sizeof *to->indices);
}

static void finish_image(const job *j, int64_t image, const scratch *s) {
    const oar_detect_plan *plan = &j->plan;
    uint64_t *words = j->lists[image].words;
    const int64_t count = j->lists[image].count;
    const bool per_class =
        plan->suppression == OAR_SUPPRESS_PER_CLASS && (plan->classes > 1 || plan->labelled);
    const oar_boxes boxes = {s->boxes, 4, per_class ? s->labels : NULL};
    oar_nms_run nms;
    oar_nms_begin(&nms, j->call, plan->nms, oar_min_i64(count, plan->most_ranked), s->kept,
                  s->engine);
    for (int64_t done = 0, sorted = 0, step; (step = oar_nms_appetite(&nms)) > 0; done += step) {
        // Each selection reads all that is left, so they grow faster than the offers.
        if (done + step > sorted) {
            const int64_t end = oar_min_i64(oar_max_i64(done + step, 4 * sorted), count);
            oar_sort_items(j->call, words + sorted, count - sorted, end - sorted);
            sorted = end;
        }
        OAR_SIMD_SELECT(j->call, oar_detect_decode)
        (plan, image, words + done, step, s->boxes + done, s->decoder);
        for (int64_t i = done; i < done + step; i++)
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): NULL only while measuring
            s->labels[i] = oar_listed_label(plan, image, words[i]);
        oar_nms_offer(&nms, &boxes, NULL, done, step);
    }
    for (int64_t rank = 0; rank < nms.kept_count; rank++) {
        const int64_t i = s->kept[rank];
        oar_write_detection(plan, &j->results, image, rank, words[i], s->labels[i], s->boxes[i]);
    }
    j->results.counts[image] = (int32_t)nms.kept_count;
    pad(j, image, j->padding_end);
}

static void finish_range(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const scratch s = scratch_in(j, j->scratch + (size_t)worker * j->scratch_bytes);
    for (int64_t image = begin; image < end; image++)
        finish_image(j, image, &s);
}

// A trimmed result ends with the longest image's rows.
static void pad_to_longest(const job *j) {
    int64_t longest = 0;
    for (int64_t image = 0; image < j->plan.images; image++)
        longest = oar_max_i64(longest, j->results.counts[image]);
    for (int64_t image = 0; image < j->plan.images; image++)
        pad(j, image, longest);
}

static oar_status finish(job *j) {
    j->padding_end = oar_padding_end(j->call, j->plan.max_detections);
    const int64_t images = j->plan.images;
    int64_t work = 1; // in candidates
    for (int64_t image = 0; image < images; image++) {
        work += j->lists[image].count + j->padding_end / 32;
        j->most = oar_max_i64(j->most, oar_min_i64(j->lists[image].count, j->plan.most_ranked));
    }
    j->scratch_bytes = scratch_in(j, NULL).bytes;
    OAR_WORKSPACE(j->call, j->scratch,
                  j->scratch_bytes * (size_t)oar_min_i64(j->call->threads, images));
    oar_parallel_for(j->call, images, oar_ceil_div(CANDIDATES_PER_GRAIN * images, work),
                     finish_range, j);
    if (j->padding_end < j->plan.max_detections)
        pad_to_longest(j);
    return OAR_OK;
}

static oar_status run(const oar_call *call) {
    const oar_detect_args *args = (const void *)call->args;
    job j = {call, .results = oar_detect_results_of(call)};
    oar_plan_detect(args, &j.plan);
    if (j.plan.filtered) {
        const int64_t count = oar_ceil_div(j.plan.wanted_end, 32);
        uint32_t *wanted;
        OAR_WORKSPACE(call, wanted, count);
        oar_mark_wanted(args, 0, count, wanted);
        j.plan.wanted = wanted;
    }
    OAR_TRY(list_candidates(&j));
    return finish(&j);
}

const oar_kernel oar_detect_cpu_kernels[] = {
    {"detect", "detect_simd", run, OAR_DTYPES_ORDERED, OAR_STRIDED(oar_detect_args, outputs)},
    {0},
};
