#include "check/trial.h"
#include "check/layout.h"
#include "math/shared.h"

#include <stdarg.h>
#include <string.h>

// One allocation: tensors, and poison around and between their elements.
struct oar_region {
    oar_block block;
    int64_t bytes;
    bool tight_end;
    unsigned char *before, *after; // its bytes, on the host, on either side of the call
};

// One tensor of the call.
struct oar_slot {
    const char *name;
    const oar_tensor *values; // NULL in an output
    oar_tensor *tensor;
    struct oar_region *region;
    int64_t begin, end; // its span in the region
};

bool oar_trial_fail(oar_trial *trial, const char *format, ...) {
    if (trial->problem[0])
        return false;
    va_list values;
    va_start(values, format);
    vsnprintf(trial->problem, sizeof trial->problem, format, values);
    va_end(values);
    return false;
}

// The slot's tensor as it lies in a host copy of its region.
static oar_tensor view_in(const struct oar_slot *slot, unsigned char *image) {
    oar_tensor view = *slot->tensor;
    view.data = image;
    return view;
}

static void add_slot(oar_trial *trial, const char *name, const oar_tensor *values,
                     oar_tensor *tensor) {
    tensor->place = trial->context.place;
    trial->bytes += oar_tensor_bytes(tensor);
    trial->slots[trial->slot_count++] =
        (struct oar_slot){.name = name, .values = values, .tensor = tensor};
}

// Gives the trial its own copy of each tensor's description. The outputs' slots come last.
static void list_slots(oar_trial *trial) {
    oar_case *c = trial->c;
    int32_t first_output = c->op->param_count - c->op->output_count;
    size_t count = (size_t)c->op->output_count;
    for (int32_t i = 0; i < first_output; i++)
        count += (size_t)oar_arg_tensor_count(&c->args[i]);
    trial->slots = oar_case_memory(c, count * sizeof *trial->slots);
    trial->regions = oar_case_memory(c, count * sizeof *trial->regions);
    oar_tensor *tensor = oar_case_memory(c, count * sizeof *tensor);

    for (int32_t i = 0; i < first_output; i++) {
        trial->args[i] = c->args[i];
        if (oar_arg_tensor_count(&c->args[i]) > 0)
            trial->args[i].tensor = tensor;
        for (int32_t item = 0; item < oar_arg_tensor_count(&c->args[i]); item++) {
            *tensor = c->args[i].tensor[item];
            add_slot(trial, c->op->params[i].name, &c->args[i].tensor[item], tensor++);
        }
    }
    for (int32_t i = first_output; i < c->op->param_count; i++) {
        *tensor = c->expected[i - first_output];
        trial->args[i] = oar_arg_output(tensor);
        add_slot(trial, c->op->params[i].name, NULL, tensor++);
    }
}

// Puts the slot after what the region holds, `lead` bytes past an aligned address.
static void append(struct oar_region *region, struct oar_slot *slot, int64_t lead, int64_t trail) {
    oar_reach span = oar_layout_reach(slot->tensor);
    slot->region = region;
    slot->begin = oar_round_up(region->bytes, OAR_GUARD_BYTES) + lead;
    slot->end = slot->begin + span.bytes;
    slot->tensor->offset = slot->begin + span.origin;
    region->bytes = slot->end + trail;
}

// With a region to itself a tensor can touch one end of it, where a guard page or a memory checker
// catches stray reads as well. Its other end has guard bytes.
static void append_alone(oar_trial *trial, struct oar_slot *slot, int64_t skew) {
    struct oar_region *region = &trial->regions[trial->region_count++];
    region->tight_end = !trial->c->workload && oar_case_chance(trial->c, 0.6);
    if (!region->tight_end) {
        append(region, slot, skew, OAR_GUARD_BYTES);
        return;
    }
    // A device that aligns its blocks can end one at a page only if the size is aligned too.
    int64_t bytes = oar_layout_reach(slot->tensor).bytes;
    if (oar_case_chance(trial->c, 0.6))
        skew = oar_round_up(bytes, OAR_GUARD_BYTES) - bytes;
    append(region, slot, OAR_GUARD_BYTES + skew, 0);
}

