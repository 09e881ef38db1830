// The walk's loops for each size and dtype. They are scalar, so all instruction sets share them.
#include "engines/index/cpu/walk_loops.h"

WALK_INLINE bool take_as(const oar_walk *walk, const oar_walk_part *part, int piece, bool twice) {
    return walk_part(walk, part, (walk_action){false, OAR_DTYPE_NONE, piece, twice});
}

bool oar_walk_take(const oar_walk *restrict walk, const oar_walk_part *restrict part) {
    switch (walk->size) {
    case 1: return take_as(walk, part, 1, false);
    case 2: return take_as(walk, part, 2, false);
    case 3: return take_as(walk, part, 2, true);
    case 4: return take_as(walk, part, 4, false);
    case 8: return take_as(walk, part, 8, false);
    case 16: return take_as(walk, part, 16, false);
    default: break;
    }
    if (walk->size < 8)
        return take_as(walk, part, 4, true);
    if (walk->size < 16)
        return take_as(walk, part, 8, true);
    if (walk->size <= 32)
        return take_as(walk, part, 16, true);
    return walk->size <= 64 ? take_as(walk, part, 32, true) : take_as(walk, part, 64, true);
}

WALK_INLINE bool put_as(const oar_walk *walk, const oar_walk_part *part, oar_dtype adds, int size) {
    return walk_part(walk, part, (walk_action){true, adds, size, false});
}

bool oar_walk_put(const oar_walk *restrict walk, const oar_walk_part *restrict part,
                  oar_dtype adds) {
    switch (adds) {
    case OAR_U8: return put_as(walk, part, OAR_U8, 1);
    case OAR_U16: return put_as(walk, part, OAR_U16, 2);
    case OAR_U32: return put_as(walk, part, OAR_U32, 4);
    case OAR_U64: return put_as(walk, part, OAR_U64, 8);
    case OAR_BF16: return put_as(walk, part, OAR_BF16, 4);
    case OAR_F32:
        return walk->size == 4 ? put_as(walk, part, OAR_F32, 4) : put_as(walk, part, OAR_F32, 8);
    case OAR_F64: return put_as(walk, part, OAR_F64, 8);
    default: break;
    }
    switch (walk->size) {
    case 1: return put_as(walk, part, OAR_DTYPE_NONE, 1);
    case 2: return put_as(walk, part, OAR_DTYPE_NONE, 2);
    case 4: return put_as(walk, part, OAR_DTYPE_NONE, 4);
    case 8: return put_as(walk, part, OAR_DTYPE_NONE, 8);
    default: return put_as(walk, part, OAR_DTYPE_NONE, 16);
    }
}

bool oar_walk_put_extremes(const oar_walk *restrict walk, const oar_walk_part *restrict part,
                           bool greatest) {
    return greatest ? walk_part(walk, part, (walk_action){.puts = true, .piece = 4, .keeps = 1})
                    : walk_part(walk, part, (walk_action){.puts = true, .piece = 4, .keeps = -1});
}
