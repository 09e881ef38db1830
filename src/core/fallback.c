#include "core/fallback.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"

static _Atomic oar_fallback process_policy;
static void (*_Atomic warning_handler)(const char *message);

oar_status oar_set_fallback(oar_fallback policy) {
    if ((unsigned)policy > OAR_FALLBACK_ERROR)
        return oar_fail(OAR_BAD_VALUE, "%d is no fallback policy", (int)policy);
    process_policy = policy;
    return OAR_OK;
}

bool oar_fallback_allowed(const oar_context *context) {
    const oar_fallback policy = context && context->fallback ? context->fallback : process_policy;
    if (policy != OAR_FALLBACK_DEFAULT)
        return policy == OAR_FALLBACK_WARN;
    const char *variable = getenv("OARLOCK_FALLBACK");
    return !variable || strcmp(variable, "error") != 0;
}

void oar_set_warning_handler(void (*handler)(const char *message)) { warning_handler = handler; }

void oar_fallback_note(const oar_request *request) {
    const uint32_t kind_bit = 1U << request->place.kind;
    request->entry->fallbacks++;
    if (atomic_fetch_or(&request->entry->warned_kinds, kind_bit) & kind_bit)
        return;
    char message[256];
    snprintf(message, sizeof message,
             "%s has no %s kernel for this %s call, so it falls back to the CPU and copies back",
             request->op->name, request->kind->device.kind, oar_dtype_name(request->dtype));
    void (*handler)(const char *) = warning_handler;
    if (handler)
        handler(message);
    else
        fprintf(stderr, "oarlock: %s\n", message);
}

int64_t oar_fallback_count(const oar_op *op) {
    int64_t count = 0;
    const oar_op_entry *entry;
    for (int32_t i = 0; (entry = oar_registry_entry_at(i)); i++)
        if (!op || entry->op == op)
            count += entry->fallbacks;
    return count;
}
