#include "ops/heads/detect/heads.h"

const oar_head *oar_head_at(int32_t position) {
    return position >= 0 && position < OAR_HEAD_COUNT ? &oar_heads[position] : NULL;
}

const oar_head *oar_head_find(const char *name) { return name ? oar_head_named(name) : NULL; }

static const char *name_of(unsigned value, const char *const *names, unsigned count) {
    return value < count ? names[value] : "unknown";
}

const char *oar_box_coding_name(oar_box_coding coding) {
    return name_of(coding, oar_box_coding_names, OAR_BOX_CODING_COUNT);
}

const char *oar_activation_name(oar_activation activation) {
    return name_of(activation, oar_activation_names, OAR_ACTIVATION_COUNT);
}

const char *oar_suppression_name(oar_suppression suppression) {
    return name_of(suppression, oar_suppression_names, OAR_SUPPRESSION_COUNT);
}
