#include "engines/suppress/cpu/floor_guess.h"

#include <math.h>

#include "engines/rank/cpu/engine.h"
#include "math/scalar.h"

enum {
    PROBES = 32,
    RUN = 16, // adjacent scores, which cost one cache miss
    RUNS = 256,
    SAMPLES = RUN * RUNS,
    LEAST_RANK = 8,   // the best few of a sample say little
    FIRST_DEPTH = 10, // candidates for each row
    SECOND_DEPTH = 40,
    HOPELESS = 16, // times as many rows as the first guess left
    MOST_RANK = SAMPLES / 16,
};

// Evenly spread over [0, count), and in step with no row length.
static int64_t scattered(int64_t i, int64_t count) {
    const uint32_t golden_turn = (uint32_t)(i + 1) * 0x9E3779B9U;
    return (int64_t)(golden_turn * 0x1p-32 * (double)count);
}

static bool is_crowded(const oar_scores *scores) {
    int passing = 0;
    for (int i = 0; i < PROBES; i++)
        passing += oar_load_f64(scores->data, scores->dtype, scattered(i, scores->count)) >
                   scores->threshold;
    return passing >= PROBES / 8;
}

oar_status oar_guess_floor(const oar_call *call, const oar_classwise *problem, int64_t first_box,
                           int64_t boxes, int attempt, int64_t found, double *guess) {
    const oar_dtype dtype = problem->scores->dtype;
    const int64_t size = oar_dtype_size(dtype), count = boxes * problem->classes;
    const char *data =
        (const char *)oar_tensor_data(problem->scores) + first_box * problem->classes * size;
    oar_scores scores = {data, dtype, count, 1, true, problem->score_threshold};
    const double failed = attempt > 0 ? *guess : INFINITY;
    *guess = -INFINITY;
    if (count / SAMPLES < 8 || attempt > 1 ||
        (attempt > 0 && found * HOPELESS < problem->per_image))
        return OAR_OK;
    const int depth = attempt > 0 ? SECOND_DEPTH : FIRST_DEPTH;
    const double wanted = (double)problem->per_image * depth * SAMPLES / (double)count;
    if (wanted > MOST_RANK || !is_crowded(&scores))
        return OAR_OK;

    const int64_t rank = oar_max_i64((int64_t)wanted, LEAST_RANK);
    char *sample, *scratch;
    OAR_WORKSPACE(call, sample, SAMPLES * size);
    OAR_WORKSPACE(call, scratch, oar_best_scratch(SAMPLES, rank));
    for (int64_t run = 0; run < RUNS; run++)
        memcpy(sample + run * RUN * size, data + scattered(run, count / RUN) * RUN * size,
               (size_t)(RUN * size));
    scores.data = sample;
    scores.count = SAMPLES;
    int64_t best[MOST_RANK];
    if (oar_best(call, &scores, rank, best, scratch) < rank)
        return OAR_OK;
    const double score = oar_load_f64(sample, dtype, best[rank - 1]);
    *guess = score < failed ? score : -INFINITY;
    return OAR_OK;
}
