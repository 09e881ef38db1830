// Whether an output agrees with the reference's.
#include "check/trial.h"
#include "math/scalar.h"

#include <math.h>
#include <string.h>

// The distance between two floats, in the units of oar_cases.ulps.
static double distance(double actual, double expected, oar_dtype dtype, double floor) {
    if (isnan(actual) || isnan(expected))
        return isnan(actual) && isnan(expected) ? 0 : INFINITY;
    if (actual == expected)
        return 0;
    // An infinity counts as the next value after the greatest: a rounding may tip either way.
    oar_float_limits limits = oar_float_limits_of(dtype);
    double overflows = isinf(actual) || isinf(expected);
    actual = fmax(-limits.greatest, fmin(actual, limits.greatest));
    expected = fmax(-limits.greatest, fmin(expected, limits.greatest));
    double scale = fmax(fmax(fabs(expected), floor), limits.least_normal);
    return fabs(actual - expected) / scale / limits.epsilon + overflows;
}

static bool holds_only(const unsigned char *bytes, size_t count, int byte) {
    return bytes[0] == byte && memcmp(bytes, bytes + 1, count - 1) == 0;
}

static oar_phrase format_position(const oar_tensor *tensor, int64_t i) {
    int64_t indices[OAR_MAX_RANK];
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        indices[axis] = i % tensor->shape[axis];
        i /= tensor->shape[axis];
    }
    return oar_list_format(indices, tensor->rank);
}

bool oar_output_compare(oar_trial *trial, int32_t position, const oar_tensor *actual) {
    const oar_case *c = trial->c;
    const oar_tensor *expected = &c->expected[position];
    const unsigned char *ours = oar_tensor_data(actual), *theirs = oar_tensor_data(expected);
    if (memcmp(ours, theirs, (size_t)oar_tensor_bytes(expected)) == 0)
        return true;

    oar_dtype dtype = expected->dtype;
    bool tolerant = c->cases->ulps > 0 && oar_dtype_is_float(dtype);
    size_t size = (size_t)oar_dtype_size(dtype);
    int64_t count = oar_tensor_count(expected), first = 0, wrong = 0;
    double worst = 0;
    for (int64_t i = count - 1; i >= 0; i--) {
        if (memcmp(ours + i * size, theirs + i * size, size) == 0)
            continue;
        if (tolerant) {
            double ulps = distance(oar_load_f64(ours, dtype, i), oar_load_f64(theirs, dtype, i),
                                   dtype, c->cases->floor);
            if (ulps <= c->cases->ulps)
                continue;
            worst = fmax(worst, ulps);
        }
        first = i;
        wrong++;
    }
    if (wrong == 0)
        return true;

    char excess[64] = "";
    if (tolerant)
        snprintf(excess, sizeof excess, ", by up to %.3g ulps where %g are allowed", worst,
                 c->cases->ulps);
    const oar_param *param = &c->op->params[c->op->param_count - c->op->output_count + position];
    // After bad data, the outputs compared are those that the call created.
    const bool refused = c->status != OAR_OK;
    const int poison = refused ? OAR_WORKSPACE_POISON : OAR_POISON;
    return oar_trial_fail(
        trial, "%s%s%s is %s%s, expected %s%s; %lld of %lld elements differ%s",
        refused ? "after a bad index or count, the created " : "", param->name,
        format_position(expected, first).text, oar_element_format(actual, first).text,
        holds_only(ours + first * size, size, poison) ? " (never written)" : "",
        oar_element_format(expected, first).text,
        holds_only(theirs + first * size, size, OAR_REFERENCE_POISON) ? " (never written)" : "",
        (long long)wrong, (long long)count, excess);
}