static void lay_out(oar_trial *trial) {
    oar_case *c = trial->c;
    bool varied = !c->workload && oar_case_chance(c, 0.6);
    // Allocations and copies are what a device's cases cost, so most share one region.
    bool shared = !c->workload && trial->context.place.kind != 0 && oar_case_chance(c, 0.65);
    trial->region_count = shared;
    for (int32_t i = 0; i < trial->slot_count; i++) {
        struct oar_slot *slot = &trial->slots[i];
        if (varied && oar_case_chance(c, 0.55))
            oar_layout_draw(c, slot->values, slot->tensor);
        int64_t skew = varied && oar_case_chance(c, 0.4) ? oar_case_int(c, 1, 15) : 0;
        skew *= oar_dtype_size(oar_dtype_part(slot->tensor->dtype));
        if (shared)
            append(trial->regions, slot, skew + (i == 0 ? OAR_GUARD_BYTES : 0), OAR_GUARD_BYTES);
        else
            append_alone(trial, slot, skew);
    }
}

static bool upload(oar_trial *trial) {
    for (int32_t i = 0; i < trial->region_count; i++) {
        struct oar_region *region = &trial->regions[i];
        region->before = oar_case_memory(trial->c, (size_t)region->bytes);
        memset(region->before, OAR_POISON, (size_t)region->bytes);
        if (oar_block_create(&trial->context, region->bytes, region->tight_end, &region->block))
            return oar_trial_fail(trial, "cannot allocate %lld bytes for the tensors: %s",
                                  (long long)region->bytes, oar_last_error());
    }
    for (int32_t i = 0; i < trial->slot_count; i++) {
        struct oar_slot *slot = &trial->slots[i];
        oar_tensor image = view_in(slot, slot->region->before);
        if (slot->values)
            oar_elements_copy(slot->values, &image);
        slot->tensor->data = slot->region->block.data;
    }
    for (int32_t i = 0; i < trial->region_count; i++)
        if (oar_block_write(&trial->context, &trial->regions[i].block, trial->regions[i].before))
            return oar_trial_fail(trial, "cannot copy to the device: %s", oar_last_error());
    return true;
}

static bool download(oar_trial *trial) {
    for (int32_t i = 0; i < trial->region_count; i++) {
        struct oar_region *region = &trial->regions[i];
        region->after = oar_case_memory(trial->c, (size_t)region->bytes);
        if (oar_block_read(&trial->context, &region->block, 0, region->bytes, region->after))
            return oar_trial_fail(trial, "cannot copy from the device: %s", oar_last_error());
    }
    return true;
}

// Blames a changed byte on the nearest tensor.
static bool report_stray_write(oar_trial *trial, const struct oar_region *region, int64_t at) {
    const struct oar_slot *nearest = trial->slots;
    int64_t least = INT64_MAX;
    for (const struct oar_slot *slot = nearest; slot < trial->slots + trial->slot_count; slot++) {
        int64_t distance = at < slot->begin ? slot->begin - at : at - slot->end + 1;
        if (slot->region == region && distance < least) {
            nearest = slot;
            least = distance;
        }
    }
    if (least > 0)
        return oar_trial_fail(trial, "wrote %lld bytes %s of '%s'", (long long)least,
                              at < nearest->begin ? "before the start" : "past the end",
                              nearest->name);
    const char *what = nearest->values              ? "changed the input"
                       : trial->c->status != OAR_OK ? "failed, yet wrote to"
                                                    : "wrote between the elements of";
    return oar_trial_fail(trial, "%s '%s', at byte %lld", what, nearest->name,
                          (long long)(at - nearest->tensor->offset));
}

// Apart from the outputs' elements, every region must be as it was.
static bool inspect_regions(oar_trial *trial) {
    for (int32_t i = 0; i < trial->region_count; i++) {
        const struct oar_region *region = &trial->regions[i];
        if (memcmp(region->before, region->after, (size_t)region->bytes) == 0)
            continue;
        int64_t at = 0;
        while (region->before[at] == region->after[at])
            at++;
        return report_stray_write(trial, region, at);
    }
    return true;
}

