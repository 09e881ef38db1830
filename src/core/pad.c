#include "core/pad.h"

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

typedef struct idle_pad {
    struct idle_pad *next;
} idle_pad;

static _Thread_local idle_pad *idle;
static pthread_key_t thread_end;
static bool has_thread_end;

static void unmap_idle_pads(void *unused) {
    while (idle) {
        idle_pad *pad = idle;
        idle = pad->next;
        munmap(pad, OAR_PAD_BYTES);
    }
}

static void create_key(void) {
    has_thread_end = pthread_key_create(&thread_end, unmap_idle_pads) == 0;
}

// Pads are mapped as stacks are, so that no worker calls malloc in a call that was thought warm.
static __attribute__((cold, noinline)) void *map_pad(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    if (!has_thread_end || pthread_setspecific(thread_end, &idle) != 0)
        return NULL;
    void *pad =
        mmap(NULL, OAR_PAD_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pad == MAP_FAILED ? NULL : pad;
}

void *oar_pad_take(void) {
    idle_pad *pad = idle;
    if (!pad)
        return map_pad();
    idle = pad->next;
    return pad;
}

void oar_pad_return(void *pointer) {
    idle_pad *pad = *(void **)pointer;
    if (!pad)
        return;
    pad->next = idle;
    idle = pad;
}
