// The choice of a route, and the kernels that serve any request. There a thread folds the same
// window of several channels, which share its geometry. A small window is its own, and is loaded a
// square at a time. A large one is shared by a team.
#include <initializer_list>

#include "engines/window/gpu/folds.cuh"
#include "gpu/team.cuh"

namespace gpu::window {
namespace {

constexpr int cache_line_bytes = 128;
constexpr int lone_pixels = 32; // the most in a sum that one thread adds plainly
// Both steps times an element's bytes. For 4 x 4 by 4, strips and bands reach 87% and 72% of a copy
// in f16, but 58% and 97% in f32.
constexpr int strip_bytes = 36;
constexpr int tall_window = 10;    // for 13 x 13 by 1, bands are 1.2 to 1.4 times as fast as strips
constexpr int short_band = 16;     // rows, which even a few threads fold soon enough
constexpr int busy_threads = 2048; // for each processor

struct job : windows<int64_t> {
    int64_t units;                           // threads or teams
    long_divisor spots, by_columns, by_rows; // spots are the units that have one output pixel
    gpu::teams teams;
};

// With `Packed` a unit has neighbouring channels of one plane, and otherwise one channel of
// neighbouring planes.
template <typename T, bool Packed>
struct unit {
    using Real = wide<T>;
    static constexpr int lanes = Packed ? 16 / sizeof(T) : 4;
    using stored = pack<T, lanes>;

    const T *x[Packed ? 1 : lanes]; // at the window's first pixel
    int64_t row, column, out_at;
    intervals<int64_t>::interval rows, columns;
    int planes; // that exist

    __device__ unit(const job &j, int64_t number) {
        const int64_t channel = take_digit(number, j.spots) * (Packed ? lanes : 1);
        column = take_digit(number, j.by_columns);
        row = take_digit(number, j.by_rows);
        const int64_t plane = number * (Packed ? 1 : lanes);
        planes = int(min(j.planes - plane, int64_t(lanes)));
        rows = j.rows.taken.at(row);
        columns = j.columns.taken.at(column);
        out_at = plane * j.out_plane + (row * j.columns.outputs + column) * j.channels + channel;
        x[0] = static_cast<const T *>(j.x) + plane * j.in_plane +
               (rows.begin * j.columns.inputs + columns.begin) * j.channels + channel;
        for (int i = 1; !Packed && i < lanes; i++) // a missing plane repeats the last
            x[i] = x[i - 1] + (i < planes ? j.in_plane : 0);
    }

    __device__ stored load(int64_t offset) const {
        stored found;
        if constexpr (Packed)
            found = *reinterpret_cast<const stored *>(x[0] + offset);
        else
            for (int i = 0; i < lanes; i++)
                found.items[i] = x[i][offset];
        return found;
    }

    template <typename Item>
    __device__ void store(const job &j, Item *out, const pack<Item, lanes> &items) const {
        if constexpr (Packed)
            *reinterpret_cast<pack<Item, lanes> *>(out + out_at) = items;
        for (int i = 0; !Packed && i < lanes; i++)
            if (i < planes)
                out[out_at + i * j.out_plane] = items.items[i];
    }

