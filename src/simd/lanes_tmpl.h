// The first `count` lanes. The others load as 0. Pass constants where speed matters.
LANE_FUNCTION LANE_REAL LANE(load_first)(const LANE_SCALAR *from, int64_t count) {
    return (LANE_REAL)(count >= LANE_COUNT ? v_load(from)
                                           : v_load_part(from, (int)(count * sizeof *from)));
}

LANE_FUNCTION void LANE(store_first)(LANE_SCALAR *to, int64_t count, LANE_REAL v) {
    count >= LANE_COUNT ? v_store(to, (vu8)v) : v_store_part(to, (int)(count * sizeof *to), (vu8)v);
}

// The same from and to elements of `dtype`, which is the lanes' own or, for f32, a half.
LANE_FUNCTION LANE_REAL LANE(load_widened)(const void *from, oar_dtype dtype, int64_t count) {
    if (sizeof(LANE_SCALAR) == 8 || dtype >= OAR_F32)
        return LANE(load_first)(from, count);
    return (LANE_REAL)v_load_as_f32(from, dtype, count < LANES32 ? (int)count : LANES32);
}

LANE_FUNCTION void LANE(store_narrowed)(void *to, oar_dtype dtype, int64_t count, LANE_REAL v) {
    if (sizeof(LANE_SCALAR) == 8 || dtype >= OAR_F32)
        LANE(store_first)(to, count, v);
    else
        v_store_from_f32(to, dtype, count < LANES32 ? (int)count : LANES32, (vf32)v);
}

// The first `count` lanes of `v`, and the others of `rest`.
LANE_FUNCTION LANE_REAL LANE(first_or)(LANE_REAL v, int count, LANE_REAL rest) {
    const m32 kept = v_lt_i32(v_iota_i32(), v_splat_i32(count * (int)(sizeof(LANE_SCALAR) / 4)));
    return (LANE_REAL)v_select_i32(kept, (vi32)v, (vi32)rest);
}

// Every lane gets the combination of all, if `combine` is commutative.
LANE_FUNCTION LANE_REAL LANE(fold_lanes)(LANE_REAL v, LANE_REAL (*combine)(LANE_REAL, LANE_REAL)) {
    if (LANES32 > 8)
        v = combine(v, (LANE_REAL)V_SWAP(v, 8));
    if (LANES32 > 4)
        v = combine(v, (LANE_REAL)V_SWAP(v, 4));
    v = combine(v, (LANE_REAL)V_SWAP(v, 2));
    if (sizeof(LANE_SCALAR) == 4)
        v = combine(v, (LANE_REAL)V_SWAP(v, 1));
    return v;
}

LANE_FUNCTION LANE_REAL LANE(plus)(LANE_REAL a, LANE_REAL b) { return a + b; }
