// Operators that read and write elements by index. Indices are int32 or int64, and negative ones
// count from the end of the axis. operator.h says how every call treats its outputs.
//
// An index out of range gives OAR_BAD_INDEX, and an output that the caller filled in stays as it
// was. A GPU reports this at its next synchronisation, copy to the host or operator call.
#ifndef OARLOCK_INDEXING_H
#define OARLOCK_INDEXING_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// From here, `make generate` writes this file.

// Pick the slices of `x` at the positions `index` along `axis`.
//
// `index` has shape [n] or [n, 1], or is 0-d to drop the axis. A negative index counts from the
// end.
OAR_API oar_status oar_gather(const oar_context *context, const oar_tensor *x,
                              const oar_tensor *index, int64_t axis, oar_tensor *out);

// Pick the slices of `x` that the tuples along the last axis of `index` name.
//
// A tuple of k indices is a position in the first k axes of `x`. The result has the shape
// `index.shape[:-1] + x.shape[k:]`. A negative index counts from the end.
OAR_API oar_status oar_gather_nd(const oar_context *context, const oar_tensor *x,
                                 const oar_tensor *index, oar_tensor *out);

// Pick one element of `arr` along `axis` for each of `indices`.
//
// The two have one rank, and their other axes broadcast against each other. Without `broadcast` the
// result has the shape of `indices`, which may cover only a corner of `arr`. A negative index
// counts from the end.
OAR_API oar_status oar_take_along_axis(const oar_context *context, const oar_tensor *arr,
                                       const oar_tensor *indices, int64_t axis, bool broadcast,
                                       oar_tensor *out);

// Copy `arr`, with `values` put at the positions `indices` along `axis`.
//
// `values` is a number, or a tensor of the dtype of `arr`. With `reduce='assign'` the last of equal
// indices wins. With 'add', 'mul' or 'multiply', 'mean', 'amin' and 'amax' the values that meet in
// an element are reduced, together with that element if `include_self`. Every run gives the same
// result. `out` may be `arr`. Indices and values are broadcast to `arr` on its other axes; without
// `broadcast` they may cover only a corner of it. A negative index counts from the end.
//
// `reduce` may be NULL for "assign".
OAR_API oar_status oar_put_along_axis(const oar_context *context, const oar_tensor *arr,
                                      const oar_tensor *indices, const oar_tensor *values,
                                      int64_t axis, const char *reduce, bool include_self,
                                      bool broadcast, oar_tensor *out);

// As oar_put_along_axis, with `values` from oar_arg_tensor, oar_arg_int or oar_arg_float.
OAR_API oar_status oar_put_along_axis_mixed(const oar_context *context, const oar_tensor *arr,
                                            const oar_tensor *indices, oar_arg values, int64_t axis,
                                            const char *reduce, bool include_self, bool broadcast,
                                            oar_tensor *out);

// Copy `x`, with slice i of `value` along `axis` added to its slice `index[i]`.
//
// `index` has one axis. A negative index counts from the end, and equal ones add up. Every run
// gives the same result. `out` may be `x`.
OAR_API oar_status oar_index_add(const oar_context *context, const oar_tensor *x,
                                 const oar_tensor *index, int64_t axis, const oar_tensor *value,
                                 oar_tensor *out);

// Copy `x`, with `updates` added to the slices that the tuples in `index` name.
//
// `updates` has the shape of `gather_nd(x, index)`. Equal tuples add up, and every run gives the
// same result. `out` may be `x`.
OAR_API oar_status oar_scatter_nd_add(const oar_context *context, const oar_tensor *x,
                                      const oar_tensor *index, const oar_tensor *updates,
                                      oar_tensor *out);

// End of the generated part.

#ifdef __cplusplus
}
#endif
#endif
