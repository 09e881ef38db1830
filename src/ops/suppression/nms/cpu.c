#include "engines/rank/cpu/engine.h"
#include "engines/suppress/cpu/nms_engine.h"
#include "engines/suppress/cpu/rows.h"
#include "ops/suppression/args.h"

// With top_k, this many times more boxes are ranked at first, and again whenever they run out.
enum { RANKING_GROWTH = 8, NOT_LISTED = -1 };

// Whether every category can be its own label.
static bool copy_labels(const oar_tensor *categories, int32_t *labels) {
    const void *data = oar_tensor_data(categories);
    const oar_dtype dtype = categories->dtype;
    uint64_t all_bits = 0;
    for (int64_t i = 0, count = categories->shape[0]; i < count; i++) {
        const int64_t category = oar_load_index(data, dtype, i);
        all_bits |= (uint64_t)category;
        labels[i] = (int32_t)category;
    }
    return all_bits < OAR_NMS_MOST;
}

static int32_t find(const uint64_t *sorted, int64_t count, uint64_t value) {
    const uint64_t *at = sorted;
    for (int64_t left = count; left > 1; left -= left / 2)
        at += at[left / 2] <= value ? left / 2 : 0;
    return count > 0 && *at == value ? (int32_t)(at - sorted) : NOT_LISTED;
}

// Otherwise a label is the category's place in a sorted list.
static oar_status find_labels(const oar_call *call, const oar_nms_args *args, int32_t *labels) {
    const oar_tensor *categories = args->category_idxs.tensor;
    const void *data = oar_tensor_data(categories);
    const bool filters = oar_nms_filters(args);
    if (!filters && copy_labels(categories, labels))
        return OAR_OK;
    const int64_t known = filters ? args->categories.count : categories->shape[0];
    uint64_t *sorted;
    OAR_WORKSPACE(call, sorted, known);
    for (int64_t i = 0; i < known; i++)
        sorted[i] = (uint64_t)(filters ? args->categories.integers[i]
                                       : oar_load_index(data, categories->dtype, i));
    oar_sort_items(call, sorted, known, known);
    for (int64_t i = 0; i < categories->shape[0]; i++)
        labels[i] = find(sorted, known, (uint64_t)oar_load_index(data, categories->dtype, i));
    return OAR_OK;
}

// Writes the indices of the `wanted` best boxes.
static oar_status rank(const oar_call *call, const oar_tensor *scores, int64_t wanted,
                       int64_t *order) {
    if (!scores) {
        for (int64_t i = 0; i < wanted; i++)
            order[i] = i;
        return OAR_OK;
    }
    const oar_scores row = {oar_tensor_data(scores), scores->dtype, scores->shape[0],
                            scores->strides[0]};
    return oar_best_threaded(call, &row, wanted, order, &wanted);
}

static int64_t drop_unlisted(int64_t *order, int64_t count, const int32_t *labels) {
    int64_t left = 0;
    for (int64_t i = 0; i < count; i++) {
        order[left] = order[i];
        left += labels[order[i]] != NOT_LISTED;
    }
    return left;
}

static oar_status run(const oar_call *call) {
    const oar_nms_args *args = (const void *)call->args;
    const oar_nms_rule rule = oar_nms_rule_for(args);
    const int64_t count = args->boxes.tensor->shape[0];
    int64_t *kept = oar_tensor_data(args->indices.output), *order;
    int32_t *labels = NULL;
    char *scratch;
    OAR_WORKSPACE(call, order, count);
    OAR_WORKSPACE(call, scratch, oar_nms_scratch(&rule, count));
    if (args->category_idxs.tensor) {
        OAR_WORKSPACE(call, labels, count);
        OAR_TRY(find_labels(call, args, labels));
    }

    const oar_boxes boxes = {oar_tensor_data(args->boxes.tensor), 4, labels};
    oar_nms_run nms;
    oar_nms_begin(&nms, call, rule, count, kept, scratch);
    for (int64_t ranked = 0, wanted; ranked < count && nms.kept_count < rule.limit;
         ranked = wanted) {
        wanted = RANKING_GROWTH * oar_max_i64(ranked, rule.limit);
        wanted = wanted > count / 2 ? count : wanted;
        OAR_TRY(rank(call, args->scores.tensor, wanted, order));
        int64_t fresh = wanted - ranked;
        if (labels && oar_nms_filters(args))
            fresh = drop_unlisted(order + ranked, fresh, labels);
        oar_nms_offer(&nms, &boxes, order, ranked, fresh);
    }
    oar_pad_rows(call, args->indices.output, nms.kept_count, -1);
    *(int32_t *)oar_tensor_data(args->count.output) = (int32_t)nms.kept_count;
    return OAR_OK;
}

const oar_kernel oar_nms_cpu_kernels[] = {
    {"nms", "nms_simd", run, OAR_DTYPES_FLOAT, .strided = OAR_STRIDED(oar_nms_args, scores)},
    {0},
};
