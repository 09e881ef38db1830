// A thread's share of a line, which it holds in registers, and the steps that both kernels take
// on it. A team of threads takes turns along the line.
#pragma once

#include "engines/normalize/gpu/parcel.cuh"
#include "gpu/team.cuh"

#include "engines/normalize/summary.h"

namespace gpu::normalize {

template <typename Real>
struct formulas;

#define OAR_FORMULAS(Real, suffix)                                                                 \
    template <>                                                                                    \
    struct formulas<Real> {                                                                        \
        using summary = oar_summary_##suffix;                                                      \
        using norm = oar_norm_##suffix;                                                            \
        __device__ static Real first_centre(oar_norm_kind kind) {                                  \
            return oar_first_centre_##suffix(kind);                                                \
        }                                                                                          \
        __device__ static Real ratio(Real x, Real y) { return oar_rough_ratio_##suffix(x, y); }    \
        __device__ static summary recentred(oar_norm_kind kind, summary s, Real centre) {          \
            return oar_recentred_##suffix(kind, s, centre);                                        \
        }                                                                                          \
        __device__ static summary merged(oar_norm_kind kind, summary a, summary b) {               \
            return oar_merged_##suffix(kind, a, b);                                                \
        }                                                                                          \
        __device__ static norm norm_of(oar_norm_kind kind, summary s, Real epsilon) {              \
            return oar_norm_of_##suffix(kind, s, epsilon);                                         \
        }                                                                                          \
    };
OAR_FORMULAS(float, f32)
OAR_FORMULAS(double, f64)
#undef OAR_FORMULAS

__device__ inline float quick_exp(float x) { return __expf(x); }
__device__ inline double quick_exp(double x) { return oar_exp_f64(x); }
// It passes over NaN, which the spread then meets.
__device__ inline float greater(float a, float b) { return fmaxf(a, b); }
__device__ inline double greater(double a, double b) { return fmax(a, b); }
__device__ inline float fused(float a, float b, float c) { return fmaf(a, b, c); }
__device__ inline double fused(double a, double b, double c) { return fma(a, b, c); }

// A weight or a bias.
struct factors {
    const void *data;
    bool is_wide;

    factors() = default;
    factors(const oar_tensor *tensor)
        : data(gpu::data<void>(tensor)), is_wide(tensor && tensor->dtype >= OAR_F32) {}

    // Of `Count` neighbouring channels. Where there are none, each is `absent`.
    template <typename T, int Count>
    __device__ pack<wide<T>, Count> at(int64_t channel, wide<T> absent) const {
        pack<wide<T>, Count> found;
        if (data && (sizeof(T) >= 4 || is_wide)) {
            found = *reinterpret_cast<const decltype(found) *>(static_cast<const wide<T> *>(data) +
                                                               channel);
        } else if (data) {
            const auto stored = parcel<T, Count>::at(static_cast<const T *>(data) + channel);
            for (int i = 0; i < Count; i++)
                found.items[i] = stored[i];
        } else {
            for (int i = 0; i < Count; i++)
                found.items[i] = absent;
        }
        return found;
    }
};

// The request, as the kernels take it. Lines are numbered in the order of their first elements.
struct job {
    oar_norm_kind kind;
    const void *x;
    void *out, *scales;
    int64_t lines, length, width;
    double epsilon;
    factors weight, bias;
    int64_t line_channels, groups; // a line has that many channels, and that many lines have all
    divisor<uint32_t> run;
    gpu::teams teams;

    explicit job(const oar_normalization &n)
        : kind(n.kind), x(n.x), out(n.out), scales(n.scales), lines(n.slabs * n.width),
          length(n.length), width(n.width), epsilon(n.epsilon), weight(n.affine.weight),
          bias(n.affine.bias), line_channels(n.width > 1 ? 1 : n.length / n.affine.run),
          groups(oar_affine_is_given(&n.affine) ? n.affine.channels / line_channels : 1),
          run(oar_min_i64(n.affine.run, INT32_MAX)), teams() {}

    __device__ bool is_affine() const { return weight.data || bias.data; }
    template <typename Share>
    __device__ int64_t start_of(int64_t line) const {
        return Share::has_edges || width == 1 ? line * length
                                              : line / width * (length - 1) * width + line;
    }
    __device__ int64_t first_channel(int64_t line) const {
        return groups == 1 ? 0 : line % groups * line_channels;
    }
};

// With the weight and the bias of one channel.
template <typename T, typename Norm>
__device__ Norm weighed(const job &j, int64_t channel, Norm norm) {
    norm.scale *= j.weight.at<T, 1>(channel, 1).items[0];
    norm.shift = j.bias.at<T, 1>(channel, norm.shift).items[0];
    return norm;
}

// `Items` packs. The elements of a pack follow each other in one line, or with `Across` they
// belong to neighbouring lines. Packs are aligned, so a row may have elements before its first and
// after its last. These are its edges, and a member takes one.
template <typename Stored, int Pack, int Items, bool Across = false>
struct share {
    using T = Stored;
    using Real = wide<T>;
    using math = formulas<Real>;
    using summary = typename math::summary;
    using norm = typename math::norm;
    static constexpr int lines = Across ? Pack : 1, pack_steps = Across ? 1 : Pack;
    static constexpr int steps = Items * pack_steps; // the most of each line

