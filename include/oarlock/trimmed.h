// Calls whose caller reads only the rows in use of a result of data-dependent length.
#ifndef OARLOCK_TRIMMED_H
#define OARLOCK_TRIMMED_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// As oar_op_call, but if the call creates all its outputs, their rows past the count are
// unspecified. Filling them takes most of the time where a small result has a large capacity.
OAR_API oar_status oar_op_call_trimmed(const oar_op *op, const oar_context *context,
                                       const oar_arg *args);

// A kernel then finds this bit in oar_call.created, beside those of all outputs. It may ignore it.
enum { OAR_CALL_TRIMMED = 1 << 30 };

#ifdef __cplusplus
}
#endif
#endif