// Compares each output with the reference's, and then excuses its elements from inspect_regions.
static void inspect_outputs(oar_trial *trial) {
    oar_case *c = trial->c;
    for (int32_t i = 0; i < c->op->output_count; i++) {
        const struct oar_slot *slot = &trial->slots[trial->slot_count - c->op->output_count + i];
        oar_tensor before = view_in(slot, slot->region->before);
        oar_tensor after = view_in(slot, slot->region->after), actual = after;
        if (!oar_tensor_is_dense(&after)) {
            actual = *oar_case_tensor(c, after.dtype, after.rank, after.shape, OAR_FILL_ZERO);
            oar_elements_copy(&after, &actual);
        }
        oar_output_compare(trial, i, &actual);
        oar_elements_copy(&before, &after);
    }
}

// A device that finds bad data after the call has returned has handed over the outputs that the
// call created. They must not show what their memory held before.
static void inspect_created_outputs(oar_trial *trial, const oar_context *guarded) {
    oar_case *c = trial->c;
    oar_tensor created[OAR_MAX_OUTPUTS] = {0};
    oar_arg args[OAR_MAX_PARAMS];
    memcpy(args, trial->args, sizeof args);
    for (int32_t i = 0; i < c->op->output_count; i++)
        args[c->op->param_count - c->op->output_count + i] = oar_arg_output(&created[i]);
    const oar_status queued = oar_case_call(c, guarded, args);
    const oar_status waited = oar_synchronize(&trial->context);
    if (queued != OAR_OK)
        return;
    if (waited != c->status)
        oar_trial_fail(trial, "gave status %d with outputs of its own, but the reference %d (%s)",
                       waited, c->status, c->error);
    for (int32_t i = 0; i < c->op->output_count; i++) {
        const oar_tensor *like = &c->expected[i];
        oar_tensor *actual =
            oar_case_tensor(c, like->dtype, like->rank, like->shape, OAR_FILL_ZERO);
        if (oar_tensor_copy(&trial->context, &created[i], actual) == OAR_OK)
            oar_output_compare(trial, i, actual);
        else
            oar_trial_fail(trial, "cannot copy from the device: %s", oar_last_error());
        oar_tensor_free(guarded, &created[i]);
    }
}

static void call(oar_trial *trial) {
    const oar_case *c = trial->c;
    oar_context guarded = trial->context;
    guarded.allocator = oar_workspace_allocator(trial);
    const oar_status queued = oar_case_call(c, &guarded, trial->args);
    const oar_status status = queued == OAR_OK ? oar_synchronize(&trial->context) : queued;
    if (status == OAR_OK && c->status != OAR_OK)
        oar_trial_fail(trial, "accepted what the reference refuses: %s", c->error);
    else if (status != c->status && c->status == OAR_OK)
        oar_trial_fail(trial, "failed: %s", oar_last_error());
    else if (status != c->status)
        oar_trial_fail(trial, "failed with status %d (%s), but the reference with %d (%s)", status,
                       oar_last_error(), c->status, c->error);
    // A call that failed midway may have queued work.
    if (status != OAR_OK)
        oar_synchronize(&trial->context);
    if (queued == OAR_OK && status != OAR_OK && !trial->problem[0])
        inspect_created_outputs(trial, &guarded);
}

bool oar_trial_run(oar_trial *trial, oar_case *c, const oar_context *context) {
    *trial = (oar_trial){.c = c, .context = *context};
    list_slots(trial);
    lay_out(trial);
    if (!upload(trial))
        return false;
    if (oar_op_select(c->op, context, trial->args, &trial->selection) != OAR_OK)
        return oar_trial_fail(trial, "no kernel was selected: %s", oar_last_error());
    call(trial);
    oar_workspace_inspect(trial);
    if (trial->problem[0] || !download(trial))
        return false;
    if (c->status == OAR_OK)
        inspect_outputs(trial);
    return inspect_regions(trial) && !trial->problem[0];
}

void oar_trial_free(oar_trial *trial) {
    for (int32_t i = 0; i < trial->region_count; i++)
        oar_block_free(&trial->context, &trial->regions[i].block);
}
