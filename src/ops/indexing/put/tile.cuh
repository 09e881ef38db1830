// The steps of a put on a tile of the output. Each handles `batch` elements or updates
// that are `step` apart, and loads for all of them before it stores.
#pragma once

#include "engines/index/gpu/bounds.cuh"

#include "engines/index/gpu/stretch.cuh"
#include "slots.cuh"
#include "put.h"

namespace put {

using gpu::piece;

constexpr int block_threads = 256, most_threads = 1024;

inline bool fits_32_bits(const oar_put &p) {
    const oar_put_strides &values = p.value_strides;
    const int64_t reach = llabs(values.outer) * p.outer + llabs(values.along) * p.count +
                          llabs(values.inner) * p.inner;
    return oar_max_i64(reach, p.outer * p.inner * oar_max_i64(p.length, p.count)) < 1 << 30;
}

// The block's dynamic shared memory must hold `count` slots, rounded up to a multiple of four.
template <typename Rule>
__device__ Rule cleared_shared_slots(uint32_t count) {
    count = (count + 3) / 4 * 4;
    for (uint32_t i = threadIdx.x; i < count * Rule::slot_bytes / sizeof(piece); i += blockDim.x)
        static_cast<piece *>(port::dynamic_shared())[i] = {};
    return Rule::in(port::dynamic_shared(), count);
}

template <typename T>
__device__ T value_at(const oar_put &p, int64_t offset) {
    T value = {};
    if (p.values)
        value = reinterpret_cast<const T *>(p.values)[offset];
    else
        memcpy(&value, &p.constant, min(sizeof value, sizeof p.constant));
    return value;
}

// Whether an element may be closed once for each of its updates. In place, a sum would grow each
// time.
template <typename Rule>
__host__ __device__ bool closes_touched(const oar_put &p) {
    return !Rule::adds || p.arr != p.out;
}

template <typename Index>
struct position {
    using Offset = std::make_signed_t<Index>;
    Index outer, along, inner;

    __device__ Offset offset(const oar_put_strides &strides) const {
        return Offset(outer * Index(strides.outer) + along * Index(strides.along) +
                      inner * Index(strides.inner));
    }
};

// The positions of a box, in row-major order.
template <typename Index>
struct box {
    gpu::divisor<Index> along, inner;
    Index count;

    box() = default;
    box(int64_t outer, int64_t length, int64_t width)
        : along(oar_max_i64(length, 1)), inner(width), count(Index(outer * length * width)) {}

    __device__ position<Index> at(Index i) const {
        const Index row = inner.quotient(i), outer = along.quotient(row);
        return {outer, row - outer * along.value, i - row * inner.value};
    }
};

// The part of the box `elements` at `origin` that lies inside the output, and the updates of its
// lines.
template <typename Rule, typename Index, int Batch>
struct tile {
    using T = typename Rule::type;
    using Term = typename Rule::term;
    using Offset = typename position<Index>::Offset;
    static constexpr int batch = Batch;

    box<Index> elements, updates;
    gpu::divisor<Index> index_run;
    position<Index> origin;
    Rule rule;
    bool slot_per_row; // all of a row is assigned together

    // Those that are no element of the tile are `elements.count` or more.
    __device__ void spread(Index first, Index step, Index (&own)[batch]) const {
#pragma unroll
        for (int i = 0; i < batch; i++)
            own[i] = first + i * step;
    }

    // The elements that the updates aim at, and their terms.
    __device__ void aim(const oar_put &p, const gpu::index_guard &guard, Index first, Index step,
                        Index (&own)[batch], Term (&terms)[batch]) const {
        Offset index_at[batch];
        const auto place_by = [&](auto position_of) {
#pragma unroll
            for (int i = 0; i < batch; i++) {
                // An update that does not exist loads from the first, so that nothing branches.
                const position<Index> in = position_of(first + i * step);
                const bool exists = first + i * step < updates.count &&
                                    origin.outer + in.outer < Index(p.outer) &&
                                    origin.inner + in.inner < Index(p.inner);
                const position<Index> at = {origin.outer + in.outer, in.along,
                                            origin.inner + in.inner};
                own[i] = exists ? in.outer * elements.along.value * elements.inner.value + in.inner
                                : elements.count;
                index_at[i] =
                    exists
                        ? position<Index>{at.outer, at.along, index_run.quotient(at.inner)}.offset(
                              p.index_strides)
                        : 0;
                terms[i] = Rule::term_of(
                    p.reduce,
                    reads_values<Rule> ? value_at<T>(p, exists ? at.offset(p.value_strides) : 0)
                                       : T{},
                    int(at.along));
            }
        };
        if (updates.count == updates.along.value)
            place_by([](Index n) { return position<Index>{0, n, 0}; });
        else
            place_by([&](Index n) { return updates.at(n); });
        Index targets[batch];
        guard.load(index_at, targets);
#pragma unroll
        for (int i = 0; i < batch; i++) {
            const Index along = targets[i] - origin.along;
            own[i] = along < elements.along.value ? own[i] + along * elements.inner.value
                                                  : elements.count;
        }
    }

