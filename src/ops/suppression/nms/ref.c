#include "args.h"
#include "ops/suppression/suppression_ref.h"

static bool is_listed(const oar_nms_args *args, int64_t category) {
    for (int32_t i = 0; i < args->categories.count; i++)
        if (args->categories.integers[i] == category)
            return true;
    return false;
}

oar_status oar_nms_ref(const oar_call *call) {
    const oar_nms_args *args = (const void *)call->args;
    const oar_tensor *scores = args->scores.tensor, *labels = args->category_idxs.tensor;
    oar_ref_box *boxes;
    OAR_WORKSPACE(call, boxes, args->boxes.tensor->shape[0]);
    int64_t count = 0;
    for (int64_t i = 0; i < args->boxes.tensor->shape[0]; i++) {
        const double score = scores ? oar_load_f64(oar_tensor_data(scores), scores->dtype, i) : 0;
        const int64_t label =
            labels ? oar_load_index(oar_tensor_data(labels), labels->dtype, i) : 0;
        if (!oar_nms_filters(args) || is_listed(args, label))
            boxes[count++] =
                (oar_ref_box){oar_ref_load_box(args->boxes.tensor, i), score, label, i, i};
    }
    oar_ref_sort_by_score(boxes, count);
    count = oar_ref_suppress(boxes, count, oar_nms_rule_for(args));

    oar_ref_fill(args->indices.output, -1);
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)oar_tensor_data(args->indices.output))[i] = boxes[i].index;
    *(int32_t *)oar_tensor_data(args->count.output) = (int32_t)count;
    return OAR_OK;
}
