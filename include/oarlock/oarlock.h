// oarlock: operator kernels for vision models, on any device. This header includes all but
// plugin.h. Every function may be called from many threads at once, and in a child after fork.
#ifndef OARLOCK_OARLOCK_H
#define OARLOCK_OARLOCK_H

#include <oarlock/boxes.h>
#include <oarlock/context.h>
#include <oarlock/detect.h>
#include <oarlock/detection.h>
#include <oarlock/device.h>
#include <oarlock/image.h>
#include <oarlock/indexing.h>
#include <oarlock/movement.h>
#include <oarlock/operator.h>
#include <oarlock/order.h>
#include <oarlock/roi.h>
#include <oarlock/search.h>
#include <oarlock/status.h>
#include <oarlock/suppression.h>
#include <oarlock/tensor.h>

#endif