    // Sets the position of an element in the output, and its place there. False if it has none.
    __device__ bool locate(const oar_put &p, Index own, position<Index> &at, Index &place) const {
        const position<Index> in = elements.at(own);
        at = {origin.outer + in.outer, origin.along + in.along, origin.inner + in.inner};
        place = (at.outer * Index(p.length) + at.along) * Index(p.inner) + at.inner;
        return own < elements.count && at.outer < Index(p.outer) && at.along < Index(p.length) &&
               at.inner < Index(p.inner);
    }

    // Calls visit(element, term) for each that lies in the tile.
    template <typename Visit>
    __device__ void each(const Index (&own)[batch], const Term (&terms)[batch], Visit visit) const {
#pragma unroll
        for (int i = 0; i < batch; i++)
            if (own[i] < elements.count)
                visit(own[i], terms[i]);
    }

    template <bool Shared>
    __device__ void combine(const oar_put &p, const gpu::index_guard &guard, Index first,
                            Index step) const {
        Index own[batch];
        Term terms[batch] = {};
        aim(p, guard, first, step, own, terms);
        each(own, terms, [&](Index at, Term term) { rule.template combine<Shared>(at, term); });
    }

    // Where the output is `copied` already, elements that no update changes are left alone.
    __device__ void close(const oar_put &p, const Index (&own)[batch], bool copied) const {
        typename Rule::slot closed[batch] = {};
#pragma unroll
        for (int i = 0; i < batch; i++)
            if (own[i] < elements.count)
                closed[i] = rule.read(slot_per_row ? elements.inner.quotient(own[i]) : own[i]);
        T results[batch] = {}, selves[batch] = {};
        Index places[batch];
#pragma unroll
        for (int i = 0; i < batch; i++) {
            position<Index> at;
            // A slot that was never cleared holds anything. Indices that change can lead to one.
            Index winner = ~Index(0);
            if constexpr (!Rule::adds)
                winner = Rule::winner(closed[i]);
            if (!locate(p, own[i], at, places[i]) || (copied && closed[i] == 0))
                places[i] = ~Index(0);
            else if (!Rule::adds && winner < Index(p.count))
                results[i] = value_at<T>(
                    p, position<Index>{at.outer, winner, at.inner}.offset(p.value_strides));
            else
                results[i] = reinterpret_cast<const T *>(p.arr)[places[i]];
            if (compares<Rule> && places[i] != ~Index(0))
                selves[i] = reinterpret_cast<const T *>(p.arr)[places[i]];
        }
#pragma unroll
        for (int i = 0; i < batch; i++) {
            if (places[i] == ~Index(0))
                continue;
            if constexpr (Rule::adds)
                results[i] = rule.added_to(results[i], own[i], closed[i]);
            if constexpr (compares<Rule>)
                results[i] = p.reduce == OAR_PUT_MIN ? OAR_PUT_LESSER(selves[i], results[i])
                                                     : OAR_PUT_GREATER(selves[i], results[i]);
            reinterpret_cast<T *>(p.out)[places[i]] = results[i];
        }
    }

    // Every element, or with `touched` those that updates aim at.
    __device__ void choose(const oar_put &p, const gpu::index_guard &guard, bool touched,
                           Index first, Index step, Index (&own)[batch]) const {
        Term unused[batch];
        touched ? aim(p, guard, first, step, own, unused) : spread(first, step, own);
    }
};

} // namespace put
