// What an operator tells the suppressor (suppressor.cuh): where its candidates, boxes and results
// are. Each segment is an NMS of its own, such as an image or an image's class.
//
// A source derives from `source`, travels to kernels by value, and has these device members:
//
//     int length(segment)                  the number of elements to look at
//     Entry entry(segment, i)              distinct, and the least is the best (see gpu/key.cuh)
//     bool fetch(segment, entry, item &)   the box and label; false drops the candidate
//
// Its results go one of two ways:
//
//     int32_t number(entry)                is written to suppressor::kept for each kept box, or
//     void deliver(segment, count, winner) is called by all threads of one block, if `delivers`.
//                                          winner(place) gives a kept entry and its box.
#pragma once

#include "engines/suppress/gpu/clash.cuh"
#include "gpu/key.cuh"

namespace gpu::nms {

// Which of a segment's elements are candidates.
enum class supply {
    // Every one, and each segment has `longest`. The source also has the host member
    // order(call, int64_t *&numbers), which ranks the `most` best of each through the rank engine,
    // or sets `numbers` to NULL if they are in order. An entry's low bits are its number.
    all,
    // Those that pass a test, usually few; the others' entry is no_entry. The source also has
    // offer(segment, add), as for block_plan::stage.
    passing,
    // Every one, but an earlier kernel has listed them, and usually far fewer than `longest`.
    listed,
};

template <typename RealType, typename EntryType, supply Supply, typename Label = int32_t>
struct source {
    using Real = RealType;
    using Entry = EntryType;
    using label_type = Label;
    using item = candidate<Real, Label>;
    static constexpr supply supplies = Supply;

    // A source may hide these with its own.
    static constexpr bool delivers = false;
    static constexpr bool allows_blocks = true; // false spares a kernel that would seldom run
    // Blocks may divide a segment's labels among them, which are an entry's low bits. The source
    // also has counters(segment): two words that are zero.
    static constexpr bool divisible = false;
};

// The sizes that the host knows.
struct extents {
    int64_t segments;
    int64_t longest; // no segment has more elements
    int64_t most;    // only so many of the best take part: from the rule's limit to `longest`
    bool labelled;   // whether `fetch` gives labels
    int64_t labels;  // of a divisible source
    int64_t in_all;  // for supply::passing: all segments together keep no more
};

template <typename Real, typename Entry>
struct winner {
    Entry entry;
    box<Real> corners;
};

struct kept_numbers {
    int32_t *counts;     // [segments]
    int64_t *numbers;    // [segments, limit], best first
    int64_t padding_end; // each segment's later numbers are -1 up to here
};

} // namespace gpu::nms
