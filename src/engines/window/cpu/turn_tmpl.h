// Between a vector's count of rows and a turned row, whose pixels have those rows as channels. The
// pixels are `step` lanes apart.

LANE_FUNCTION void LANE(turn_square)(const LANE_SCALAR *from, int64_t from_pitch, LANE_SCALAR *to,
                                     int64_t to_pitch) {
    LANE_REAL square[LANE_COUNT];
#pragma GCC unroll 16
    for (int i = 0; i < LANE_COUNT; i++)
        square[i] = (LANE_REAL)v_load(from + i * from_pitch);
    LANE(transpose_lanes)(square);
#pragma GCC unroll 16
    for (int i = 0; i < LANE_COUNT; i++)
        v_store(to + i * to_pitch, (vu8)square[i]);
}

// Rows that are shorter than a vector are read past their ends.
static __attribute__((noinline)) void LANE(turn)(const LANE_SCALAR *rows, int64_t length,
                                                 LANE_SCALAR *turned, int step) {
    const int64_t last = oar_max_i64(length - LANE_COUNT, 0);
    for (int64_t next = 0; next < length; next += LANE_COUNT) {
        const int64_t at = oar_min_i64(next, last);
        LANE(turn_square)(rows + at, length, turned + at * step, step);
    }
}

// Writes only `room` lanes, of which any past the rows must be written again.
static __attribute__((noinline)) void LANE(turn_back)(const LANE_SCALAR *turned, int step,
                                                      LANE_SCALAR *rows, int64_t length,
                                                      int64_t room) {
    // The last square is first, as its vectors may reach into the next rows.
    for (int64_t at = (length - 1) / LANE_COUNT * LANE_COUNT; at >= 0; at -= LANE_COUNT) {
        LANE_SCALAR spare[LANE_COUNT * LANE_COUNT];
        const bool fits = at + (LANE_COUNT - 1) * length + LANE_COUNT <= room;
        const int64_t pitch = fits ? length : LANE_COUNT;
        LANE(turn_square)(turned + at * step, step, fits ? rows + at : spare, pitch);
        if (fits)
            continue;
#pragma GCC unroll 1
        for (int64_t i = 0; i < LANE_COUNT; i++) {
            const int64_t place = at + i * length;
            if (place < room)
                LANE(store_within)
            (rows + place, room - place, (LANE_REAL)v_load(spare + i * pitch));
        }
    }
}
