// The plug-in interface. A plug-in is a shared library that exports oar_plugin_entry and links
// nothing of oarlock's: it reaches the library through the oar_host table alone.
//
// Structs carry their size and grow only at the end; fields past the size given read as zero. What
// a plug-in hands over must last for the life of the process. Every callback may be called from
// many threads at once, and reports a failure as `return host->fail(status, ...)`.
#ifndef OARLOCK_PLUGIN_H
#define OARLOCK_PLUGIN_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// Rises only with a change that sizes cannot express. A host rejects a newer one than its own.
#define OAR_PLUGIN_INTERFACE 1

typedef struct oar_host oar_host;

// What a kernel is given. Arguments are checked, defaults are applied, outputs exist, and at least
// one of them has elements. An absent tensor is NULL.
typedef struct oar_call {
    size_t size;
    const oar_host *host;
    const oar_op *op; // NULL in a relayout that belongs to no operator
    const oar_arg *args;
    oar_place place;
    void *stream;
    int32_t threads; // on the CPU: at least 1, and above every `worker` of parallel_for
    oar_isa isa;     // on the CPU: the best that may be used
    // Bit i: the call made output i, so a kernel that fails spoils nothing by having written to it.
    uint32_t created;
    oar_dtype dtype; // the key: for OAR_PARAM_PROMOTED inputs, their common dtype
    // NULL unless a test or benchmark forces routes. It decides whether to take the named one.
    bool (*route)(const char *name, bool pays);
} oar_call;

// In `created`, beside the bits of all outputs, under oar_op_call_trimmed. A kernel may ignore it.
enum { OAR_CALL_TRIMMED = 1 << 30 };

typedef void (*oar_range_fn)(void *job, int64_t begin, int64_t end, int32_t worker);

struct oar_host {
    size_t size;
    uint32_t interface_version;
    // Leaves the message for oar_last_error and returns `status`. The host adds the operator's
    // name.
    oar_status (*fail)(oar_status status, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
    // Uninitialised memory on the call's place, aligned to 64 bytes on the CPU and 256 elsewhere,
    // which the host releases after the kernel. On NULL, return OAR_NO_MEMORY: the message is set.
    // For the kernel's own thread only.
    void *(*workspace)(const oar_call *call, size_t bytes);
    // Covers [0, count) with ranges that begin at multiples of `grain`, on the call's threads. No
    // two ranges run at once with one `worker`, which is below the number of grains. One range of
    // `grain` should be 10 to 20 us of work.
    void (*parallel_for)(const oar_call *call, int64_t count, int64_t grain, oar_range_fn body,
                         void *job);
};

typedef oar_status (*oar_kernel_fn)(const oar_call *call);

#define OAR_STRIDED_ALL UINT32_MAX

enum oar_kernel_flags {
    // It takes inputs in the dtypes that they came in, and with any strides. For any other kernel
    // the host converts OAR_PARAM_WIDENED and OAR_PARAM_PROMOTED inputs.
    OAR_KERNEL_CONVERTS = 1,
    // An output may be an OAR_PARAM_IN_PLACE input. Any other kernel then writes to a copy.
    OAR_KERNEL_IN_PLACE = 2
};

// The key is (operator, device kind, dense or strided, dtype). Of the kernels that match a call the
// highest priority wins; two with one key and one priority are a duplicate.
typedef struct oar_kernel {
    const char *op;
    const char *name; // for listings and messages
    oar_kernel_fn run;
    uint32_t dtypes;  // of the operator's key
    uint32_t strided; // bit i: parameter i may have any strides; the host makes the others dense
    int32_t priority; // oarlock's own kernels have 0
    // Optional: false passes a call on to the next kernel, or to the CPU. Reads no tensor's data.
    bool (*accepts)(int32_t index, const oar_arg *args);
    uint32_t flags;
} oar_kernel;

typedef enum oar_copy_direction {
    OAR_HOST_TO_DEVICE,
    OAR_DEVICE_TO_HOST,
    OAR_DEVICE_TO_DEVICE // within one device
} oar_copy_direction;

// Each side is what `allocate` gave or a host address, and an offset in bytes from it.
typedef struct oar_copy {
    oar_copy_direction direction;
    void *target;
    int64_t target_offset;
    const void *source;
    int64_t source_offset;
    size_t bytes;
} oar_copy;

enum oar_device_flags {
    OAR_DEVICE_HANDLES = 1, // `allocate` gives handles, on which the host does no arithmetic
    // A copy to the host reports what kernels found wrong, as `synchronize` does.
    OAR_DEVICE_COPY_REPORTS = 2
};

// One kind of device. `index` is below the count; `stream` is NULL or the device's own type.
typedef struct oar_device {
    size_t size;
    const char *kind; // lower-case letters, digits and '_', at most 31

    // Called once, at first use. A failure's message tells users why there is no such device.
    oar_status (*count)(int32_t *count);
    oar_status (*describe)(int32_t index, char *text, size_t capacity);
    // `bytes` is not 0, and an address must be aligned to 256. Memory released on a stream may
    // still be in use by work queued on it.
    oar_status (*allocate)(int32_t index, void *stream, size_t bytes, void **memory);
    void (*release)(int32_t index, void *stream, void *memory);
    // In stream order. Returns when the host's side may be read or reused.
    oar_status (*copy)(int32_t index, void *stream, const oar_copy *copy);

    // All that follows is optional.
    uint32_t flags;
    int32_t dlpack_type; // the DLDeviceType by which frameworks name this memory

    // Copies between two views of one dtype and shape, with any strides. Without it the host
    // rearranges strided tensors on the CPU.
    oar_status (*relayout)(const oar_call *call, const oar_tensor *source,
                           const oar_tensor *target);
    // Wraps each run of a kernel, other plug-ins' too: to make the device current, or to collect
    // errors. Calls kernel(call) at most once.
    oar_status (*launch)(const oar_call *call, oar_kernel_fn kernel);

    oar_status (*synchronize)(int32_t index, void *stream);
    oar_status (*copy_async)(int32_t index, void *stream, const oar_copy *copy);
    oar_status (*stream_create)(int32_t index, void **stream); // with the next, or neither
    void (*stream_destroy)(int32_t index, void *stream);
    oar_status (*event_record)(int32_t index, void *stream, void **event); // all three, or none
    oar_status (*event_wait)(int32_t index, void *stream, void *event);
    void (*event_destroy)(int32_t index, void *event);
} oar_device;

typedef struct oar_plugin {
    size_t size;
    uint32_t interface_version; // OAR_PLUGIN_INTERFACE
    const char *name;

    const oar_device *device; // NULL in a plug-in of kernels alone
    const char *device_kind;  // in a plug-in of kernels alone: the existing kind that they are for

    // A NULL-terminated list of tables, each ended by a row whose `op` is NULL.
    const oar_kernel *const *kernels;
    size_t kernel_size; // sizeof(oar_kernel)

    // Optional: runs once the version is accepted, before `device` and `kernels` are read.
    oar_status (*start)(void);
    // Optional: a NULL-terminated list of operators that the plug-in defines.
    const oar_op *const *ops;
    size_t op_size; // sizeof(oar_op); with 0, its fields after `infer` are not read
} oar_plugin;

// The one export. It should do no more than keep `host` and return a constant.
OAR_API const oar_plugin *oar_plugin_entry(const oar_host *host);

#ifdef __cplusplus
}
#endif
#endif
