// The first look at a tile: which cells have a channel at or above a floor? It compares the stored
// bits as integers, so it runs at the speed of memory whatever the dtype.
#pragma once

#include "elements.h"
#include "simd.h"

enum {
    GATE_ROWS = 8,  // channels that are read side by side
    GATE_AHEAD = 48 // cells, for prefetching where each has a cache line of its own
};

// An element may reach the floor if, as a signed integer, (its bits ^ flip) > bar.
typedef struct gate {
    int32_t flip, bar;
    int width;
    bool open; // to all
} gate;

static int32_t least_quantized(const oar_field *field, float floor, int32_t low, int32_t high) {
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (oar_dequantize(field, middle) >= floor)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static gate gate_of(const oar_field *field, float floor) {
    if (oar_is_wide(field->dtype))
        return (gate){.open = true};
    const int width = width_of(field->dtype);
    const int32_t most = INT32_MAX >> (32 - 8 * width), sign = -most - 1;
    if (OAR_DTYPE(field->dtype) & OAR_DTYPES_INTEGER) {
        const int32_t flip = field->dtype == OAR_U8 || field->dtype == OAR_U16 ? sign : 0;
        const int32_t least = least_quantized(field, floor, sign - flip, most - flip) + flip;
        return (gate){flip, least - 1, width, least == sign};
    }
    // Rounding the floor to the nearest half loses no element that reaches it.
    const float size = fabsf(floor);
    const int32_t bits = field->dtype == OAR_F32   ? (int32_t)oar_f32_bits(size)
                         : field->dtype == OAR_F16 ? oar_f32_to_f16(size)
                                                   : oar_f32_to_bf16(size);
    // Flipping all but the sign puts the negative floats in order, below the others.
    return floor > 0 ? (gate){0, bits - 1, width} : (gate){most, -bits - 2, width, isinf(floor)};
}

VEC_INLINE vu8 splat_as(int32_t value, int width) {
    return width == 1   ? (vu8)((int8_t)value + (vi8){0})
           : width == 2 ? (vu8)((int16_t)value + (vi16){0})
                        : (vu8)v_splat_i32(value);
}

// The lanes' maxima, for integers of `width` bytes. Compilers turn each loop into one instruction.
VEC_INLINE vu8 max_as(vu8 a, vu8 b, int width) {
    if (width == 4)
        return (vu8)v_max_i32((vi32)a, (vi32)b);
    if (width == 2) {
        vi16 x = (vi16)a, y = (vi16)b, greater;
#pragma GCC unroll 1
        for (int i = 0; i < VEC_BYTES / 2; i++)
            greater[i] = (int16_t)(x[i] > y[i] ? x[i] : y[i]);
        return (vu8)greater;
    }
    vi8 x = (vi8)a, y = (vi8)b, greater;
#pragma GCC unroll 1
    for (int i = 0; i < VEC_BYTES; i++)
        greater[i] = (int8_t)(x[i] > y[i] ? x[i] : y[i]);
    return (vu8)greater;
}

VEC_INLINE uint32_t nonzero_lanes(vu32 v) { return v_bits_m32(v_lt_u32((vu32){0}, v)); }

// For neighbouring cells, at least a vector of them. The last vector overlaps the one before it.
VEC_INLINE void gate_across(gate g, int width, const char *data, int64_t step, int channels,
                            int count, uint32_t *passing) {
    _Alignas(64) char greatest[OAR_DETECT_TILE * 4 + VEC_BYTES];
    const vu8 flip = splat_as(g.flip, width), bar = splat_as(g.bar, width);
    const int bytes = count * width, last = bytes - VEC_BYTES;
    for (int i = 0; i < bytes; i += VEC_BYTES)
        v_store(greatest + i, bar);
    for (int channel = 0; channel < channels; channel += GATE_ROWS) {
        const char *rows[GATE_ROWS];
        for (int k = 0; k < GATE_ROWS; k++)
            rows[k] = data + oar_min_i64(channel + k, channels - 1) * step;
        for (int i = 0; i < bytes; i += VEC_BYTES) {
            const int at = i < last ? i : last;
            vu8 most = v_load(greatest + at);
#pragma GCC unroll 8
            for (int k = 0; k < GATE_ROWS; k++)
                most = max_as(most, v_load(rows[k] + at) ^ flip, width);
            v_store(greatest + at, most);
        }
    }
    const uint32_t unchanged = (uint32_t)g.bar & UINT32_MAX >> (32 - 8 * width);
    for (int i = 0; i < count; i += LANES32)
        passing[i / LANES32] = nonzero_lanes(load_widened(greatest + i * width, width) ^ unchanged);
}

// For channels that are adjacent in memory. If a cell's are less than a vector, the load runs on
// into the next cells. The last few cells therefore pass unread.
VEC_INLINE void gate_along(gate g, int width, const char *data, int64_t step, int channels,
                           int count, uint32_t *passing) {
    const vu8 flip = splat_as(g.flip, width), bar = splat_as(g.bar, width);
    const int bytes = channels * width, last = bytes > VEC_BYTES ? bytes - VEC_BYTES : 0;
    _Alignas(64) char own[VEC_BYTES] = {0};
    memset(own, -1, (size_t)oar_min_i64(bytes, VEC_BYTES));
    const int64_t unread = bytes >= VEC_BYTES ? 0 : oar_ceil_div(VEC_BYTES - bytes, step);
    for (int first = 0; first < count; first += LANES32) {
        const int lanes = (int)oar_min_i64(oar_max_i64(count - unread - first, 0), LANES32);
        uint32_t passed = UINT32_MAX << lanes & ((1U << LANES32) - 1);
        for (int lane = 0; lane < lanes; lane++) {
            const char *cell = data + (first + lane) * step;
            vu8 most = max_as(bar, v_load(cell + last) ^ flip, width);
            for (int i = 0; i < last; i += VEC_BYTES)
                most = max_as(most, v_load(cell + i) ^ flip, width);
            passed |= (uint32_t)(nonzero_lanes((vu32)((most ^ bar) & v_load(own))) != 0) << lane;
        }
        passing[first / LANES32] = passed;
    }
}

VEC_INLINE void gate_one_by_one(gate g, int width, const char *data, const oar_field *field,
                                int channels, int count, uint32_t *passing) {
    const int64_t step = field->column;
    memset(passing, 0, (size_t)oar_ceil_div(count, LANES32) * sizeof *passing);
    for (int first = 0; first < count; first += LANES32) {
        const int lanes = (int)oar_min_i64(count - first, LANES32);
        for (int channel = 0; channel < channels; channel++) {
            const char *at = data + first * step + channel * field->channel;
            uint32_t passed = 0;
#pragma GCC unroll 4
            for (int lane = 0; lane < lanes; lane++, at += step) {
                __builtin_prefetch((const char *)((uintptr_t)at + GATE_AHEAD * step));
                passed |= (uint32_t)((signed_at(at, width) ^ g.flip) > g.bar) << lane;
            }
            passing[first / LANES32] |= passed;
        }
    }
}

VEC_INLINE void gate_as(gate g, int width, const char *data, const oar_field *field, int channels,
                        int count, uint32_t *passing) {
    if (field->column == width && count * width >= VEC_BYTES)
        gate_across(g, width, data, field->channel, channels, count, passing);
    else if (field->channel == width && field->column > 0 && channels > 1)
        gate_along(g, width, data, field->column, channels, count, passing);
    else
        gate_one_by_one(g, width, data, field, channels, count, passing);
}

// Sets a bit in `passing` for each cell that may have a channel at or above the floor, LANES32
// cells to a word. It is not inlined, so that its stack is free again for the scoring.
static __attribute__((noinline)) void gate_cells(const oar_field *field, const char *data,
                                                 int channels, float floor, int count,
                                                 uint32_t *passing) {
    const gate g = gate_of(field, floor);
    const int vectors = (int)oar_ceil_div(count, LANES32);
    if (g.open)
        for (int i = 0; i < vectors; i++)
            passing[i] = (1U << LANES32) - 1;
    else if (g.width == 1)
        gate_as(g, 1, data, field, channels, count, passing);
    else if (g.width == 2)
        gate_as(g, 2, data, field, channels, count, passing);
    else
        gate_as(g, 4, data, field, channels, count, passing);
    passing[vectors - 1] &= (1U << (count - (vectors - 1) * LANES32)) - 1;
}
