// A task is a run of one image's classes. Once it holds as many rows as the image may keep, the
// worst of them is a floor below which no later class need look, so most classes cost one scan.
// Without limits nearly every score might become a row, so room for rows is added as they come.
//
// Where an image has many tasks, each would pay for raising a floor of its own. On the route
// "suppress.floor_guess" they all start from one that a sample of the scores suggests.
#include "engines/suppress/cpu/classwise.h"

#include <math.h>

#include "engines/suppress/cpu/classwise_simd.h"
#include "engines/suppress/cpu/floor_guess.h"
#include "engines/suppress/cpu/rows.h"

enum {
    SCORES_PER_GRAIN = 16384,
    ROWS_PER_GRAIN = 1024,
    MANY_TASKS = 3, // of one image; with 8, a guessed floor is 3.6x as fast on 80 x 8,400 scores
    FIRST_ROOM = 4096,
    ROOM_GROWTH = 8
};

typedef struct source {
    int32_t label, box;
} source;

// Rows by class, then best first.
typedef struct rows {
    char *scores; // of the type computed in
    source *sources;
    int64_t count;
} rows;

typedef struct image {
    int64_t first_box, boxes;
    int64_t first_slot, task_slots; // of the job's rows
    int64_t first_row, rows;        // of the result
    double guess;                   // a score that its last row should exceed, or -INFINITY
} image;

typedef struct progress {
    int64_t next_label, end_label;
    double floor;
    int64_t rows, above_guess;
} progress;

typedef struct job {
    const oar_call *call;
    const oar_classwise *problem;
    const oar_classwise_method *method;
    oar_dtype computed;
    int64_t width;                   // of the type computed in
    int64_t tasks, classes_per_task; // per image
    int64_t most_boxes;              // of any image
    int64_t room;                    // rows that a task can hold before its next class
    image *images;
    rows all;
    progress *progress; // per task
    int64_t grain, workers;
    char *scratch;
    size_t scratch_bytes; // per worker
    int64_t scratch_rows; // the most that it can rank
    const oar_tensor *out, *index;
} job;

typedef struct scratch {
    int64_t *indices;
    int32_t *passing;
    oar_marks marks;
    void *passing_scores, *selection, *method;
    size_t bytes;
} scratch;

static scratch scratch_in(const job *j, char *block) {
    const int64_t ranked = oar_min_i64(j->problem->per_class, j->most_boxes);
    const int64_t rows_ranked = oar_min_i64(j->problem->per_image, j->scratch_rows);
    const size_t for_class = oar_best_scratch(j->most_boxes, ranked);
    const size_t for_rows = oar_best_scratch(j->scratch_rows, rows_ranked);
    scratch s = {0};
    s.indices =
        oar_carve(block, &s.bytes, (size_t)oar_max_i64(ranked, rows_ranked) * sizeof(int64_t));
    s.selection = oar_carve(block, &s.bytes, for_class > for_rows ? for_class : for_rows);
    const size_t passing = (size_t)j->most_boxes + OAR_PASSING_SLACK;
    s.passing = oar_carve(block, &s.bytes, passing * sizeof *s.passing);
    s.passing_scores = oar_carve(block, &s.bytes, passing * (size_t)j->width);
    const size_t marked = j->problem->by_rows ? passing : 0;
    s.marks.rows = oar_carve(block, &s.bytes, marked * sizeof *s.marks.rows);
    s.marks.classes = oar_carve(block, &s.bytes, marked * sizeof *s.marks.classes);
    s.method = oar_carve(block, &s.bytes, j->method->scratch_bytes);
    return s;
}

static scratch scratch_of(const job *j, int32_t worker) {
    return scratch_in(j, j->scratch + (size_t)worker * j->scratch_bytes);
}

static oar_status reserve_scratch(job *j, int64_t most_rows) {
    if (j->scratch && most_rows <= j->scratch_rows)
        return OAR_OK;
    j->scratch_rows = most_rows;
    j->scratch_bytes = scratch_in(j, NULL).bytes;
    OAR_WORKSPACE(j->call, j->scratch, j->scratch_bytes * (size_t)j->workers);
    return OAR_OK;
}

