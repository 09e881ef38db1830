// Before AVX-512 only floats have a minimum of 64-bit lanes. Positive ones order as their bits do.
#define WORD_BITS 64
#define WORDS_ARE_DOUBLES
#include "engines/rank/cpu/cheap_networks.h"
#include "engines/rank/cpu/leaf_tmpl.h"

#if VEC_BYTES < 64
void OAR_SIMD_NAME(oar_sort_as_doubles)(int64_t *words, int64_t count, int64_t least) {
    const uint64_t least_normal = UINT64_C(1) << 52;
    const word offset = (word)(least_normal - (uint64_t)least);
    WITH_COUNT(count, sort_in_vectors, words, count, offset,
               (word)(least_normal + OAR_DOUBLES_RANGE));
}
#endif
