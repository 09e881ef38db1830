#include "engines/suppress/cpu/floor_guess.h"

#include <math.h>

#include "engines/rank/cpu/engine.h"
#include "math/scalar.h"

enum {
    // The sample is RUNS runs of adjacent scores, as a run costs no more to read than one score.
    RUN = 16,
    RUNS = 256,
    SAMPLES = RUN * RUNS,
    LEAST_SCORES = 8 * SAMPLES, // fewer are scanned about as soon as they are sampled
    // Suppression drops most candidates, so a guess lets through this many for each row.
    FIRST_DEPTH = 10,
    SECOND_DEPTH = 40,
    // If the first guess left less than this fraction of the rows, the second would fail too.
    HOPELESS_FRACTION = 16,
    // The guess is the sample's score of some rank. A lesser rank would depend on chance, and a
    // greater one would let through too many scores to be of use.
    LEAST_RANK = 8,
    MOST_RANK = SAMPLES / 16,
};

// The i-th of some positions in [0, count). Multiples of the golden ratio, modulo 1, spread evenly
// and never fall in step with the length of a row, as a fixed stride might.
static int64_t scattered(int64_t i, int64_t count) {
    const double multiple = (double)(i + 1) * 0.6180339887498949;
    return (int64_t)((multiple - (double)(int64_t)multiple) * (double)count);
}

// Whether about an eighth of the scores pass. If few do, the threshold is floor enough.
static bool is_crowded(const oar_scores *scores) {
    enum { PROBES = 32 };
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
    const double too_high = attempt > 0 ? *guess : INFINITY;
    *guess = -INFINITY;
    const bool hopeless = attempt > 0 && found * HOPELESS_FRACTION < problem->per_image;
    if (count < LEAST_SCORES || attempt > 1 || hopeless)
        return OAR_OK;
    const int depth = attempt > 0 ? SECOND_DEPTH : FIRST_DEPTH;
    // How many of the sample should exceed the guess.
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
    *guess = score < too_high ? score : -INFINITY;
    return OAR_OK;
}