static rows rows_of(const job *j, int64_t task) {
    const image *in = &j->images[task / j->tasks];
    const int64_t slot = in->first_slot + task % j->tasks * in->task_slots;
    return (rows){j->all.scores + slot * j->width, j->all.sources + slot, j->progress[task].rows};
}

static double score_of(const job *j, const rows *list, int64_t i) {
    return j->width == 4 ? ((const float *)list->scores)[i] : ((const double *)list->scores)[i];
}

static int64_t rank_rows(const job *j, const rows *list, const scratch *s) {
    const oar_scores scores = {list->scores, j->computed, list->count, 1};
    return oar_best(j->call, &scores, oar_min_i64(j->problem->per_image, list->count), s->indices,
                    s->selection);
}

// Keeps the image's share of the rows, in their order, and gives the worst score among them.
static double prune(const job *j, rows *list, const scratch *s) {
    const int64_t last = s->indices[rank_rows(j, list, s) - 1];
    const double worst = score_of(j, list, last);
    int64_t left = 0;
    for (int64_t i = 0; i < list->count; i++) {
        const double score = score_of(j, list, i);
        oar_store_computed(list->scores, j->computed, left, score);
        list->sources[left] = list->sources[i];
        left += (score > worst) | ((score == worst) & (i <= last));
    }
    list->count = left;
    return worst;
}

// A score that passed is NaN only if it has been rewritten since. Counting rows relies on an order.
static void copy_scores(const job *j, const oar_scores *from, const int64_t *indices, int64_t count,
                        void *to) {
    for (int64_t i = 0; i < count; i++) {
        const int64_t at = indices[i] * from->stride;
        if (from->dtype == OAR_F32) {
            const float score = ((const float *)from->data)[at];
            ((float *)to)[i] = isnan(score) ? 0 : score;
        } else {
            const double score = oar_load_f64(from->data, from->dtype, at);
            oar_store_computed(to, j->computed, i, isnan(score) ? 0 : score);
        }
    }
}

// Those above `floor` take part.
static oar_scores class_scores(const job *j, const image *in, int64_t label, double floor) {
    const oar_tensor *all = j->problem->scores;
    const bool by_rows = j->problem->by_rows;
    const int64_t first = in->first_box * j->problem->classes + label * (by_rows ? 1 : in->boxes);
    return (oar_scores){(const char *)oar_tensor_data(all) + first * oar_dtype_size(all->dtype),
                        all->dtype,
                        in->boxes,
                        by_rows ? j->problem->classes : 1,
                        true,
                        floor};
}

// Leaves a class's candidates in the scratch's indices, best first. Scores in rows of all classes
// are found through `bit` of the marks.
static int64_t rank_class(const job *j, const oar_scores *scores, int bit, scratch *s) {
    const int64_t wanted = j->problem->per_class;
    const oar_scores passing = {s->passing_scores, j->computed,
                                OAR_SIMD_SELECT(j->call, oar_pack_passing)(
                                    scores, &s->marks, bit, s->passing_scores, s->passing),
                                1};
    if (passing.count == 0)
        return 0;
    const int64_t count =
        oar_best(j->call, &passing, oar_min_i64(wanted, passing.count), s->indices, s->selection);
    for (int64_t i = 0; i < count; i++)
        s->indices[i] = s->passing[s->indices[i]];
    return count;
}

static void add_class(const job *j, const image *in, int64_t label, const oar_scores *scores,
                      int bit, rows *list, scratch *s) {
    int64_t count = rank_class(j, scores, bit, s);
    if (count == 0)
        return;
    const oar_classwise *p = j->problem;
    const int64_t size = oar_dtype_size(p->scores->dtype);
    const int64_t first_box = p->by_rows ? in->first_box * p->classes + label : in->first_box;
    const oar_boxes boxes = {(const char *)oar_tensor_data(p->bboxes) + 4 * first_box * size,
                             p->by_rows ? 4 * p->classes : 4};
    const oar_classwise_method *method = j->method;
    void *new_scores = list->scores + list->count * j->width;
    if (method->rescores)
        copy_scores(j, scores, s->indices, count, new_scores);
    count = method->thin_out(j->call, method->settings, &boxes, s->indices,
                             method->rescores ? new_scores : NULL, count, s->method);
    if (!method->rescores)
        copy_scores(j, scores, s->indices, count, new_scores);
    for (int64_t i = 0; i < count; i++)
        list->sources[list->count + i] = (source){(int32_t)label, (int32_t)s->indices[i]};
    list->count += count;
}

