// A case's life, and its seeded draws.
#include "check/draw.h"

#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct oar_case_chunk {
    struct oar_case_chunk *next;
    _Alignas(16) unsigned char bytes[];
};

// SplitMix64.
uint64_t oar_case_bits(oar_case *c) {
    uint64_t bits = c->random += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

int64_t oar_case_int(oar_case *c, int64_t low, int64_t high) {
    if (high < low)
        errx(EXIT_FAILURE, "%s: a case draws from the empty range [%lld, %lld]", c->op->name,
             (long long)low, (long long)high);
    uint64_t span = (uint64_t)high - (uint64_t)low + 1, bits = oar_case_bits(c);
    return (int64_t)((uint64_t)low + (span ? bits % span : bits));
}

double oar_case_real(oar_case *c, double low, double high) {
    return low + (high - low) * ((double)(oar_case_bits(c) >> 11) * 0x1p-53);
}

bool oar_case_chance(oar_case *c, double probability) {
    return oar_case_real(c, 0, 1) < probability;
}

oar_dtype oar_case_dtype(oar_case *c, uint32_t dtypes) {
    for (int64_t skip = oar_case_int(c, 1, __builtin_popcount(dtypes)); skip > 1; skip--)
        dtypes &= dtypes - 1;
    return (oar_dtype)__builtin_ctz(dtypes);
}

// Often moves `extent` beside a power of two, where vectors, warps and blocks end.
static int64_t near_edge(oar_case *c, int64_t extent, int64_t most) {
    if (extent >= 4 && oar_case_chance(c, 0.35))
        extent = ((int64_t)1 << ilogb((double)extent)) + oar_case_int(c, -1, 1);
    return extent < most ? extent : most;
}

int64_t oar_case_extent(oar_case *c, int64_t most) {
    if (most <= 0 || oar_case_chance(c, 0.03))
        return 0;
    // Without a lean to the top, the few large cases would rarely be large.
    if (oar_case_chance(c, 0.35))
        return near_edge(c, oar_case_int(c, most / 4 + 1, most), most);
    return near_edge(c, (int64_t)pow((double)most + 1, oar_case_real(c, 0, 1)), most);
}

void oar_case_shape(oar_case *c, int rank, int64_t most, int64_t *shape) {
    int64_t left = most > 1 ? oar_case_int(c, most / 4 + 1, most) : most;
    if (oar_case_chance(c, 0.15))
        left = oar_case_extent(c, most);
    bool empty = left <= 0;
    if (empty)
        left = most > 1 ? most : 1;
    for (int axis = 0; axis < rank; axis++) {
        // Each axis takes a random share of the bits that are left, and the last takes all.
        int later = rank - 1 - axis;
        double share = later ? 1 - pow(oar_case_real(c, 0, 1), 1.0 / later) : 1;
        int64_t extent = near_edge(c, llround(pow((double)left, share)), left);
        left /= extent;
        int64_t other = oar_case_int(c, 0, axis);
        shape[axis] = extent;
        shape[axis] = shape[other];
        shape[other] = extent;
    }
    if (empty && rank > 0)
        shape[oar_case_int(c, 0, rank - 1)] = 0;
}

int64_t oar_case_budget(const oar_case *c) { return c->budget; }

void *oar_case_memory(oar_case *c, size_t bytes) {
    struct oar_case_chunk *chunk = bytes < PTRDIFF_MAX ? calloc(1, sizeof *chunk + bytes) : NULL;
    if (!chunk)
        errx(EXIT_FAILURE, "%s: no memory for %zu bytes of a case", c->op->name, bytes);
    chunk->next = c->chunks;
    c->chunks = chunk;
    return chunk->bytes;
}

// -1 if there is no such input or attribute.
static int32_t find_param(const oar_case *c, const char *name) {
    for (int32_t i = 0; i < c->op->param_count - c->op->output_count; i++)
        if (strcmp(c->op->params[i].name, name) == 0)
            return i;
    return -1;
}

const oar_param *oar_case_param(const oar_case *c, int position) {
    return &c->op->params[position];
}

bool oar_case_takes(const oar_case *c, const char *name) { return find_param(c, name) >= 0; }

void oar_case_set(oar_case *c, const char *name, oar_arg value) {
    const int32_t param = find_param(c, name);
    if (param < 0)
        errx(EXIT_FAILURE, "%s: a case sets '%s', which is no input or attribute", c->op->name,
             name);
    c->args[param] = value;
}

static void mix(oar_case *c, uint64_t value) { c->random = oar_case_bits(c) ^ value; }

// One case in 20 may be as large as allowed, and three in 20 a sixteenth of that.
static int64_t draw_budget(oar_case *c, const oar_case_id *id) {
    if (id->number % 20 == OAR_LARGEST_CASE)
        return id->max_elements;
    int64_t budget = (int64_t)exp2(oar_case_real(c, 5, 11));
    if (id->number % 5 == 4 && budget < id->max_elements / 16)
        budget = id->max_elements / 16;
    return budget < id->max_elements ? budget : id->max_elements;
}

void oar_case_draw(oar_case *c, const oar_op *op, const oar_cases *cases, const oar_case_id *id) {
    *c = (oar_case){.op = op, .cases = cases, .random = id->seed};
    for (const char *letter = op->name; *letter; letter++)
        mix(c, (uint64_t)*letter);
    mix(c, id->dtype);
    mix(c, (uint64_t)id->number);
    c->budget = draw_budget(c, id);
    cases->draw(c, id->dtype);
}

void oar_case_build(oar_case *c, const oar_op *op, const oar_cases *cases,
                    const oar_workload *workload) {
    *c = (oar_case){.op = op, .cases = cases, .budget = INT64_MAX, .workload = true};
    workload->build(c, workload->sizes);
}

oar_status oar_case_call(const oar_case *c, const oar_context *context, const oar_arg *args) {
    oar_named_arg named[OAR_MAX_PARAMS];
    for (int32_t i = 0; i < c->op->param_count; i++)
        named[i] = (oar_named_arg){c->op->params[i].name, args[i]};
    return oar_call_by_name(context, c->op->name, named, c->op->param_count);
}

void oar_case_free(oar_case *c) {
    while (c->chunks) {
        struct oar_case_chunk *chunk = c->chunks;
        c->chunks = chunk->next;
        free(chunk);
    }
}
