#include "core/registry.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/contract.h"
#include "core/error.h"
#include "core/view.h"

enum { OP_SLOT_BITS = 11, OP_SLOTS = 1 << OP_SLOT_BITS };
_Static_assert(OP_SLOTS > (int)OAR_MAX_OPS, "a probe must end at an empty slot");

static oar_kind kinds[OAR_MAX_KINDS];
static _Atomic int32_t kind_count;
static oar_op_entry *ops[OAR_MAX_OPS];
static _Atomic int32_t op_count;
static oar_op_entry *_Atomic ops_by_address[OP_SLOTS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int lock_depth;

void oar_registry_lock(void) {
    if (lock_depth++ == 0)
        pthread_mutex_lock(&lock);
}

void oar_registry_unlock(void) {
    if (--lock_depth == 0)
        pthread_mutex_unlock(&lock);
}

// A child must not inherit the lock from a thread that it does not have.
__attribute__((constructor)) static void hold_lock_across_fork(void) {
    pthread_atfork(oar_registry_lock, oar_registry_unlock, oar_registry_unlock);
}

static size_t first_slot(const oar_op *op) {
    return (size_t)(((uint64_t)(uintptr_t)op * UINT64_C(0x9E3779B97F4A7C15)) >>
                    (64 - OP_SLOT_BITS));
}

oar_op_entry *oar_registry_entry(const oar_op *op) {
    for (size_t slot = first_slot(op);; slot = (slot + 1) % OP_SLOTS) {
        oar_op_entry *entry = ops_by_address[slot];
        if (!entry || entry->op == op)
            return entry;
    }
}

oar_op_entry *oar_registry_entry_at(int32_t position) {
    return position >= 0 && position < op_count ? ops[position] : NULL;
}

oar_op_entry *oar_registry_entry_named(const char *name) {
    for (int32_t i = 0, count = op_count; i < count; i++)
        if (strcmp(ops[i]->op->name, name) == 0)
            return ops[i];
    return NULL;
}

oar_kind *oar_registry_kind(int32_t kind) {
    return kind >= 0 && kind < kind_count ? &kinds[kind] : NULL;
}

int32_t oar_registry_kind_named(const char *name) {
    for (int32_t kind = 0, count = kind_count; kind < count; kind++)
        if (strcmp(kinds[kind].device.kind, name) == 0)
            return kind;
    return -1;
}

// A plug-in's contents, checked and allocated but not yet visible.
typedef struct addition {
    const oar_plugin *plugin;
    oar_device device;
    int32_t kind;
    const char *kind_name;
    oar_op_entry *ops;
    int32_t op_count;
    oar_kernel_entry *kernels;
    size_t kernel_count;
} addition;

static oar_op_entry *entry_named(const addition *added, const char *name) {
    for (int32_t i = 0; i < added->op_count; i++)
        if (strcmp(added->ops[i].op->name, name) == 0)
            return &added->ops[i];
    return oar_registry_entry_named(name);
}

static oar_status stage_device(addition *added) {
    const oar_plugin *plugin = added->plugin;
    if (!plugin->device) {
        added->kind_name = plugin->device_kind;
        added->kind = plugin->device_kind ? oar_registry_kind_named(plugin->device_kind) : -1;
        if (added->kind >= 0)
            return OAR_OK;
        if (!plugin->device_kind)
            return oar_fail(OAR_PLUGIN_REJECTED, "it has neither a device nor a device_kind");
        return oar_fail(OAR_PLUGIN_REJECTED, "its kernels are for the unknown device kind '%s'",
                        plugin->device_kind);
    }
    OAR_TRY(oar_contract_read_device(plugin->device, &added->device));
    added->kind_name = added->device.kind;
    added->kind = kind_count;
    const int32_t existing = oar_registry_kind_named(added->kind_name);
    if (existing >= 0)
        return oar_fail(OAR_PLUGIN_REJECTED,
                        "duplicate device kind '%s': plug-in '%s' and plug-in '%s' both bring it",
                        added->kind_name, kinds[existing].plugin, plugin->name);
    if (added->kind == OAR_MAX_KINDS)
        return oar_fail(OAR_PLUGIN_REJECTED, "the limit of %d device kinds is reached",
                        OAR_MAX_KINDS);
    return OAR_OK;
}

static oar_status read_op(const oar_plugin *plugin, const oar_op *given, oar_op_entry *entry) {
    OAR_TRY(oar_contract_read_op(plugin, given, &entry->widened));
    entry->op = given;
    entry->plugin = plugin->name;
    for (int i = 0; i < given->param_count; i++) {
        entry->param_flags |= given->params[i].flags;
        entry->key = given->params[i].flags & OAR_PARAM_KEY ? i : entry->key;
    }
    return OAR_OK;
}

static oar_status stage_ops(addition *added) {
    const oar_op *const *list = added->plugin->ops;
    added->op_count = 0;
    int32_t count = 0;
    while (list && list[count])
        count++;
    if (count == 0)
        return OAR_OK;
    if (count > OAR_MAX_OPS - op_count)
        return oar_fail(OAR_PLUGIN_REJECTED, "the limit of %d operators is reached", OAR_MAX_OPS);
    added->ops = calloc((size_t)count, sizeof *added->ops);
    if (!added->ops)
        return oar_fail(OAR_NO_MEMORY, "no memory for its operators");
    for (int32_t i = 0; i < count; i++) {
        OAR_TRY(read_op(added->plugin, list[i], &added->ops[i]));
        const oar_op_entry *other = entry_named(added, list[i]->name);
        if (other)
            return oar_fail(OAR_PLUGIN_REJECTED,
                            "duplicate operator '%s': plug-in '%s' and plug-in '%s' both define it",
                            list[i]->name, other->plugin, added->plugin->name);
        added->op_count++;
    }
    return OAR_OK;
}

static oar_status refuse_clash(const addition *added, const oar_kernel_entry *fresh,
                               const oar_kernel_entry *other) {
    const oar_kernel *a = &fresh->row, *b = &other->row;
    if (strcmp(a->op, b->op) != 0 || !(a->dtypes & b->dtypes) || !a->strided != !b->strided ||
        a->priority != b->priority)
        return OAR_OK;
    return oar_fail(OAR_PLUGIN_REJECTED,
                    "duplicate kernel for %s on %s (%s; %s; priority %d): '%s' of plug-in '%s' and "
                    "'%s' of plug-in '%s'",
                    a->op, added->kind_name, oar_format_dtypes(a->dtypes & b->dtypes).text,
                    a->strided ? "strided" : "dense", a->priority, b->name, other->plugin, a->name,
                    fresh->plugin);
}

static oar_status stage_kernel(addition *added, const oar_kernel *row) {
    oar_kernel_entry *fresh = &added->kernels[added->kernel_count];
    fresh->plugin = added->plugin->name;
    OAR_TRY(oar_contract_read_kernel(added->plugin, row, &fresh->row));
    const oar_op_entry *entry = entry_named(added, row->op);
    if (!entry)
        return oar_fail(OAR_PLUGIN_REJECTED, "its kernel '%s' is for the unknown operator '%s'",
                        fresh->row.name, row->op);
    for (const oar_kernel_entry *other = entry->kernels[added->kind]; other; other = other->next)
        OAR_TRY(refuse_clash(added, fresh, other));
    for (size_t i = 0; i < added->kernel_count; i++)
        OAR_TRY(refuse_clash(added, fresh, &added->kernels[i]));
    added->kernel_count++;
    return OAR_OK;
}

static const oar_kernel *next_row(const oar_plugin *plugin, const oar_kernel *row) {
    return (const oar_kernel *)((const char *)row + plugin->kernel_size);
}

static oar_status stage_kernels(addition *added) {
    const oar_plugin *plugin = added->plugin;
    size_t count = 0;
    for (const oar_kernel *const *table = plugin->kernels; table && *table; table++)
        for (const oar_kernel *row = *table; row->op; row = next_row(plugin, row))
            count++;
    if (count == 0)
        return OAR_OK;
    added->kernels = calloc(count, sizeof *added->kernels);
    if (!added->kernels)
        return oar_fail(OAR_NO_MEMORY, "no memory for its kernels");
    for (const oar_kernel *const *table = plugin->kernels; *table; table++)
        for (const oar_kernel *row = *table; row->op; row = next_row(plugin, row))
            OAR_TRY(stage_kernel(added, row));
    return OAR_OK;
}

static bool goes_before(const oar_kernel *a, const oar_kernel *b) {
    return a->priority != b->priority ? a->priority > b->priority : !a->strided && b->strided;
}

// Kernels go first, so that no call sees a new operator or kind without them.
static void publish(const addition *added) {
    for (size_t i = 0; i < added->kernel_count; i++) {
        oar_kernel_entry *fresh = &added->kernels[i];
        oar_kernel_entry *_Atomic *link = &entry_named(added, fresh->row.op)->kernels[added->kind];
        oar_kernel_entry *after = *link;
        for (; after && !goes_before(&fresh->row, &after->row); after = *link)
            link = &after->next;
        fresh->next = after;
        *link = fresh;
    }
    for (int32_t i = 0; i < added->op_count; i++) {
        size_t slot = first_slot(added->ops[i].op);
        while (ops_by_address[slot])
            slot = (slot + 1) % OP_SLOTS;
        ops_by_address[slot] = ops[op_count] = &added->ops[i];
        op_count++;
    }
    if (added->plugin->device) {
        kinds[added->kind].device = added->device;
        kinds[added->kind].plugin = added->plugin->name;
        kinds[added->kind].count = -1;
        kind_count++;
    }
}

static oar_status stage(addition *added) {
    OAR_TRY(stage_device(added));
    OAR_TRY(stage_ops(added));
    return stage_kernels(added);
}

oar_status oar_registry_add(const oar_plugin *plugin) {
    addition added = {.plugin = plugin};
    const oar_status status = stage(&added);
    if (status == OAR_OK) {
        publish(&added);
    } else {
        free(added.ops);
        free(added.kernels);
    }
    return status; // NOLINT(clang-analyzer-unix.Malloc): published entries are kept for good
}
