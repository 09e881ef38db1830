// The GPU's argmax and argmin. A group of threads scans a row, or a block a tile of columns. Where
// those are too few to fill the device, the axis is cut into parts that the last block merges.
#include "engines/search/gpu/keys.cuh"

#include "gpu/arrival.cuh"

#include "engines/reduce/extreme.h"

namespace {

using gpu::key_of;

constexpr int block_threads = 256, most_threads = 1024, unrolled = 4;
constexpr int64_t longest_part = 1 << 30; // positions within a part have 32 bits
constexpr int64_t merge_bytes = 128;      // a thread scans these in about the time of a merge

// The greatest key wins; for argmin the keys are inverted.
template <typename Key, typename Position>
struct candidate {
    Key key;
    Position position;

    __device__ void meet(const candidate &other) {
        if (other.key > key || (other.key == key && other.position < position))
            *this = other;
    }

    // Among aligned groups of `lanes` lanes.
    __device__ void meet_lanes(int lanes) {
        for (int bit = lanes / 2; bit > 0; bit /= 2)
            meet({port::shuffle_xor(key, bit), port::shuffle_xor(position, bit)});
    }

    // Among aligned groups of `group` threads, the first of which gets the result.
    __device__ void meet_group(int group) {
        meet_lanes(min(group, gpu::warp_width));
        if (group <= gpu::warp_width)
            return;
        __shared__ candidate of_warp[most_threads / gpu::warp_width];
        if (gpu::lane() == 0)
            of_warp[gpu::warp()] = *this;
        __syncthreads();
        if ((int(threadIdx.x) & (group - 1)) >= gpu::warp_width)
            return;
        for (int w = gpu::lane(); w < group / gpu::warp_width; w += gpu::warp_width)
            meet(of_warp[gpu::warp() + w]);
        meet_lanes(gpu::warp_width);
    }
};

using finalist = candidate<uint64_t, int64_t>;

struct plan {
    oar_extreme e;
    gpu::divisor<uint64_t> inner;
    int64_t outputs, part_length;
    int group_bits;      // threads of a block: that share a row, or that lie across columns
    finalist *finalists; // [output][part], or NULL with one part
    uint32_t *arrivals;  // of the parts, for each blockIdx.x

    __device__ int64_t first() const { return blockIdx.y * part_length; }
    __device__ int count() const { return int(oar_min_i64(part_length, e.length - first())); }

    template <typename Bits>
    __device__ const Bits *start(int64_t output) const {
        const int64_t outer = e.outer > 1 ? int64_t(inner.quotient(output)) : 0;
        return reinterpret_cast<const Bits *>(e.x) + outer * e.outer_stride +
               (output - outer * e.inner) * e.inner_stride + first() * e.stride;
    }

    template <typename Key>
    __device__ void put(int64_t output, candidate<Key, int> best) const {
        if (finalists)
            finalists[output * gridDim.y + blockIdx.y] = {best.key, first() + best.position};
        else
            oar_extreme_answer(&e, output, best.position);
    }

