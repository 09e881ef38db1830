#include "engines/rank/cpu/engine.h"

#include <math.h>

#include "engines/rank/cpu/team.h"
#include "math/scalar.h"

size_t oar_best_scratch(int64_t count, int64_t k) { return (size_t)oar_select_most_scratch(count); }

// The key of the dtype's nearest to `value`, which goes to `nearest`.
static int64_t key_near(const oar_row *row, double value, double *nearest) {
    uint64_t bits = 0;
    oar_store_f64(&bits, row->dtype, 0, value);
    *nearest = oar_load_f64(&bits, row->dtype, 0);
    return oar_row_key(row, oar_element_bits((const char *)&bits, oar_dtype_size(row->dtype), 0));
}

static oar_row row_of(const oar_scores *scores) {
    return (oar_row){scores->data, scores->count, scores->stride, scores->dtype,
                     .descending = true};
}

static int64_t find_best(const oar_team *team, const oar_scores *scores, int64_t k,
                         int64_t *indices, char *scratch) {
    const oar_row row = row_of(scores);
    k = oar_min_i64(k, scores->count);
    if (k <= 0 || (scores->thresholded && !(scores->threshold < INFINITY)))
        return 0;
    if (!scores->thresholded) {
        oar_select(team, &row, (oar_ranks){0, k}, indices, scratch);
        return k;
    }
    double nearest;
    const int64_t low = key_near(&row, INFINITY, &nearest),
                  high = key_near(&row, scores->threshold, &nearest);
    return oar_select_within(team, &row, low, high - (nearest <= scores->threshold), k, indices,
                             scratch);
}

int64_t oar_best(const oar_call *call, const oar_scores *scores, int64_t k, int64_t *indices,
                 void *scratch) {
    const oar_team alone = oar_team_of(call, 1);
    return find_best(&alone, scores, k, indices, scratch);
}

oar_status oar_best_threaded(const oar_call *call, const oar_scores *scores, int64_t k,
                             int64_t *indices, int64_t *found) {
    const oar_team team = oar_team_of(call, call->threads);
    const oar_row row = row_of(scores);
    const oar_ranks ranks = {0, oar_min_i64(k, scores->count)};
    char *scratch;
    OAR_WORKSPACE(call, scratch,
                  scores->thresholded || ranks.end <= 0 ? oar_select_most_scratch(scores->count)
                                                        : oar_select_scratch(&team, &row, ranks));
    *found = find_best(&team, scores, k, indices, scratch);
    return OAR_OK;
}

// The engine's words are signed.
static void flip_signs(void *job, int64_t begin, int64_t end, int32_t worker) {
    uint64_t *items = job;
    for (int64_t i = begin; i < end; i++)
        items[i] ^= UINT64_C(1) << 63;
}

static void sort_items(oar_team team, uint64_t *items, int64_t count, int64_t k) {
    oar_team_for(&team, count, OAR_PASS_GRAIN, flip_signs, items);
    oar_sort_words(&team, team.words64, items, count, (oar_ranks){0, oar_min_i64(k, count)});
    oar_team_for(&team, count, OAR_PASS_GRAIN, flip_signs, items);
}

void oar_sort_items(const oar_call *call, uint64_t *items, int64_t count, int64_t k) {
    sort_items(oar_team_of(call, 1), items, count, k);
}

oar_status oar_sort_items_threaded(const oar_call *call, uint64_t *items, int64_t count,
                                   int64_t k) {
    sort_items(oar_team_of(call, call->threads), items, count, k);
    return OAR_OK;
}
