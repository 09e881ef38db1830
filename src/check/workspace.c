// The allocator that a kernel under test takes its workspace from.
#include "check/trial.h"
#include "math/shared.h"

#include <string.h>

// No case needs this much, and poisoning it would exhaust the machine.
#define MOST_BYTES ((size_t)1 << 33)

struct oar_workspace {
    struct oar_workspace *next;
    oar_block block;
    int64_t lead, bytes; // the caller's bytes, and the guard bytes before them
    bool released;
};

static void *start_of(const struct oar_workspace *workspace) {
    return (void *)((uintptr_t)workspace->block.data + (uintptr_t)workspace->lead);
}

static void *allocate(void *user, size_t bytes) {
    oar_trial *trial = user;
    if (bytes > MOST_BYTES)
        return NULL;
    oar_kind_info kind;
    oar_kind_at(trial->context.place.kind, &kind);
    bool on_cpu = trial->context.place.kind == 0;

    // At times the least alignment that the contract allows, for which the call path must pad.
    int64_t skew = oar_case_chance(trial->c, 0.1) ? 16 : 0;
    int64_t lead = kind.handles ? 0 : OAR_GUARD_BYTES + skew, total = lead + (int64_t)bytes;
    if (on_cpu)
        total = oar_round_up(total, 64);
    else if (oar_case_chance(trial->c, 0.75))
        total += OAR_GUARD_BYTES;

    struct oar_workspace *workspace = oar_case_memory(trial->c, sizeof *workspace);
    *workspace = (struct oar_workspace){trial->workspaces, {0}, lead, (int64_t)bytes, false};
    if (oar_block_create(&trial->context, total, true, &workspace->block) != OAR_OK ||
        oar_block_fill(&trial->context, &workspace->block, OAR_WORKSPACE_POISON) != OAR_OK) {
        oar_block_free(&trial->context, &workspace->block);
        return NULL;
    }
    trial->workspaces = workspace;
    return start_of(workspace);
}

static void release(void *user, void *memory) {
    oar_trial *trial = user;
    struct oar_workspace *workspace = trial->workspaces;
    while (workspace && start_of(workspace) != memory)
        workspace = workspace->next;
    if (!workspace || workspace->released)
        oar_trial_fail(trial, "workspace was released twice, or never allocated");
    else
        workspace->released = true;
}

oar_allocator oar_workspace_allocator(oar_trial *trial) {
    return (oar_allocator){allocate, release, trial};
}

static void inspect_guard(oar_trial *trial, const struct oar_workspace *workspace, int64_t begin,
                          int64_t end) {
    unsigned char guard[2 * OAR_GUARD_BYTES];
    if (begin == end)
        return;
    if (oar_block_read(&trial->context, &workspace->block, begin, end - begin, guard) != OAR_OK) {
        oar_trial_fail(trial, "cannot read the workspace back: %s", oar_last_error());
        return;
    }
    for (int64_t at = begin; at < end; at++)
        if (guard[at - begin] != OAR_WORKSPACE_POISON)
            oar_trial_fail(trial, "wrote outside its workspace, at byte %lld of a block of %lld",
                           (long long)(at - workspace->lead), (long long)workspace->bytes);
}

void oar_workspace_inspect(oar_trial *trial) {
    for (; trial->workspaces; trial->workspaces = trial->workspaces->next) {
        struct oar_workspace *workspace = trial->workspaces;
        inspect_guard(trial, workspace, 0, workspace->lead);
        inspect_guard(trial, workspace, workspace->lead + workspace->bytes, workspace->block.bytes);
        if (!workspace->released)
            oar_trial_fail(trial, "leaked %lld bytes of workspace", (long long)workspace->bytes);
        oar_block_free(&trial->context, &workspace->block);
    }
}
