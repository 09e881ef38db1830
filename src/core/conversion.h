// Inputs that a call converts to another dtype before its kernel sees them.
#pragma once

#include "core/request.h"

typedef struct oar_conversions {
    oar_allocator allocator; // of this record
    const oar_tensor
        *given[OAR_MAX_PARAMS]; // a converted parameter's tensors as they came, or NULL
    oar_tensor views[];         // what the request's arguments now point to
} oar_conversions;

// The dtypes that a caller may give, which `param->dtypes` does not list if the call converts them.
uint32_t oar_param_accepts(const oar_param *param);

// The common dtype of the OAR_PARAM_PROMOTED inputs. Refuses an integer among them that it cannot
// hold.
oar_status oar_promote_inputs(const oar_request *request, oar_dtype *common);

// Points the request's arguments at views that have the kernel's dtypes and no data yet.
oar_status oar_conversions_plan(oar_request *request, const oar_context *context, oar_dtype common);
// Puts the arguments back as they came, for a kernel that converts them itself.
void oar_conversions_undo(oar_request *request);
void oar_conversions_free(oar_conversions *conversions);

// The same view with one element along each broadcast axis.
oar_tensor oar_view_unbroadcast(const oar_tensor *view);
