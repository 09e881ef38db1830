// The one file that is compiled apart for the shared and the static library.
#include "core/location.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

// The loader's handle of the program or library that holds this code, or NULL.
static void *own_module(void) {
    static const char marker = 0;
    Dl_info info;
    void *module = NULL;
    return dladdr1(&marker, &info, &module, RTLD_DL_LINKMAP) ? module : NULL;
}

static bool name_directory_in(const char *parent, char directory[PATH_MAX]) {
    return snprintf(directory, PATH_MAX, "%s/oarlock", parent) < PATH_MAX;
}

#ifdef OAR_STATIC

// Looks where the loader would look for the shared library, but never in the current directory.
static bool find_on_library_path(char directory[PATH_MAX]) {
    void *module = own_module();
    Dl_serinfo size;
    if (!module || dlinfo(module, RTLD_DI_SERINFOSIZE, &size) != 0 || size.dls_cnt == 0)
        return false;
    Dl_serinfo *list = malloc(size.dls_size);
    if (!list)
        return false;
    *list = size;
    const unsigned count = dlinfo(module, RTLD_DI_SERINFO, list) == 0 ? list->dls_cnt : 0;
    bool found = false;
    for (const Dl_serpath *path = list->dls_serpath; !found && path < list->dls_serpath + count;
         path++) {
        struct stat status;
        found = path->dls_name[0] == '/' && name_directory_in(path->dls_name, directory) &&
                stat(directory, &status) == 0 && S_ISDIR(status.st_mode);
    }
    free(list);
    return found;
}

bool oar_bundled_directory(char directory[PATH_MAX]) {
    return find_on_library_path(directory) ||
           snprintf(directory, PATH_MAX, "%s", OAR_INSTALLED_PLUGINS) < PATH_MAX;
}

#else

bool oar_bundled_directory(char directory[PATH_MAX]) {
    // The origin was made absolute at load time; the file name may be relative to an old directory.
    char origin[PATH_MAX];
    void *library = own_module();
    return library && dlinfo(library, RTLD_DI_ORIGIN, origin) == 0 &&
           name_directory_in(origin, directory);
}

#endif
