#include "engines/rank/gpu/shared_keys.cuh"

namespace gpu::rank::shared_keys {
namespace {

template <typename Bits>
__global__ void __launch_bounds__(stretch_threads) copy_shared(row_job job, parts tallied) {
    const tally<kinds> own = tallied.own();
    if (own.of[zeros] + own.of[nans] == 0)
        return;
    const tally<kinds> before = tallied.before(), all = tallied.whole_row();
    const bool descending = job.codec.flip != 0;
    count_t next[] = {all.of[before_zeros] + before.of[zeros],
                      (descending ? 0 : job.length - all.of[nans]) + before.of[nans]};
    Bits *out = static_cast<Bits *>(job.values) + job.out.start(tallied.job_row());
    tallied.sweep<Bits>(job, [&](Bits bits, int64_t, bool exists) {
#pragma unroll
        for (int kind = zeros; kind <= nans; kind++) {
            const bool found = exists && is_of_kind<Bits>(job.codec, job.codec.key(bits), kind);
            const int64_t rank = int64_t(take_place(next[kind], found));
            if (found && rank >= job.first && rank < job.last)
                out[(rank - job.first) * job.out.step] = bits;
        }
    });
}

} // namespace

oar_status restore(const oar_call *call, const row_job &job, const parts &tallied) {
    const int bytes = oar_dtype_size(job.dtype);
    return launch(call,
                  bytes == 2   ? copy_shared<uint16_t>
                  : bytes == 4 ? copy_shared<uint32_t>
                               : copy_shared<uint64_t>,
                  tallied.shape(), job, tallied);
}

} // namespace gpu::rank::shared_keys
