// The choice of a route, and the kernels that serve any request. There a thread folds the same
// window of several channels, which share its geometry. A small window is its own, and is loaded a
// square at a time. A large one is shared by a team.
#include "engines/window/gpu/folds.cuh"
#include "gpu/team.cuh"

namespace gpu::window {
namespace {

constexpr int cache_line_bytes = 128;
constexpr int lone_pixels = 32;    // the most in a sum that one thread adds plainly
constexpr int busy_threads = 2048; // for each processor

struct job : oar_windows {
    int64_t units, spots; // threads or teams, and those of them that have one output pixel
    gpu::divisor<uint32_t> by_spots, by_columns, by_rows; // unless the units are too many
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
    oar_interval rows, columns;
    int planes; // that exist

    __device__ unit(const job &j, int64_t number) {
        const auto take = [&](int64_t extent, divisor<uint32_t> by) {
            const int64_t above =
                j.units <= INT32_MAX ? by.quotient(uint32_t(number)) : number / extent;
            const int64_t own = number - above * extent;
            number = above;
            return own;
        };
        const int64_t channel = take(j.spots, j.by_spots) * (Packed ? lanes : 1);
        column = take(j.columns.outputs, j.by_columns);
        row = take(j.rows.outputs, j.by_rows);
        const int64_t plane = number * (Packed ? 1 : lanes);
        planes = int(min(j.planes - plane, int64_t(lanes)));
        rows = oar_interval_at(&j.rows.taken, row);
        columns = oar_interval_at(&j.columns.taken, column);
        out_at =
            ((plane * j.rows.outputs + row) * j.columns.outputs + column) * j.channels + channel;
        x[0] =
            static_cast<const T *>(j.x) + channel +
            ((plane * j.rows.inputs + rows.begin) * j.columns.inputs + columns.begin) * j.channels;
        for (int i = 1; !Packed && i < lanes; i++) // a missing plane repeats the last
            x[i] = x[i - 1] + (i < planes ? j.rows.inputs * j.columns.inputs * j.channels : 0);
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
                out[out_at + i * (j.rows.outputs * j.columns.outputs * j.channels)] =
                    items.items[i];
    }

    __device__ void finish(const job &j, bool takes_max, const Real (&folds)[lanes]) const {
        const Real by = j.divisor != 0 ? Real(j.divisor)
                                       : Real(oar_interval_length(&j.rows.counted, row)) *
                                             Real(oar_interval_length(&j.columns.counted, column));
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
    const int height = int(own.rows.end - own.rows.begin),
              width = int(own.columns.end - own.columns.begin);
    const int64_t pitch = j.columns.inputs * j.channels;
    const int first_pixel = int(own.rows.begin * j.columns.inputs + own.columns.begin);
    Real folds[Unit::lanes];
    pack<int32_t, Unit::lanes> pixels;
    for (int i = 0; i < Unit::lanes; i++) {
        folds[i] = Fold == fold::sum ? 0 : -INFINITY;
        pixels.items[i] = first_pixel;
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
                    } else if (Fold == fold::max) {
                        folds[i] = greater(folds[i], value);
                    } else if (beats(value, folds[i])) {
                        folds[i] = value;
                        pixels.items[i] =
                            first_pixel + top * int(j.columns.inputs) + min(left + k, width - 1);
                    }
                }
            }
        }
    }
    own.finish(j, Fold != fold::sum, folds);
    if (Fold == fold::first_max)
        own.store(j, j.mask, pixels);
}

// The members take turns over the window's pixels, in the order of memory.
template <typename T, bool Packed>
__global__ void __launch_bounds__(most_block_threads) fold_in_teams(const __grid_constant__ job j) {
    using Unit = unit<T, Packed>;
    using Real = wide<T>;
    const int64_t number = int64_t(blockIdx.x) * j.teams.in_block() + j.teams.own();
    const Unit own(j, min(number, j.units - 1));
    const int64_t width = max(own.columns.end - own.columns.begin, int64_t(1));
    const int64_t height = own.columns.end > own.columns.begin ? own.rows.end - own.rows.begin : 0;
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
    const int64_t across = oar_min_i64(power_of_two_above(j.spots), cache_line_bytes / load_bytes);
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
oar_status run_units(const oar_call *call, job j) {
    constexpr int lanes = unit<T, Packed>::lanes;
    j.spots = Packed ? j.channels / lanes : j.channels;
    j.units =
        oar_ceil_div(j.planes, Packed ? 1 : lanes) * j.rows.outputs * j.columns.outputs * j.spots;
    if (j.units <= INT32_MAX) {
        j.by_spots = divisor<uint32_t>(j.spots);
        j.by_columns = divisor<uint32_t>(j.columns.outputs);
        j.by_rows = divisor<uint32_t>(j.rows.outputs);
    }
    const int64_t height = oar_longest_interval(&j.rows.taken),
                  width = oar_longest_interval(&j.columns.taken);
    const grid shape = {oar_ceil_div(j.units, block_threads), block_threads};
    if (j.mask)
        return launch(call, fold_alone<T, Packed, fold::first_max>, shape, j);
    const bool overlap =
        j.columns.taken.divisor == 1 && j.columns.outputs > 1 && 2 * j.columns.taken.step <= width;
    if (height * width > lone_pixels && (!j.takes_max || height * width > INT32_MAX / 2 ||
                                         oar_route(call, "window.teams", !overlap)))
        return run_in_teams<T, Packed>(call, j, height * width);
    return launch(call,
                  j.takes_max ? fold_alone<T, Packed, fold::max> : fold_alone<T, Packed, fold::sum>,
                  shape, j);
}

} // namespace

oar_status run(const oar_call *call, const oar_windows *request) {
    const job j = {*request};
    if (short_windows::fits(j)) {
        const int64_t height = oar_longest_interval(&j.rows.taken);
        const bool is_large = j.columns.taken.step * j.rows.taken.step > 16;
        if (strips_serve(j) && oar_route(call, "window.strips", !is_large))
            return run_strips(call, j);
        const int64_t places = j.planes * j.rows.outputs * j.columns.inputs * j.channels;
        const bool is_busy = places >= int64_t(limits(call).processors) * busy_threads;
        if (bands_serve(j) && oar_route(call, "window.bands", is_busy || height <= 16))
            return run_bands(call, j);
    }
    return for_float(j.dtype, [&](auto element) {
        using T = decltype(element);
        if constexpr (sizeof(T) < 8)
            if (j.channels % unit<T, true>::lanes == 0 && aligned(16, j.x, j.out, j.mask))
                return run_units<T, true>(call, j);
        return run_units<T, false>(call, j);
    });
}

} // namespace gpu::window
