#include <stdio.h>

#include "ops/describe.h"
#include "ops/heads/detect/heads.h"

// The name that this thread last failed to find, for the call that is then given NULL.
static _Thread_local char unknown_name[64];

const oar_head *oar_head_at(int32_t position) {
    return position >= 0 && position < OAR_HEAD_COUNT ? &oar_presets[position].head : NULL;
}

oar_status oar_refuse_head(const char *name) {
    char names[OAR_MESSAGE_CAPACITY] = "";
    for (int i = 0; i < OAR_HEAD_COUNT; i++)
        oar_append(names, sizeof names, "%s%s", i ? ", " : "", oar_presets[i].head.name);
    if (name)
        return oar_fail(OAR_BAD_VALUE, "head is '%.60s'; it must be one of %s", name, names);
    if (!unknown_name[0])
        return oar_fail(OAR_BAD_VALUE, "head is NULL; oar_head_find knows %s", names);
    return oar_fail(OAR_BAD_VALUE, "head is NULL, as oar_head_find knows no '%s' but only %s",
                    unknown_name, names);
}

const oar_head *oar_head_find(const char *name) {
    const oar_preset *preset = name ? oar_preset_named(name) : NULL;
    if (preset)
        return &preset->head;
    snprintf(unknown_name, sizeof unknown_name, "%s", name ? name : "");
    oar_refuse_head(name);
    return NULL;
}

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
