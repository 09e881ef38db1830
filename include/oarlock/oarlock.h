// oarlock: operator kernels for vision models, on any device. This header includes all but
// plugin.h. Every function may be called from many threads at once, and in a child after fork.
#ifndef OARLOCK_OARLOCK_H
#define OARLOCK_OARLOCK_H

#include <oarlock/context.h>
#include <oarlock/device.h>
#include <oarlock/operator.h>
#include <oarlock/status.h>
#include <oarlock/tensor.h>

// From here, `make generate` writes this file.

#include <oarlock/boxes.h>
#include <oarlock/elementwise.h>
#include <oarlock/heads.h>
#include <oarlock/image.h>
#include <oarlock/indexing.h>
#include <oarlock/movement.h>
#include <oarlock/norms.h>
#include <oarlock/order.h>
#include <oarlock/proposals.h>
#include <oarlock/reduce.h>
#include <oarlock/roi.h>
#include <oarlock/scan.h>
#include <oarlock/search.h>
#include <oarlock/selection.h>
#include <oarlock/suppression.h>
#include <oarlock/windows.h>

// End of the generated part.

#endif
