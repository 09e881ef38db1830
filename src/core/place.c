// Naming devices, and finding out whether they exist.
#include "core/place.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/loader.h"

static void count_devices(oar_kind *kind) {
    oar_registry_lock();
    if (kind->count < 0) {
        int32_t count = 0;
        oar_fail(OAR_NOT_FOUND, "its plug-in gave no reason");
        if (kind->device.count(&count) != OAR_OK || count < 0) {
            kind->why_none = strdup(oar_last_error());
            count = 0;
        }
        kind->count = count;
    }
    oar_registry_unlock();
}

oar_status oar_device_count(int32_t kind_number, int32_t *count) {
    oar_start();
    *count = 0;
    oar_kind *kind = oar_registry_kind(kind_number);
    if (!kind)
        return oar_fail(OAR_NOT_FOUND, "no device kind has the number %d", kind_number);
    if (kind->count < 0)
        count_devices(kind);
    *count = kind->count;
    if (kind->why_none)
        return oar_fail(OAR_NOT_FOUND, "there is no %s device: %s", kind->device.kind,
                        kind->why_none);
    return OAR_OK;
}

oar_status oar_place_check(oar_place place) {
    int32_t count;
    OAR_TRY(oar_device_count(place.kind, &count));
    if (place.index >= 0 && place.index < count)
        return OAR_OK;
    return oar_fail(OAR_NOT_FOUND, "there is no device %s: that kind has %d",
                    oar_place_format(place).text, count);
}

static oar_status refuse_kind(const char *name, const char *rejection) {
    if (rejection)
        return oar_fail(OAR_NOT_FOUND, "the plug-in for '%s' is rejected: %s", name, rejection);
    char known[OAR_MESSAGE_CAPACITY] = "";
    oar_plugin_load_bundled();
    const oar_kind *kind;
    for (int32_t i = 0; (kind = oar_registry_kind(i)); i++)
        oar_append(known, sizeof known, "%s%s", i ? ", " : "", kind->device.kind);
    oar_plugin_info plugin;
    for (int32_t i = 0; oar_plugin_at(i, &plugin); i++)
        if (plugin.rejected && plugin.path)
            oar_append(known, sizeof known, ". %s is rejected: %s", plugin.path, plugin.rejected);
    return oar_fail(OAR_NOT_FOUND, "no plug-in brings the device kind '%s'; there are: %s", name,
                    known);
}

oar_status oar_place_parse(const char *text, oar_place *place) {
    if (!text)
        return oar_fail(OAR_BAD_VALUE, "the place's name is NULL");
    char name[32];
    const size_t length = strcspn(text, ":");
    const char *digits = text[length] ? text + length + 1 : "0";
    const size_t digit_count = strspn(digits, "0123456789");
    if (length == 0 || length >= sizeof name || digit_count == 0 || digit_count > 9 ||
        digits[digit_count])
        return oar_fail(OAR_BAD_VALUE, "'%s' is no place: write KIND or KIND:INDEX", text);
    memcpy(name, text, length);
    name[length] = '\0';

    oar_start();
    const char *rejection = oar_registry_kind_named(name) < 0 ? oar_load_bundled_kind(name) : NULL;
    const oar_place parsed = {oar_registry_kind_named(name), (int32_t)strtol(digits, NULL, 10)};
    if (parsed.kind < 0)
        return refuse_kind(name, rejection);
    OAR_TRY(oar_place_check(parsed));
    *place = parsed;
    return OAR_OK;
}

// A CUDA-like chip shares its type with `cuda`, so the first kind that has the device wins. Without
// one it gives the first of that type, whose check then says why, or -1.
static int32_t kind_of_dlpack(int32_t device_type, int32_t device_id) {
    int32_t first = -1;
    const oar_kind *kind;
    for (int32_t i = 0; device_type != 0 && (kind = oar_registry_kind(i)); i++) {
        if (kind->device.dlpack_type != device_type)
            continue;
        if (oar_place_resolve((oar_place){i, device_id}, &kind) == OAR_OK)
            return i;
        first = first < 0 ? i : first;
    }
    return first;
}

oar_status oar_place_from_dlpack(int32_t device_type, int32_t device_id, oar_place *place) {
    oar_start();
    oar_place found = {kind_of_dlpack(device_type, device_id), device_id};
    if (found.kind < 0) {
        oar_plugin_load_bundled();
        found.kind = kind_of_dlpack(device_type, device_id);
    }
    if (found.kind < 0)
        return oar_fail(OAR_NOT_FOUND,
                        "no plug-in serves DLPack device type %d; `oarlock devices` lists those "
                        "that are installed",
                        device_type);
    OAR_TRY(oar_place_check(found));
    *place = found;
    return OAR_OK;
}

oar_place_name oar_place_format(oar_place place) {
    oar_start();
    oar_place_name name;
    const oar_kind *kind = oar_registry_kind(place.kind);
    if (!kind)
        snprintf(name.text, sizeof name.text, "(kind %d):%d", place.kind, place.index);
    else if (place.kind == OAR_HOST_KIND && place.index == 0)
        snprintf(name.text, sizeof name.text, "%s", kind->device.kind);
    else
        snprintf(name.text, sizeof name.text, "%s:%d", kind->device.kind, place.index);
    return name;
}

bool oar_kind_at(int32_t kind_number, oar_kind_info *info) {
    oar_start();
    const oar_kind *kind = oar_registry_kind(kind_number);
    if (kind)
        *info = (oar_kind_info){kind->device.kind, kind->plugin, kind->device.dlpack_type,
                                oar_kind_has_handles(kind),
                                kind->device.flags & OAR_DEVICE_COPY_REPORTS};
    return kind;
}

oar_status oar_device_describe(oar_place place, char *text, size_t capacity) {
    OAR_TRY(oar_place_check(place));
    if (capacity == 0)
        return OAR_OK;
    text[0] = '\0';
    return oar_registry_kind(place.kind)->device.describe(place.index, text, capacity);
}
