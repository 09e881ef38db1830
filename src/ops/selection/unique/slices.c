// Slices are sorted by their first elements, then each run of ties by their second, and so on.
#include "engines/rank/cpu/team.h"
#include "ops/selection/unique/cpu.h"

enum { GRAIN = 16384 };

typedef struct slices {
    oar_row elements; // of all slices, one after another
    int64_t count, width;
    int size;
    int64_t *order;
    uint8_t *heads;
    // For the slices of a run: their elements in one column, the order of those, and the engine's.
    char *column, *scratch;
    int64_t *ranks;
} slices;

static void mark_changes(void *shared, int64_t begin, int64_t end, int32_t worker) {
    const slices *s = shared;
    for (int64_t i = begin; i < end; i++) {
        bool differs = i == 0;
        for (int64_t at = i * s->width; !differs && at < (i + 1) * s->width; at++)
            differs =
                oar_row_key_at(&s->elements, at) != oar_row_key_at(&s->elements, at - s->width);
        s->heads[i] = differs;
    }
}

// Sorts the run [begin, end) by one column, and marks where it splits.
static void split_run(const oar_team *team, const slices *s, int64_t begin, int64_t end,
                      int64_t column) {
    const int64_t length = end - begin;
    int64_t *order = s->order + begin;
    oar_row row = s->elements;
    row.data += column * s->size;
    row.stride = s->width;
    oar_key_kernels(team, &row)->take(&row, order, length, s->column);
    if (memcmp(s->column, s->column + s->size, (size_t)(length - 1) * s->size) == 0)
        return;
    row = (oar_row){s->column, length, 1, row.dtype};
    oar_select(team, &row, (oar_ranks){0, length}, s->ranks, s->scratch);
    for (int64_t i = 0, before = oar_row_key_at(&row, s->ranks[0]); i < length; i++) {
        const int64_t key = oar_row_key_at(&row, s->ranks[i]);
        s->heads[begin + i] |= key != before;
        before = key;
        s->ranks[i] = order[s->ranks[i]];
    }
    memcpy(order, s->ranks, (size_t)length * sizeof *order);
}

// False if no run has more than one slice.
static bool split_runs(const oar_call *call, const slices *s, int64_t column) {
    const oar_team alone = oar_team_of(call, 1), all = oar_team_of(call, call->threads);
    bool any = false;
    for (int64_t begin = 0, end; begin < s->count; begin = end) {
        for (end = begin + 1; end < s->count && !s->heads[end];)
            end++;
        if (end - begin > 1)
            split_run(end - begin > GRAIN ? &all : &alone, s, begin, end, column);
        any |= end - begin > 1;
    }
    return any;
}

oar_status oar_group_slices(const oar_call *call, const oar_grouping *g, const oar_tensor *line,
                            int64_t *order, uint8_t *heads) {
    slices s = {{line->data, line->shape[0], 1, line->dtype},
                g->items,
                g->width,
                oar_dtype_size(line->dtype),
                order,
                heads};
    if (!g->sorts) {
        oar_parallel_for(call, s.count, GRAIN / (s.width + 1) + 1, mark_changes, &s);
        return OAR_OK;
    }
    const int64_t bytes = oar_scratch_bytes(s.count * 8);
    OAR_WORKSPACE(call, s.column, 2 * bytes + oar_select_most_scratch(s.count));
    s.ranks = (int64_t *)(s.column + bytes);
    s.scratch = s.column + 2 * bytes;
    for (int64_t i = 0; i < s.count; i++)
        order[i] = i, heads[i] = i == 0;
    for (int64_t column = 0; column < s.width && split_runs(call, &s, column);)
        column++;
    return OAR_OK;
}
