// The CUB algorithms that the kit's kernels use, written plainly. A port needs these and no others.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "language.h"
#include "runtime.h"

namespace sim::cub {

enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_WARP_SCANS };

// As in CUB, storage may be used again only after a barrier of the caller's.
template <typename T, int Threads, BlockScanAlgorithm = BLOCK_SCAN_RAKING>
struct BlockScan {
    struct TempStorage {
        T sums[Threads];
    };
    TempStorage &storage;
    explicit BlockScan(TempStorage &storage) : storage(storage) {}

    // By doubling, so that float sums are as accurate as CUB's. `total` leaves out `initial`.
    template <typename Combine>
    void ExclusiveScan(T input, T &output, T initial, Combine combine, T &total) {
        storage.sums[threadIdx.x] = input;
        __syncthreads();
        for (int distance = 1; threadIdx.x == 0 && distance < Threads; distance *= 2)
            for (int t = Threads - 1; t >= distance; t--)
                storage.sums[t] = combine(storage.sums[t - distance], storage.sums[t]);
        __syncthreads();
        output = threadIdx.x ? combine(initial, storage.sums[threadIdx.x - 1]) : initial;
        total = storage.sums[Threads - 1];
    }

    void ExclusiveSum(T input, T &output, T &total) {
        ExclusiveScan(
            input, output, T(), [](T a, T b) { return T(a + b); }, total);
    }

    void ExclusiveSum(T input, T &output) {
        T total;
        ExclusiveSum(input, output, total);
    }
};

template <typename T>
struct DoubleBuffer {
    T *d_buffers[2];
    int selector = 0;
    DoubleBuffer(T *current, T *alternate) : d_buffers{current, alternate} {}
    T *Current() { return d_buffers[selector]; }
    T *Alternate() { return d_buffers[selector ^ 1]; }
};

// For unsigned keys. As in CUB, the result may end in either buffer, and the other is spoilt.
struct DeviceRadixSort {
    template <typename Key, typename Value>
    static simError_t SortPairs(void *scratch, size_t &bytes, DoubleBuffer<Key> &keys,
                                DoubleBuffer<Value> &values, int64_t count, int begin_bit,
                                int end_bit, simStream_t) {
        if (!scratch)
            return simAnswer(&bytes, size_t(1 + count / 8));
        memset(scratch, 0xA5, bytes);
        for (int bit = begin_bit; bit < end_bit; bit += 8) {
            const Key mask = Key((1 << std::min(8, end_bit - bit)) - 1);
            int64_t next[257] = {};
            for (int64_t i = 0; i < count; i++)
                next[(keys.Current()[i] >> bit & mask) + 1]++;
            std::partial_sum(next, next + 257, next);
            for (int64_t i = 0; i < count; i++) {
                const int64_t to = next[keys.Current()[i] >> bit & mask]++;
                keys.Alternate()[to] = keys.Current()[i];
                if (values.Current())
                    values.Alternate()[to] = values.Current()[i];
            }
            keys.selector ^= 1;
            values.selector ^= 1;
        }
        return simSuccess;
    }

    template <typename Key>
    static simError_t SortKeys(void *scratch, size_t &bytes, DoubleBuffer<Key> &keys, int64_t count,
                               int begin_bit, int end_bit, simStream_t stream) {
        DoubleBuffer<char> none(nullptr, nullptr);
        return SortPairs(scratch, bytes, keys, none, count, begin_bit, end_bit, stream);
    }
};

} // namespace sim::cub
