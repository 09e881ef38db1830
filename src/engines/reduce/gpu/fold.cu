// Chooses the reducer of a fold.
#include "engines/reduce/gpu/fold_reducers.cuh"

#include "engines/map/gpu/map.cuh"

namespace gpu::reduce {

oar_status run_fold(const oar_call *call, oar_reduction reduction, const oar_fold *given) {
    oar_tensor x = *reduction.x;
    reduction.x = &x;
    oar_fold fold = *given;
    oar_dtype read;
    OAR_TRY(oar_fold_prepare(call, map::convert, reduction.out->dtype, &x, &fold, &read));
    // The variance of an image is usual enough to have kernels that read its bytes.
    const bool reads_bytes =
        x.dtype == OAR_U8 && read == OAR_F32 && fold.kind == OAR_FOLD_DEVIATIONS;
    if (read != x.dtype && !reads_bytes)
        OAR_TRY(oar_fold_copy_as(call, map::convert, read, &x));
    const auto run_as = [&](auto folds, const kernels &of_elements) {
        const kernels of_states = loose_kernels_of<fold_of_states<decltype(folds)>>();
        return run(call, reduction, of_elements, &of_states, fold);
    };
    if (reads_bytes)
        return run_as(shifted_folds<float>(),
                      kernels_of<fold_of_floats<deviations_only, uint8_t>>());
    const int size = oar_element_bytes(x.dtype);
    if (x.dtype < OAR_F16 || fold.kind == OAR_FOLD_COUNT || fold.kind == OAR_FOLD_BOUND)
        return for_width(x.dtype, [&](auto bits) {
            return run_as(integer_folds(), kernels_of<fold_of_integers<decltype(bits)>>());
        });

    // Loose loads of f64 are wide enough, so it has no further kernels.
    if (fold.kind < OAR_FOLD_DEVIATIONS) {
        using folds = float_folds<float>;
        return size == 8
                   ? run_as(float_folds<double>(),
                            loose_kernels_of<fold_of_floats<float_folds<double>>>())
                   : run_as(folds(), size == 4 ? kernels_of<fold_of_floats<folds>>()
                                               : kernels_of<fold_of_floats<folds, uint16_t>>());
    }
    using folds = shifted_folds<float>;
    if (size == 8)
        return run_as(shifted_folds<double>(),
                      loose_kernels_of<fold_of_floats<shifted_folds_and_powers<double>>>());
    return run_as(folds(), fold.kind == OAR_FOLD_POWERS
                               ? loose_kernels_of<fold_of_floats<shifted_folds_and_powers<float>>>()
                           : size == 4 ? kernels_of<fold_of_floats<folds>>()
                                       : kernels_of<fold_of_floats<folds, uint16_t>>());
}

} // namespace gpu::reduce