    __device__ void finish(const job &j, bool takes_max, const Real (&folds)[lanes]) const {
        const Real by = takes_max ? 1 : j.divisor_at<Real>(row, column);
        stored results;
        for (int i = 0; i < lanes; i++)
            results.items[i] = finished<T>(takes_max, folds[i], by);
        store(j, static_cast<T *>(j.out), results);
    }
};

// The loads of a square are all made before any is waited for. Its pixels outside the window are
// replaced by the nearest inside, which only a sum has to skip.
template <typename T, bool Packed, fold Fold>
__global__ void __launch_bounds__(block_threads) fold_alone(const __grid_constant__ job j) {
    using Unit = unit<T, Packed>;
    using Real = wide<T>;
    constexpr int side = 2;
    constexpr int side_down = Fold == fold::first_max ? 1 : side; // to meet the pixels in order
    if (grid_thread() >= j.units)
        return;
    const Unit own(j, grid_thread());
    const int height = int(own.rows.length), width = int(own.columns.length);
    const int64_t pitch = j.columns.inputs * j.channels;
    const int64_t first_pixel = own.rows.begin * j.columns.inputs + own.columns.begin;
    Real folds[Unit::lanes];
    pack<int32_t, Unit::lanes> pixels;
    for (int i = 0; i < Unit::lanes; i++) {
        folds[i] = Fold == fold::sum ? 0 : -INFINITY;
        pixels.items[i] = int32_t(first_pixel);
    }
#pragma unroll 1
    for (int top = 0; top < height; top += side_down) {
#pragma unroll 1
        for (int left = 0; left < width; left += side) {
            typename Unit::stored square[side_down * side];
#pragma unroll
            for (int k = 0; k < side_down * side; k++) {
                const int y = top + k / side, x = left + k % side;
                square[k] = own.load(min(y, height - 1) * pitch + min(x, width - 1) * j.channels);
            }
#pragma unroll
            for (int k = 0; k < side_down * side; k++) {
                for (int i = 0; i < Unit::lanes; i++) {
                    const Real value = widen(square[k].items[i]);
                    if (Fold == fold::sum) {
                        if (top + k / side < height && left + k % side < width)
                            folds[i] += value;
                    } else if (beats(value, folds[i])) {
                        folds[i] = value;
                        pixels.items[i] = int32_t(first_pixel + top * j.columns.inputs +
                                                  min(left + k, width - 1));
                    }
                }
            }
        }
    }
    own.finish(j, Fold != fold::sum, folds);
    if (Fold == fold::first_max && j.mask)
        own.store(j, j.mask, pixels);
}

// The members take turns over the window's pixels, in the order of memory.
template <typename T, bool Packed>
__global__ void __launch_bounds__(most_block_threads) fold_in_teams(const __grid_constant__ job j) {
    using Unit = unit<T, Packed>;
    using Real = wide<T>;
    const int64_t number = int64_t(blockIdx.x) * j.teams.in_block() + j.teams.own();
    const Unit own(j, min(number, j.units - 1));
    const int64_t width = max(own.columns.length, int64_t(1));
    const int64_t height = own.columns.length > 0 ? own.rows.length : 0;
    const int team = j.teams.size(), cycle = int(min(width, int64_t(INT32_MAX)));
    const int down = team / cycle, across = team % cycle;
    int64_t y = j.teams.member() / cycle, x = j.teams.member() % cycle;
    const Real neutral = j.takes_max ? -INFINITY : 0;
    Real folds[Unit::lanes], lost[Unit::lanes] = {};
    for (Real &fold : folds)
        fold = neutral;
#pragma unroll 1
    while (y < height) {
        typename Unit::stored loaded[batch];
#pragma unroll
        for (int k = 0; k < batch; k++) {
            if (y < height)
                loaded[k] = own.load((y * j.columns.inputs + x) * j.channels);
            else
                for (T &item : loaded[k].items)
                    item = narrow<T>(neutral);
            const bool wraps = x + across >= width;
            x += across - (wraps ? width : 0);
            y += down + wraps;
        }
        for (int i = 0; i < Unit::lanes; i++)
            fold_batch(j.takes_max, folds[i], lost[i], widen(loaded[0].items[i]),
                       widen(loaded[1].items[i]), widen(loaded[2].items[i]),
                       widen(loaded[3].items[i]));
    }
    j.teams.reduce(folds, neutral,
                   [&](Real a, Real b) { return j.takes_max ? greater(a, b) : a + b; });
    if (number < j.units && j.teams.member() == 0)
        own.finish(j, j.takes_max, folds);
}

template <typename T, bool Packed>
oar_status run_in_teams(const oar_call *call, job &j, int64_t pixels) {
    constexpr int least_share = 4, usual_share = 64; // of a window's pixels, for each member
    constexpr int load_bytes = Packed ? 16 : sizeof(T);
    const int64_t across =
        oar_min_i64(power_of_two_above(j.spots.value), cache_line_bytes / load_bytes);
    const auto wants_more = [&](int64_t team) {
        return team * across * load_bytes < cache_line_bytes || team * usual_share < pixels ||
               j.units * team < int64_t(limits(call).processors) * busy_threads;
    };
    int64_t team = 1;
    while (team * across < most_block_threads && 2 * team * least_share <= pixels &&
           wants_more(team))
        team *= 2;
    const int64_t threads = oar_max_i64(team * across, block_threads);
    j.teams = teams(across, team);
    return launch(call, fold_in_teams<T, Packed>,
                  {oar_ceil_div(j.units, threads / team), int(threads)}, j);
}

template <typename T, bool Packed>
oar_status run_units(const oar_call *call, const oar_windows &w) {
    constexpr int lanes = unit<T, Packed>::lanes;
    const int64_t spots = Packed ? w.channels / lanes : w.channels;
    job j = {windows<int64_t>(w),
             oar_ceil_div(w.planes, Packed ? 1 : lanes) * w.rows.outputs * w.columns.outputs *
                 spots,
             long_divisor(spots), long_divisor(w.columns.outputs), long_divisor(w.rows.outputs)};
    const oar_intervals &across = w.columns.taken;
    const int64_t width = oar_longest_interval(&across),
                  pixels = oar_longest_interval(&w.rows.taken) * width;
    const bool overlap = across.divisor == 1 && w.columns.outputs > 1 && 2 * across.step <= width;
    if (!w.mask && pixels > lone_pixels &&
        (!w.takes_max || pixels > INT32_MAX / 2 || oar_route(call, "window.teams", !overlap)))
        return run_in_teams<T, Packed>(call, j, pixels);
    return launch(call,
                  w.takes_max ? fold_alone<T, Packed, fold::first_max>
                              : fold_alone<T, Packed, fold::sum>,
                  {oar_ceil_div(j.units, block_threads), block_threads}, j);
}

// Whether windows<int> can hold it, and the bytes of one input plane.
bool is_short(const oar_windows &w) {
    for (const oar_window_axis &axis : {w.rows, w.columns})
        for (const oar_intervals &all : {axis.taken, axis.counted})
            if (axis.outputs * all.step + (all.end - all.begin) + all.divisor + all.most >
                INT32_MAX / 4)
                return false;
    return w.rows.inputs * w.columns.inputs * w.channels <= INT32_MAX / 4 &&
           w.planes * w.rows.outputs * w.columns.outputs * w.channels <= INT32_MAX;
}

} // namespace

oar_status run(const oar_call *call, const oar_windows *request) {
    const oar_windows &w = *request;
    if (w.dtype != OAR_F64 && is_short(w)) {
        const int64_t height = oar_longest_interval(&w.rows.taken);
        const bool is_near =
            w.columns.taken.step * w.rows.taken.step <= strip_bytes / (w.dtype == OAR_F32 ? 4 : 2);
        const bool is_tall = height > tall_window && bands_serve(w);
        if (strips_serve(w) &&
            oar_route(call, "window.strips", strips_pack(w) || (is_near && !is_tall)))
            return run_strips(call, w);
        const int64_t places = w.planes * w.rows.outputs * w.columns.inputs * w.channels;
        const bool is_busy = places >= int64_t(limits(call).processors) * busy_threads;
        if (bands_serve(w) && oar_route(call, "window.bands", is_busy || height <= short_band))
            return run_bands(call, w);
    }
    return for_float(w.dtype, [&](auto element) {
        using T = decltype(element);
        if constexpr (sizeof(T) < 8)
            if (w.channels % unit<T, true>::lanes == 0 && aligned(16, w.x, w.out, w.mask))
                return run_units<T, true>(call, w);
        return run_units<T, false>(call, w);
    });
}

} // namespace gpu::window
