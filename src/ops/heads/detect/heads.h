// The head that a call's arguments describe. Like all the code that turns arguments into a plan,
// this is inline, because plug-ins link nothing of the library's.
#pragma once

#include "ops/heads/args.h"
#include "ops/heads/detect/presets.h"

static const char *const oar_box_coding_names[OAR_BOX_CODING_COUNT] = {
    "corners", "centre", "grid-exp", "distances", "anchor-exp", "anchor-square"};
static const char *const oar_activation_names[OAR_ACTIVATION_COUNT] = {"none", "sigmoid",
                                                                       "softmax"};
static const char *const oar_suppression_names[OAR_SUPPRESSION_COUNT] = {"per-class", "agnostic",
                                                                         "none"};

// The position of a text among `names`, `count` if it is not there, and `otherwise` if it is
// absent.
static inline int oar_choice(oar_arg text, const char *const *names, int count, int otherwise) {
    if (!oar_is_given(text))
        return otherwise;
    int choice = 0;
    while (choice < count && strcmp(names[choice], text.text) != 0)
        choice++;
    return choice;
}

static inline int64_t oar_integer_or(oar_arg arg, int64_t otherwise) {
    return oar_is_given(arg) ? arg.integer : otherwise;
}

static inline bool oar_has_grid(oar_box_coding coding) { return coding >= OAR_BOX_GRID_EXP; }
static inline bool oar_has_anchors(oar_box_coding coding) { return coding >= OAR_BOX_ANCHOR_EXP; }

// `preset` is that of the head's name, or NULL. The layout is NULL if nothing gives one.
static inline oar_head oar_head_of(const oar_detect_args *args, const oar_preset *preset) {
    oar_head head = {args->head.text};
    if (preset && !oar_is_given(args->layout))
        head = preset->head;
    else if (oar_is_given(args->layout))
        head.layout = args->layout.text;
    head.box_coding = (oar_box_coding)oar_choice(args->box_coding, oar_box_coding_names,
                                                 OAR_BOX_CODING_COUNT, head.box_coding);
    head.activation = (oar_activation)oar_choice(args->activation, oar_activation_names,
                                                 OAR_ACTIVATION_COUNT, head.activation);
    head.suppression = (oar_suppression)oar_choice(args->suppression, oar_suppression_names,
                                                   OAR_SUPPRESSION_COUNT, head.suppression);
    if (oar_is_given(args->strides))
        head.strides = args->strides.integers, head.level_count = args->strides.count;
    if (oar_is_given(args->anchors))
        head.anchors = args->anchors.reals, head.anchor_values = args->anchors.count;
    if (oar_is_given(args->scale_xy))
        head.scale_xy = args->scale_xy.real;
    head.bins = oar_integer_or(args->bins, head.bins);
    head.from_corner = oar_integer_or(args->from_corner, head.from_corner);
    head.normalized = oar_integer_or(args->normalized, head.normalized);
    head.pixel_offset = oar_integer_or(args->pixel_offset, head.pixel_offset);
    head.by_kind = oar_integer_or(args->by_kind, head.by_kind);
    head.multi_label = oar_integer_or(args->multi_label, head.multi_label);
    head.num_classes = oar_integer_or(args->num_classes, head.num_classes);
    head.num_extra = oar_integer_or(args->num_extra, head.num_extra);
    return head;
}

// Whether the preset's other forms apply. They do not once the caller has changed its layout or its
// box coding.
static inline bool oar_is_usual_export(const oar_head *head, const oar_head *preset) {
    return head->box_coding == preset->box_coding && strcmp(head->layout, preset->layout) == 0;
}

static inline void oar_reshape_head(const oar_detect_args *args, const oar_head *preset,
                                    const oar_form *form, oar_head *head) {
    head->layout = form->layout;
    if (form->stage == OAR_FORM_ALIKE)
        return;
    head->box_coding = form->stage == OAR_FORM_FINAL ? OAR_BOX_CORNERS : OAR_BOX_CENTRE;
    head->activation = OAR_ACTIVATION_NONE;
    head->normalized &= !preset->normalized;
    if (form->stage == OAR_FORM_DECODED)
        return;
    head->level_count = 0;
    // A final form needs no suppression unless the caller chose one. A call that gives a whole
    // oar_head always names one, so there only a change from the preset counts as a choice.
    const bool chosen = oar_is_given(args->layout) ? head->suppression != preset->suppression
                                                   : oar_is_given(args->suppression);
    if (!chosen)
        head->suppression = OAR_SUPPRESS_NONE;
}

// Fails for a name that no preset has, or for NULL in place of a head. Only the library has this.
oar_status oar_refuse_head(const char *name);
