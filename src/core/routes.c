#include "core/routes.h"

#include <oarlock/device.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/registry.h"

enum { LIST_BYTES = 2048 };

_Atomic bool oar_routes_watched;
// Each is a list such as ",+copy.weave,-rank.radix,", under the registry's lock.
static char forced[LIST_BYTES], met[LIST_BYTES];
static uint64_t chance_seed; // 0 unless routes are left to chance

static bool lists(const char *list, char sign, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at += length)
        if (at - list >= 2 && at[-1] == sign && at[length] == ',')
            return true;
    return false;
}

static bool by_chance(const char *name) {
    uint64_t hash = chance_seed;
    for (; *name; name++)
        hash = (hash ^ (hash >> 29) ^ (uint64_t)*name) * UINT64_C(0x9E3779B97F4A7C15);
    return hash >> 63;
}

bool oar_route_decide(const char *name, bool pays) {
    oar_registry_lock();
    const bool taken = lists(forced, '+', name) ||
                       (!lists(forced, '-', name) && (chance_seed ? by_chance(name) : pays));
    const char sign = taken ? '+' : '-';
    if (!lists(met, sign, name))
        oar_append(met, sizeof met, "%c%s,", sign, name);
    oar_registry_unlock();
    return taken;
}

oar_status oar_routes_force(const char *list) {
    if (list && strlen(list) > LIST_BYTES - 3)
        return oar_fail(OAR_BAD_VALUE, "the list of routes has over %d bytes", LIST_BYTES - 3);
    for (const char *item = list; item && *item; item += *item == ',') {
        if (!strchr("+-?", *item))
            return oar_fail(OAR_BAD_VALUE, "the route '%s' must begin with +, - or ?", item);
        item += strcspn(item, ",");
    }
    oar_registry_lock();
    forced[0] = '\0';
    oar_append(forced, sizeof forced, ",%s,", list ? list : "");
    strcpy(met, ",");
    const char *chance = strchr(forced, '?');
    chance_seed = chance ? strtoull(chance + 1, NULL, 10) | UINT64_C(1) << 63 : 0;
    oar_routes_watched = list;
    oar_registry_unlock();
    return OAR_OK;
}

const char *oar_routes_met(void) { return met[0] ? met + 1 : met; }
