// The GPU's device-wide selection and sort. Each call queues kernels on the call's stream, and
// takes workspace from it. block_select.cuh and block_sort.cuh do the same inside a kernel.
//
// The routes, among which rank.cu chooses by cost. Without any, blocks sort rows in shared memory.
// lane_select.cu  rank.lanes           a few ranks of short rows, in registers
// tree_select.cu  rank.block_select    one block gathers a row's first k
//                 rank.minima          the same, guided by minima that the whole device finds
//                 rank.one_rank        one block finds one rank, and gathers none before it
// radix_select.cu rank.radix_select    many blocks to a row, for any rank
// rank.cu         rank.sort            a selection is cut from a sort, by one of the next four
// tile_sort.cu    rank.block_sort      a row fits a block; with rank.dense_tiles
// merge.cuh       rank.merge_by_search pieces, merged in one launch
// merge_pairs.cu  rank.merge_in_pairs  pieces, merged in a launch for each doubling
// long_sort.cu    rank.radix_sort      CUB; with rank.bare_keys where no index is wanted
// rank.cu         rank.dense_copies    strided rows and outputs go through workspace
#pragma once

#include "gpu/key.cuh"
#include "engines/rank/ranking.h"

namespace gpu::rank {

// The dynamic shared memory that a block can have beside a few static variables.
inline size_t shared_budget(const oar_call *call) { return limits(call).shared_bytes - 2048; }

// The kernel of the ordering operators. `x` may have any strides.
oar_status run(const oar_call *call, const oar_ranking &ranking);

// False for rows that are too long to sort: more than 2^32 elements of 4 or 8 bytes.
bool can_rank(const oar_tensor *x, int64_t axis);

// The first `k` in the stable order of each row of a dense array [rows, length] in device memory.
// `values` and `indices` are [rows, k], and either may be NULL.
oar_status rank_dense(const oar_call *call, const void *data, oar_dtype dtype, int64_t rows,
                      int64_t length, int64_t k, bool descending, void *values, int64_t *indices);

// The input of a radix sort is in `current`, and so is its result: the two may have swapped.
template <typename T>
struct buffers {
    T *current, *spare;
};

// Stable sorts by the bits [first_bit, end_bit), through CUB. One object's sorts share their
// workspace.
class radix_sorter {
  public:
    explicit radix_sorter(const oar_call *of) : call(of) {}

    // Key is an unsigned type of up to 64 bits.
    template <typename Key>
    oar_status sort(buffers<Key> &keys, int64_t count, int first_bit, int end_bit);
    // Key has 64 bits.
    template <typename Key>
    oar_status sort(buffers<Key> &keys, buffers<uint32_t> &values, int64_t count, int first_bit,
                    int end_bit);

  private:
    template <typename Sort>
    oar_status run(Sort sort);

    const oar_call *call;
    char *scratch = nullptr;
    size_t scratch_bytes = 0;
};

} // namespace gpu::rank
