// A block's stable sort of keys of any width in shared memory.
//
// The network sorts words that hold a key's leading bits above its slot. That settles nearly all
// keys; those that share their leading bits then move a few places, in windows that threads hold
// in registers. Keys too clustered for that are sorted digit by digit, by the same network.
#pragma once

#include "engines/rank/gpu/block_collectives.cuh"
#include "engines/rank/gpu/block_network.cuh"

namespace gpu::rank {

// Each array is shared memory aligned to 16 bytes, with room for `extent` rounded up to
// network_items.
template <typename Key>
struct block_sorter {
    const Key *keys;
    uint32_t *words; // scratch
    uint16_t *order; // the result: at each rank of a row, the slot of its key within the row
    // Rows of `length` keys start `segment` apart, a power of two, and the last ends at `extent`.
    int length, segment, extent;

    // `range` holds all keys. The caller's barrier comes before, and this ends with one.
    __device__ void sort(bounds<Key> range) const {
        const int digit_bits = 32 - slot_bits(), range_bits = bit_width(range.high - range.low);
        const int dropped = max(range_bits - digit_bits, 0);
        block_sort_words(words, padded_extent(), segment, [&](int first) {
            const auto own = *reinterpret_cast<const pack<Key, network_items> *>(keys + first);
            network::items made;
#pragma unroll
            for (int i = 0; i < network_items; i++)
                made.items[i] = word_of(own.items[i] - range.low, dropped, first + i);
            return made;
        });
        if (!settle(dropped > 0))
            sort_by_digits(range.low, range_bits, digit_bits);
    }

  private:
    static constexpr int half_window = network_items / 2;
    static constexpr int most_shifts = 12; // of the windows: they cost about one more sort

    __device__ int padded_extent() const { return (extent + network_items - 1) & -network_items; }
    __device__ int slot_bits() const { return __ffs(segment) - 1; }
    __device__ int slot(uint32_t word) const { return int(word & (segment - 1)); }
    __device__ int row_start(int at) const { return at & -segment; }
    __device__ bool holds_key(int at) const { return at < extent && slot(at) < length; }
    __device__ bool same_digit(uint32_t a, uint32_t b) const { return (a ^ b) < uint32_t(segment); }

    // Padding takes the greatest digit, and its slot then keeps it behind every key.
    __device__ uint32_t word_of(Key key, int shift, int at) const {
        return (slot(at) < length ? uint32_t(key >> shift) : UINT32_MAX) << slot_bits() | slot(at);
    }

    // Whether 0 < slot(at) < length, in one comparison.
    __device__ bool follows_key(int at) const {
        return uint32_t(slot(at) - 1) < uint32_t(length - 1);
    }
    __device__ Key key_at(int at, uint32_t word) const { return keys[row_start(at) + slot(word)]; }

    // Sorts the words from `first` on by their whole keys. False if they were in order.
    __device__ bool sort_window(int first, uint32_t (&own)[network_items]) const {
        bool linked = false;
#pragma unroll
        for (int i = 1; i < network_items; i++)
            linked |= same_digit(own[i - 1], own[i]);
        if (!linked)
            return false;
        Key whole[network_items];
        bool movable[network_items];
#pragma unroll
        for (int i = 0; i < network_items; i++) {
            whole[i] = key_at(first + i, own[i]);
            movable[i] = follows_key(first + i);
        }
        const auto descends = [&](int i) { return movable[i] & (whole[i] < whole[i - 1]); };
        for (bool changed = false;; changed = true) {
            bool wrong = false;
#pragma unroll
            for (int i = 1; i < network_items; i++)
                wrong |= descends(i);
            if (!wrong)
                return changed;
#pragma unroll
            for (int turn = 0; turn < network_items - 1; turn++) { // the odd pairs, then the even
                const int i = turn < half_window ? 2 * turn + 1 : 2 * (turn - half_window) + 2;
                const bool swap = descends(i);
                swap_if(swap, whole[i - 1], whole[i]);
                swap_if(swap, own[i - 1], own[i]);
            }
        }
    }

    template <typename T>
    __device__ static void swap_if(bool swap, T &a, T &b) {
        const T first = swap ? b : a;
        b = swap ? a : b;
        a = first;
    }

    // Brings a window's `words` and `order` up to date. False if the words were in order.
    __device__ bool settle_window(int first, bool in_doubt) const {
        using half_words = pack<uint32_t, half_window>;
        using half_slots = pack<uint16_t, half_window>;
        half_words *stored = reinterpret_cast<half_words *>(words + first);
        half_words halves[] = {stored[0], stored[1]};
        uint32_t own[network_items];
#pragma unroll
        for (int i = 0; i < network_items; i++)
            own[i] = halves[i / half_window].items[i % half_window];
        const bool changed = in_doubt && sort_window(first, own);
#pragma unroll
        for (int half = 0; half < 2; half++) {
            half_slots slots;
#pragma unroll
            for (int i = 0; i < half_window; i++) {
                halves[half].items[i] = own[half * half_window + i];
                slots.items[i] = uint16_t(slot(halves[half].items[i]));
            }
            reinterpret_cast<half_slots *>(order + first)[half] = slots;
            if (changed)
                stored[half] = halves[half];
        }
        return changed;
    }

    // Sorts windows, shifting them by half each time. After the first time a window's halves are in
    // order, so only its middle needs a look. False if that does not come to an end.
    __device__ bool settle(bool in_doubt) const {
#pragma unroll 1
        for (int shift = 0; shift <= most_shifts; shift++) {
            bool changed = false;
#pragma unroll 1
            for (int first = threadIdx.x * network_items + shift % 2 * half_window;
                 first + network_items <= padded_extent();
                 first += int(blockDim.x) * network_items) {
                const int middle = first + half_window;
                if (shift == 0 ||
                    (same_digit(words[middle - 1], words[middle]) && follows_key(middle) &&
                     key_at(middle, words[middle]) < key_at(middle, words[middle - 1])))
                    changed |= settle_window(first, in_doubt);
            }
            if (!__syncthreads_or(shift == 0 ? in_doubt : changed))
                return true;
        }
        return false;
    }

    template <typename Body>
    __device__ void for_each_key(Body body) const {
#pragma unroll 1
        for (int at = threadIdx.x; at < extent; at += int(blockDim.x))
            if (slot(at) < length)
                body(at);
        __syncthreads();
    }

    // The least digit first; each pass keeps the order of the one before among equal digits.
    __device__ void sort_by_digits(Key low, int range_bits, int digit_bits) const {
        for_each_key([&](int at) { order[at] = uint16_t(slot(at)); });
        for (int shift = 0; shift < range_bits; shift += digit_bits) {
            block_sort_words(words, padded_extent(), segment, [&](int first) {
                network::items made;
#pragma unroll
                for (int i = 0; i < network_items; i++) {
                    const int at = first + i;
                    made.items[i] = word_of(
                        holds_key(at) ? keys[row_start(at) + order[at]] - low : 0, shift, at);
                }
                return made;
            });
            for_each_key([&](int at) { words[at] = order[row_start(at) + slot(words[at])]; });
            for_each_key([&](int at) { order[at] = uint16_t(words[at]); });
        }
    }
};

} // namespace gpu::rank
