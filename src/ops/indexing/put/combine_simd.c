#include "combine.h"

#include "simd/vec.h"

#include "engines/index/cpu/walk_loops.h"

enum { PAIRS_AHEAD = 16, PREFETCHED_BYTES = 256 };

// As OAR_PUT_LESSER and OAR_PUT_GREATER: all bits are set in the lanes where `a` stays.
// NOLINTBEGIN(misc-redundant-expression): the tests for NaN
#define STAYS(reduce, a, b)                                                                        \
    ((reduce) == OAR_PUT_MIN ? (vu8)(((a) <= (b)) | ((b) != (b)))                                  \
                             : (vu8)(((a) >= (b)) | ((a) != (a))))

VEC_INLINE vu8 combine(vu8 a, vu8 b, oar_put_reduce reduce, oar_dtype dtype) {
    if (reduce == OAR_PUT_MUL)
        return dtype == OAR_F32   ? (vu8)((vf32)a * (vf32)b)
               : dtype == OAR_F64 ? (vu8)((vf64)a * (vf64)b)
                                  : (vu8)((vu64)a * (vu64)b);
    const vu8 stays = dtype == OAR_F32   ? STAYS(reduce, (vf32)a, (vf32)b)
                      : dtype == OAR_F64 ? STAYS(reduce, (vf64)a, (vf64)b)
                      : dtype == OAR_I64 ? STAYS(reduce, (vi64)a, (vi64)b)
                                         : STAYS(reduce, (vu64)a, (vu64)b);
    return (a & stays) | (b & ~stays);
}
// NOLINTEND(misc-redundant-expression)

// Even one element goes through a vector, where a choice is no branch.
VEC_INLINE vu8 load_one(const char *from, int size) {
    return size == 4 ? (vu8)(vu32){*(const uint32_t *)from} : (vu8)(vu64){*(const uint64_t *)from};
}

VEC_INLINE void combine_as(char *picked, const char *ordered, const oar_row_pair *pairs, int count,
                           int64_t width, oar_put_reduce reduce, oar_dtype dtype) {
    const int size = dtype == OAR_F32 ? 4 : 8;
    const int64_t bytes = width * size, fetched = oar_min_i64(bytes, PREFETCHED_BYTES);
    for (int i = 0; i < count; i++) {
        const oar_row_pair ahead = pairs[oar_min_i64(i + PAIRS_AHEAD, count - 1)];
        char *to = picked + pairs[i].picked;
        const char *from = ordered + pairs[i].ordered;
        int64_t at = 0;
        walk_fetch(picked, (uint64_t)ahead.picked);
        if (bytes >= VEC_BYTES) {
            walk_fetch_run(picked, (uint64_t)ahead.picked, fetched);
            walk_fetch_run(ordered, (uint64_t)ahead.ordered, fetched);
            for (; at + VEC_BYTES <= bytes; at += VEC_BYTES)
                v_store(to + at, combine(v_load(to + at), v_load(from + at), reduce, dtype));
        }
        for (; at < bytes; at += size) {
            const vu8 one =
                combine(load_one(to + at, size), load_one(from + at, size), reduce, dtype);
            memcpy(to + at, &one, (size_t)size);
        }
    }
}

VEC_INLINE void combine_by(const oar_put *put, char *picked, const char *ordered,
                           const oar_row_pair *pairs, int count, int64_t width,
                           oar_put_reduce reduce) {
    if (put->dtype == OAR_F32)
        combine_as(picked, ordered, pairs, count, width, reduce, OAR_F32);
    else if (put->dtype == OAR_F64)
        combine_as(picked, ordered, pairs, count, width, reduce, OAR_F64);
    else if (put->dtype == OAR_I64 && reduce != OAR_PUT_MUL)
        combine_as(picked, ordered, pairs, count, width, reduce, OAR_I64);
    else
        combine_as(picked, ordered, pairs, count, width, reduce, OAR_U64);
}

void OAR_SIMD_NAME(oar_combine_pairs)(const oar_put *put, char *picked, const char *ordered,
                                      const oar_row_pair *pairs, int count, int64_t width) {
    if (put->reduce == OAR_PUT_MUL)
        combine_by(put, picked, ordered, pairs, count, width, OAR_PUT_MUL);
    else if (put->reduce == OAR_PUT_MIN)
        combine_by(put, picked, ordered, pairs, count, width, OAR_PUT_MIN);
    else
        combine_by(put, picked, ordered, pairs, count, width, OAR_PUT_MAX);
}

void OAR_SIMD_NAME(oar_divide_runs)(void *opaque, int64_t begin, int64_t end, int32_t worker) {
    const oar_put_means means = *(const oar_put_means *)opaque;
    for (int64_t run = begin; run < end; run++) {
        const int64_t terms = means.counts[run] + means.include_self, stop = (run + 1) * means.run;
        float *sums = means.sums;
        int64_t i = run * means.run;
        for (; means.dtype == OAR_F32 && terms > 1 && i + LANES32 <= stop; i += LANES32)
            v_store(sums + i, (vu8)((vf32)v_load(sums + i) / (float)terms));
        for (; terms > 1 && i < stop; i++)
            oar_put_divide(&means, i, terms);
    }
}
