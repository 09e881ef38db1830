#include "simd.h"

#include "simd/vec.h"

typedef float half_vf32 __attribute__((vector_size(VEC_BYTES / 2)));

// Dtypes of 4 and 8 bytes go by vectors. Narrower ones have too few values for a long series.
void OAR_SIMD_NAME(oar_write_series)(void *series, int64_t i, int64_t end, int32_t worker) {
    const oar_series s = *(const oar_series *)series;
    const int size = oar_dtype_size(s.dtype);
    char *out = s.out;
    if (s.dtype >= OAR_F32) {
        const vf64 lanes = __builtin_convertvector(v_iota_i64(), vf64);
        for (; i + LANES64 <= end; i += LANES64) {
            const vf64 values = s.real_start + ((double)i + lanes) * s.real_step;
            const half_vf32 rounded = __builtin_convertvector(values, half_vf32);
            if (size == 8)
                v_store(out + i * 8, (vu8)values);
            else
                memcpy(out + i * 4, &rounded, sizeof rounded);
        }
    } else if (size == 8) {
        vu64 values = s.start + (vu64)(v_iota_i64() + i) * s.step;
        for (; i + LANES64 <= end; i += LANES64, values += LANES64 * s.step)
            v_store(out + i * 8, (vu8)values);
    } else if (size == 4) {
        vu32 values = (uint32_t)s.start + ((vu32)v_iota_i32() + (uint32_t)i) * (uint32_t)s.step;
        for (; i + LANES32 <= end; i += LANES32, values += (uint32_t)(LANES32 * s.step))
            v_store(out + i * 4, (vu8)values);
    }
    for (; i < end; i++) {
        const int64_t integer = (int64_t)(s.start + (uint64_t)i * s.step);
        if (s.dtype >= OAR_F16)
            oar_store_f64(out, s.dtype, i, s.real_start + (double)i * s.real_step);
        else if (size == 8)
            memcpy(out + i * 8, &integer, 8);
        else
            oar_store_f64(out, s.dtype, i, (double)integer);
    }
}
