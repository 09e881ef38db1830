// The values in a case's tensors.
#include "check/draw.h"
#include "check/layout.h"
#include "math/scalar.h"

#include <err.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Scalars in a row. A complex element counts as two floats.
typedef struct scalars {
    unsigned char *data;
    oar_dtype dtype;
    size_t size;
    int64_t count;
} scalars;

oar_float_limits oar_float_limits_of(oar_dtype dtype) {
    switch (dtype) {
    case OAR_F16: return (oar_float_limits){0x1p-10, 0x1p-14, 65504};
    case OAR_BF16: return (oar_float_limits){0x1p-7, FLT_MIN, 0x1.FEp127};
    case OAR_F32: return (oar_float_limits){FLT_EPSILON, FLT_MIN, FLT_MAX};
    default: return (oar_float_limits){DBL_EPSILON, DBL_MIN, DBL_MAX};
    }
}

// Half are false. The others are 1, or as often another byte.
static uint8_t bool_from(uint64_t bits) {
    const uint8_t other = (uint8_t)(bits >> 2);
    return !(bits & 1) ? 0 : (bits & 2) && other ? other : 1;
}

static void store_bits(const scalars *s, int64_t i, uint64_t bits) {
    switch (s->size) {
    case 1: s->data[i] = s->dtype == OAR_BOOL ? bool_from(bits) : (uint8_t)bits; break;
    case 2: ((uint16_t *)s->data)[i] = (uint16_t)bits; break;
    case 4: ((uint32_t *)s->data)[i] = (uint32_t)bits; break;
    default: ((uint64_t *)s->data)[i] = bits;
    }
}

// A bell with a deviation of 2, as the sum of three uniform draws.
static double bell(oar_case *c) {
    uint64_t bits = oar_case_bits(c), mask = (1U << 21) - 1;
    uint64_t sum = (bits & mask) + (bits >> 21 & mask) + (bits >> 42 & mask);
    return ((double)sum + oar_case_real(c, 0, 1)) * 0x1p-19 - 6;
}

static void store_usual(oar_case *c, const scalars *s, int64_t i) {
    if (oar_dtype_is_float(s->dtype))
        oar_store_f64(s->data, s->dtype, i, bell(c));
    else
        store_bits(s, i, oar_case_bits(c));
}

static void store_unit(oar_case *c, const scalars *s, int64_t i) {
    if (!oar_dtype_is_float(s->dtype)) {
        store_bits(s, i, oar_case_bits(c) % 100);
        return;
    }
    // Nearer to 1 than this, a value would round up to it.
    double top = 1 - oar_float_limits_of(s->dtype).epsilon / 2;
    oar_store_f64(s->data, s->dtype, i, oar_case_real(c, 0, top));
}

static void store_edge(oar_case *c, const scalars *s, int64_t i) {
    uint64_t sign = (uint64_t)1 << (8 * s->size - 1);
    if (!oar_dtype_is_float(s->dtype)) {
        // Beside 0, the limits of either signedness, and the last integers that floats hold.
        const uint64_t edges[] = {0, 0, sign, sign, 1U << 11, 1U << 24, (uint64_t)1 << 53};
        uint64_t edge = edges[oar_case_int(c, 0, 6)];
        store_bits(s, i, edge + (uint64_t)oar_case_int(c, -2, 1));
        return;
    }
    uint64_t normal = (uint64_t)1 << -ilogb(oar_float_limits_of(s->dtype).epsilon);
    uint64_t infinity = sign - normal, one = infinity >> 1 & infinity;
    const uint64_t edges[] = {0,           0,        1,        normal - 1,
                              normal,      one,      one - 1,  infinity - 1,
                              infinity,    infinity, sign - 1, infinity + normal / 2,
                              infinity + 1};
    uint64_t edge = edges[oar_case_int(c, 0, sizeof edges / sizeof *edges - 1)];
    store_bits(s, i, oar_case_chance(c, 0.5) ? edge | sign : edge);
}

