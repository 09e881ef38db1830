#include "ops/suppression/suppression_checks.h"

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

oar_status oar_check_classwise(const oar_tensor *bboxes, const oar_tensor *scores, bool by_rows) {
    OAR_TRY(oar_check_shape("bboxes", bboxes, OAR_SHAPE(OAR_ANY_EXTENT, OAR_ANY_EXTENT, 4)));
    const int64_t first = bboxes->shape[0], second = bboxes->shape[1];
    OAR_TRY(by_rows ? oar_check_shape("scores", scores, OAR_SHAPE(first, second))
                    : oar_check_shape("scores", scores, OAR_SHAPE(first, OAR_ANY_EXTENT, second)));
    OAR_TRY(oar_check_classes("scores", scores->shape[1], scores->dtype));
    OAR_TRY(oar_check_range("the number of boxes per image", by_rows ? first : second, 0,
                            OAR_NMS_MOST));
    OAR_TRY(oar_check_range("the number of boxes", oar_tensor_count(bboxes) / 4, 0, INT32_MAX));
    return oar_check_range("the number of scores per image",
                           scores->shape[1] * (by_rows ? first : second), 0, INT32_MAX);
}

void oar_shape_classwise(const oar_classwise *problem, oar_tensor *out, oar_tensor *index,
                         oar_tensor *counts) {
    int64_t rows = oar_tensor_count(problem->scores);
    if (problem->per_image == 0 || problem->images <= rows / problem->per_image)
        rows = problem->images * problem->per_image;
    oar_tensor_set_shape(out, problem->scores->dtype, OAR_SHAPE(rows, 6));
    oar_tensor_set_shape(index, OAR_I32, OAR_SHAPE(rows, 1));
    oar_tensor_set_shape(counts, OAR_I32, OAR_SHAPE(problem->images));
}
