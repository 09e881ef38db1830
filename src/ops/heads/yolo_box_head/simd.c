#include "simd.h"

#include "simd/exp.h"
#include "simd/sigmoid.h"

VEC_INLINE void activate_vector(const char *in, char *out, int count, oar_dtype dtype, bool size) {
    if (dtype == OAR_F64) {
        const vf64 t = (vf64)(count == LANES64 ? v_load(in) : v_load_part(in, count * 8));
        const vu8 result = (vu8)(size ? v_exp_f64(t) : v_fast_sigmoid_f64(t));
        count == LANES64 ? v_store(out, result) : v_store_part(out, count * 8, result);
    } else {
        const vf32 t = v_load_as_f32(in, dtype, count);
        v_store_from_f32(out, dtype, count,
                         size ? v_exp_f32(t) : v_fast_sigmoid_f32(t, dtype != OAR_F32));
    }
}

VEC_INLINE void activate_run(const oar_map_run *run, int64_t at, int64_t end, oar_dtype dtype,
                             bool size) {
    const int lanes = dtype == OAR_F64 ? LANES64 : LANES32, width = oar_dtype_size(dtype);
    const char *in = run->inputs[0];
    char *out = run->out;
#pragma GCC unroll 2
    for (; at + lanes <= end; at += lanes)
        activate_vector(in + at * width, out + at * width, lanes, dtype, size);
    if (at < end)
        activate_vector(in + at * width, out + at * width, (int)(end - at), dtype, size);
}

VEC_INLINE void activate(const oar_map_run *run, oar_yolo_period period, oar_dtype dtype) {
    const int64_t end = run->count;
    for (int64_t at = 0, start = -(run->position % period.length); at < end;
         start += period.length) {
        const int64_t sizes = oar_min_i64(start + period.sizes_begin, end);
        const int64_t scores = oar_min_i64(start + period.sizes_end, end);
        activate_run(run, at, sizes, dtype, false);
        activate_run(run, oar_max_i64(at, sizes), scores, dtype, true);
        at = oar_max_i64(at, scores); // this anchor's scores run on into the next one's centres
    }
}

void OAR_SIMD_NAME(oar_yolo_activate)(const oar_map_run *run, const void *user) {
    const oar_yolo_period *period = user;
    switch (period->dtype) {
    case OAR_F16: activate(run, *period, OAR_F16); break;
    case OAR_BF16: activate(run, *period, OAR_BF16); break;
    case OAR_F32: activate(run, *period, OAR_F32); break;
    default: activate(run, *period, OAR_F64); break;
    }
}
