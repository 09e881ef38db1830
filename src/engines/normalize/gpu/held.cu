// Lines that a team holds in its registers, so that each is read once and written once.
#include "engines/normalize/gpu/normalize.cuh"
#include "engines/normalize/gpu/share.cuh"

namespace gpu::normalize {
namespace {

constexpr int usual_threads = 256, row_threads = 128;
constexpr int sector_bytes = 32, cache_line_bytes = 128;
constexpr int staged_slab_elements = 512; // a longer row has a whole warp, which reads it in order
constexpr int staged_ragged_steps = 128;  // rows of 77 are faster staged, and rows of 197 are not
constexpr int staged_packed_steps = 8;    // f32 rows of 8 are faster staged, and rows of 16 are not
constexpr int staged_tile_bytes = 16384;
constexpr int busy_threads = 512; // with fewer on each processor, larger teams finish sooner

template <typename T>
using brief_share = share<T, 1, 4>; // for lines that would leave most of a loose share unused

struct held_job : job {
    using job::job;
    // Small slabs would be read in scraps, so a block may first copy this many to shared memory.
    int staged_slabs = 0;
};

template <typename Share, typename T = typename Share::T>
__device__ void normalize_line(const held_job &j, const T *x, T *out, int64_t line, bool exists) {
    using Real = typename Share::Real;
    using math = typename Share::math;
    const teams team = Share::team_of(j);
    Share own;
    own.load(j, x, exists ? j.length : 0);
    const Real count = Real(int(j.length));
    Real centres[Share::lines], drifts[Share::lines], spreads[Share::lines];
    own.find_centres(j.kind, centres);
    if (oar_norm_is_softmax(j.kind)) {
        team.reduce(centres, math::first_centre(j.kind),
                    [](Real a, Real b) { return greater(a, b); });
    } else if (j.kind == OAR_NORM_STANDARD) {
        team.sum(centres);
        for (Real &centre : centres)
            centre = Share::math::ratio(centre, count);
    }
    own.centre_on(j.kind, centres, drifts, spreads);
    team.sum(spreads);
    if (j.kind == OAR_NORM_STANDARD)
        team.sum(drifts);

    typename Share::norm norms[Share::lines];
    for (int i = 0; i < Share::lines; i++)
        norms[i] =
            math::norm_of(j.kind, {count, centres[i], drifts[i], spreads[i]}, Real(j.epsilon));
    if (j.scales && exists && team.member() == 0)
        static_cast<Real *>(j.scales)[line] = norms[0].scale;
    own.store(j, out, norms, j.is_affine(), j.first_channel(line), 0);
}

// Both sides are aligned to 16 bytes.
template <typename T>
__device__ void copy_tile(const T *from, T *to, int count) {
    using unit = pack<uint32_t, 4>;
    constexpr int batch = 4, unit_count = 16 / sizeof(T);
    const int units = count / unit_count, threads = int(blockDim.x);
#pragma unroll 1
    for (int first = int(threadIdx.x); first < units; first += batch * threads) {
        unit moving[batch] = {};
#pragma unroll
        for (int k = 0; k < batch; k++)
            if (first + k * threads < units)
                moving[k] = reinterpret_cast<const unit *>(from)[first + k * threads];
#pragma unroll
        for (int k = 0; k < batch; k++)
            if (first + k * threads < units)
                reinterpret_cast<unit *>(to)[first + k * threads] = moving[k];
    }
    const int last = units * unit_count + int(threadIdx.x);
    if (last < count)
        to[last] = from[last];
}

template <typename Share>
__global__ void __launch_bounds__(most_block_threads, 1)
    normalize_held(const __grid_constant__ held_job j) {
    using T = typename Share::T;
    const int64_t line = (int64_t(blockIdx.x) * j.teams.in_block() + j.teams.own()) * Share::lines;
    const int64_t start = j.start_of<Share>(line);
    normalize_line<Share>(j, static_cast<const T *>(j.x) + start, static_cast<T *>(j.out) + start,
                          line, line < j.lines);
}

template <typename Share>
__global__ void __launch_bounds__(usual_threads, 4)
    normalize_staged(const __grid_constant__ held_job j) {
    using T = typename Share::T;
    T *tile = static_cast<T *>(port::dynamic_shared());
    const int length = int(j.length), width = int(j.width);
    const int64_t first = int64_t(blockIdx.x) * (j.staged_slabs * width);
    const int lines = int(min(j.lines - first, int64_t(j.staged_slabs) * width));
    copy_tile(static_cast<const T *>(j.x) + first * length, tile, lines * length);
    __syncthreads();
#pragma unroll 1
    for (int done = 0; done < lines; done += j.teams.in_block()) {
        const int line = done + j.teams.own();
        T *own = tile + (width == 1 ? line * length : line / width * (length - 1) * width + line);
        normalize_line<Share>(j, own, own, first + line, line < lines);
    }
    __syncthreads();
    copy_tile(tile, static_cast<T *>(j.out) + first * length, lines * length);
}

template <typename Share>
oar_status run_staged(const oar_call *call, const oar_normalization &n, held_job j) {
    constexpr int size = sizeof(typename Share::T);
    const int64_t team = least_team<Share>(n), at_once = usual_threads / team;
    const int64_t rounds = oar_max_i64(staged_tile_bytes / (at_once * n.length * size), 1);
    j.teams = teams(1, team);
    j.staged_slabs = int(oar_round_up(oar_ceil_div(rounds * at_once, n.width), 16 / size));
    return launch(call, normalize_staged<Share>,
                  {oar_ceil_div(n.slabs, j.staged_slabs), usual_threads,
                   size_t(j.staged_slabs * n.length * n.width * size)},
                  j);
}

template <typename Share>
oar_status run_direct(const oar_call *call, const oar_normalization &n, held_job j) {
    constexpr int size = sizeof(typename Share::T);
    const int64_t units = j.lines / Share::lines;
    int64_t team = least_team<Share>(n), across = threads_across<Share>(n, cache_line_bytes);
    if (team * across > most_block_threads)
        across = threads_across<Share>(n, cache_line_bytes / 2);
    if (team * across > most_block_threads)
        return run_streamed(call, n);
    const auto wants_more = [&] {
        const bool reads_scraps = n.width == 1 && team * Share::pack_steps * size < sector_bytes;
        return reads_scraps || units * team < int64_t(limits(call).processors) * busy_threads;
    };
    while (!Share::is_alone && team * across < most_block_threads &&
           2 * team * Share::pack_steps <= n.length && wants_more())
        team *= 2;
    const int64_t threads = oar_max_i64(team * across, n.width == 1 ? row_threads : usual_threads);
    j.teams = teams(n.width == 1 ? 1 : threads / team, team);
    return launch(call, normalize_held<Share>, {oar_ceil_div(units, threads / team), int(threads)},
                  j);
}

template <typename Share>
oar_status run_held(const oar_call *call, const oar_normalization &n) {
    using T = typename Share::T;
    held_job j(n);
    if constexpr (sizeof(T) < 8) {
        const bool brief = n.length <= brief_share<T>::steps;
        const int64_t run_bytes = (n.width > 1 ? n.width : n.length) * int64_t(sizeof(T));
        const int staged_steps =
            n.length % Share::pack_steps ? staged_ragged_steps : staged_packed_steps;
        const bool in_scraps =
            run_bytes < sector_bytes ||
            (n.width == 1 && (Share::pack_steps == 1 || n.length <= staged_steps));
        if (n.length * n.width <= staged_slab_elements && aligned(16, n.x, n.out) &&
            oar_route(call, "normalize.stage", in_scraps))
            return brief ? run_staged<brief_share<T>>(call, n, j)
                         : run_staged<loose_share<T>>(call, n, j);
        if (brief && std::is_same_v<Share, loose_share<T>>)
            return run_direct<brief_share<T>>(call, n, j);
    }
    return run_direct<Share>(call, n, j);
}

} // namespace

oar_status run(const oar_call *call, const oar_normalization &n) {
    if (oar_norm_has_channel_columns(&n) ||
        (n.length > staged_slab_elements && !oar_route(call, "normalize.hold", true)))
        return run_streamed(call, n);
    return for_share(n, [&](auto share) { return run_held<decltype(share)>(call, n); });
}

} // namespace gpu::normalize
