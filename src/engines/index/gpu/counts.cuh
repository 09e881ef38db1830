// Count vectors in device memory. A short one is checked by every block that needs it, which saves
// a launch; a long one is first checked and summed by a kernel of its own.
#pragma once

#include "gpu/kernel.cuh"

#include "gpu/created.cuh"
#include "engines/index/counts.h"

namespace gpu {

struct placement {
    bool valid;         // if not, a fault has been reported and there is no result
    int32_t used;       // rows
    int32_t image;      // of the row asked for, if that is in use
    int32_t begin, end; // the rows of the image asked for
};

struct count_vector {
    oar_counts counts;
    fault_site fault;
    // Of a long vector: each image's first row and then the rows in use, or -1 there after a fault.
    int32_t *starts;
    created_outputs<3> results; // for the kernel to mark after a fault

    oar_status prepare(const oar_call *call, const oar_counts &given);

    // By all lanes of a warp. Calls visit(image, begin, end) for each image on some lane, and
    // returns the rows in use, or -1 after a fault.
    template <typename Visit>
    __device__ int32_t scan(bool reporting, Visit visit) const {
        int64_t sum = 0;
        fault_site site = fault;
        for (int64_t first = 0; first < counts.images; first += warp_width) {
            const int64_t image = first + lane();
            const int64_t count = image < counts.images ? oar_count_at(&counts, image) : 0;
            if (const lane_mask bad = port::ballot(!oar_count_fits(&counts, count))) {
                if (reporting && lane() == first_lane(bad))
                    site.report(image, count, counts.rows);
                return -1;
            }
            const int64_t end = sum + warp_inclusive_sum(count);
            if (image < counts.images)
                visit(image, end - count, end);
            sum = port::shuffle(end, warp_width - 1);
        }
        if (oar_counts_sum_fits(&counts, sum))
            return int32_t(sum);
        site.format = counts.bad_sum;
        if (reporting && lane() == 0)
            site.report(sum, counts.rows);
        return -1;
    }

    // By all lanes of one warp of each block. `found` is in shared memory, and is ready after a
    // barrier. Pass -1 for a row or an image that is of no interest.
    __device__ void locate(int64_t row, int64_t image, placement &found) const {
        if (counts.mixed) {
            if (lane() == 0)
                found = {true, int32_t(counts.rows), 0, 0, int32_t(counts.rows)};
            return;
        }
        const auto visit = [&](int64_t each, int64_t begin, int64_t end) {
            if (row >= begin && row < end)
                found.image = int32_t(each);
            if (each == image) {
                found.begin = int32_t(begin);
                found.end = int32_t(end);
            }
        };
        const int32_t used =
            starts ? starts[counts.images] : scan(blockIdx.x == 0 && blockIdx.y == 0, visit);
        if (lane() != 0)
            return;
        found.valid = used >= 0;
        found.used = used;
        if (!starts || used < 0 || (row < 0 && image < 0))
            return;
        int64_t low = image < 0 ? 0 : image, high = image < 0 ? counts.images : image + 1;
        while (high - low > 1) {
            const int64_t middle = (low + high) / 2;
            (starts[middle] <= row ? low : high) = middle;
        }
        visit(low, starts[low], starts[low + 1]);
    }

    // By a whole block, for an image. False after a fault, with the results marked.
    __device__ bool locate_for_block(int64_t image, placement &found) const {
        if (warp() == 0)
            locate(-1, image, found);
        __syncthreads();
        if (!found.valid)
            results.mark_undefined();
        return found.valid;
    }
};

} // namespace gpu
