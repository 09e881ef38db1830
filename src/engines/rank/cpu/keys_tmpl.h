// Between elements, keys and words.
#pragma once

#include "engines/rank/cpu/word_vec.h"

// Calls `function` with a constant last argument: bool, the float dtype, or the unsigned one of the
// same size. Integers differ only by the bits of key_flip.
#if WORD_BITS == 32
#define WITH_KIND(dtype, function, ...)                                                            \
    ((dtype) == OAR_F32           ? function(__VA_ARGS__, OAR_F32)                                 \
     : (dtype) == OAR_F16         ? function(__VA_ARGS__, OAR_F16)                                 \
     : (dtype) == OAR_BF16        ? function(__VA_ARGS__, OAR_BF16)                                \
     : oar_dtype_size(dtype) == 4 ? function(__VA_ARGS__, OAR_U32)                                 \
     : oar_dtype_size(dtype) == 2 ? function(__VA_ARGS__, OAR_U16)                                 \
     : (dtype) == OAR_BOOL        ? function(__VA_ARGS__, OAR_BOOL)                                \
                                  : function(__VA_ARGS__, OAR_U8))
#else
#define WITH_KIND(dtype, function, ...)                                                            \
    ((dtype) == OAR_F64 ? function(__VA_ARGS__, OAR_F64) : function(__VA_ARGS__, OAR_U64))
#endif

// The same with the size of an element.
#define WITH_SIZE(dtype, function, ...)                                                            \
    (WORD_BITS == 64 || oar_dtype_size(dtype) == 4 ? function(__VA_ARGS__, WORD_SIZE)              \
     : oar_dtype_size(dtype) == 2                  ? function(__VA_ARGS__, 2)                      \
                                                   : function(__VA_ARGS__, 1))

VEC_INLINE uword sign_of(oar_dtype kind) { return (uword)1 << (8 * oar_dtype_size(kind) - 1); }

// The bits in which oar_row_key differs from kind_key.
VEC_INLINE word key_flip(const oar_row *row, oar_dtype kind) {
    return oar_is_float(kind) ? (row->descending ? WORD_MAX : WORD_MIN) : (word)oar_row_key(row, 0);
}

VEC_INLINE vword kind_key(vword bits, oar_dtype kind) {
#if WORD_BITS == 32
    return (vword)v_key32((vuword)bits, kind);
#else
    return (vword)v_key64((vuword)bits, kind);
#endif
}

VEC_INLINE vword load_elements(const char *from, oar_dtype kind) {
    if (oar_dtype_size(kind) == 1)
        return (vword)v_load_u8_as_u32((const uint8_t *)from);
    if (oar_dtype_size(kind) > 2)
        return (vword)v_load(from);
    vhalves halves;
    memcpy(&halves, from, sizeof halves);
    return (vword)v_widen_halves(halves);
}

VEC_INLINE vword load_keys(const char *from, word flip, oar_dtype kind) {
    return kind_key(load_elements(from, kind), kind) ^ flip;
}

// At most LANES; the other lanes are 0.
VEC_INLINE vword load_few_elements(const char *from, int64_t count, oar_dtype kind) {
    const vu8 part = v_load_part(from, (int)count * oar_dtype_size(kind));
    return load_elements((const char *)&part, kind);
}

// The elements of the lanes, side by side at the start of a vector.
VEC_INLINE vu8 narrow_elements(vword v, oar_dtype kind) {
    typedef uint8_t vbytes __attribute__((vector_size(LANES32)));
    if (oar_dtype_size(kind) > 2)
        return (vu8)v;
    const vhalves halves = v_narrow_halves((vu32)v);
    const vbytes bytes = __builtin_convertvector(halves, vbytes);
    vu8 narrow = {0};
    if (oar_dtype_size(kind) == 2)
        memcpy(&narrow, &halves, sizeof halves);
    else
        memcpy(&narrow, &bytes, sizeof bytes);
    return narrow;
}

// `lines` runs of `count`, whose starts are so many elements or words apart.
typedef struct layout {
    int64_t lines, count, element_step, word_step;
} layout;

// As one run if they touch.
VEC_INLINE layout joined(layout l) {
    return l.element_step == l.count && l.word_step == l.count ? (layout){1, l.lines * l.count} : l;
}

typedef struct survey {
    vword least, greatest, bits;
    vmask negative_zero;
} survey;

VEC_INLINE vword survey_key(survey *s, vword bits, word flip, oar_dtype kind) {
    const vword key = kind_key(bits, kind);
    s->least = lesser(s->least, key ^ flip);
    s->greatest = greater(s->greatest, key ^ flip);
    s->bits |= key;
    if (oar_is_float(kind))
        s->negative_zero |= equal(bits, splat((word)sign_of(kind)));
    return key ^ flip;
}

