#include "ops/heads/detect/planning.h"
#include "ops/suppression/suppression_ref.h"

static float softmax(const oar_detect_plan *plan, int64_t image, oar_cell cell, float value) {
    const int first = plan->background_side < 0 ? -1 : 0;
    const int end = plan->classes + (plan->background_side > 0);
    float top = -INFINITY, sums[OAR_SOFTMAX_SUMS] = {0};
    for (int i = first; i < end; i++)
        top = oar_max_f32(oar_cell_value(&cell.level->scores, image, cell, i), top);
    for (int i = first; i < end; i++)
        sums[(i - first) % OAR_SOFTMAX_SUMS] +=
            oar_softmax_term_f32(oar_cell_value(&cell.level->scores, image, cell, i), top);
    for (int half = OAR_SOFTMAX_SUMS / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            sums[i] += sums[i + half];
    return oar_softmax_term_f32(value, top) / sums[0];
}

static float activated(const oar_detect_plan *plan, int64_t image, oar_cell cell, float value) {
    switch (plan->activation) {
    case OAR_ACTIVATION_SIGMOID: return oar_sigmoid_f32(value);
    case OAR_ACTIVATION_SOFTMAX: return softmax(plan, image, cell, value);
    default: return value;
    }
}

// The first of the greatest, NaN aside.
static int32_t best_class(const oar_detect_plan *plan, int64_t image, oar_cell cell) {
    int32_t best = 0;
    float greatest = -INFINITY;
    for (int32_t i = 0; i < plan->classes; i++) {
        const float value = oar_cell_value(&cell.level->scores, image, cell, i);
        if (value > greatest)
            greatest = value, best = i;
    }
    return best;
}

static oar_box_f32 box_of(const oar_detect_plan *plan, int64_t image, oar_cell cell) {
    const int bins = plan->box.bins;
    float values[4], logits[OAR_DETECT_MOST_BINS] = {0};
    for (int side = 0; side < 4; side++) {
        for (int bin = 0; bin < bins; bin++)
            logits[bin] = oar_cell_value(&cell.level->box, image, cell, side * bins + bin);
        values[side] = bins > 1 ? oar_mean_bin_f32(logits, bins) : logits[0];
    }
    return oar_cell_box(plan, cell, values);
}

static bool is_listed(oar_arg classes, int32_t label) {
    bool listed = !oar_is_given(classes);
    for (int i = 0; !listed && i < classes.count; i++)
        listed = classes.integers[i] == label;
    return listed;
}

// Each has its label as `index` and its slot as `order`. -1 if a score is too great.
static int64_t find_candidates(const oar_detect_args *args, const oar_detect_plan *plan,
                               int64_t image, oar_ref_box *found) {
    int64_t count = 0;
    for (int32_t number = 0; number < plan->cells; number++) {
        const oar_cell cell = oar_cell_at(plan, number);
        float objectness = 1;
        if (plan->has_objectness) {
            objectness = oar_cell_value(&cell.level->objectness, image, cell, 0);
            objectness = activated(plan, image, cell, objectness);
            if (!(objectness > plan->threshold))
                continue;
        }
        const int32_t best = best_class(plan, image, cell);
        for (int32_t i = 0; i < plan->classes; i++) {
            const int32_t label = plan->labelled ? oar_cell_label(image, cell) : i;
            if (!plan->multi_label && i != best)
                continue;
            const float value = oar_cell_value(&cell.level->scores, image, cell, i);
            const float score = activated(plan, image, cell, value) * objectness;
            if (score > plan->threshold && score > plan->most_score)
                return -1;
            if (score > plan->threshold && label >= 0 && is_listed(args->classes, label))
                found[count++] =
                    (oar_ref_box){oar_ref_widen(box_of(plan, image, cell)), score,
                                  plan->suppression == OAR_SUPPRESS_PER_CLASS ? label : 0, label,
                                  oar_slot(plan, number, i)};
        }
    }
    return count;
}

oar_status oar_detect_ref(const oar_call *call) {
    const oar_detect_args *args = (const void *)call->args;
    const oar_detect_results results = oar_detect_results_of(call);
    oar_detect_plan plan;
    oar_plan_detect(args, &plan);
    oar_ref_box *found;
    OAR_WORKSPACE(call, found, plan.most_candidates);
    for (int64_t image = 0; plan.most_score < INFINITY && image < plan.images; image++)
        if (find_candidates(args, &plan, image, found) < 0)
            return call->host->fail(OAR_BAD_VALUE, "image %lld has a score far above 1",
                                    (long long)image);
    oar_ref_fill(args->boxes.output, 0);
    oar_ref_fill(args->scores.output, 0);
    oar_ref_fill(args->labels.output, -1);
    oar_ref_fill(args->indices.output, -1);

    for (int64_t image = 0; image < plan.images; image++) {
        int64_t count = find_candidates(args, &plan, image, found);
        oar_ref_sort_by_score(found, count);
        count = oar_limited(count, args->max_candidates.integer);
        if (plan.suppression != OAR_SUPPRESS_NONE)
            count = oar_ref_suppress(found, count, plan.nms);
        count = oar_min_i64(count, plan.max_detections);
        for (int64_t rank = 0; rank < count; rank++) {
            const oar_ref_box *one = &found[rank];
            oar_write_detection(&plan, &results, image, rank,
                                oar_candidate((float)one->score, (uint32_t)one->order),
                                (int32_t)one->index, oar_ref_narrow(one->box));
        }
        results.counts[image] = (int32_t)count;
    }
    return OAR_OK;
}
