#include "gpu/fault_log.cuh"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <unistd.h>

#include "gpu/current_device.cuh"

#define RT OAR_PORT_RUNTIME

namespace gpu {
namespace {

constexpr uint64_t no_stream = UINT64_MAX;

struct kept_fault {
    fault_record record;
    kept_fault *next;
};

struct device_log {
    fault_inbox *inbox, *inbox_on_device;
    int *latches;
    std::atomic<bool> may_keep_any;
    std::mutex lock;
    kept_fault *kept; // oldest first
};

device_log logs[max_devices];
std::atomic<pid_t> opener;

// Unlike the system's, these numbers are never used again.
uint64_t thread_number() {
    static std::atomic<uint64_t> threads;
    thread_local const uint64_t own = ++threads;
    return own;
}

// A handle may name a different stream in each thread and context, and is soon used again. An ID is
// not, but asking for it spoils a capture: there, only the ID from the thread's warm-up will do.
fault_owner owner_of(runtime_stream queue) {
#if OAR_PORT_MEMORY_POOLS
    thread_local runtime_stream last_asked;
    thread_local unsigned long long id = no_stream;
    RT(StreamCaptureStatus) capture = RT(StreamCaptureStatusNone);
    const runtime_error error = queue ? RT(StreamIsCapturing)(queue, &capture) : RT(Success);
    if (error == RT(Success) && capture != RT(StreamCaptureStatusNone))
        return {queue == last_asked ? id : no_stream, thread_number()};
    if (error == RT(Success) && RT(StreamGetId)(queue, &id) == RT(Success)) {
        last_asked = queue;
        return {id, 0};
    }
    RT(GetLastError)(); // the launch on this stream fails too, and says why
    return {no_stream, thread_number()};
#else
    return {reinterpret_cast<uintptr_t>(queue), 0};
#endif
}

// The link to the first fault whose owner matches, or the list's end.
template <typename Matches>
kept_fault **find(device_log &log, Matches matches) {
    kept_fault **link = &log.kept;
    while (*link && !matches((*link)->record.owner))
        link = &(*link)->next;
    return link;
}

// With the lock held.
void empty_inbox(device_log &log) {
    if (!__atomic_load_n(&log.inbox->has_news, __ATOMIC_ACQUIRE))
        return;
    log.may_keep_any = true; // first, so that a thread without the lock sees one flag or the other
    __atomic_store_n(&log.inbox->has_news, 0, __ATOMIC_SEQ_CST);
    for (fault_record &record : log.inbox->records) {
        if (!__atomic_load_n(&record.pending, __ATOMIC_SEQ_CST))
            continue;
        kept_fault **link = find(log, [&](const fault_owner &owner) {
            return owner.stream == record.owner.stream && owner.thread == record.owner.thread;
        });
        if (!*link && (*link = static_cast<kept_fault *>(malloc(sizeof **link))))
            **link = {record, nullptr};
        if (*link)
            __atomic_store_n(&record.pending, 0, __ATOMIC_RELEASE);
        else
            __atomic_store_n(&log.inbox->has_news, 1, __ATOMIC_RELEASE); // to try again
    }
}

struct message {
    char text[1024];

    message(int index, const fault_record &fault) {
        const int length = snprintf(
            text, sizeof text, "an earlier %.200s on %s:%d failed: ", fault.op, device.kind, index);
        snprintf(text + length, sizeof text - length, fault.format, fault.values[0],
                 fault.values[1], fault.values[2]);
    }
};

#if OAR_PORT_MEMORY_POOLS
// Here the inbox outlives the runtime, whose shutdown gives the last kernels time to finish.
__attribute__((destructor))
#endif
void print_uncollected() {
    if (getpid() != opener) // a child of fork has only a copy of its parent's faults
        return;
    for (int index = 0; index < max_devices; index++) {
        device_log &log = logs[index];
        const std::lock_guard<std::mutex> held(log.lock);
        if (log.inbox)
            empty_inbox(log);
        for (const kept_fault *fault = log.kept; fault; fault = fault->next)
            fprintf(stderr, "oarlock: an error was never collected: %s\n",
                    message(index, fault->record).text);
    }
}

} // namespace

void fault_log::open(int index, fault_inbox *inbox, fault_inbox *inbox_on_device, int *latches) {
    device_log &log = logs[index];
    const std::lock_guard<std::mutex> held(log.lock);
    log.inbox = inbox;
    log.inbox_on_device = inbox_on_device;
    log.latches = latches;
    if (opener.exchange(getpid()) == 0 && !OAR_PORT_MEMORY_POOLS)
        atexit(print_uncollected);
}

oar_status fault_log::take(int index, runtime_stream queue, bool has_waited) {
    device_log &log = logs[index];
    if (!__atomic_load_n(&log.inbox->has_news, __ATOMIC_ACQUIRE) && !log.may_keep_any)
        return OAR_OK;
    const fault_owner asker = owner_of(queue);
    const std::lock_guard<std::mutex> held(log.lock);
    empty_inbox(log);
    kept_fault **link = find(log, [&](const fault_owner &owner) {
        return (asker.thread == 0 && owner.stream == asker.stream) ||
               (has_waited && owner.thread == thread_number());
    });
    oar_status status = OAR_OK;
    if (kept_fault *fault = *link) {
        status = host->fail(fault->record.status, "%s", message(index, fault->record).text);
        *link = fault->next;
        free(fault);
    }
    log.may_keep_any = log.kept != nullptr;
    return status;
}

void fault_log::disown(int index, runtime_stream queue) {
    if (OAR_PORT_MEMORY_POOLS) // its faults are kept by ID
        return;
    RT(StreamSynchronize)(queue);
    device_log &log = logs[index];
    const std::lock_guard<std::mutex> held(log.lock);
    empty_inbox(log);
    const uint64_t own = owner_of(queue).stream;
    if (kept_fault *fault =
            *find(log, [&](const fault_owner &owner) { return owner.stream == own; }))
        fault->record.owner.stream = no_stream;
}

fault_site fault_site_for(const oar_call *call, oar_status status, const char *format) {
    const device_log &log = logs[call->place.index];
    const fault_owner owner = owner_of(stream(call));
    const uint64_t hash = (owner.stream ^ owner.thread << 48) * 0x9E3779B97F4A7C15;
    return {log.inbox_on_device, log.latches, call->op ? call->op->name : "copy", format, owner,
            int(hash >> 34) + 1, status};
}

} // namespace gpu
