#include <float.h>

#include "ops/describe.h"
#include "ops/heads/detect/checks.h"
#include "ops/heads/detect/planning.h"

static oar_status check_one_per_output(const char *name, oar_arg list, int outputs) {
    if (!oar_is_given(list) || list.count == outputs)
        return OAR_OK;
    return oar_fail(OAR_BAD_VALUE, "%s has %d values for %d outputs", name, list.count, outputs);
}

static int64_t zero_point_of(const oar_detect_args *args, int i) {
    return oar_is_given(args->zero_points) ? args->zero_points.integers[i] : 0;
}

// Labels are whole numbers, and so are boxes in integers too wide to be quantized ones.
static bool needs_scale(const oar_reading *r, int kind, oar_dtype dtype) {
    const oar_tensor_layout *layout = &r->layout.tensors[kind];
    const int part = layout->parts[0];
    return layout->part_count > 1 || !(part == OAR_PART_LABEL || part == OAR_PART_EXTRA ||
                                       (part == OAR_PART_BOX && oar_is_wide(dtype)));
}

static oar_status check_quantization(const oar_reading *r, int level, int kind) {
    const oar_detect_args *args = r->args;
    const int i = oar_output_number(r, level, kind);
    const oar_dtype dtype = args->outputs.tensor[i].dtype;
    const bool is_float = OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT;
    if (!is_float && !oar_is_given(args->scales) && needs_scale(r, kind, dtype))
        return oar_fail(OAR_BAD_VALUE, "outputs[%d] is %s, so scales must be given", i,
                        oar_dtype_name(dtype));
    const double scale = oar_is_given(args->scales) ? args->scales.reals[i] : 1;
    const int64_t zero = zero_point_of(args, i);
    if (is_float && (scale != 1 || zero != 0))
        return oar_fail(OAR_BAD_VALUE,
                        "outputs[%d] is %s, so its scale and zero point must be 1 and 0, not %g "
                        "and %" PRId64,
                        i, oar_dtype_name(dtype), scale, zero);
    if (!(scale >= FLT_MIN && scale <= FLT_MAX))
        return oar_fail(OAR_BAD_VALUE, "scales[%d] is %g; it must be positive and finite", i,
                        scale);
    return oar_check_range("a zero point", zero, -65536, 65536);
}

// A quantization may be unable to hold the head's scores: then every cell would pass, or none.
static oar_status check_score_range(const oar_reading *r, int level) {
    const int *home = r->layout.home;
    const int kind = home[OAR_PART_OBJECTNESS] >= 0 ? home[OAR_PART_OBJECTNESS]
                     : home[OAR_PART_SCORE] >= 0    ? home[OAR_PART_SCORE]
                                                    : home[OAR_PART_CLASSES];
    const int i = oar_output_number(r, level, kind);
    const oar_dtype dtype = r->args->outputs.tensor[i].dtype;
    if (OAR_DTYPE(dtype) & OAR_DTYPES_FLOAT)
        return OAR_OK;
    const int64_t least = dtype == OAR_I8                        ? INT8_MIN
                          : dtype == OAR_I16                     ? INT16_MIN
                          : dtype == OAR_I32 || dtype == OAR_I64 ? INT32_MIN
                                                                 : 0;
    const int64_t zero = zero_point_of(r->args, i);
    if (r->head.activation == OAR_ACTIVATION_SIGMOID && zero <= least)
        return oar_fail(OAR_BAD_VALUE,
                        "head '%.60s' takes logits, but outputs[%d] is %s with zero point %" PRId64
                        " and so never negative; scores past their sigmoid need activation 'none'",
                        r->head.name, i, oar_dtype_name(dtype), zero);
    if (r->head.activation == OAR_ACTIVATION_NONE && r->args->scales.reals[i] > 1)
        return oar_fail(OAR_BAD_VALUE,
                        "scales[%d] is %g, too coarse for scores from 0 to 1; export the model "
                        "with normalized boxes, or with its scores in a tensor of their own",
                        i, r->args->scales.reals[i]);
    return OAR_OK;
}

static oar_status check_options(const oar_detect_args *args, const oar_reading *reading) {
    OAR_TRY(oar_check_not_negative("score_threshold", args->score_threshold.real));
    OAR_TRY(oar_check_not_negative("iou_threshold", args->iou_threshold.real));
    OAR_TRY(oar_check_range("max_detections", args->max_detections.integer, -1, OAR_NMS_MOST));
    int64_t labels = reading->classes;
    if (oar_layout_has(&reading->layout, OAR_PART_LABEL))
        labels = reading->head.num_classes ? reading->head.num_classes : OAR_DETECT_MOST_LABELS;
    for (int i = 0; oar_is_given(args->classes) && i < args->classes.count; i++)
        OAR_TRY(oar_check_range("a label in classes", args->classes.integers[i], 0, labels - 1));
    OAR_TRY(check_one_per_output("scales", args->scales, args->outputs.count));
    OAR_TRY(check_one_per_output("zero_points", args->zero_points, args->outputs.count));
    for (int level = 0; level < oar_tensor_levels(reading); level++) {
        for (int kind = 0; kind < reading->kinds; kind++)
            OAR_TRY(check_quantization(reading, level, kind));
        OAR_TRY(check_score_range(reading, level));
    }
    return OAR_OK;
}

oar_status oar_detect_infer(const oar_arg *list, oar_tensor *outputs) {
    const oar_detect_args *args = (const void *)list;
    oar_reading reading;
    reading.args = args;
    OAR_TRY(oar_check_reading(&reading));
    OAR_TRY(check_options(args, &reading));
    const int64_t images = reading.images, most = oar_result_rows(&reading);
    if (args->transform.tensor)
        OAR_TRY(oar_check_shape("transform", args->transform.tensor,
                                OAR_SHAPE(images, OAR_TRANSFORM_COLUMNS)));
    oar_tensor_set_shape(&outputs[0], OAR_F32, OAR_SHAPE(images, most, 4));
    oar_tensor_set_shape(&outputs[1], OAR_F32, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[2], OAR_I64, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[3], OAR_I64, OAR_SHAPE(images, most));
    oar_tensor_set_shape(&outputs[4], OAR_I32, OAR_SHAPE(images));
    return OAR_OK;
}
