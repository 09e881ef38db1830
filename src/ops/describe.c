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

oar_status oar_check_not_nan(const char *name, double value) {
    return value == value ? OAR_OK : oar_fail(OAR_BAD_VALUE, "%s is NaN", name);
}

oar_status oar_check_not_negative(const char *name, double value) {
    return value >= 0 ? OAR_OK
                      : oar_fail(OAR_BAD_VALUE, "%s is %g; it must be at least 0", name, value);
}

oar_status oar_check_classes(const char *name, int64_t classes, oar_dtype dtype) {
    const int64_t most = 1 + (dtype == OAR_BF16 ? 256 : dtype == OAR_F16 ? 2048 : 1 << 24);
    if (classes <= most)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE,
                    "%s gives %" PRId64 " classes, but rows of %s can label only %" PRId64, name,
                    classes, oar_dtype_name(dtype), most);
}

oar_status oar_check_map_sides(const char *name, const oar_tensor *map) {
    if (oar_max_i64(map->shape[2], map->shape[3]) <= 1 << 24)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s has shape %s; its height and width must be at most 2^24",
                    name, oar_format_shape(map).text);
}