// A score at or below `bar` cannot end above it, unless it is negative and moves towards 0.
static double raised(const job *j, double floor, double bar) {
    return bar > floor && (bar >= 0 || !j->method->rescores) ? bar : floor;
}

// Carries on until the task is done or out of room.
static void run_task(const job *j, int64_t number, scratch *s) {
    const oar_classwise *p = j->problem;
    const image *in = &j->images[number / j->tasks];
    progress task = j->progress[number];
    const int64_t first = task.next_label, end = task.end_label;
    if (first == end)
        return;
    rows list = rows_of(j, number);
    for (int64_t prune_at = p->per_image; task.next_label < end; task.next_label++) {
        if (list.count >= prune_at) {
            task.floor = raised(j, task.floor, prune(j, &list, s));
            prune_at = 2 * p->per_image;
        }
        if (list.count > j->room)
            break;
        const int64_t label = task.next_label;
        const oar_scores scores = class_scores(j, in, label, task.floor);
        const int bit = (int)((label - first) % OAR_MARKED_CLASSES);
        if (scores.stride != 1 && bit == 0) {
            const int classes = (int)oar_min_i64(end - label, OAR_MARKED_CLASSES);
            OAR_SIMD_SELECT(j->call, oar_mark_passing)(&scores, classes, &s->marks);
        }
        if (label != p->background)
            add_class(j, in, label, &scores, bit, &list, s);
    }
    // One thread goes through what all tasks leave, so each of many does what it can beforehand.
    if (task.next_label == end && j->tasks >= MANY_TASKS) {
        if (list.count > p->per_image)
            prune(j, &list, s);
        for (int64_t i = 0; i < list.count; i++)
            task.above_guess += score_of(j, &list, i) > in->guess;
    }
    task.rows = list.count;
    j->progress[number] = task;
}

static void run_tasks(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    scratch s = scratch_of(opaque, worker);
    for (int64_t task = begin; task < end; task++)
        run_task(opaque, task, &s);
}

// Moves the rows of an image's tasks up behind those of its first.
static rows join_tasks(const job *j, int64_t number) {
    rows list = rows_of(j, number * j->tasks);
    for (int64_t part = 1; part < j->tasks; part++) {
        const rows more = rows_of(j, number * j->tasks + part);
        memmove(list.scores + list.count * j->width, more.scores, (size_t)(more.count * j->width));
        memmove(list.sources + list.count, more.sources, (size_t)more.count * sizeof *more.sources);
        list.count += more.count;
    }
    return list;
}

// Leaves in the scratch's indices the rows to write, in their order.
static void order_rows(const job *j, rows *list, const scratch *s) {
    if (j->method->rescores) {
        rank_rows(j, list, s);
        return;
    }
    if (list->count > j->problem->per_image)
        prune(j, list, s);
    uint64_t *items = (uint64_t *)s->indices;
    for (int64_t i = 0; i < list->count; i++)
        items[i] = oar_item(j->problem->by_rows ? (uint32_t)list->sources[i].box : 0, (uint32_t)i);
    for (int64_t first = 0, end; j->problem->by_rows && first < list->count; first = end) {
        for (end = first + 1;
             end < list->count && list->sources[end].label == list->sources[first].label;)
            end++;
        oar_sort_items(j->call, items + first, end - first, end - first);
    }
}

