// The running maximum of elements whose bits are a LANE_SCALAR.

// Dtypes of another size never come here, and get no code.
LANE_FUNCTION const LANE_SCALAR *LANE(keys_as)(LANE_SCALAR *restrict keys, const LANE_SCALAR *x,
                                               int count, oar_dtype dtype) {
    if (oar_dtype_size(dtype) != sizeof *x)
        return x;
    for (int i = 0; i < count; i++)
        keys[i] = (LANE_SCALAR)(sizeof *x == 8 ? oar_key64(x[i], dtype)
                                               : oar_key32((uint32_t)x[i], dtype));
    return keys;
}

// Unsigned integers are their own keys.
static __attribute__((noinline)) const LANE_SCALAR *
LANE(keys_of)(LANE_SCALAR *keys, const LANE_SCALAR *x, int count, oar_dtype dtype) {
    switch (dtype) {
    case OAR_BOOL: return LANE(keys_as)(keys, x, count, OAR_BOOL);
    case OAR_I8: return LANE(keys_as)(keys, x, count, OAR_I8);
    case OAR_I16: return LANE(keys_as)(keys, x, count, OAR_I16);
    case OAR_I32: return LANE(keys_as)(keys, x, count, OAR_I32);
    case OAR_I64: return LANE(keys_as)(keys, x, count, OAR_I64);
    case OAR_F16: return LANE(keys_as)(keys, x, count, OAR_F16);
    case OAR_BF16: return LANE(keys_as)(keys, x, count, OAR_BF16);
    case OAR_F32: return LANE(keys_as)(keys, x, count, OAR_F32);
    case OAR_F64: return LANE(keys_as)(keys, x, count, OAR_F64);
    default: return x;
    }
}

// Most blocks of a long row change no leader. This writes the results of such a block.
LANE_FUNCTION bool LANE(fill_block)(const oar_running_max *j, int64_t at, const LANE_SCALAR *keys,
                                    LANE_SCALAR key, LANE_SCALAR value, int64_t position) {
    LANE_SCALAR reached = 0;
#pragma GCC unroll 1
    for (int i = 0; i < BLOCK; i++)
        reached |= keys[i] >= key;
    if (reached)
        return false;
    for (int i = 0; i < BLOCK; i++)
        ((LANE_SCALAR *)j->values)[at + i] = value;
    for (int i = 0; j->position_dtype == OAR_I32 && i < BLOCK; i++)
        ((int32_t *)j->positions)[at + i] = (int32_t)position;
    for (int i = 0; j->position_dtype == OAR_I64 && i < BLOCK; i++)
        ((int64_t *)j->positions)[at + i] = position;
    return true;
}

// For slabs of a few columns, or of one. The slabs are read as one run, a piece at a time, and each
// column's leader stays in registers for a piece.
static void LANE(scan_narrow)(const oar_running_max *job) {
    const oar_running_max j = *job;
    const int width = (int)j.width;
    struct {
        LANE_SCALAR key, value;
        int64_t position;
    } leaders[MOST_NARROW] = {0};
    LANE_SCALAR spare[OAR_RUNNING_MAX_STRIP];
    const int64_t steps = j.slabs * j.length, most = OAR_RUNNING_MAX_STRIP / width;
    for (int64_t step = 0; step < steps; step += most) {
        const int count = (int)oar_min_i64(most, steps - step) * width;
        const int64_t first = step * width;
        const LANE_SCALAR *x = (const LANE_SCALAR *)j.x + first;
        const LANE_SCALAR *keys = LANE(keys_of)(spare, x, count, j.dtype);
        for (int column = 0; column < width; column++) {
            LANE_SCALAR key = leaders[column].key, value = leaders[column].value;
            int64_t position = leaders[column].position, own = step % j.length;
            for (int i = column; i < count;) {
                const bool has_block = width == 1 && own + BLOCK < j.length && i + BLOCK <= count;
                if (has_block && LANE(fill_block)(&j, first + i, keys + i, key, value, position)) {
                    i += BLOCK, own += BLOCK;
                    continue;
                }
                const int end = width == 1 ? (int)oar_min_i64(i + BLOCK, count) : count;
                for (; i < end; i += width) {
                    const uint64_t stays =
                        0 - (uint64_t)(keys[i] < key); // a mask, to spare a branch
                    key = keys[i] < key ? key : keys[i];
                    value = (LANE_SCALAR)(x[i] ^ ((x[i] ^ value) & stays));
                    position = own ^ ((own ^ position) & (int64_t)stays);
                    ((LANE_SCALAR *)j.values)[first + i] = value;
                    if (j.position_dtype == OAR_I32)
                        ((int32_t *)j.positions)[first + i] = (int32_t)position;
                    else
                        ((int64_t *)j.positions)[first + i] = position;
                    if (++own == j.length)
                        own = 0, key = 0;
                }
            }
            leaders[column].key = key, leaders[column].value = value;
            leaders[column].position = position;
        }
    }
}

// A strip of a slab, step after step. The leaders are kept apart from the results, which are copied
// from them, so that the compiler vectorises one loop for both dtypes of positions.
static void LANE(scan_wide)(const oar_running_max *job, int columns) {
    const oar_running_max j = *job;
    const size_t count = (size_t)columns;
    LANE_SCALAR spare[OAR_RUNNING_MAX_STRIP], best_keys[OAR_RUNNING_MAX_STRIP];
    LANE_SCALAR values[OAR_RUNNING_MAX_STRIP];
    int64_t positions[OAR_RUNNING_MAX_STRIP];
    memset(values, 0, count * sizeof *values);
    memset(positions, 0, count * sizeof *positions);
    for (int64_t slab = 0, at = 0; slab < j.slabs; slab++) {
        memset(best_keys, 0, count * sizeof *best_keys);
        for (int64_t step = 0; step < j.length; step++, at += j.width) {
            const LANE_SCALAR *x = (const LANE_SCALAR *)j.x + at;
            prefetch_step(&j, at + j.width, columns);
            const LANE_SCALAR *keys = LANE(keys_of)(spare, x, columns, j.dtype);
            for (int i = 0; i < columns; i++) {
                const LANE_SCALAR key = keys[i], best = best_keys[i];
                const LANE_SCALAR stays = (LANE_SCALAR)(0 - (key < best));
                best_keys[i] = key < best ? best : key;
                values[i] = x[i] ^ ((x[i] ^ values[i]) & stays);
                positions[i] = step ^ ((step ^ positions[i]) & -(int64_t)(key < best));
            }
            memcpy((LANE_SCALAR *)j.values + at, values, count * sizeof *values);
            put_positions(&j, at, positions, columns);
        }
    }
}
