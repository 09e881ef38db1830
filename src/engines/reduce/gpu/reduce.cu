// Chooses the kernel of each pass, and how its threads share the work.
#include "engines/reduce/gpu/reduce.cuh"

namespace gpu::reduce {
namespace {

constexpr int64_t longest_part = 1 << 30; // positions within a part have 32 bits
constexpr int64_t merge_bytes = 128;      // a thread scans these in about the time of a merge
constexpr int64_t least_part_bytes = 64;  // for each thread
constexpr int longest_column_row = 8;    // a row of so few loose elements is best taken as a column
constexpr int most_shared_bytes = 32768; // of a block
constexpr int most_widened_rows = 128;   // which give 3 columns of halves whole cache lines
// Widening repays its second launch for a 4K frame of bytes, but not for 2M rows of 3 floats.
constexpr int64_t widened_elements = 1 << 24;

int log2_up(int64_t n) { return n > 1 ? bit_width(n - 1) : 0; }

// The threads that keep the device's memory busy.
int64_t device_threads(const oar_call *call) { return int64_t(limits(call).processors) * 1024; }

struct work {
    kernels::kernel kernel;
    int64_t blocks, block_bytes; // without parts
    int threads, part_threads;   // of a block, without parts and with them
    int shared_bytes;            // for each thread
};

oar_status launch_in_parts(const oar_call *call, const kernels &k, plan p, const work &w) {
    const bool stays_whole =
        p.length <= longest_part && (w.block_bytes <= merge_bytes * w.threads ||
                                     2 * w.blocks * w.threads > device_threads(call));
    const int threads = stays_whole ? w.threads : w.part_threads;
    const int64_t wanted = oar_min_i64(device_threads(call) / (w.blocks * threads),
                                       w.block_bytes / (least_part_bytes * threads));
    p.part_length = longest_part;
    if (!stays_whole && wanted > 1) // whole packs keep the parts aligned
        p.part_length = oar_min_i64(oar_round_up(oar_ceil_div(p.length, wanted), 16), longest_part);
    const int64_t parts = oar_max_i64(oar_ceil_div(p.length, p.part_length), 1);
    if (parts > 1) {
        char *totals;
        OAR_WORKSPACE(call, totals, p.outputs * parts * k.total_size);
        p.totals = totals;
        OAR_TRY(arrival_counters(call, w.blocks, &p.arrivals));
    }
    return launch(call, w.kernel, {w.blocks, threads, size_t(w.shared_bytes) * threads, parts}, p);
}

oar_status launch_rows(const oar_call *call, const kernels &k, plan p, bool contiguous) {
    // A loose element takes about as long as half a pack.
    const int64_t bytes = p.length * (contiguous ? p.size : 8), packs = oar_ceil_div(bytes, 16);
    const int64_t spare_threads = device_threads(call) / p.outputs; // for each row
    // A thread takes a few packs of a short row and more of a long one, or fewer if that is needed
    // to occupy the device.
    const int usual =
        log2_up(oar_max_i64(oar_min_i64(packs / unrolled, 8), packs / (4 * unrolled)));
    const int filling = log2_up(oar_min_i64(packs, spare_threads));
    // A larger block is for a row that it saves from being cut into parts.
    const bool saves_parts =
        bytes <= merge_bytes * most_threads || spare_threads < 2 * most_threads;
    const int64_t most = saves_parts ? oar_min_i64(spare_threads, most_threads) : 0;
    p.group_bits = int(
        oar_min_i64(oar_max_i64(usual, filling), bit_width(oar_max_i64(most, block_threads)) - 1));
    const int threads = int(oar_max_i64(block_threads, 1 << p.group_bits));
    return launch_in_parts(call, k, p,
                           {contiguous ? k.contiguous_rows : k.loose_rows,
                            oar_ceil_div(p.outputs << p.group_bits, threads), bytes, threads,
                            threads, 0});
}

oar_status launch_columns(const oar_call *call, const kernels &k, plan p, bool packed) {
    const int width = packed ? k.packed_width : 1, pack_bytes = width * p.size;
    const int64_t columns = p.outputs / width;
    const int64_t depth =
        oar_min_i64(oar_ceil_div(p.length, unrolled), device_threads(call) / columns);
    // Across at least a cache line, where there is that much.
    const int least = log2_up(oar_min_i64(columns, 128 / pack_bytes));
    p.group_bits = int(oar_max_i64(log2_up(block_threads) - log2_up(depth), least));
    const int64_t load_bytes = oar_max_i64(pack_bytes, 4); // a narrower load is no quicker
    const int shared_bytes = width * k.state_size;
    const int part_threads = int(oar_min_i64(most_threads, most_shared_bytes / shared_bytes));
    return launch_in_parts(
        call, k, p,
        {packed ? k.packed_columns : k.loose_columns, oar_ceil_div(columns, 1 << p.group_bits),
         p.length * load_bytes << p.group_bits, block_threads, part_threads, shared_bytes});
}

struct both_kernels {
    const kernels *of_elements, *of_states;
    oar_fold fold;
};

oar_status run_pass(const oar_call *call, const oar_reduce_pass *pass, const void *reducer);

// Takes each `rows` rows of a dense matrix as one, which can be loaded in packs. A second pass
// joins the columns that belong together.
oar_status run_widened(const oar_call *call, const both_kernels *both, oar_reduce_pass p,
                       int rows) {
    oar_reduce_pass wide = p;
    wide.length /= rows;
    wide.inner = wide.stride = rows * p.inner;
    wide.out_dtype = OAR_DTYPE_NONE;
    p.size = both->of_states->total_size;
    OAR_WORKSPACE(call, wide.out, wide.outer * wide.inner * p.size);
    OAR_TRY(run_pass(call, &wide, both));
    p.x = wide.out, p.dtype = OAR_DTYPE_NONE;
    p.length = rows, p.outer_stride = wide.inner;
    return run_pass(call, &p, both);
}

oar_status run_pass(const oar_call *call, const oar_reduce_pass *pass, const void *reducer) {
    const auto *both = static_cast<const both_kernels *>(reducer);
    const kernels &k = pass->dtype == OAR_DTYPE_NONE ? *both->of_states : *both->of_elements;
    plan p = {*pass, both->fold, oar_dtype_size(pass->out_dtype), pass->outer * pass->inner};
    const int width = k.packed_width;
    const bool aligns = k.packed_columns && p.inner_stride == 1 &&
                        aligned(size_t(width) * p.size, p.x) && p.outer_stride % width == 0;
    const bool packed = aligns && (p.inner | p.stride) % width == 0;
    const int rows = int(oar_min_i64(p.length & -p.length, most_widened_rows)); // a power of two
    if (aligns && !packed && both->of_states && p.inner > 1 && p.stride == p.inner &&
        rows >= width &&
        oar_route(call, "reduce.widened_rows",
                  p.outputs * p.length >= widened_elements && p.length >= 64 * rows))
        return run_widened(call, both, p, rows);
    if (k.short_lines && p.length > 0 && p.length <= longest_short_line &&
        oar_route(call, "reduce.short_lines",
                  !packed && p.outputs >= short_lines * device_threads(call)))
        return launch(call, k.short_lines,
                      {oar_ceil_div(p.outputs, short_lines * block_threads), block_threads}, p);
    const bool is_long = p.length > longest_column_row;
    if (k.contiguous_rows && p.stride == 1 && (is_long || p.length * p.size % 16 == 0))
        return launch_rows(call, k, p, true);
    if (is_long && (p.inner == 1 || oar_abs_i64(p.stride) < oar_abs_i64(p.inner_stride)))
        return launch_rows(call, k, p, false);
    return launch_columns(call, k, p, packed && oar_route(call, "reduce.packed_columns", true));
}

} // namespace

oar_status run(const oar_call *call, const oar_reduction &reduction, const kernels &of_elements,
               const kernels *of_states, const oar_fold &fold) {
    const both_kernels both = {&of_elements, of_states, fold};
    const oar_reduce_worker worker = {
        relayout, nullptr, run_pass, &both, of_elements.total_size, 1, of_states == nullptr};
    return oar_reduce(call, &reduction, &worker);
}

} // namespace gpu::reduce