static void write_image(const job *j, int64_t number, const scratch *s) {
    const oar_classwise *p = j->problem;
    const oar_dtype dtype = p->bboxes->dtype;
    const int64_t size = oar_dtype_size(dtype);
    const image *in = &j->images[number];
    const char *boxes = oar_tensor_data(p->bboxes);
    char *out = (char *)oar_tensor_data(j->out) + 6 * in->first_row * size;
    int32_t *index = (int32_t *)oar_tensor_data(j->index) + in->first_row;
    rows list = join_tasks(j, number);
    order_rows(j, &list, s);
    for (int64_t row = 0; row < in->rows; row++, out += 6 * size) {
        const int64_t i = oar_item_index((uint64_t)s->indices[row]);
        const source from = list.sources[i];
        const int64_t box = in->first_box + from.box;
        index[row] = (int32_t)(p->by_rows ? box * p->classes + from.label : box);
        oar_store_computed(out, dtype, 0, from.label);
        oar_store_computed(out, dtype, 1, score_of(j, &list, i));
        for (int64_t at = 0; at < 4 * size; at += 8)
            memcpy(out + 2 * size + at, boxes + 4 * size * index[row] + at, 8);
    }
}

static void write_images(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const job *j = opaque;
    const scratch s = scratch_of(j, worker);
    for (int64_t number = begin; number < end; number++)
        if (j->images[number].rows > 0)
            write_image(j, number, &s);
}

// The counts may have been rewritten since they were checked.
static void find_images(job *j) {
    const oar_classwise *p = j->problem;
    for (int64_t number = 0, first_box = 0; number < p->images; number++) {
        int64_t boxes = p->boxes;
        if (p->rois_num) {
            boxes = oar_load_index(oar_tensor_data(p->rois_num), p->rois_num->dtype, number);
            boxes = oar_max_i64(oar_min_i64(boxes, p->boxes - first_box), 0);
        }
        j->images[number] = (image){first_box, boxes, .guess = -INFINITY};
        j->most_boxes = oar_max_i64(j->most_boxes, boxes);
        first_box += boxes;
    }
}

static void start_tasks(job *j, int64_t number) {
    const oar_classwise *p = j->problem;
    const image *in = &j->images[number];
    double floor = raised(j, p->score_threshold, in->guess);
    if (j->method->rescores)
        floor = raised(j, floor, j->method->post_threshold);
    for (int64_t part = 0; part < j->tasks; part++) {
        const int64_t first = part * j->classes_per_task;
        const int64_t end =
            in->boxes ? oar_min_i64(first + j->classes_per_task, p->classes) : first;
        j->progress[number * j->tasks + part] = (progress){first, end, floor};
    }
}

static int64_t slots_per_task(const job *j, const image *in) {
    const int64_t per_class = oar_min_i64(j->problem->per_class, in->boxes);
    return oar_min_i64(j->classes_per_task * per_class, j->room + per_class);
}

// Moves the rows that tasks hold into new slots. Pruning keeps them below twice an image's share.
static oar_status make_room(job *j, int64_t room) {
    j->room = oar_min_i64(room, 2 * j->problem->per_image);
    int64_t slots = 0, most = 0;
    for (const image *in = j->images; in < j->images + j->problem->images; in++) {
        slots += j->tasks * slots_per_task(j, in);
        most = oar_max_i64(most, slots_per_task(j, in));
    }
    rows all = {0};
    OAR_WORKSPACE(j->call, all.scores, slots * j->width);
    OAR_WORKSPACE(j->call, all.sources, slots);
    for (int64_t number = 0, slot = 0; number < j->problem->images; number++) {
        image *in = &j->images[number];
        const int64_t task_slots = slots_per_task(j, in);
        for (int64_t part = 0; j->all.scores && part < j->tasks; part++) {
            const rows held = rows_of(j, number * j->tasks + part);
            const int64_t to = slot + part * task_slots;
            memcpy(all.scores + to * j->width, held.scores, (size_t)(held.count * j->width));
            memcpy(all.sources + to, held.sources, (size_t)held.count * sizeof *held.sources);
        }
        in->first_slot = slot;
        in->task_slots = task_slots;
        slot += j->tasks * task_slots;
    }
    j->all = all;
    // Under a limit, the same scratch can serve to join an image's tasks.
    return reserve_scratch(j, j->room < room ? j->tasks * most : most);
}

