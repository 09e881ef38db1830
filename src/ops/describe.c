#include "ops/describe.h"

static __attribute__((cold, noinline)) oar_status
refuse_shape(const char *name, const oar_tensor *tensor, int rank, const int64_t *extents) {
    oar_text wanted = {""};
    for (int axis = 0; axis < rank; axis++) {
        oar_append(wanted.text, sizeof wanted.text, "%s", axis ? ", " : "");
        if (extents[axis] == OAR_ANY_EXTENT)
            oar_append(wanted.text, sizeof wanted.text, "any");
        else
            oar_append(wanted.text, sizeof wanted.text, "%" PRId64, extents[axis]);
    }
    return oar_fail(OAR_BAD_VALUE, "%s must have shape [%s], not %s", name, wanted.text,
                    oar_format_shape(tensor).text);
}

oar_status oar_check_shape(const char *name, const oar_tensor *tensor, int rank,
                           const int64_t *extents) {
    bool fits = tensor->rank == rank;
    for (int axis = 0; fits && axis < rank; axis++)
        fits = extents[axis] == OAR_ANY_EXTENT || extents[axis] == tensor->shape[axis];
    return fits ? OAR_OK : refuse_shape(name, tensor, rank, extents);
}

oar_status oar_check_dtype_as(const char *name, const oar_tensor *tensor, const char *other_name,
                              const oar_tensor *other) {
    if (tensor->dtype == other->dtype)
        return OAR_OK;
    return oar_fail(OAR_BAD_TYPE, "%s has dtype %s but %s has %s", name,
                    oar_dtype_name(tensor->dtype), other_name, oar_dtype_name(other->dtype));
}

oar_status oar_check_range(const char *name, int64_t value, int64_t least, int64_t most) {
    if (value >= least && value <= most)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s is %" PRId64 "; it must be at %s %" PRId64, name, value,
                    value < least ? "least" : "most", value < least ? least : most);
}
