#include "engines/reduce/cpu/extreme.h"

// The parts of a line are in order, so a later one must be strictly better.
static void join_candidates(const oar_reduce_piece *piece) {
    const oar_reduce_pass *p = &piece->pass;
    for (int64_t output = 0; output < p->inner; output++) {
        const oar_candidate *parts = (const oar_candidate *)p->x + output;
        oar_candidate best = parts[0];
        for (int64_t part = 1; part < p->length; part++)
            if (parts[part * p->stride].key > best.key)
                best = parts[part * p->stride];
        best.position -= piece->first; // it counts from the start of the whole line already
        oar_extreme_put(piece, output, best);
    }
}

static void scan(const oar_reduce_piece *piece, const void *user) {
    const oar_call *call = user;
    const oar_reduce_pass *p = &piece->pass;
    const int64_t bytes = p->length * p->size;
    const int vector = call->isa == OAR_ISA_AVX512 ? 64 : 32; // or fewer bytes
    if (p->dtype == OAR_DTYPE_NONE)
        join_candidates(piece);
    else if (p->stride != 1)
        OAR_SIMD_SELECT(call, oar_extreme_columns)(piece);
    else if (bytes < vector || (bytes <= 2 * vector && p->inner * p->size >= vector / 2))
        OAR_SIMD_SELECT(call, oar_extreme_short_rows)(piece);
    else
        OAR_SIMD_SELECT(call, oar_extreme_long_rows)(piece);
}

oar_status oar_extreme_cpu(const oar_call *call, const oar_reduction *reduction) {
    const oar_cpu_reducer reducer = {
        .scan = scan,
        .user = call,
        .tile_columns = OAR_REDUCE_TILE / oar_element_bytes(reduction->x->dtype),
        .longest_part = 1 << 30, // positions within a part are held in 32-bit lanes
        .state_size = sizeof(oar_candidate),
        .planes = 1,
        .positional = true,
    };
    return oar_reduce_cpu(call, reduction, &reducer);
}