    // Every thread calls this once the block has put its `each` outputs, a power of two.
    __device__ void merge_parts(int each) const {
        const int parts = int(gridDim.y);
        if (parts == 1 || !gpu::arrives_last(arrivals + blockIdx.x, parts))
            return;
        const int group = min(max(int(blockDim.x) / each, 1), gpu::ceil_power(parts));
        const int member = int(threadIdx.x) & (group - 1), groups = int(blockDim.x) / group;
#pragma unroll 1
        for (int done = 0; done < each; done += groups) {
            const int own = done + int(threadIdx.x) / group;
            const int64_t output = int64_t(blockIdx.x) * each + own;
            const bool exists = own < each && output < outputs;
            finalist best = {0, 0};
            for (int part = member; part < (exists ? parts : 0); part += unrolled * group) {
                finalist loaded[unrolled];
#pragma unroll
                for (int u = 0; u < unrolled; u++) {
                    const finalist &other =
                        finalists[output * parts + min(part + u * group, parts - 1)];
                    loaded[u] = {__ldcg(&other.key), __ldcg(&other.position)};
                }
#pragma unroll
                for (int u = 0; u < unrolled; u++)
                    best.meet(loaded[u]);
            }
            best.meet_group(group);
            if (member == 0 && exists)
                oar_extreme_answer(&e, output, best.position);
        }
    }
};

template <typename Bits>
__device__ key_of<Bits> flip_of(const oar_extreme &e) {
    return e.least ? Bits(~Bits(0)) : 0;
}

// A thread meets its elements in order, so a later one must be strictly better. It starts from the
// least key at position 0, which is right if nothing beats it.
template <typename Bits, int Count>
__device__ void meet_pack(const oar_extreme &e, const gpu::pack<Bits, Count> &elements,
                          int position, candidate<key_of<Bits>, int> &best) {
    key_of<Bits> keys[Count];
#pragma unroll
    for (int i = 0; i < Count; i++)
        keys[i] = elements.items[i];
    gpu::search::encode<Bits, true>(keys, e.dtype);
#pragma unroll
    for (int i = 0; i < Count; i++)
        keys[i] ^= flip_of<Bits>(e);
    if constexpr (sizeof(Bits) < 4) {
        // A narrow key leaves room for its place in the pack.
        uint32_t top = 0;
#pragma unroll
        for (int i = 0; i < Count; i++)
            top = max(top, keys[i] * Count + (Count - 1 - i));
        if (top / Count > best.key)
            best = {top / Count, position + Count - 1 - int(top % Count)};
    } else {
#pragma unroll
        for (int i = 0; i < Count; i++)
            if (keys[i] > best.key)
                best = {keys[i], position + i};
    }
}

template <typename Bits>
__device__ auto as_elements(const gpu::pack<uint32_t, 4> &words) {
    constexpr int count = 16 / sizeof(Bits), bits = 8 * sizeof(Bits);
    gpu::pack<Bits, count> elements;
#pragma unroll
    for (int i = 0; i < count; i++) {
        if constexpr (bits == 64)
            elements.items[i] = uint64_t(words.items[2 * i + 1]) << 32 | words.items[2 * i];
        else
            elements.items[i] = Bits(words.items[i * bits / 32] >> i * bits % 32);
    }
    return elements;
}

// A thread's share of a contiguous row, which `group` threads scan.
template <typename Bits>
__device__ void scan_packs(const plan &p, const Bits *row, int member, int group,
                           candidate<key_of<Bits>, int> &best) {
    constexpr int width = 16 / sizeof(Bits);
    using pack = gpu::pack<uint32_t, 4>; // whole words stay packed in registers
    const int count = p.count();
    const int head = min(count, int(-reinterpret_cast<uintptr_t>(row) % 16 / sizeof(Bits)));
    const int packs = (count - head) / width;
    const pack *body = reinterpret_cast<const pack *>(row + head);
    for (int i = member; i < head; i += group)
        meet_pack<Bits, 1>(p.e, {row[i]}, i, best);
    for (int first = member; first < packs; first += unrolled * group) {
        pack loaded[unrolled] = {};
#pragma unroll
        for (int u = 0; u < unrolled; u++)
            if (first + u * group < packs)
                loaded[u] = body[first + u * group];
#pragma unroll
        for (int u = 0; u < unrolled; u++)
            if (first + u * group < packs)
                meet_pack(p.e, as_elements<Bits>(loaded[u]), head + (first + u * group) * width,
                          best);
    }
    for (int i = head + packs * width + member; i < count; i += group)
        meet_pack<Bits, 1>(p.e, {row[i]}, i, best);
}

// A thread's share of `Width` neighbouring lines of any stride: every `depth`th element.
template <typename Bits, int Width>
__device__ void scan_lines(const plan &p, const Bits *line, int first, int depth,
                           candidate<key_of<Bits>, int> *best) {
    using pack = gpu::pack<Bits, Width>;
    constexpr int rows = sizeof(pack) < 16 ? 2 * unrolled : unrolled;
    const int count = p.count();
    gpu::search::with_dtype<Bits, true>(p.e.dtype, [&](auto tag) {
        for (int row = first; row < count; row += rows * depth) {
            pack loaded[rows] = {};
            const Bits *from = line + row * p.e.stride;
#pragma unroll
            for (int u = 0; u < rows; u++, from += depth * p.e.stride)
                if (row + u * depth < count)
                    loaded[u] = *reinterpret_cast<const pack *>(from);
#pragma unroll
            for (int u = 0; u < rows; u++) {
#pragma unroll
                for (int i = 0; i < Width; i++) {
                    const key_of<Bits> key = tag.key(loaded[u].items[i]) ^ flip_of<Bits>(p.e);
                    if (row + u * depth < count && key > best[i].key)
                        best[i] = {key, row + u * depth};
                }
            }
        }
    });
}

template <typename Bits, bool Contiguous, bool Parts>
__global__ void __launch_bounds__(most_threads) scan_rows(plan p) {
    const int group = 1 << p.group_bits, member = int(threadIdx.x) & (group - 1);
    const int64_t output = gpu::grid_thread() >> p.group_bits;
    candidate<key_of<Bits>, int> best = {0, 0};
    if (output < p.outputs) {
        if constexpr (Contiguous)
            scan_packs(p, p.start<Bits>(output), member, group, best);
        else
            scan_lines<Bits, 1>(p, p.start<Bits>(output), member, group, &best);
    }
    best.meet_group(group);
    if (member == 0 && output < p.outputs)
        p.put(output, best);
    if constexpr (Parts)
        p.merge_parts(int(blockDim.x) >> p.group_bits);
}

// Each thread has `Width` neighbouring columns, and every `depth`th row.
template <typename Bits, int Width, bool Parts>
__global__ void __launch_bounds__(Parts ? most_threads : block_threads) scan_columns(plan p) {
    using own_candidate = candidate<key_of<Bits>, int>;
    constexpr int threads = Parts ? most_threads : block_threads;
    const int across = 1 << p.group_bits, depth = threads >> p.group_bits;
    const int first_row = int(threadIdx.x) >> p.group_bits;
    const int64_t output = (int64_t(blockIdx.x) * across + (threadIdx.x & (across - 1))) * Width;
    own_candidate best[Width] = {};
    if (output < p.outputs)
        scan_lines<Bits, Width>(p, p.start<Bits>(output), first_row, depth, best);
    __shared__ own_candidate of_thread[Width][threads];
    for (int half = depth / 2; half > 0; half /= 2) {
#pragma unroll
        for (int i = 0; i < Width; i++)
            if (first_row >= half && first_row < 2 * half)
                of_thread[i][threadIdx.x] = best[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < Width; i++)
            if (first_row < half)
                best[i].meet(of_thread[i][threadIdx.x + half * across]);
    }
#pragma unroll
    for (int i = 0; i < Width; i++)
        if (first_row == 0 && output < p.outputs)
            p.put(output + i, best[i]);
    if constexpr (Parts)
        p.merge_parts(across * Width);
}

int log2_up(int64_t n) { return n > 1 ? gpu::bit_width(n - 1) : 0; }

// One of a kernel's two forms.
struct form {
    void (*kernel)(plan);
    int threads;
};

// `block_bytes` is what one block would scan without parts.
oar_status launch_in_parts(const oar_call *call, form whole, form cut, plan p, int64_t blocks,
                           int64_t block_bytes) {
    const int64_t thread_bytes = 64, device_threads = int64_t(gpu::limits(call).processors) * 1024;
    p.part_length = longest_part;
    if (p.e.length <= longest_part &&
        (block_bytes <= merge_bytes * whole.threads || 2 * blocks * whole.threads > device_threads))
        return gpu::launch(call, whole.kernel, {blocks, whole.threads}, p);
    const int64_t filling = device_threads / (blocks * cut.threads);
    const int64_t wanted = oar_min_i64(filling, block_bytes / (thread_bytes * cut.threads));
    if (wanted > 1)
        p.part_length =
            oar_min_i64(oar_round_up(oar_ceil_div(p.e.length, wanted), 16), longest_part);
    const int64_t parts = oar_ceil_div(p.e.length, p.part_length);
    if (parts > 1) {
        OAR_WORKSPACE(call, p.finalists, p.outputs * parts);
        OAR_TRY(gpu::arrival_counters(call, blocks, &p.arrivals));
    }
    return gpu::launch(call, cut.kernel, {blocks, cut.threads, 0, parts}, p);
}

template <typename Bits, bool Contiguous>
oar_status launch_rows(const oar_call *call, plan p, int64_t device_threads) {
    // A loose element takes about as long as half a pack.
    const int64_t bytes = p.e.length * (Contiguous ? p.e.size : 8), packs = oar_ceil_div(bytes, 16);
    // A thread takes a few packs of a short row and more of a long one, or fewer if that is needed
    // to occupy the device.
    const int usual =
        log2_up(oar_max_i64(oar_min_i64(packs / unrolled, 8), packs / (4 * unrolled)));
    const int filling = log2_up(oar_min_i64(packs, device_threads / p.outputs));
    const int64_t most =
        bytes <= merge_bytes * most_threads || p.outputs * most_threads * 2 > device_threads
            ? oar_min_i64(device_threads / p.outputs, most_threads)
            : 0;
    p.group_bits = int(oar_min_i64(oar_max_i64(usual, filling),
                                   gpu::bit_width(oar_max_i64(most, block_threads)) - 1));
    const int threads = int(oar_max_i64(block_threads, 1 << p.group_bits));
    return launch_in_parts(call, {scan_rows<Bits, Contiguous, false>, threads},
                           {scan_rows<Bits, Contiguous, true>, threads}, p,
                           oar_ceil_div(p.outputs << p.group_bits, threads), bytes);
}

template <typename Bits, int Width>
oar_status launch_columns(const oar_call *call, plan p, int64_t device_threads) {
    const int64_t columns = p.outputs / Width;
    const int64_t depth = oar_min_i64(oar_ceil_div(p.e.length, unrolled), device_threads / columns);
    // A narrower load takes as long as a word.
    const int64_t load_bytes = oar_max_i64(Width * sizeof(Bits), 4);
    // Across at least a cache line, where there is that much.
    const int least = log2_up(oar_min_i64(columns, 128 / (Width * sizeof(Bits))));
    p.group_bits = int(oar_max_i64(log2_up(block_threads) - log2_up(depth), least));
    return launch_in_parts(call, {scan_columns<Bits, Width, false>, block_threads},
                           {scan_columns<Bits, Width, true>, most_threads}, p,
                           oar_ceil_div(columns, 1 << p.group_bits),
                           p.e.length * load_bytes << p.group_bits);
}

} // namespace

oar_status oar_extreme_gpu(const oar_call *call, bool least) {
    const oar_extreme e = oar_extreme_of(call, least);
    const plan p = {e, gpu::divisor<uint64_t>(e.inner), e.outer * e.inner};
    const int64_t device_threads = int64_t(gpu::limits(call).processors) * 1024;
    return gpu::for_width(e.dtype, [&](auto sample) {
        using Bits = decltype(sample);
        constexpr int wide = sizeof(Bits) == 8 ? 2 : 4;
        // A row of a few loose elements is best taken as a column.
        if (e.stride == 1 && (e.length > 2 * unrolled || e.length * e.size % 16 == 0))
            return launch_rows<Bits, true>(call, p, device_threads);
        if (e.length > 2 * unrolled && (e.inner == 1 || llabs(e.stride) < llabs(e.inner_stride)))
            return launch_rows<Bits, false>(call, p, device_threads);
        const bool packed = e.inner_stride == 1 && gpu::aligned(wide * sizeof(Bits), e.x) &&
                            (e.inner | e.stride | e.outer_stride) % wide == 0;
        return packed ? launch_columns<Bits, wide>(call, p, device_threads)
                      : launch_columns<Bits, 1>(call, p, device_threads);
    });
}
