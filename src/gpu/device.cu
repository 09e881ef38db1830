// The oar_device of every plug-in that the kit builds, over its port's runtime.
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>

#include "gpu/arrival.cuh"
#include "gpu/current_device.cuh"
#include "gpu/fault_log.cuh"

#define RT OAR_PORT_RUNTIME

namespace gpu {
namespace {

// A stream's counters can hold a histogram of 2,048 bins.
constexpr int counted_streams = 64, stream_counters = 4352;

// A device's own memory, which starts as zeros.
struct device_words {
    uint32_t counters[counted_streams][stream_counters];
    int fault_latches[fault_inbox::capacity];
};

// Where a kernel leaves a few bytes, such as counts, for a host thread that is watching.
struct mailbox {
    char bytes[256];
    int is_full;
};

// The host's memory that a device can write.
struct host_words {
    mailbox mail;
    fault_inbox faults;
};

struct postponed_release {
    void *memory;
    postponed_release *next;
};

// Made at a device's first use, and kept until the process ends. If that fails, the next use
// carries on with what is missing. Every context on the device can use it, and none but the primary
// one owns any of it.
struct device_state {
    std::atomic<bool> ready;
    device_limits limits;
    host_words *mapped, *mapped_on_device;
    std::mutex mail_lock;
    device_words *words;
#if OAR_PORT_MEMORY_POOLS
    RT(MemPool_t) pool; // NULL on a device that has none
    std::atomic<unsigned long long> counter_owners[counted_streams]; // a stream's ID plus 1
    std::atomic<postponed_release *> postponed;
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

// The legacy default stream waits for all blocking ones, so any use of it spoils a capture on them.
bool would_spoil_a_capture(runtime_stream queue) {
    RT(StreamCaptureStatus) capture;
    if ((queue && queue != RT(StreamLegacy)) ||
        RT(StreamIsCapturing)(queue, &capture) != RT(ErrorStreamCaptureImplicit))
        return false;
    RT(GetLastError)();
    return true;
}

void postpone_release(device_state &state, void *memory) {
    auto *entry = static_cast<postponed_release *>(malloc(sizeof(postponed_release)));
    if (!entry)
        return;
    *entry = {memory, state.postponed};
    while (!state.postponed.compare_exchange_weak(entry->next, entry)) {
    }
}

void release_postponed(device_state &state) {
    if (would_spoil_a_capture(nullptr))
        return;
    const capture_exemption exempt;
    for (postponed_release *next = state.postponed.exchange(nullptr), *entry; (entry = next);) {
        if (RT(FreeAsync)(entry->memory, nullptr) != RT(Success))
            RT(GetLastError)();
        next = entry->next;
        free(entry);
    }
}

// The memory is the process's own, so faults can still be read when the runtime has shut down.
runtime_error allocate_mapped(void **memory, size_t bytes) {
    constexpr size_t page = 65536; // at least; two registrations may not share one
    bytes = size_t(oar_round_up(int64_t(bytes), page));
    if (posix_memalign(memory, page, bytes) != 0)
        return RT(ErrorMemoryAllocation);
    const runtime_error error =
        RT(HostRegister)(*memory, bytes, RT(HostRegisterMapped) | RT(HostRegisterPortable));
    if (error != RT(Success))
        free(*memory);
    return error;
}
#else
runtime_error allocate_mapped(void **memory, size_t bytes) {
    return RT(HostAlloc)(memory, bytes, RT(HostAllocMapped));
}
#endif

// A pool's memory belongs to no context.
runtime_error allocate_on(const device_state &state, runtime_stream queue, size_t bytes,
                          void **memory) {
#if OAR_PORT_MEMORY_POOLS
    const capture_exemption exempt;
    if (state.pool)
        return RT(MallocFromPoolAsync)(memory, bytes, state.pool, queue);
#endif
    return RT(Malloc)(memory, bytes);
}

runtime_error create_device_words(device_state &state, runtime_stream queue) {
    void *words = state.words;
    runtime_error error =
        words ? RT(Success) : allocate_on(state, queue, sizeof(device_words), &words);
    if (error != RT(Success))
        return error;
    state.words = static_cast<device_words *>(words);
    error = RT(MemsetAsync)(words, 0, sizeof(device_words), queue);
    return error != RT(Success) ? error : RT(StreamSynchronize)(queue);
}

oar_status create_records(device_state &state) {
    const char *doing = "setting up the device";
    void *record = state.mapped;
    if (!record)
        OAR_TRY(check(allocate_mapped(&record, sizeof(host_words)), doing));
    state.mapped = static_cast<host_words *>(memset(record, 0, sizeof(host_words)));
    OAR_TRY(check(RT(HostGetDevicePointer)(reinterpret_cast<void **>(&state.mapped_on_device),
                                           state.mapped, 0),
                  doing));
    // Not the default stream, which would join a capture under way on a blocking one.
    runtime_stream own;
    OAR_TRY(check(RT(StreamCreateWithFlags)(&own, RT(StreamNonBlocking)), doing));
    const runtime_error error = create_device_words(state, own);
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
    current_device scope;
    OAR_TRY(check(scope.select_primary(index), "selecting the device"));
    RT(DeviceProp) properties;
    OAR_TRY(check(RT(GetDeviceProperties)(&properties, index), "reading the device's properties"));
    state.limits = {properties.multiProcessorCount, int(properties.sharedMemPerBlockOptin),
                    properties.l2CacheSize};
#if OAR_PORT_MEMORY_POOLS
    OAR_TRY(create_pool(index, properties.totalGlobalMem, state));
#endif
    OAR_TRY(create_records(state));
    fault_log::open(index, &state.mapped->faults, &state.mapped_on_device->faults,
                    state.words->fault_latches);
    state.ready = true;
    return OAR_OK;
}

template <typename Body>
oar_status on_device(int index, Body body) {
    current_device scope;
    OAR_TRY(check(scope.select(index), "selecting the device"));
    if (!states[index].ready)
        OAR_TRY(prepare(index));
#if OAR_PORT_MEMORY_POOLS
    if (states[index].postponed)
        release_postponed(states[index]);
#endif
    return body();
}

// Reports nothing, so that the message of a call that is failing survives its clean-up.
template <typename Body>
void clean_up_on(int index, Body body) {
    current_device scope;
    if (scope.select(index) != RT(Success) || body() != RT(Success))
        RT(GetLastError)(); // or CUB would take it for its own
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
        return check(allocate_on(states[index], runtime_stream(queue), bytes, memory),
                     "allocating");
    });
}

void release(int32_t index, void *queue, void *memory) {
    clean_up_on(index, [&] {
#if OAR_PORT_MEMORY_POOLS
        const capture_exemption exempt;
        if (states[index].pool && would_spoil_a_capture(runtime_stream(queue))) {
            postpone_release(states[index], memory);
            return RT(Success);
        }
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
    return on_device(index, [&] {
        OAR_TRY(wait_for(index, queue));
        return fault_log::take(index, runtime_stream(queue), true);
    });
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
    return fault_log::take(index, runtime_stream(queue), true);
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
        // Not in a relayout, which may follow the operator's kernel: a call that is told has not
        // run.
        if (call->op)
            OAR_TRY(fault_log::take(call->place.index, stream(call), false));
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
    clean_up_on(index, [&] {
        if (states[index].ready)
            fault_log::disown(index, runtime_stream(queue));
        return RT(StreamDestroy)(runtime_stream(queue));
    });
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
    OAR_DEVICE_COPY_REPORTS,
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
    // Raised once in each context, and to the most: a limit set per launch would race between
    // threads. The low half of its address tells a kernel from this library's others.
    static std::atomic<uint64_t> raised[1021];
    const uint64_t key = (current_device::context_id(call->place.index) + 1) << 32 |
                         uint32_t(reinterpret_cast<uintptr_t>(kernel));
    std::atomic<uint64_t> &slot = raised[key % 1021];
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
