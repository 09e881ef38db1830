// Lines that are read twice, a stretch at a time. The second reading runs backwards, to meet what
// the cache still has. Where lines are too few to fill the device, or are pooled, there are three
// launches: to summarise their parts, to settle their norms, and to map.
#include "engines/normalize/gpu/share.cuh"
#include "gpu/arena.cuh"

namespace gpu::normalize {
namespace {

constexpr int part_threads = 256, line_threads = 512, cache_line_bytes = 128;
constexpr int most_stretches = 64; // of a part: a thread merges them one after another
constexpr int blocks_per_processor = 8;

enum class stage { whole, summarize, map };

struct streamed_job : job {
    using job::job;
    stage doing = stage::whole;
    int64_t parts = 1, part_steps = 0, pool = 1;
    bool weighs_steps = false; // otherwise each line is a channel, whose norm has its weight
    void *summaries = nullptr, *norms = nullptr; // [lines, parts] and [lines]
};

// Merges the members' summaries, which have `count` values between them.
template <typename Real, int Lines, typename Summary>
__device__ void merge_team(oar_norm_kind kind, teams team, Summary (&own)[Lines], Real count) {
    using math = formulas<Real>;
    Real centres[Lines], drifts[Lines], spreads[Lines];
    const bool is_softmax = oar_norm_is_softmax(kind);
    for (int i = 0; i < Lines; i++)
        centres[i] = is_softmax ? own[i].centre : own[i].centre * (own[i].count / count);
    team.reduce(centres, math::first_centre(kind),
                [=](Real a, Real b) { return is_softmax ? greater(a, b) : a + b; });
    for (int i = 0; i < Lines; i++) {
        const Summary moved = math::recentred(kind, own[i], centres[i]);
        drifts[i] = moved.drift;
        spreads[i] = moved.spread;
    }
    team.sum(drifts);
    team.sum(spreads);
    for (int i = 0; i < Lines; i++)
        own[i] = {count, centres[i], drifts[i], spreads[i]};
}

template <typename Share>
__device__ void summarize(const streamed_job &j, const typename Share::T *x, int64_t steps,
                          typename Share::summary (&summaries)[Share::lines]) {
    using Real = typename Share::Real;
    const bool is_softmax = oar_norm_is_softmax(j.kind);
    for (auto &summary : summaries)
        summary = {0, Share::math::first_centre(j.kind), 0, 0};
#pragma unroll 1
    for (int64_t step = 0; step < steps; step += j.teams.size() * Share::steps) {
        Share own;
        own.load(j, x + step * j.width, steps - step);
        Real centres[Share::lines], drifts[Share::lines], spreads[Share::lines];
        own.find_centres(j.kind, centres);
        for (int i = 0; i < Share::lines; i++)
            centres[i] = is_softmax ? greater(centres[i], summaries[i].centre)
                                    : Share::math::ratio(centres[i], greater(own.count(), Real(1)));
        own.centre_on(j.kind, centres, drifts, spreads);
        for (int i = 0; i < Share::lines; i++) {
            auto &all = summaries[i];
            if (is_softmax) // a merge would take two exact exps, as long as 8 elements take
                all = {0, centres[i], 0,
                       fused(all.spread, quick_exp(all.centre - centres[i]), spreads[i])};
            else
                all = Share::math::merged(OAR_NORM_STANDARD, all,
                                          {own.count(), centres[i], drifts[i], spreads[i]});
        }
    }
    merge_team(j.kind, j.teams, summaries, Real(steps));
}

// Other shares than those of packed rows would spill with more threads.
template <typename Share>
__global__ void __launch_bounds__(Share::has_edges ? most_block_threads : 3 * part_threads, 1)
    normalize_streamed(const __grid_constant__ streamed_job j) {
    using T = typename Share::T;
    using Real = typename Share::Real;
    const bool backwards = j.doing == stage::map;
    const int64_t block = backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x;
    const int64_t part = backwards ? gridDim.y - 1 - blockIdx.y : blockIdx.y;
    const int64_t line = (block * j.teams.in_block() + j.teams.own()) * Share::lines;
    const int64_t first_step = part * j.part_steps,
                  start = j.start_of<Share>(line) + first_step * j.width;
    const int64_t steps = line < j.lines ? min(j.part_steps, j.length - first_step) : 0;
    const T *x = static_cast<const T *>(j.x) + start;
    const bool leads = steps > 0 && j.teams.member() == 0;

    typename Share::norm norms[Share::lines];
    if (j.doing == stage::map) {
        for (int i = 0; i < Share::lines; i++)
            norms[i] =
                static_cast<const typename Share::norm *>(j.norms)[min(line + i, j.lines - 1)];
    } else {
        typename Share::summary summaries[Share::lines];
        summarize<Share>(j, x, steps, summaries);
        if (j.doing == stage::summarize) {
            for (int i = 0; leads && i < Share::lines; i++)
                static_cast<typename Share::summary *>(j.summaries)[(line + i) * j.parts + part] =
                    summaries[i];
            return;
        }
        for (int i = 0; i < Share::lines; i++)
            norms[i] = Share::math::norm_of(j.kind, summaries[i], Real(j.epsilon));
    }
    if (j.scales && leads && part == 0)
        static_cast<Real *>(j.scales)[line] = norms[0].scale;

    const int stretch = j.teams.size() * Share::steps; // a power of two
    const int64_t channel = j.weighs_steps ? j.first_channel(line) + first_step : 0;
#pragma unroll 1
    for (int64_t step = (steps - 1) & -stretch; step >= 0; step -= stretch) {
        Share own;
        own.load(j, x + step * j.width, steps - step);
        Real centres[Share::lines], drifts[Share::lines], spreads[Share::lines];
        for (int i = 0; i < Share::lines; i++)
            centres[i] = norms[i].centre;
        own.centre_on(j.kind, centres, drifts, spreads);
        own.store(j, static_cast<T *>(j.out) + start + step * j.width, norms, j.weighs_steps,
                  channel, int(step));
    }
}

// A team merges the summaries of one pool, and gives each of its lines a norm.
template <typename T>
__global__ void settle_norms(const __grid_constant__ streamed_job j, teams team) {
    using Real = wide<T>;
    using math = formulas<Real>;
    const int64_t first = (int64_t(blockIdx.x) * team.in_block() + team.own()) * j.pool;
    const int64_t lines = first < j.lines ? j.pool : 0;
    const auto *summaries =
        static_cast<const typename math::summary *>(j.summaries) + first * j.parts;
    typename math::summary all[1] = {{0, math::first_centre(j.kind), 0, 0}};
#pragma unroll 1
    for (int64_t i = team.member(); i < lines * j.parts; i += team.size())
        all[0] = math::merged(j.kind, all[0], summaries[i]);
    merge_team(j.kind, team, all, Real(j.pool * j.length));
    const auto pooled = math::norm_of(j.kind, all[0], Real(j.epsilon));
#pragma unroll 1
    for (int64_t line = first + team.member(); line < first + lines; line += team.size()) {
        static_cast<typename math::norm *>(j.norms)[line] =
            j.is_affine() && !j.weighs_steps ? weighed<T>(j, j.first_channel(line), pooled)
                                             : pooled;
    }
}

template <typename Share>
oar_status run_in_parts(const oar_call *call, const oar_normalization &n) {
    streamed_job j(n);
    j.pool = n.pool;
    j.weighs_steps = oar_affine_is_given(&n.affine) && n.width == 1 && n.affine.run == 1;
    const int64_t across = threads_across<Share>(n, cache_line_bytes);
    const int64_t team = oar_min_i64(least_team<Share>(n), part_threads / across);
    const int64_t stretches = oar_ceil_div(j.length, team * Share::steps);
    const int64_t blocks = oar_ceil_div(j.lines / Share::lines, part_threads / team);
    const int64_t wanted =
        oar_ceil_div(int64_t(limits(call).processors) * blocks_per_processor, blocks);
    const int64_t in_part = oar_min_i64(oar_max_i64(stretches / wanted, 1), most_stretches);
    j.teams = teams(j.width == 1 ? 1 : part_threads / team, team);
    j.part_steps = oar_max_i64(in_part, oar_ceil_div(stretches, max_rows)) * team * Share::steps;
    j.parts = oar_ceil_div(j.length, j.part_steps);
    typename Share::summary *summaries = nullptr;
    typename Share::norm *norms = nullptr;
    OAR_TRY(arena::divide(call, [&](arena &memory) {
        memory.take(summaries, j.lines * j.parts);
        memory.take(norms, j.lines);
    }));
    j.summaries = summaries;
    j.norms = norms;

    const grid shape = {blocks, part_threads, 0, j.parts};
    const int64_t settlers = oar_min_i64(power_of_two_above(j.pool * j.parts), part_threads);
    j.doing = stage::summarize;
    OAR_TRY(launch(call, normalize_streamed<Share>, shape, j));
    OAR_TRY(launch(call, settle_norms<typename Share::T>,
                   {oar_ceil_div(j.lines / j.pool, part_threads / settlers), part_threads}, j,
                   teams(1, settlers)));
    j.doing = stage::map;
    return launch(call, normalize_streamed<Share>, shape, j);
}

// A group's channels become lines, which are pooled.
oar_normalization by_channel(oar_normalization n) {
    if (n.affine.run > 1 && oar_affine_is_given(&n.affine)) {
        n.pool = n.length / n.affine.run;
        n.slabs *= n.pool;
        n.length = n.affine.run;
    }
    return n;
}

template <typename Share>
oar_status run_with(const oar_call *call, const oar_normalization &n) {
    streamed_job j(n);
    const int64_t across = threads_across<Share>(n, cache_line_bytes);
    // With one block on a processor, the cache keeps more of f32 rows of 50,257: they gain 14%.
    const int threads =
        Share::has_edges && sizeof(typename Share::T) == 4 ? most_block_threads : line_threads;
    const int64_t team = threads / across, blocks = oar_ceil_div(j.lines / Share::lines, across);
    if (oar_norm_has_channel_columns(&n) || n.length < team ||
        n.length > most_stretches * team * Share::steps ||
        !oar_route(call, "normalize.one_launch", 3 * blocks >= limits(call).processors))
        return run_in_parts<Share>(call, by_channel(n));
    j.weighs_steps = oar_affine_is_given(&n.affine);
    j.teams = teams(across, team);
    j.part_steps = n.length;
    return launch(call, normalize_streamed<Share>, {blocks, threads}, j);
}

} // namespace

oar_status run_streamed(const oar_call *call, const oar_normalization &n) {
    return for_share(n, [&](auto share) { return run_with<decltype(share)>(call, n); });
}

} // namespace gpu::normalize
