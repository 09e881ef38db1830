// Refusing a head that makes no sense, and outputs that do not fit it.
#pragma once

#include "ops/heads/detect/reading.h"

// Fills in all of `reading` from its `args`.
oar_status oar_check_reading(oar_reading *reading);

// For a name that no preset has, or for NULL in place of a head.
oar_status oar_refuse_head(const char *name);
