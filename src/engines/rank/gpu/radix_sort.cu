// The only instances of CUB's device-wide sort, which are slow to compile.
#include "engines/rank/gpu/engine.cuh"

#include OAR_PORT_CUB(device, device_radix_sort)

namespace gpu::rank {
namespace {

template <typename T>
class cub_buffers {
    buffers<T> &ours;

  public:
    port::cub::DoubleBuffer<T> theirs;

    explicit cub_buffers(buffers<T> &given) : ours(given), theirs(given.current, given.spare) {}
    ~cub_buffers() { ours = {theirs.Current(), theirs.Alternate()}; }
};

} // namespace

template <typename Sort>
oar_status radix_sorter::run(Sort sort) {
    size_t bytes = 0;
    OAR_TRY(check(sort(nullptr, bytes), "sizing a sort"));
    if (!scratch || bytes > scratch_bytes) {
        OAR_WORKSPACE(call, scratch, bytes);
        scratch_bytes = bytes;
    }
    return check(sort(scratch, bytes), "sorting");
}

template <typename Key>
oar_status radix_sorter::sort(buffers<Key> &keys, int64_t count, int first_bit, int end_bit) {
    cub_buffers<Key> both(keys);
    return run([&](void *memory, size_t &bytes) {
        return port::cub::DeviceRadixSort::SortKeys(memory, bytes, both.theirs, count, first_bit,
                                                    end_bit, stream(call));
    });
}

template oar_status radix_sorter::sort(buffers<uint8_t> &, int64_t, int, int);
template oar_status radix_sorter::sort(buffers<uint16_t> &, int64_t, int, int);
template oar_status radix_sorter::sort(buffers<uint32_t> &, int64_t, int, int);
template oar_status radix_sorter::sort(buffers<uint64_t> &, int64_t, int, int);

template <typename Key>
oar_status radix_sorter::sort(buffers<Key> &keys, buffers<uint32_t> &values, int64_t count,
                              int first_bit, int end_bit) {
    cub_buffers<Key> both_keys(keys);
    cub_buffers<uint32_t> both_values(values);
    return run([&](void *memory, size_t &bytes) {
        return port::cub::DeviceRadixSort::SortPairs(memory, bytes, both_keys.theirs,
                                                     both_values.theirs, count, first_bit, end_bit,
                                                     stream(call));
    });
}

template oar_status radix_sorter::sort(buffers<uint64_t> &, buffers<uint32_t> &, int64_t, int, int);

} // namespace gpu::rank
