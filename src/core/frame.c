#include "core/frame.h"

#include <stdlib.h>
#include <string.h>

#include "core/builtin.h"
#include "core/error.h"
#include "core/pad.h"
#include "core/routes.h"

static const oar_context default_context;

static bool context_is_here(const oar_frame *frame) {
    return oar_place_equal(frame->context->place, frame->call.place);
}

static const oar_allocator *callers_allocator(const oar_frame *frame) {
    const oar_allocator *allocator = &frame->context->allocator;
    return allocator->allocate && context_is_here(frame) ? allocator : NULL;
}

void oar_frame_open(oar_frame *frame, const oar_kind *kind, oar_place place,
                    const oar_context *context) {
    if (!context)
        context = &default_context;
    frame->kind = kind;
    frame->context = context;
    frame->call = (oar_call){sizeof(oar_call), &oar_host_table, .place = place, .threads = 1};
    frame->call.route = oar_routes_watched ? oar_route_decide : NULL;
    frame->call.stream = context_is_here(frame) ? context->stream : NULL;
    frame->blocks = frame->first_blocks;
    frame->block_count = frame->arena_used = 0;
    frame->arena = NULL;
    frame->block_capacity = sizeof frame->first_blocks / sizeof frame->first_blocks[0];
    if (place.kind == OAR_HOST_KIND) {
        const int32_t threads = context->threads > 0 ? context->threads : oar_num_threads();
        const oar_isa cap = context->max_isa;
        frame->call.threads = threads < OAR_MAX_THREADS ? threads : OAR_MAX_THREADS;
        frame->call.isa = cap != OAR_ISA_BEST && oar_cpu_runs(cap) ? cap : oar_cpu_isa();
    }
}

void oar_frame_open_host(oar_frame *frame, const oar_frame *device) {
    oar_frame_open(frame, oar_registry_kind(OAR_HOST_KIND), (oar_place){OAR_HOST_KIND, 0},
                   device->context);
    frame->call.op = device->call.op;
}

void oar_frame_close(oar_frame *frame) {
    while (frame->block_count > 0)
        oar_frame_release(frame, frame->blocks[--frame->block_count]);
    if (frame->blocks != frame->first_blocks)
        free(frame->blocks);
    if (frame->arena)
        oar_pad_return(&frame->arena);
}

oar_status oar_frame_allocate(const oar_frame *frame, size_t bytes, void **memory) {
    const oar_allocator *allocator = callers_allocator(frame);
    const oar_call *call = &frame->call;
    if (bytes > PTRDIFF_MAX / 2)
        return oar_fail(OAR_NO_MEMORY, "%zu bytes are more than any device has", bytes);
    if (!allocator)
        return frame->kind->device.allocate(call->place.index, call->stream, bytes, memory);
    *memory = allocator->allocate(allocator->user, bytes);
    if (*memory)
        return OAR_OK;
    return oar_fail(OAR_NO_MEMORY, "the context's allocator has no %zu bytes on %s", bytes,
                    oar_place_format(call->place).text);
}

void oar_frame_release(const oar_frame *frame, void *memory) {
    const oar_allocator *allocator = callers_allocator(frame);
    if (!allocator)
        frame->kind->device.release(frame->call.place.index, frame->call.stream, memory);
    else if (allocator->release)
        allocator->release(allocator->user, memory);
}

static bool make_room_for_block(oar_frame *frame) {
    if (frame->block_count < frame->block_capacity)
        return true;
    void **blocks = malloc(2 * frame->block_capacity * sizeof *blocks);
    if (!blocks) {
        oar_fail(OAR_NO_MEMORY, "no memory to keep track of %zu blocks", frame->block_count);
        return false;
    }
    memcpy(blocks, frame->blocks, frame->block_count * sizeof *blocks);
    if (frame->blocks != frame->first_blocks)
        free(frame->blocks);
    frame->blocks = blocks;
    frame->block_capacity *= 2;
    return true;
}

void *oar_workspace(const oar_call *call, size_t bytes) {
    oar_frame *frame = (oar_frame *)call;
    const bool on_host = call->place.kind == OAR_HOST_KIND;
    const bool from_caller = callers_allocator(frame);
    bytes += bytes == 0;
    const bool small = on_host && !from_caller && bytes <= OAR_PAD_BYTES - frame->arena_used;
    if (small && !frame->arena)
        frame->arena = oar_pad_take();
    if (small && frame->arena) {
        void *memory = frame->arena + frame->arena_used;
        frame->arena_used += (bytes + 63) & ~(size_t)63;
        return memory;
    }

    void *memory = NULL;
    if (!make_room_for_block(frame) || oar_frame_allocate(frame, bytes, &memory) != OAR_OK)
        return NULL;
    // Padding only on need lets guards and sanitizers see the true end of an aligned block.
    const uintptr_t mask = !from_caller || oar_kind_has_handles(frame->kind) ? 0
                           : on_host                                         ? 63
                                                                             : 255;
    if ((uintptr_t)memory & mask) {
        oar_frame_release(frame, memory);
        if (oar_frame_allocate(frame, bytes + mask, &memory) != OAR_OK)
            return NULL;
    }
    frame->blocks[frame->block_count++] = memory;
    return (void *)(((uintptr_t)memory + mask) & ~mask);
}

oar_status oar_frame_tensor(oar_frame *frame, const oar_tensor *like, oar_tensor *tensor) {
    oar_tensor_set_shape(tensor, like->dtype, like->rank, like->shape);
    tensor->place = frame->call.place;
    tensor->offset = 0;
    tensor->data = oar_workspace(&frame->call, (size_t)oar_tensor_bytes(tensor));
    return tensor->data ? OAR_OK : OAR_NO_MEMORY;
}

static void parallel_for(const oar_call *call, int64_t count, int64_t grain, oar_range_fn body,
                         void *job) {
    const oar_frame *frame = (const oar_frame *)call;
    oar_parallel_run(&frame->context->executor, call->threads, count, grain, body, job);
}

const oar_host oar_host_table = {sizeof(oar_host), OAR_PLUGIN_INTERFACE, oar_fail, oar_workspace,
                                 parallel_for};