static oar_status finish_tasks(job *j) {
    const int64_t count = j->problem->images * j->tasks;
    for (int64_t task = 0;;) {
        oar_parallel_for(j->call, count, j->grain, run_tasks, j);
        while (task < count && j->progress[task].next_label == j->progress[task].end_label)
            task++;
        if (task == count)
            return OAR_OK;
        OAR_TRY(make_room(j, ROOM_GROWTH * j->room));
    }
}

// A guess holds if it leaves the image all its rows. Otherwise the image starts over, lower.
static oar_status run_guessing(job *j) {
    const oar_classwise *p = j->problem;
    for (int attempt = 0;; attempt++) {
        bool all_done = true;
        for (int64_t number = 0; number < p->images; number++) {
            image *in = &j->images[number];
            int64_t found = 0;
            for (int64_t part = 0; attempt > 0 && part < j->tasks; part++)
                found += j->progress[number * j->tasks + part].above_guess;
            if (attempt > 0 && (in->guess == -INFINITY || found >= p->per_image))
                continue;
            all_done = false;
            OAR_TRY(
                oar_guess_floor(j->call, p, in->first_box, in->boxes, attempt, found, &in->guess));
            start_tasks(j, number);
        }
        if (all_done)
            return OAR_OK;
        OAR_TRY(finish_tasks(j));
    }
}

static oar_status find_rows(job *j) {
    OAR_TRY(make_room(j, FIRST_ROOM));
    if (j->tasks >= MANY_TASKS && oar_route(j->call, "suppress.floor_guess", true))
        return run_guessing(j);
    for (int64_t number = 0; number < j->problem->images; number++)
        start_tasks(j, number);
    return finish_tasks(j);
}

static oar_status write_rows(job *j, int32_t *counts) {
    const int64_t images = j->problem->images;
    int64_t total = 0, most = 0;
    for (int64_t number = 0; number < images; number++) {
        image *in = &j->images[number];
        int64_t found = 0;
        for (int64_t part = 0; part < j->tasks; part++)
            found += j->progress[number * j->tasks + part].rows;
        most = oar_max_i64(most, found);
        in->first_row = total;
        in->rows = oar_min_i64(found, j->problem->per_image);
        total += in->rows;
    }
    OAR_TRY(reserve_scratch(j, most));
    for (int64_t number = 0; number < images; number++)
        counts[number] = (int32_t)j->images[number].rows;
    // No more grains than before, and so no more workers.
    oar_parallel_for(j->call, images, oar_max_i64(j->grain, ROWS_PER_GRAIN * images / (total + 1)),
                     write_images, j);
    oar_pad_rows(j->call, j->out, total, 0);
    oar_pad_rows(j->call, j->index, total, -1);
    return OAR_OK;
}

oar_status oar_classwise_run(const oar_call *call, const oar_classwise *problem,
                             const oar_classwise_method *method, const oar_tensor *out,
                             const oar_tensor *index, const oar_tensor *counts) {
    const int64_t images = problem->images;
    if (out->shape[0] == 0) {
        memset(oar_tensor_data(counts), 0, (size_t)oar_tensor_bytes(counts));
        return OAR_OK;
    }
    job j = {call, problem, method, oar_computed_dtype(out->dtype), .out = out, .index = index};
    j.width = oar_dtype_size(j.computed);
    // As few tasks as occupy the threads, since each has to raise its own floor.
    const int64_t image_scores = oar_ceil_div(oar_tensor_count(problem->scores), images);
    const int64_t tasks = oar_min_i64(oar_ceil_div(call->threads, images),
                                      oar_ceil_div(image_scores, SCORES_PER_GRAIN));
    j.classes_per_task = oar_ceil_div(problem->classes, tasks);
    j.tasks = oar_ceil_div(problem->classes, j.classes_per_task);
    j.grain = oar_max_i64(SCORES_PER_GRAIN * j.tasks / image_scores, 1);
    j.workers = oar_min_i64(call->threads, oar_ceil_div(images * j.tasks, j.grain));

    OAR_WORKSPACE(call, j.images, images);
    OAR_WORKSPACE(call, j.progress, images * j.tasks);
    find_images(&j);
    OAR_TRY(find_rows(&j));
    return write_rows(&j, oar_tensor_data(counts));
}
