#include "deal.h"

#include "engines/index/cpu/bounds.h"

// A counting sort. Its second pass reads the first one's copy, as the indices may have changed.
oar_status oar_put_deal(const oar_call *call, const oar_index_list *indices, int band_bits,
                        oar_put_dealt *dealt) {
    const oar_index_list list = *indices;
    const int64_t bands = oar_ceil_div(list.extent, INT64_C(1) << band_bits);
    int32_t *copy;
    OAR_WORKSPACE(call, copy, 3 * list.count + bands + 2);
    int32_t *rows = copy + list.count, *numbers = rows + list.count, *starts = numbers + list.count;
    memset(starts, 0, (size_t)(bands + 2) * sizeof *starts);
    for (int64_t i = 0; i < list.count; i++) {
        const uint64_t row = oar_wrap_index(oar_load_index(list.data, list.dtype, i), list.extent);
        if (row >= (uint64_t)list.extent)
            return oar_cpu_refuse_indices(call, indices);
        copy[i] = (int32_t)row;
        starts[(row >> band_bits) + 2]++;
    }
    for (int64_t band = 0; band < bands; band++)
        starts[band + 2] += starts[band + 1];
    // Filling a band moves its start on to that of the next, which is where it belongs.
    for (int32_t i = 0; i < list.count; i++) {
        const int32_t row = copy[i], at = starts[(row >> band_bits) + 1]++;
        rows[at] = row, numbers[at] = i;
    }
    *dealt = (oar_put_dealt){rows, numbers, starts};
    return OAR_OK;
}
