// Forcing an engine's choices of route, for tests and benchmarks.
#pragma once

#include <oarlock/plugin.h>
#include <stdatomic.h>

extern _Atomic bool oar_routes_watched;

bool oar_route_decide(const char *name, bool pays);
