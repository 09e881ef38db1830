// The oar_device of every plug-in that the kit builds, over its port's runtime.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "gpu/arrival.cuh"
#include "gpu/current_device.cuh"
#include "gpu/fault.cuh"

#define RT OAR_PORT_RUNTIME

namespace gpu {
namespace {

constexpr int max_devices = 64;
constexpr int counted_streams = 64, stream_counters = 1024;

// A device's own memory, which starts as zeros.
struct device_words {
    uint32_t counters[counted_streams][stream_counters];
    int fault_latch;
};

// Where a kernel leaves a few bytes, such as counts, for a host thread that is watching.
struct mailbox {
    char bytes[256];
    int is_full;
};

// The host's memory that a device can write.
struct host_words {
    fault_record faults;
    mailbox mail;
};

// Made at a device's first use, and kept until the process ends. If that fails, the next use
// carries on with what is missing.
struct device_state {
    std::atomic<bool> ready;
    device_limits limits;
    host_words *mapped, *mapped_on_device;
    std::mutex mail_lock;
    device_words *words;
#if OAR_PORT_MEMORY_POOLS
    RT(MemPool_t) pool; // NULL on a device that has none
    std::atomic<unsigned long long> counter_owners[counted_streams]; // a stream's ID plus 1
#endif
};

device_state states[max_devices];
std::mutex states_lock;

#if OAR_PORT_MEMORY_POOLS
// While any thread captures a graph, allocating or freeing outside it would by default spoil it.
class capture_exemption {
    RT(StreamCaptureMode) mode = RT(StreamCaptureModeRelaxed);

