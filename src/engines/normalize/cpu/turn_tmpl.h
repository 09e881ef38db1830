// Transposing between many short records and a few long rows, 16 bytes of each record at a time.
#define PIECE_LANES (16 / (int)sizeof(LANE_SCALAR))

// Transposes the square that each 16 bytes of the vectors make.
LANE_FUNCTION void LANE(turn_pieces)(LANE_REAL v[PIECE_LANES]) {
    vf64 woven[4] = {(vf64)v[0], (vf64)v[1]};
    EACH(i, PIECE_LANES / 4 * 2) {
        const vf32 a = (vf32)v[2 * i], b = (vf32)v[2 * i + 1];
        woven[i] = (vf64)__builtin_shufflevector(a, b, V_WEAVE_LOW_32);
        woven[i + 2] = (vf64)__builtin_shufflevector(a, b, V_WEAVE_HIGH_32);
    }
    EACH(i, PIECE_LANES / 2) {
        const vf64 a = woven[2 * i], b = woven[2 * i + 1];
        v[2 * i] = (LANE_REAL)__builtin_shufflevector(a, b, V_WEAVE_LOW_64);
        v[2 * i + 1] = (LANE_REAL)__builtin_shufflevector(a, b, V_WEAVE_HIGH_64);
    }
}

// Both sides have room for whole vectors of records, and for whole pieces of each.
typedef struct LANE(turn) {
    LANE_SCALAR *rows;
    int64_t fields, pitch; // the last is from row to row
} LANE(turn);

// `records` holds those from `begin` to `end`.
static __attribute__((noinline)) void LANE(turn_to_rows)(LANE(turn) t, const LANE_SCALAR *records,
                                                         int64_t begin, int64_t end) {
    for (int64_t field = 0; field < t.fields; field += PIECE_LANES) {
        for (int64_t record = begin; record < end; record += LANE_COUNT) {
            LANE_REAL v[PIECE_LANES];
            EACH(i, PIECE_LANES)
            v[i] = (LANE_REAL)v_load_pieces(records + (record - begin + i) * t.fields + field,
                                            16 * t.fields);
            LANE(turn_pieces)(v);
            EACH(i, PIECE_LANES) v_store(t.rows + (field + i) * t.pitch + record, (vu8)v[i]);
        }
    }
}

// A record's last piece reaches into the next, so the order is one in which right values come last.
static __attribute__((noinline)) void LANE(turn_to_records)(LANE(turn) t, LANE_SCALAR *records,
                                                            int64_t begin, int64_t end) {
    for (int64_t field = (t.fields - 1) & -PIECE_LANES; field >= 0; field -= PIECE_LANES) {
        for (int64_t record = begin; record < end; record += LANE_COUNT) {
            LANE_REAL v[PIECE_LANES];
            EACH(i, PIECE_LANES) v[i] = (LANE_REAL)v_load(t.rows + (field + i) * t.pitch + record);
            LANE(turn_pieces)(v);
            EACH(i, LANE_COUNT)
            v_store_piece(records + (record - begin + i) * t.fields + field,
                          (vu8)v[i % PIECE_LANES], i / PIECE_LANES);
        }
    }
}