VEC_INLINE void encode_as(const oar_row *row, const char *elements, layout l, word *keys,
                          oar_key_bounds *bounds, oar_dtype kind) {
    const int size = oar_dtype_size(kind);
    const word flip = key_flip(row, kind);
    survey s = {splat(WORD_MAX), splat(WORD_MIN)};
    for (int64_t line = 0; line < l.lines; line++) {
        const char *from = elements + line * l.element_step * size;
        word *to = keys + line * l.word_step;
        if (l.count < LANES) {
            // The surplus of a whole vector falls on later lines.
            const int64_t later = l.lines - 1 - line;
            if (oar_min_i64(l.element_step, l.word_step) * later >= LANES) {
                const vword bits =
                    choose(less(iota(), splat((word)l.count)), load_elements(from, kind), splat(0));
                store(to, survey_key(&s, bits, flip, kind));
                continue;
            }
            const vword key = survey_key(&s, load_few_elements(from, l.count, kind), flip, kind);
            v_store_part(to, (int)l.count * WORD_SIZE, (vu8)key);
            continue;
        }
        const int64_t last = l.count - LANES;
        for (int64_t i = 0; i < last; i += LANES)
            store(to + i, survey_key(&s, load_elements(from + i * size, kind), flip, kind));
        store(to + last, survey_key(&s, load_elements(from + last * size, kind), flip, kind));
    }
    UNROLLED
    for (int step = 0; step < __builtin_ctz(LANES); step++) {
        s.least = lesser(s.least, swap_lanes(s.least, 1 << step));
        s.greatest = greater(s.greatest, swap_lanes(s.greatest, 1 << step));
        s.bits |= swap_lanes(s.bits, 1 << step);
    }
    bounds->least = oar_min_i64(bounds->least, s.least[0]);
    bounds->greatest = oar_max_i64(bounds->greatest, s.greatest[0]);
    bounds->bits |= (uword)s.bits[0];
    if (oar_is_float(kind)) {
        const word nan = (word)(2 * sign_of(kind) - 1) ^ flip;
        bounds->lossy |= MASK_BITS(s.negative_zero) || s.least[0] == nan || s.greatest[0] == nan;
    }
}

static void encode_lines(const oar_row *row, const char *elements, const layout *lines, word *keys,
                         oar_key_bounds *bounds) {
    WITH_KIND(row->dtype, encode_as, row, elements, joined(*lines), keys, bounds);
}

static void encode(const oar_row *row, const char *elements, int64_t count, void *keys,
                   oar_key_bounds *bounds) {
    encode_lines(row, elements, &(layout){1, count}, keys, bounds);
}

VEC_INLINE vu8 decode_vector(vword keys, word flip, oar_dtype kind) {
    const vuword key = (vuword)(keys ^ flip);
    if (!oar_is_float(kind))
        return narrow_elements((vword)key, kind);
    const uword sign = sign_of(kind);
    const vword positive = (vword)(key - sign), negative = (vword)(sign + sign - key);
    return narrow_elements(choose(less(positive, splat(0)), negative, positive), kind);
}

VEC_INLINE void decode_as(const oar_row *row, const word *keys, layout l, char *elements,
                          oar_dtype kind) {
    const int size = oar_dtype_size(kind);
    const word flip = key_flip(row, kind);
    for (int64_t line = 0; line < l.lines; line++) {
        const word *from = keys + line * l.word_step;
        char *to = elements + line * l.element_step * size;
        int64_t i = 0;
        for (; i + LANES <= l.count; i += LANES) {
            const vu8 bits = decode_vector(load(from + i), flip, kind);
            memcpy(to + i * size, &bits, (size_t)LANES * size);
        }
        const int rest = (int)(l.count - i);
        if (rest)
            v_store_part(to + i * size, rest * size,
                         decode_vector((vword)v_load_part(from + i, rest * WORD_SIZE), flip, kind));
    }
}

static void decode_lines(const oar_row *row, const word *keys, const layout *lines,
                         char *elements) {
    WITH_KIND(row->dtype, decode_as, row, keys, joined(*lines), elements);
}

static void decode(const oar_row *row, const void *keys, int64_t count, char *elements) {
    decode_lines(row, keys, &(layout){1, count}, elements);
}

VEC_INLINE vword pack_vector(vword keys, vword indices, oar_packing packing) {
    const vword leading = (vword)(((vuword)keys - (uword)packing.least) << packing.shift);
    return (leading & ~low_bits(packing.index_bits)) ^ indices ^ WORD_MIN;
}

static void pack(void *keys, int64_t count, int64_t first, const oar_packing *given) {
    const oar_packing packing = *given;
    word *words = keys;
    vword indices = iota() + (word)first;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES, indices += LANES)
        store(words + i, pack_vector(load(words + i), indices, packing));
    const int bytes = (int)(count - i) * WORD_SIZE;
    if (bytes)
        v_store_part(words + i, bytes,
                     (vu8)pack_vector((vword)v_load_part(words + i, bytes), indices, packing));
}

static void pack_wide(const int32_t *keys, int64_t count, int64_t first, int index_bits,
                      int64_t *words) {
    const uint64_t kept = UINT64_MAX << index_bits;
    for (int64_t i = 0; i < count; i++)
        words[i] = (int64_t)((uint64_t)keys[i] << 32 & kept) | (first + i);
}

VEC_INLINE void unpack_lines(const word *words, layout l, int index_bits, int64_t *indices) {
    const word mask = low_bits(index_bits);
    for (int64_t line = 0; line < l.lines; line++) {
        const word *from = words + line * l.word_step;
        int64_t *to = indices + line * l.element_step, i = 0;
        for (; i + LANES <= l.count; i += LANES) {
            const vword v = load(from + i) & mask;
            if (WORD_BITS == 64) {
                v_store(to + i, (vu8)v);
            } else {
                v_store(to + i, (vu8)zip(v, splat(0), 0));
                v_store(to + i + LANES64, (vu8)zip(v, splat(0), 1));
            }
        }
        for (; i < l.count; i++)
            to[i] = from[i] & mask;
    }
}

static void unpack(const void *words, int64_t count, int index_bits, int64_t *indices) {
    unpack_lines(words, (layout){1, count}, index_bits, indices);
}