  public:
    capture_exemption() { RT(ThreadExchangeStreamCaptureMode)(&mode); }
    ~capture_exemption() { RT(ThreadExchangeStreamCaptureMode)(&mode); }
};

// A pool of our own, since raising the default pool's threshold would affect the whole program.
oar_status create_pool(int index, size_t device_bytes, device_state &state) {
    int supported = 0;
    OAR_TRY(check(RT(DeviceGetAttribute)(&supported, RT(DevAttrMemoryPoolsSupported), index),
                  "asking for memory pools"));
    if (!supported)
        return OAR_OK;
    RT(MemPoolProps) properties = {};
    properties.allocType = RT(MemAllocationTypePinned);
    properties.location = {RT(MemLocationTypeDevice), index};
    RT(MemPool_t) pool = state.pool;
    if (!pool)
        OAR_TRY(check(RT(MemPoolCreate)(&pool, &properties), "creating a memory pool"));
    state.pool = pool;
    uint64_t kept_when_idle = device_bytes / 32;
    return check(
        RT(MemPoolSetAttribute)(state.pool, RT(MemPoolAttrReleaseThreshold), &kept_when_idle),
        "setting up a memory pool");
}

// A stream runs one kernel at a time, so they can all use the same counters. A graph may run beside
// the stream that it was captured on. `counters` is left alone where the stream has none.
oar_status find_stream_counters(const oar_call *call, uint32_t **counters) {
    const char *doing = "identifying the stream";
    RT(StreamCaptureStatus) capture;
    OAR_TRY(check(RT(StreamIsCapturing)(stream(call), &capture), doing));
    if (capture != RT(StreamCaptureStatusNone))
        return OAR_OK;
    unsigned long long id;
    OAR_TRY(check(RT(StreamGetId)(stream(call), &id), doing));
    device_state &state = states[call->place.index];
    for (int i = 0; i < counted_streams && !*counters; i++) {
        unsigned long long owner = state.counter_owners[i];
        if ((owner == 0 && state.counter_owners[i].compare_exchange_strong(owner, id + 1)) ||
            owner == id + 1)
            *counters = state.words->counters[i];
    }
    return OAR_OK;
}
#endif

oar_status create_records(device_state &state) {
    const char *doing = "setting up the device";
    void *record = state.mapped, *words = state.words;
    if (!record)
        OAR_TRY(check(RT(HostAlloc)(&record, sizeof(host_words), RT(HostAllocMapped)), doing));
    state.mapped = static_cast<host_words *>(record);
    *state.mapped = {};
    OAR_TRY(check(RT(HostGetDevicePointer)(reinterpret_cast<void **>(&state.mapped_on_device),
                                           state.mapped, 0),
                  doing));
    if (!words)
        OAR_TRY(check(RT(Malloc)(&words, sizeof(device_words)), doing));
    state.words = static_cast<device_words *>(words);
    // Not the default stream, which would join a capture under way on a blocking one.
    runtime_stream own;
    OAR_TRY(check(RT(StreamCreateWithFlags)(&own, RT(StreamNonBlocking)), doing));
    runtime_error error = RT(MemsetAsync)(words, 0, sizeof(device_words), own);
    if (error == RT(Success))
        error = RT(StreamSynchronize)(own);
    RT(StreamDestroy)(own);
    return check(error, doing);
}

oar_status prepare(int index) {
    const std::lock_guard<std::mutex> held(states_lock);
    device_state &state = states[index];
    if (state.ready)
        return OAR_OK;
#if OAR_PORT_MEMORY_POOLS
    const capture_exemption exempt;
#endif
    RT(DeviceProp) properties;
    OAR_TRY(check(RT(GetDeviceProperties)(&properties, index), "reading the device's properties"));
    state.limits = {properties.multiProcessorCount, int(properties.sharedMemPerBlockOptin),
                    properties.l2CacheSize};
    OAR_TRY(create_records(state));
#if OAR_PORT_MEMORY_POOLS
    OAR_TRY(create_pool(index, properties.totalGlobalMem, state));
#endif
    state.ready = true;
    return OAR_OK;
}

template <typename Body>
oar_status on_device(int index, Body body) {
    current_device scope;
    OAR_TRY(check(scope.select(index), "selecting the device"));
    if (!states[index].ready)
        OAR_TRY(prepare(index));
    return body();
}

// Reports nothing, so that the message of a call that is failing survives its clean-up.
template <typename Body>
void clean_up_on(int index, Body body) {
    current_device scope;
    if (scope.select(index) != RT(Success) || body() != RT(Success))
        RT(GetLastError)(); // or CUB would take it for its own
}

oar_status take_fault(int index) {
    fault_record *record = &states[index].mapped->faults;
    if (!__atomic_load_n(&record->pending, __ATOMIC_ACQUIRE))
        return OAR_OK;
    const std::lock_guard<std::mutex> held(states_lock);
    if (!__atomic_load_n(&record->pending, __ATOMIC_ACQUIRE))
        return OAR_OK;
    const fault_record fault = *record;
    __atomic_store_n(&record->pending, 0, __ATOMIC_RELEASE);
    char what[512];
    snprintf(what, sizeof what, fault.format, fault.values[0], fault.values[1], fault.values[2]);
    return host->fail(fault.status, "an earlier %s on %s:%d failed: %s", fault.op, device.kind,
                      index, what);
}

oar_status count(int32_t *devices) {
    int found = 0, driver = 0;
    const runtime_error error = RT(GetDeviceCount)(&found);
    if (error != RT(Success) && RT(DriverGetVersion)(&driver) == RT(Success) && driver == 0)
        return host->fail(OAR_DEVICE_FAILED, "no driver is installed");
    *devices = found < max_devices ? found : max_devices;
    return check(error, "counting devices");
}

oar_status describe(int32_t index, char *text, size_t capacity) {
    RT(DeviceProp) properties;
    OAR_TRY(check(RT(GetDeviceProperties)(&properties, index), "reading the device's properties"));
    snprintf(text, capacity, "%s, %d multiprocessors, %zu GiB, warps of %d", properties.name,
             properties.multiProcessorCount, properties.totalGlobalMem >> 30, port::warp_width);
    return OAR_OK;
}

oar_status allocate(int32_t index, void *queue, size_t bytes, void **memory) {
    return on_device(index, [&] {
#if OAR_PORT_MEMORY_POOLS
        const capture_exemption exempt;
        if (states[index].pool)
            return check(
                RT(MallocFromPoolAsync)(memory, bytes, states[index].pool, runtime_stream(queue)),
                "allocating");
#endif
        return check(RT(Malloc)(memory, bytes), "allocating");
    });
}

void release(int32_t index, void *queue, void *memory) {
    clean_up_on(index, [&] {
#if OAR_PORT_MEMORY_POOLS
        const capture_exemption exempt;
        if (states[index].pool)
            return RT(FreeAsync)(memory, runtime_stream(queue));
#endif
        const runtime_error waited = RT(StreamSynchronize)(runtime_stream(queue));
        const runtime_error freed = RT(Free)(memory);
        return waited != RT(Success) ? waited : freed;
    });
}

oar_status wait_for(int32_t index, void *queue) {
    return on_device(index, [&] {
        return check(RT(StreamSynchronize)(runtime_stream(queue)), "waiting for the stream");
    });
}

oar_status synchronize(int32_t index, void *queue) {
    OAR_TRY(wait_for(index, queue));
    return take_fault(index);
}

oar_status copy_async(int32_t index, void *queue, const oar_copy *job) {
    const auto kind = job->direction == OAR_HOST_TO_DEVICE   ? RT(MemcpyHostToDevice)
                      : job->direction == OAR_DEVICE_TO_HOST ? RT(MemcpyDeviceToHost)
                                                             : RT(MemcpyDeviceToDevice);
    return on_device(index, [&] {
        return check(RT(MemcpyAsync)(static_cast<char *>(job->target) + job->target_offset,
                                     static_cast<const char *>(job->source) + job->source_offset,
                                     job->bytes, kind, runtime_stream(queue)),
                     "copying");
    });
}

__global__ void post(const char *source, uint32_t bytes, mailbox *mail) {
    if (threadIdx.x < bytes)
        mail->bytes[threadIdx.x] = source[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0)
        port::store_release(&mail->is_full, 1);
}

// The bytes arrive well before the runtime learns that the stream is done. A long wait is left to
// the runtime, which may sleep and which sees errors.
oar_status fetch_by_mail(int32_t index, void *queue, const oar_copy *job) {
    using clock = std::chrono::steady_clock;
    mailbox &mail = states[index].mapped->mail;
    mail.is_full = 0;
    OAR_TRY(check(port::launch(post, dim3(1), sizeof mail.bytes, 0, runtime_stream(queue),
                               static_cast<const char *>(job->source) + job->source_offset,
                               uint32_t(job->bytes), &states[index].mapped_on_device->mail),
                  "copying"));
    const auto patience = clock::now() + std::chrono::microseconds(200);
    while (!__atomic_load_n(&mail.is_full, __ATOMIC_ACQUIRE)) {
        if (clock::now() > patience) {
            OAR_TRY(wait_for(index, queue));
            break;
        }
    }
    memcpy(static_cast<char *>(job->target) + job->target_offset, mail.bytes, job->bytes);
    return take_fault(index);
}

oar_status copy(int32_t index, void *queue, const oar_copy *job) {
    if (job->direction == OAR_DEVICE_TO_HOST && job->bytes <= sizeof(mailbox::bytes)) {
        const std::unique_lock<std::mutex> held(states[index].mail_lock, std::try_to_lock);
        if (held)
            return on_device(index, [&] { return fetch_by_mail(index, queue, job); });
    }
    OAR_TRY(copy_async(index, queue, job));
    switch (job->direction) {
    case OAR_HOST_TO_DEVICE: return wait_for(index, queue);
    case OAR_DEVICE_TO_HOST: return synchronize(index, queue);
    default: return OAR_OK;
    }
}

oar_status run_kernel(const oar_call *call, oar_kernel_fn kernel) {
    return on_device(call->place.index, [&] {
        OAR_TRY(take_fault(call->place.index));
        return kernel(call);
    });
}

oar_status stream_create(int32_t index, void **queue) {
    return on_device(index, [&] {
        return check(RT(StreamCreateWithFlags)(reinterpret_cast<runtime_stream *>(queue),
                                               RT(StreamNonBlocking)),
                     "creating a stream");
    });
}

void stream_destroy(int32_t index, void *queue) {
    clean_up_on(index, [&] { return RT(StreamDestroy)(runtime_stream(queue)); });
}

void event_destroy(int32_t index, void *event) {
    clean_up_on(index, [&] { return RT(EventDestroy)(static_cast<RT(Event_t)>(event)); });
}

oar_status event_record(int32_t index, void *queue, void **event) {
    return on_device(index, [&] {
        RT(Event_t) created;
        OAR_TRY(
            check(RT(EventCreateWithFlags)(&created, RT(EventDisableTiming)), "creating an event"));
        const oar_status status =
            check(RT(EventRecord)(created, runtime_stream(queue)), "recording an event");
        if (status == OAR_OK)
            *event = created;
        else
            event_destroy(index, created);
        return status;
    });
}

oar_status event_wait(int32_t index, void *queue, void *event) {
    return on_device(index, [&] {
        return check(RT(StreamWaitEvent)(runtime_stream(queue), static_cast<RT(Event_t)>(event), 0),
                     "waiting for an event");
    });
}

} // namespace

const oar_device device = {
    sizeof(oar_device),
    OAR_GPU_KIND,
    count,
    describe,
    allocate,
    release,
    copy,
    /* flags */ 0,
    OAR_PORT_DLPACK_TYPE,
    relayout,
    run_kernel,
    synchronize,
    copy_async,
    stream_create,
    stream_destroy,
    event_record,
    event_wait,
    event_destroy,
};

oar_status fail(runtime_error error, const char *doing) {
    RT(GetLastError)(); // or CUB would take it for its own
    return host->fail(error == RT(ErrorMemoryAllocation) ? OAR_NO_MEMORY : OAR_DEVICE_FAILED,
                      "%s failed while %s: %s", device.kind, doing, RT(GetErrorString)(error));
}

const device_limits &limits(const oar_call *call) { return states[call->place.index].limits; }

fault_site fault_site_for(const oar_call *call, oar_status status, const char *format) {
    const device_state &state = states[call->place.index];
    return {&state.mapped_on_device->faults, &state.words->fault_latch,
            call->op ? call->op->name : "copy", format, status};
}

oar_status arrival_counters(const oar_call *call, int64_t count, uint32_t **counters) {
    *counters = nullptr;
#if OAR_PORT_MEMORY_POOLS
    if (count <= stream_counters)
        OAR_TRY(find_stream_counters(call, counters));
    if (*counters)
        return OAR_OK;
#endif
    OAR_WORKSPACE(call, *counters, count);
    return fill_bytes(call, *counters, 0, size_t(count) * sizeof **counters);
}

oar_status prepare_large_launch(const oar_call *call, const void *kernel, const grid &shape) {
    if (shape.blocks > max_blocks || shape.rows > max_rows)
        return host->fail(OAR_BAD_VALUE, "the input needs %lld x %lld blocks, more than a grid has",
                          static_cast<long long>(shape.blocks), static_cast<long long>(shape.rows));
    // Raised once, and to the most: a limit set per launch would race between threads.
    static std::atomic<uintptr_t> raised[1021];
    const uintptr_t key = reinterpret_cast<uintptr_t>(kernel) * max_devices + call->place.index;
    std::atomic<uintptr_t> &slot = raised[key % 1021];
    if (slot == key)
        return OAR_OK;
    RT(FuncAttributes) attributes;
    OAR_TRY(check(RT(FuncGetAttributes)(&attributes, kernel), "reading a kernel's attributes"));
    OAR_TRY(check(RT(FuncSetAttribute)(kernel, RT(FuncAttributeMaxDynamicSharedMemorySize),
                                       limits(call).shared_bytes - int(attributes.sharedSizeBytes)),
                  "raising a kernel's shared memory"));
    slot = key;
    return OAR_OK;
}

} // namespace gpu