    static constexpr bool has_edges = pack_steps > 1;
    static constexpr bool is_alone = steps <= 4; // its team has no other member
    static constexpr int most_edges = 2 * (pack_steps - 1);

    Real values[Items][Pack], edge;
    int items;                 // those in use
    int first_step, edge_step; // in the stretch of the line that the team has; -1 for no edge
    int64_t stride;            // in elements, from one item to the next

    __device__ static constexpr int line_of(int element) { return Across ? element : 0; }
    __device__ static teams team_of(const job &j) { return is_alone ? teams{} : j.teams; }
    __device__ bool holds_edge() const { return has_edges && edge_step >= 0; }
    __device__ Real count() const { return Real(items * pack_steps + holds_edge()); }

    // The team has the next `length` steps from `x`, or as many as it holds.
    __device__ void load(const job &j, const T *x, int64_t length) {
        const int team = team_of(j).size(), member = team_of(j).member();
        const int stretch = int(min(length, int64_t(team) * steps));
        const int head =
            min(stretch, int(-reinterpret_cast<uintptr_t>(x) / sizeof(T) % pack_steps));
        const int packs = int(unsigned(stretch - head) / pack_steps);
        const int64_t width = has_edges ? 1 : j.width;
        items = (packs - member + team - 1) >> team_of(j).size_bits;
        first_step = head + member * pack_steps;
        stride = int64_t(team * pack_steps) * width;
        edge_step = member < head ? member : member + packs * pack_steps;
        edge_step = edge_step < stretch ? edge_step : -1;
        const T stored_edge = holds_edge() ? x[edge_step] : T{};
        x += first_step * width;
        parcel<T, Pack> stored[Items] = {};
#pragma unroll
        for (int k = 0; k < Items; k++, x += stride)
            if (k < items)
                stored[k] = parcel<T, Pack>::at(x);
        each([&](Real &value, int k, int e) { value = stored[k][e]; });
        edge = widen(stored_edge);
    }

    // The greatest values, or the sums for a mean.
    __device__ void find_centres(oar_norm_kind kind, Real (&centres)[lines]) {
        for (Real &centre : centres)
            centre = math::first_centre(kind);
        if (oar_norm_is_softmax(kind))
            each_in_use(
                [&](Real &value, int line) { centres[line] = greater(centres[line], value); });
        else if (kind == OAR_NORM_STANDARD)
            each_in_use([&](Real &value, int line) { centres[line] += value; });
    }

    // Turns the values into what a norm maps, and adds up their sums.
    __device__ void centre_on(oar_norm_kind kind, const Real (&centres)[lines],
                              Real (&drifts)[lines], Real (&spreads)[lines]) {
        for (int line = 0; line < lines; line++)
            drifts[line] = spreads[line] = 0;
        if (oar_norm_is_softmax(kind))
            each_in_use([&](Real &value, int line) {
                const Real below = value - centres[line], term = quick_exp(below);
                spreads[line] += term;
                value = kind == OAR_NORM_SOFTMAX ? term : below;
            });
        else
            each_in_use([&](Real &value, int line) {
                value -= centres[line];
                drifts[line] += value;
                spreads[line] = fused(value, value, spreads[line]);
            });
    }

    // Maps the centred values to `out`, which matches the `x` of `load`. With `weighs`, step s of
    // the stretch belongs to channel `channel` + (`lead` + s) / run.
    __device__ void store(const job &j, T *out, const norm (&norms)[lines], bool weighs,
                          int64_t channel, int lead) {
        if (holds_edge()) {
            const norm n = weighs
                               ? weighed<T>(j, channel + j.run.quotient(lead + edge_step), norms[0])
                               : norms[0];
            parcel<T, 1>::store(out + edge_step, {mapped(edge, n)});
        }
        out += first_step * (has_edges ? 1 : j.width);
        const int first = lead + first_step, apart = team_of(j).size() * pack_steps;
        if (Across || !weighs)
            store_each(out, [&](int, Real(&own)[Pack]) {
                for (int e = 0; e < Pack; e++)
                    own[e] = mapped(own[e], norms[line_of(e)]);
            });
        else if (Pack > 1 && j.run.value == 1)
            store_each(out, [&](int k, Real(&own)[Pack]) {
                weigh_steps(j, channel + first + k * apart, norms[0], own);
            });
        else
            store_each(out, [&](int k, Real(&own)[Pack]) {
                weigh_runs(j, channel, first + k * apart, norms[0], own);
            });
    }

