// Makes a device current for a scope, and leaves the thread's own choice as it was.
#pragma once

#include OAR_PORT_HEADER

#include <dlfcn.h>

namespace gpu {

constexpr int max_devices = 64;

// A thread that has chosen no device reads as being on device 0. Selecting that again would start
// it, which takes hundreds of megabytes of another job's GPU, or fails if that job has it alone.
// Only the driver can put back that there was no choice.
struct driver_contexts {
    int (*get)(void **context) = nullptr;
    int (*set)(void *context) = nullptr; // NULL in a port without such a driver
    int (*get_id)(void *context, unsigned long long *id) = nullptr;

    driver_contexts() {
#ifdef OAR_PORT_DRIVER
        if (void *driver = dlopen(OAR_PORT_DRIVER, RTLD_LAZY | RTLD_NOLOAD)) {
            get = reinterpret_cast<decltype(get)>(dlsym(driver, "cuCtxGetCurrent"));
            set = get ? reinterpret_cast<decltype(set)>(dlsym(driver, "cuCtxSetCurrent")) : nullptr;
            get_id = reinterpret_cast<decltype(get_id)>(dlsym(driver, "cuCtxGetId"));
        }
#endif
    }
};

class current_device {
    int before = 0;
    bool switched = false;
    void *context = nullptr;

    // For use once the runtime has loaded it.
    static const driver_contexts &driver() {
        static const driver_contexts found;
        return found;
    }

  public:
    // A context of the user's own stays current if it is on that device.
    OAR_PORT_RUNTIME(Error_t) select(int index) {
        const auto error = OAR_PORT_RUNTIME(GetDevice)(&before);
        if (error != OAR_PORT_RUNTIME(Success) || (before == 0 && index == 0))
            return error;
        // Without a context the runtime may still name the device that was last selected here.
        const bool has_none = driver().set && driver().get(&context) == 0 && !context;
        switched = before != index || has_none;
        return switched ? OAR_PORT_RUNTIME(SetDevice)(index) : error;
    }

    // For what must outlive the user's contexts.
    OAR_PORT_RUNTIME(Error_t) select_primary(int index) {
        const auto error = OAR_PORT_RUNTIME(GetDevice)(&before);
        if (error != OAR_PORT_RUNTIME(Success))
            return error;
        if (driver().set)
            driver().get(&context);
        switched = true;
        return OAR_PORT_RUNTIME(SetDevice)(index);
    }

    // Tells the current context from every other, past ones too. `index` is its device.
    static unsigned long long context_id(int index) {
        unsigned long long id;
        return driver().get_id && driver().get_id(nullptr, &id) == 0 ? max_devices + id : index;
    }

    ~current_device() {
        if (switched && driver().set)
            driver().set(context);
        else if (switched)
            OAR_PORT_RUNTIME(SetDevice)(before);
    }
};

} // namespace gpu
