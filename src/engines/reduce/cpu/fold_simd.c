// Compiles each fold's formulas into loops, for each dtype that it reads.
#include "engines/reduce/cpu/fold_loops.h"
#include "simd/blocks.h"
#include "simd/log.h"
#include "simd/ordered.h"
#include "simd/quick_exp.h"

#define FLOAT_PRIMITIVES(suffix, bits, square_root)                                                \
    VEC_INLINE v##suffix v_magnitude_##suffix(v##suffix x) {                                       \
        return (v##suffix)((bits)x & ~(bits)v_splat_##suffix(-0.0F));                              \
    }                                                                                              \
    VEC_INLINE v##suffix v_root_##suffix(v##suffix x) {                                            \
        for (size_t i = 0; i < VEC_BYTES / sizeof x[0]; i++)                                       \
            x[i] = square_root(x[i]);                                                              \
        return x;                                                                                  \
    }                                                                                              \
    VEC_INLINE v##suffix v_quick_divide_##suffix(v##suffix x, v##suffix y) { return x / y; }
VEC_INLINE vf64 v_quick_exp_f64(vf64 x) { return v_exp_f64(x); }
FLOAT_PRIMITIVES(f32, vu32, __builtin_sqrtf)
FLOAT_PRIMITIVES(f64, vu64, __builtin_sqrt)

#define INTEGER_PRIMITIVES(bits)                                                                   \
    VEC_INLINE vu##bits v_signed_max_u##bits(vu##bits a, vu##bits b) {                             \
        return (vu##bits)v_greater_of((vu8)a, (vu8)b, OAR_I##bits, false);                         \
    }                                                                                              \
    VEC_INLINE vu##bits v_is_set_u##bits(vu##bits x) { return (vu##bits)(x == 0) + 1; }
INTEGER_PRIMITIVES(8)
INTEGER_PRIMITIVES(16)
INTEGER_PRIMITIVES(32)
INTEGER_PRIMITIVES(64)

#define LANE_TEMPLATE "engines/reduce/folds_tmpl.h"
#include "simd/for_vectors.h"
#define LANE_TEMPLATE "engines/reduce/folds_tmpl.h"
#include "simd/for_unsigned.h"

#define FLOAT_LOOPS(name, result, fields)                                                          \
    OAR_FOLD_LOOPS(name, result, f32, OAR_F32, fields)                                             \
    OAR_FOLD_LOOPS(name, result, f64, OAR_F64, fields)
FLOAT_LOOPS(sum, sum, 1)
FLOAT_LOOPS(product, product, 1)
FLOAT_LOOPS(deviations, sum, 4)
FLOAT_LOOPS(log_sum_exp, log_sum_exp, 2)
OAR_FOLD_FORMULAS(sum, sum, u8, OAR_U8, 1)
OAR_FOLD_FORMULAS(sum, sum, u16, OAR_U16, 1)
OAR_FOLD_FORMULAS(sum, sum, u32, OAR_U32, 1)
OAR_FOLD_LOOPS(sum, sum, u64, OAR_U64, 1)
OAR_FOLD_LOOPS(product, product, u64, OAR_U64, 1)
OAR_FOLD_LOOPS(bound, bound, u8, OAR_U8, 1)
OAR_FOLD_LOOPS(bound, bound, u16, OAR_U16, 1)
OAR_FOLD_LOOPS(bound, bound, u32, OAR_U32, 1)
OAR_FOLD_LOOPS(bound, bound, u64, OAR_U64, 1)

// Each row is: kind, lift, state, its lanes, the lift's lanes, dtype of the elements, whether the
// lift is cheap.
// clang-format off
#define FLOAT_ROWS(row, kind, name, state, is_cheap)                                               \
    row(kind, name, state, f32, f32, F16, is_cheap)                                                \
    row(kind, name, state, f32, f32, BF16, is_cheap)                                               \
    row(kind, name, state, f32, f32, F32, is_cheap)                                                \
    row(kind, name, state, f64, f64, F64, is_cheap)
