// The host's side of an oar_call: its device, its allocator and the workspace to release.
#pragma once

#include "core/registry.h"

extern const oar_host oar_host_table;

typedef struct oar_frame {
    oar_call call; // first, so that a kernel's call leads back to the frame
    const oar_kind *kind;
    const oar_context *context;
    void **blocks;
    size_t block_count, block_capacity, arena_used;
    void *first_blocks[48];
    char *arena; // a pad, taken at first need, which spares small CPU calls the allocator
} oar_frame;

// `place` exists and is of `kind`. The context's stream and allocator count only if it is there.
void oar_frame_open(oar_frame *frame, const oar_kind *kind, oar_place place,
                    const oar_context *context);
// A frame on the host that goes with `device`.
void oar_frame_open_host(oar_frame *frame, const oar_frame *device);
void oar_frame_close(oar_frame *frame);

// Memory that outlives the frame.
oar_status oar_frame_allocate(const oar_frame *frame, size_t bytes, void **memory);
void oar_frame_release(const oar_frame *frame, void *memory);

void *oar_workspace(const oar_call *call, size_t bytes);
// A dense tensor in the frame's workspace, with the dtype and shape of `like`.
oar_status oar_frame_tensor(oar_frame *frame, const oar_tensor *like, oar_tensor *tensor);

static inline oar_status oar_frame_launch(const oar_frame *frame, oar_kernel_fn kernel) {
    const oar_device *device = &frame->kind->device;
    return device->launch ? device->launch(&frame->call, kernel) : kernel(&frame->call);
}
