// Finding devices, and memory, streams and events on any of them.
#ifndef OARLOCK_DEVICE_H
#define OARLOCK_DEVICE_H

#include <oarlock/operator.h>

#ifdef __cplusplus
extern "C" {
#endif

// Reads "cpu", "cuda" or "cuda:1", loading the plug-in that oarlock ships for that kind on first
// use. Fails, with the reason, unless the device exists.
OAR_API oar_status oar_place_parse(const char *text, oar_place *place);
// The place of a DLPack device, loaded and checked likewise.
OAR_API oar_status oar_place_from_dlpack(int32_t device_type, int32_t device_id, oar_place *place);

typedef struct oar_place_name {
    char text[48];
} oar_place_name;

OAR_API oar_place_name oar_place_format(oar_place place);

typedef struct oar_kind_info {
    const char *name;
    const char *plugin;
    int32_t dlpack_type; // 0 if DLPack does not know the kind
    bool handles;        // its memory has handles and no addresses
    bool copy_reports;   // a copy to the host reports what its kernels found wrong
} oar_kind_info;

// Lists the device kinds loaded so far, by their numbers. False past the last.
OAR_API bool oar_kind_at(int32_t kind, oar_kind_info *info);
// Starts the kind's runtime. Where that fails the count is 0, and the error says why.
OAR_API oar_status oar_device_count(int32_t kind, int32_t *count);
OAR_API oar_status oar_device_describe(oar_place place, char *text, size_t capacity);

// A new dense tensor on the context's place, from its allocator.
OAR_API oar_status oar_tensor_create(const oar_context *context, oar_dtype dtype, int rank,
                                     const int64_t *shape, oar_tensor *tensor);
// Frees and zeroes a tensor that oarlock created, given the context that created it.
OAR_API void oar_tensor_free(const oar_context *context, oar_tensor *tensor);

// Copies between tensors of one dtype and shape, on any two places, with any strides. The context's
// stream and allocator serve the side on its place. Within one device the copy is only queued;
// otherwise host memory may be read or reused on return.
OAR_API oar_status oar_tensor_copy(const oar_context *context, const oar_tensor *source,
                                   const oar_tensor *target);
// The same, but where both are dense and the device can, it does not wait: leave the host memory
// alone until the stream is synchronized.
OAR_API oar_status oar_tensor_copy_async(const oar_context *context, const oar_tensor *source,
                                         const oar_tensor *target);

// Waits for the context's stream, and returns what a kernel found wrong in device memory meanwhile.
OAR_API oar_status oar_synchronize(const oar_context *context);

// A device without streams gives NULL, and runs everything in order.
OAR_API oar_status oar_stream_create(oar_place place, void **stream);
OAR_API void oar_stream_destroy(oar_place place, void *stream);

// Marks the work queued so far on the context's stream. A device without events finishes that work
// and gives NULL, which the other two accept.
OAR_API oar_status oar_event_record(const oar_context *context, void **event);
// Later work on the context's stream waits for the mark. The host does not.
OAR_API oar_status oar_event_wait(const oar_context *context, void *event);
OAR_API void oar_event_destroy(oar_place place, void *event);

// The policy for contexts that name none. It starts as OAR_FALLBACK_WARN, or as OAR_FALLBACK_ERROR
// where OARLOCK_FALLBACK is "error"; OAR_FALLBACK_DEFAULT restores that.
OAR_API oar_status oar_set_fallback(oar_fallback policy);
// Calls that fell back to the CPU so far, of one operator or, for NULL, of all.
OAR_API int64_t oar_fallback_count(const oar_op *op);
// Warnings go to `handler`, on the thread of the call; NULL sends them to standard error.
OAR_API void oar_set_warning_handler(void (*handler)(const char *message));

// For tests and benchmarks: overrules the engines' choices among routes that give the same result,
// in the whole process. `list` has items joined by commas: "+name" takes a route wherever it can
// serve, "-name" never does, and "?seed" leaves all others to chance. NULL ends this.
OAR_API oar_status oar_routes_force(const char *list);
// The choices made since then, as such a list. Read it while no call runs.
OAR_API const char *oar_routes_met(void);

// Loads the plug-in at `path`, whole or not at all. Loading a file again changes nothing.
OAR_API oar_status oar_plugin_load(const char *path);
// Loads all that oarlock ships. Those on OARLOCK_PLUGIN_PATH load at the first call of any kind.
OAR_API void oar_plugin_load_bundled(void);
// Registers a plug-in that is linked into the program, given its entry function.
struct oar_host;
struct oar_plugin;
OAR_API oar_status oar_plugin_register(const struct oar_plugin *(*entry)(const struct oar_host *));

typedef struct oar_plugin_info {
    const char *name;     // NULL if it never got as far as giving one
    const char *path;     // NULL if it is linked in
    const char *rejected; // the reason, or NULL if it is loaded
} oar_plugin_info;

// Lists every plug-in tried so far. False past the last.
OAR_API bool oar_plugin_at(int32_t position, oar_plugin_info *info);

#ifdef __cplusplus
}
#endif
#endif
