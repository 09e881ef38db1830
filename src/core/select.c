#include "core/select.h"

#include "core/conversion.h"
#include "core/error.h"
#include "core/fallback.h"
#include "core/float_mode.h"
#include "core/view.h"

static bool matches(const oar_kernel *row, const oar_request *request, int32_t index) {
    return (row->dtypes & OAR_DTYPE(request->dtype)) &&
           (!row->accepts || row->accepts(index, request->args));
}

// The highest priority; within it the dense kernel, unless the call is strided and there is
// another.
static const oar_kernel_entry *best_kernel(const oar_request *request, oar_place place,
                                           bool strided) {
    const oar_kernel_entry *best = NULL;
    for (const oar_kernel_entry *kernel = request->entry->kernels[place.kind];
         kernel && (!best || kernel->row.priority == best->row.priority); kernel = kernel->next) {
        if (!matches(&kernel->row, request, place.index))
            continue;
        best = kernel;
        if (!strided)
            break;
    }
    return best;
}

static void describe_kernel(const oar_kernel_entry *kernel, const oar_kind *kind, char *text,
                            size_t capacity) {
    oar_append(text, capacity, "'%s' on %s (%s; %s; priority %d; plug-in '%s')", kernel->row.name,
               kind->device.kind, oar_format_dtypes(kernel->row.dtypes).text,
               kernel->row.strided ? "strided" : "dense", kernel->row.priority, kernel->plugin);
}

static __attribute__((cold, noinline)) oar_status refuse(const oar_request *request,
                                                         const char *remark) {
    char existing[OAR_MESSAGE_CAPACITY] = "";
    const oar_kind *kind;
    for (int32_t i = 0; (kind = oar_registry_kind(i)); i++) {
        for (const oar_kernel_entry *k = request->entry->kernels[i]; k; k = k->next) {
            oar_append(existing, sizeof existing, "%s", existing[0] ? ", " : "");
            describe_kernel(k, kind, existing, sizeof existing);
        }
    }
    return oar_fail(OAR_NO_KERNEL, "%s has no kernel for this %s call%s. Its kernels: %s",
                    oar_place_format(request->place).text, oar_dtype_name(request->dtype), remark,
                    existing[0] ? existing : "none");
}

oar_status oar_choose(const oar_request *request, const oar_context *context, oar_choice *choice) {
    choice->kernel = best_kernel(request, request->place, request->strided != 0);
    choice->fallback = !choice->kernel;
    if (choice->kernel)
        return OAR_OK;
    if (request->place.kind != OAR_HOST_KIND)
        choice->kernel = best_kernel(request, (oar_place){OAR_HOST_KIND, 0}, false);
    if (!choice->kernel)
        return refuse(request, "");
    if (!oar_fallback_allowed(context))
        return refuse(request, ", and falling back to the CPU is set to be an error");
    return OAR_OK;
}

static const char *why_passed_over(const oar_request *request, const oar_kernel *row,
                                   const oar_kernel *chosen) {
    if (!(row->dtypes & OAR_DTYPE(request->dtype)))
        return "another dtype";
    if (!matches(row, request, request->place.index))
        return "it declines these arguments";
    return row->priority < chosen->priority ? "lower priority" : "another layout";
}

static void explain(const oar_request *request, const oar_choice *choice, char *why, size_t size) {
    const oar_kernel *chosen = &choice->kernel->row;
    why[0] = '\0';
    oar_append(why, size, "The key (%s, %s, %s, %s) ", request->op->name,
               request->kind->device.kind, request->strided ? "strided" : "dense",
               oar_dtype_name(request->dtype));
    oar_append(why, size,
               choice->fallback ? "has no kernel, so the call falls back to " : "selects ");
    describe_kernel(choice->kernel,
                    choice->fallback ? oar_registry_kind(OAR_HOST_KIND) : request->kind, why, size);
    oar_append(why, size, ".");
    for (int i = 0; request->conversions && i < request->op->param_count; i++)
        if (request->conversions->given[i] && !(chosen->flags & OAR_KERNEL_CONVERTS))
            oar_append(why, size, " %s is converted to %s.", request->op->params[i].name,
                       oar_dtype_name(request->args[i].tensor->dtype));
    for (int i = 0; !choice->fallback && i < request->op->param_count; i++)
        if (request->strided & ~chosen->strided & (1U << i))
            oar_append(why, size, " %s goes through a dense copy.", request->op->params[i].name);
    for (const oar_kernel_entry *k = request->entry->kernels[request->place.kind]; k; k = k->next)
        if (k != choice->kernel)
            oar_append(why, size, " '%s' of plug-in '%s' is passed over: %s.", k->row.name,
                       k->plugin, why_passed_over(request, &k->row, chosen));
}

oar_status oar_op_select(const oar_op *op, const oar_context *context, const oar_arg *args,
                         oar_selection *selection) {
    OAR_STANDARD_FLOATS();
    oar_request request;
    oar_choice choice;
    OAR_TRY(oar_blame(op, oar_request_check(&request, op, context, args, OAR_TO_SELECT)));
    const oar_status status = oar_choose(&request, context, &choice);
    if (status == OAR_OK) {
        selection->kernel = choice.kernel->row.name;
        selection->plugin = choice.kernel->plugin;
        selection->priority = choice.kernel->row.priority;
        selection->fallback = choice.fallback;
        explain(&request, &choice, selection->why, sizeof selection->why);
    }
    oar_request_close(&request);
    return oar_blame(op, status);
}