#define ROWS(row)                                                                                  \
    FLOAT_ROWS(row, SUM, sum, sum, true)                                                           \
    FLOAT_ROWS(row, PRODUCT, product, product, true)                                               \
    FLOAT_ROWS(row, MAGNITUDES, magnitudes, sum, true)                                             \
    FLOAT_ROWS(row, SQUARES, squares, sum, true)                                                   \
    FLOAT_ROWS(row, DEVIATIONS, deviations, deviations, true)                                      \
    FLOAT_ROWS(row, LOG_SUM_EXP, log_sum_exp, log_sum_exp, false)                                  \
    row(POWERS, powers, log_sum_exp, f32, f32, F32, false)                                         \
    row(POWERS, powers, log_sum_exp, f64, f64, F64, false)                                         \
    row(PRODUCT, product, product, u64, u64, U64, false)                                           \
    row(SUM, sum, sum, u64, u16, I8, true)        row(SUM, sum, sum, u64, u16, U8, true)           \
    row(SUM, sum, sum, u64, u32, I16, true)       row(SUM, sum, sum, u64, u32, U16, true)          \
    row(SUM, sum, sum, u64, u64, I32, true)       row(SUM, sum, sum, u64, u64, U32, true)          \
    row(SUM, sum, sum, u64, u64, U64, true)                                                        \
    row(COUNT, count, sum, u64, u8, U8, true)     row(COUNT, count, sum, u64, u16, U16, true)      \
    row(COUNT, count, sum, u64, u32, U32, true)   row(COUNT, count, sum, u64, u64, U64, true)      \
    row(BOUND, bound, bound, u8, u8, U8, true)    row(BOUND, bound, bound, u16, u16, U16, true)    \
    row(BOUND, bound, bound, u32, u32, U32, true) row(BOUND, bound, bound, u64, u64, U64, true)
// clang-format on

#define ACROSS(kind, ...) OAR_FOLD_ACROSS(__VA_ARGS__)
ROWS(ACROSS)

// Transposes as many rows as a vector has elements, 16 bytes of each at a time, of which it stores
// the first `kept` elements.
VEC_INLINE void transpose_group(const char *first, int64_t step, int bytes, char *to, int to_step,
                                int size, int kept) {
    const int side = 16 / size;
    const int64_t blocks[4] = {0, side * step, 2 * side * step, 3 * side * step};
    for (int at = 0; at < bytes; at += 16) {
        vu8 square[16];
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            square[i] = v_load_blocks(first + i * step + at, blocks, 1);
        v_transpose_within_blocks(square, size);
#pragma GCC unroll 16
        for (int i = 0; i < kept; i++, to += to_step)
            v_store(to, square[i]);
    }
}

VEC_INLINE void transpose_groups(oar_fold_lines rows, int bytes, char *to, int to_step, int size,
                                 int kept) {
    const int group = VEC_BYTES / size;
    const int64_t span = group * rows.step;
    for (; rows.count > 0; rows.count -= group, rows.first += span, to += VEC_BYTES) {
        for (int64_t at = 0; rows.ahead != 0 && at < span; at += 64)
            prefetch(rows.first + at, rows.ahead);
        transpose_group(rows.first, rows.step, bytes, to, to_step, size, kept);
    }
}

// Pixels and points have a loop of their own, which skips the shuffles that they do not need.
VEC_INLINE void transpose_as(const oar_fold_lines *rows, char *to, int to_step, int size) {
    if (size < 8 && rows->width <= 4)
        transpose_groups(*rows, 16, to, to_step, size, 4);
    else
        transpose_groups(*rows, rows->width * size, to, to_step, size, 16 / size);
}

// It reads whole groups of rows, and whole blocks of 16 bytes.
static __attribute__((noinline)) void transpose_freely(const oar_fold_lines *rows, int size,
                                                       char *to, int to_step) {
    switch (size) {
    case 1: transpose_as(rows, to, to_step, 1); break;
    case 2: transpose_as(rows, to, to_step, 2); break;
    case 4: transpose_as(rows, to, to_step, 4); break;
    default: transpose_as(rows, to, to_step, 8); break;
    }
}

// Rows past the last are read too, if they lie before the end. Other groups are copied first.
static void transpose(const oar_fold_lines *rows, int size, uintptr_t end, char *to, int to_step) {
    const int group = VEC_BYTES >> __builtin_ctz(size), bytes = rows->width * size,
              padded = (bytes + 15) & -16;
    oar_fold_lines direct = *rows;
    direct.count = (rows->count + (rows->step < 0 ? 0 : group - 1)) & -group;
    while (direct.count > 0 &&
           (uintptr_t)rows->first +
                   (uintptr_t)(oar_max_i64((direct.count - 1) * rows->step, 0) + padded) >
               end)
        direct.count -= group;
    if (rows->step > 2 * padded + 64) // most of what would be prefetched lies between the rows
        direct.ahead = 0;
    transpose_freely(&direct, size, to, to_step);
    char spare[OAR_FOLD_LONGEST_ROW * VEC_BYTES];
    for (int row = direct.count; row < rows->count; row += group) {
        memset(spare, 0, (size_t)group * padded);
        for (int i = 0; i < group && row + i < rows->count; i++)
            memcpy(spare + i * padded, rows->first + (row + i) * rows->step, (size_t)bytes);
        transpose_freely(&(oar_fold_lines){spare, padded, group, rows->width}, size,
                         to + row * size, to_step);
    }
}

#define ENTRY(kind, name, state, lane, suffix, dtype, is_cheap)                                    \
    [OAR_FOLD_##kind][OAR_##dtype] = {name##_across_##dtype, &state##_##lane##_loops},
const oar_fold_table OAR_SIMD_NAME(oar_fold_table) = {{ROWS(ENTRY)}, transpose};