// Keeps the first `distinct` values, and draws all others from them.
static void repeat_first(oar_case *c, const scalars *s, int64_t distinct) {
    for (int64_t i = distinct; i < s->count; i++)
        memcpy(s->data + i * s->size, s->data + oar_case_int(c, 0, distinct - 1) * s->size,
               s->size);
}

static void fill_ties(oar_case *c, const scalars *s) {
    int64_t distinct = oar_case_int(c, 2, 7);
    for (int64_t i = 0; i < distinct && i < s->count; i++)
        store_usual(c, s, i);
    repeat_first(c, s, distinct);
}

static void fill_edges(oar_case *c, const scalars *s) {
    double share = oar_case_chance(c, 0.3) ? 0.6 : 0.08;
    for (int64_t i = 0; i < s->count; i++)
        (oar_case_chance(c, share) ? store_edge : store_usual)(c, s, i);
}

static void fill_scalars(oar_case *c, const scalars *s, oar_fill fill) {
    if (fill == OAR_FILL_TIES)
        fill_ties(c, s);
    if (fill == OAR_FILL_EDGES)
        fill_edges(c, s);
    for (int64_t i = 0; fill == OAR_FILL_BITS && i < s->count; i++)
        store_bits(s, i, oar_case_bits(c));
    for (int64_t i = 0; fill == OAR_FILL_USUAL && i < s->count; i++)
        store_usual(c, s, i);
    for (int64_t i = 0; fill == OAR_FILL_UNIT && i < s->count; i++)
        store_unit(c, s, i);
}

typedef struct ordering {
    oar_dtype dtype;
    int direction;
} ordering;

static int compare_values(const void *left, const void *right, void *context) {
    const ordering *order = context;
    double a = oar_load_f64(left, order->dtype, 0), b = oar_load_f64(right, order->dtype, 0);
    if (isnan(a) || isnan(b))
        return order->direction * (!isnan(b) - !isnan(a));
    return order->direction * ((a > b) - (a < b));
}

static void fill_any(oar_case *c, const scalars *s) {
    static const oar_fill fills[] = {OAR_FILL_BITS, OAR_FILL_USUAL, OAR_FILL_TIES, OAR_FILL_EDGES};
    fill_scalars(c, s, fills[oar_case_int(c, 0, 3)]);
    if (oar_case_chance(c, 0.05)) {
        repeat_first(c, s, 1);
    } else if (oar_case_chance(c, 0.12)) {
        ordering order = {s->dtype, oar_case_chance(c, 0.5) ? 1 : -1};
        qsort_r(s->data, (size_t)s->count, s->size, compare_values, &order);
    }
}

// Makes the tensor constant along one axis, so that a layout may broadcast it.
static void repeat_along_axis(oar_case *c, const oar_tensor *tensor) {
    oar_tensor first = *tensor;
    first.strides[oar_case_int(c, 0, tensor->rank - 1)] = 0;
    oar_elements_copy(&first, tensor);
}

oar_tensor *oar_case_tensor(oar_case *c, oar_dtype dtype, int rank, const int64_t *shape,
                            oar_fill fill) {
    if (rank < 0 || rank > OAR_MAX_RANK || !oar_dtype_size(dtype))
        errx(EXIT_FAILURE, "%s: a case asks for a tensor of rank %d and dtype %s", c->op->name,
             rank, oar_dtype_name(dtype));
    oar_tensor *tensor = oar_case_memory(c, sizeof *tensor);
    oar_tensor_set_shape(tensor, dtype, rank, shape);
    tensor->data = oar_case_memory(c, (size_t)oar_tensor_bytes(tensor));

    oar_dtype part = oar_dtype_part(dtype);
    scalars s = {tensor->data, part, (size_t)oar_dtype_size(part), 0};
    s.count = oar_tensor_count(tensor) * (part == dtype ? 1 : 2);
    if (fill == OAR_FILL_ANY)
        fill_any(c, &s);
    else
        fill_scalars(c, &s, fill);
    if (!c->workload && rank > 0 && oar_case_chance(c, 0.05))
        repeat_along_axis(c, tensor);
    return tensor;
}