  private:
    template <typename Body>
    __device__ void each(Body body) {
#pragma unroll
        for (int k = 0; k < Items; k++)
#pragma unroll
            for (int e = 0; e < Pack; e++)
                body(values[k][e], k, e);
    }

    template <typename Body>
    __device__ void each_in_use(Body body) {
#pragma unroll
        for (int k = 0; k < Items; k++)
            if (k < items)
#pragma unroll
                for (int e = 0; e < Pack; e++)
                    body(values[k][e], line_of(e));
        if (holds_edge())
            body(edge, 0);
    }

    __device__ static Real mapped(Real value, norm n) {
        return fused(value - n.offset, n.scale, n.shift);
    }

    __device__ static void weigh_steps(const job &j, int64_t channel, norm n, Real (&own)[Pack]) {
        const auto weights = j.weight.at<T, Pack>(channel, 1);
        for (int e = 0; e < Pack; e++)
            own[e] = (own[e] - n.offset) * n.scale * weights.items[e];
        if (j.bias.data) {
            const auto biases = j.bias.at<T, Pack>(channel, 0);
            for (int e = 0; e < Pack; e++)
                own[e] += biases.items[e];
        }
    }

    // A run is no shorter than a pack, which therefore has at most two channels.
    __device__ static void weigh_runs(const job &j, int64_t channel, int step, norm n,
                                      Real (&own)[Pack]) {
        const uint32_t runs = j.run.quotient(step);
        const int left = int((runs + 1) * j.run.value - step);
        const norm first = weighed<T>(j, channel + runs, n);
        const norm second = Pack > 1 && left < Pack ? weighed<T>(j, channel + runs + 1, n) : first;
        for (int e = 0; e < Pack; e++)
            own[e] = mapped(own[e], e == 0 || e < left ? first : second);
    }

    template <typename Map>
    __device__ void store_each(T *out, Map map) {
#pragma unroll
        for (int k = 0; k < Items; k++, out += stride) {
            if (k < items) {
                map(k, values[k]);
                parcel<T, Pack>::store(out, values[k]);
            }
        }
    }
};

// These leave room in the 64 registers of a full block. Each item also needs its address.
constexpr int packed_values = 32, loose_values = 16;
template <typename T>
using loose_share = share<T, 1, loose_values>;
template <typename T>
using packed_share = share<T, 16 / sizeof(T), packed_values * sizeof(T) / 16>;
template <typename T>
using crossing_share = share<T, 4, packed_values / 4, true>;

// Calls `body` with the widest share that the request's alignment allows. f64 is too rare for more
// than one.
template <typename Body>
oar_status for_share(const oar_normalization &n, Body body) {
    return for_float(n.dtype, [&](auto element) {
        using T = decltype(element);
        if constexpr (sizeof(T) < 8) {
            constexpr int along = packed_share<T>::pack_steps, across = crossing_share<T>::lines;
            const oar_affine &affine = n.affine;
            const bool weighs_in_packs =
                !oar_affine_is_given(&affine) || affine.run >= along ||
                (affine.run == 1 && n.length % along == 0 &&
                 aligned(16, data<void>(affine.weight), data<void>(affine.bias)));
            if (n.width == 1 && n.length >= along && weighs_in_packs && aligned(16, n.x, n.out))
                return body(packed_share<T>());
            if (n.width % across == 0 && aligned(across * sizeof(T), n.x, n.out))
                return body(crossing_share<T>());
        }
        return body(loose_share<T>());
    });
}

// The fewest threads that hold a line, its edges included.
template <typename Share>
int64_t least_team(const oar_normalization &n) {
    const int64_t edges = n.length % Share::pack_steps ? Share::most_edges : 0;
    return power_of_two_above(oar_max_i64(oar_ceil_div(n.length, Share::steps), edges));
}

// The threads side by side that read `bytes` of each step, or all its lines if those are fewer.
template <typename Share>
int64_t threads_across(const oar_normalization &n, int bytes) {
    return oar_min_i64(power_of_two_above(n.width / Share::lines),
                       bytes / int(sizeof(typename Share::T) * Share::lines));
}

// For lines that no block can hold.
oar_status run_streamed(const oar_call *call, const oar_normalization &n);

} // namespace gpu::normalize
