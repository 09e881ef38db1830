#include "engines/suppress/cpu/nms_layout.h"

size_t oar_nms_scratch(const oar_nms_rule *rule, int64_t most) {
    const int64_t width = rule->dtype == OAR_F64 ? 8 : 4;
    return (size_t)nms_layout_of(width, most, oar_min_i64(rule->limit, most)).end;
}

int64_t oar_nms_appetite(const oar_nms_run *run) {
    const int64_t missing = run->rule.limit - run->kept_count;
    if (missing == 0)
        return 0;
    // The share kept so far says how many it will take. Offers also grow by at least a quarter, as
    // each must be swept by all the boxes kept before it.
    const int64_t likely = run->kept_count ? missing * run->offered / run->kept_count : missing;
    const int64_t wanted = oar_max_i64(likely + likely / 4 + 32, run->offered / 4);
    return oar_min_i64(oar_round_up(wanted, 16), run->most - run->offered);
}

static void keep_all(oar_nms_run *run, const int64_t *order, int64_t first, int64_t count) {
    for (int64_t i = first; i < first + count && run->kept_count < run->rule.limit; i++)
        run->kept[run->kept_count++] = order ? order[i] : i;
}

void oar_nms_offer(oar_nms_run *run, const oar_boxes *boxes, const int64_t *order, int64_t first,
                   int64_t count) {
    const bool none_clash = run->rule.threshold >= 1 && !oar_nms_is_adapting(&run->rule);
    // An adapting threshold only falls, so a run is of this kind from its start or never.
    if (none_clash || run->most == 1) {
        keep_all(run, order, first, count);
        run->offered += count;
        return;
    }
    for (int64_t step; (step = oar_min_i64(count, oar_nms_appetite(run))) > 0; count -= step) {
        OAR_SIMD_SELECT(run->call, oar_nms_decide)(run, boxes, order, first, step);
        run->offered += step;
        first += step;
    }
}
