// The suppressor's route "suppress.blocks": one launch, in which a block ranks, suppresses and
// delivers a segment, and ranks only as many candidates as it takes to reach the limit.
#pragma once

#include "engines/suppress/gpu/block_nms.cuh"
#include "engines/suppress/gpu/block_plan.cuh"
#include "engines/suppress/gpu/source.cuh"
#include "gpu/arena.cuh"
#include "gpu/arrival.cuh"

namespace gpu::nms {

template <typename Source>
struct block_driver {
    using Entry = typename Source::Entry;
    using decider = block_suppressor<typename Source::Real, typename Source::label_type>;

    static constexpr int most_parts = 32;
    // So few candidates do not repay dividing, as in YOLOv8 at a score of 0.25.
    static constexpr uint32_t undivided_most = 192;
    static constexpr int part_most = 2048; // candidates that a part stages
    // More kept boxes than this in shared memory would crowd out the blocks of other classes.
    static constexpr int shared_kept_most = 512;

    oar_nms_rule rule;
    int64_t segments, blocks;
    uint32_t most, parts = 1; // the blocks of one segment: a power of two
    block_plan<Entry> plan;
    char *spill = nullptr;      // [blocks, kept_bytes()], unless the kept are in shared memory
    Entry *finalists = nullptr; // [segments, parts * limit]: what the parts keep

    block_driver(const oar_call *call, const extents &sizes, const oar_nms_rule &by)
        : rule(by), segments(sizes.segments), most(uint32_t(sizes.most)) {
        // Labels are independent, unless a limit on the candidates ties them together.
        if (Source::divisible && sizes.labelled && sizes.most == sizes.longest)
            while (parts < most_parts && parts < sizes.labels &&
                   2 * parts * segments <= limits(call).processors)
                parts *= 2;
        if (parts > 1 && !oar_route(call, "suppress.parts", true))
            parts = 1;
        const bool stages = parts > 1 || (Source::supplies == supply::passing &&
                                          oar_route(call, "suppress.staging", true));
        // Segments may be many more than could all reach the limit, and then share the room.
        blocks = spills() ? oar_min_i64(segments, sizes.in_all / rule.limit) : segments * parts;
        const int64_t longest = parts > 1 ? oar_min_i64(sizes.longest, part_most) : sizes.longest;
        plan = {call, segments * parts, longest, sizes.most, stages, [&](int threads) {
                    return decider::shared_bytes(threads) + (spills() ? 0 : kept_bytes());
                }};
    }

    __host__ __device__ bool spills() const {
        return Source::supplies == supply::passing && rule.limit > shared_kept_most;
    }
    // The kept boxes, and then their entries.
    __host__ __device__ size_t kept_bytes() const {
        return decider::kept_bytes(rule.limit) + oar_round_up(rule.limit, 2) * sizeof(Entry);
    }

    void reserve(arena &memory) {
        memory.take(spill, spills() ? blocks * kept_bytes() : 0);
        memory.take(finalists, parts > 1 ? segments * parts * rule.limit : 0);
    }

    // For all threads: one part of a segment.
    __device__ void run(const Source &source, const kept_numbers &kept, int64_t segment,
                        uint32_t part) const {
        const uint32_t length = uint32_t(source.length(segment));
        // With very many, every part would reach the limit by itself, no sooner than one for all.
        const bool divided = Source::divisible && parts > 1 && length > undivided_most &&
                             length <= 2 * parts * blockDim.x;
        if (part > 0 && !divided)
            return;
        const auto read = [&](uint32_t i) {
            const Entry entry = source.entry(segment, int(i));
            return !divided || (uint32_t(entry) & (parts - 1)) == part ? entry : no_entry<Entry>;
        };
        int staged = -1;
        if constexpr (Source::supplies == supply::passing)
            staged = length ? plan.stage([&](auto add) { source.offer(segment, add); }) : 0;
        if (divided)
            staged = plan.stage([&](auto add) {
#pragma unroll 4
                for (uint32_t i = threadIdx.x; i < length; i += blockDim.x)
                    if (const Entry entry = read(i); entry != no_entry<Entry>)
                        add(entry);
            });

        char *memory = spills() ? spill + blockIdx.x * kept_bytes()
                                : plan.user_memory() + decider::shared_bytes(plan.threads);
        Entry *entries = reinterpret_cast<Entry *>(memory + decider::kept_bytes(rule.limit));
        decider nms(plan.user_memory(), memory, rule);
        auto ranking = plan.make_ranking();
        ranking.walk(
            staged < 0 ? length : staged, most,
            [&](uint32_t i) { return staged < 0 ? read(i) : plan.staged()[i]; },
            [&](uint32_t offered) { return nms.appetite(offered); },
            [&](uint32_t, Entry entry) {
                typename Source::item own = {};
                const bool present = entry != no_entry<Entry> && source.fetch(segment, entry, own);
                if (const int place = nms.offer(present, own); place >= 0)
                    entries[place] = entry;
            });
        __syncthreads();
        int count = nms.kept();
        if constexpr (Source::divisible)
            if (divided && (count = join_parts(source, segment, count, entries, nms)) < 0)
                return;

        if constexpr (Source::delivers) {
            source.deliver(segment, count, [&](int place) {
                return winner<typename Source::Real, Entry>{entries[place], nms.kept_box(place)};
            });
        } else {
            for (int place = int(threadIdx.x); place < max(count, int(kept.padding_end));
                 place += int(blockDim.x))
                kept.numbers[segment * rule.limit + place] =
                    place < count ? source.number(entries[place]) : -1;
            if (threadIdx.x == 0)
                kept.counts[segment] = count;
        }
    }

    // Pools what this part has kept. The last part to finish replaces its own with the best of the
    // pool, and returns their number. The others return -1.
    __device__ int join_parts(const Source &source, int64_t segment, int count, Entry *entries,
                              const decider &nms) const {
        uint32_t *pooled = source.counters(segment), *finished = pooled + 1;
        Entry *pool = finalists + segment * parts * rule.limit;
        for (int place = int(threadIdx.x); place < count; place += int(blockDim.x))
            pool[atomicAdd(pooled, 1U)] = entries[place];
        if (!arrives_last(finished, parts))
            return -1;
        const uint32_t best = plan.make_ranking().walk(
            __ldcg(pooled), uint32_t(rule.limit), [&](uint32_t i) { return pool[i]; },
            endless_appetite{},
            [&](uint32_t place, Entry entry) {
                typename Source::item own = {};
                if (entry != no_entry<Entry> && source.fetch(segment, entry, own))
                    entries[place] = entry, nms.kept_box(int(place)) = own.corners;
            });
        __syncthreads();
        return int(best);
    }
};

template <typename Source>
__global__ void __launch_bounds__(1024, 1)
    suppress_in_blocks(const __grid_constant__ Source source,
                       const __grid_constant__ block_driver<Source> driver, kept_numbers kept) {
    if constexpr (Source::supplies == supply::passing) {
        for (int64_t segment = blockIdx.x; segment < driver.segments; segment += gridDim.x) {
            driver.run(source, kept, segment, 0);
            __syncthreads();
        }
    } else {
        const uint32_t parts = Source::divisible ? driver.parts : 1;
        driver.run(source, kept, blockIdx.x / parts, blockIdx.x % parts);
    }
}

} // namespace gpu::nms
