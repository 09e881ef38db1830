// Describes a tensor's rows, and chooses how to rank them.
#include "engines/rank/gpu/rows.cuh"

namespace gpu::rank {
namespace {

// Up to this length, sorting a row costs less than a block's selection from it.
constexpr int64_t always_sorted = 256;
// A block holds several rows this short, so it uses whole sectors whichever way they lie.
constexpr int64_t tiled_across = 512;
// Fewer elements than this for each processor are read in place, whatever their strides. The
// columns of [4096, 1024] sort 1.3x as fast through copies.
constexpr int64_t worth_copying = 2048;
// Workspace beyond twice the input and outputs, so that small calls need not be done in batches.
constexpr int64_t spare_room = 768 << 10;

struct method {
    const char *route;
    int64_t cost;
};

// The cheapest method, unless routes are forced. If all cost no_plan, it is the first.
template <int Count>
int choose(const oar_call *call, const method (&methods)[Count]) {
    int64_t least = no_plan, chosen_cost = no_plan;
    for (const method &each : methods)
        least = oar_min_i64(least, each.cost);
    int chosen = 0;
    for (int i = 0; i < Count; i++) {
        int64_t cost = methods[i].cost;
        const bool pays = cost == least;
        // A method that is forced comes first, and one that is refused last.
        if (cost < no_plan && oar_route(call, methods[i].route, pays) != pays)
            cost = pays ? no_plan - 1 : 0;
        if (cost < chosen_cost)
            chosen = i, chosen_cost = cost;
    }
    return chosen;
}

oar_tensor view_of(const oar_call *call, const void *data, oar_dtype dtype, int64_t rows,
                   int64_t length, const row_layout &layout) {
    const int64_t shape[] = {rows / layout.inner, layout.inner, length};
    oar_tensor view = oar_tensor_view(data, dtype, 3, shape);
    view.place = call->place;
    view.strides[0] = layout.outer_stride;
    view.strides[1] = layout.inner_stride;
    view.strides[2] = layout.step;
    return view;
}

oar_tensor dense_like(const oar_tensor &view, const void *data) {
    oar_tensor dense = oar_tensor_view(data, view.dtype, view.rank, view.shape);
    dense.place = view.place;
    return dense;
}

oar_status copy_to_workspace(const oar_call *call, const oar_tensor &view, oar_tensor &copy) {
    char *memory;
    OAR_WORKSPACE(call, memory, oar_tensor_bytes(&view));
    copy = dense_like(view, memory);
    return relayout(call, &view, &copy);
}

bool repays_copy(const oar_call *call, const row_job &job, int64_t length, int64_t step) {
    return (step > 2 || step < -2) && length > tiled_across &&
           job.rows * length >= worth_copying * limits(call).processors;
}

bool takes_copy(const oar_call *call, const row_job &job, int64_t length, int64_t step) {
    return step != 1 && oar_route(call, "rank.dense_copies", repays_copy(call, job, length, step));
}

oar_status sort_as_laid(const oar_call *call, const row_job &job) {
    const tile_plan plans[] = {plan_tiles(call, job, merging::none),
                               plan_tiles(call, job, merging::by_search),
                               plan_tiles(call, job, merging::in_pairs)};
    const int chosen = choose(call, {{"rank.radix_sort", radix_sort_cost(call, job)},
                                     {"rank.block_sort", plans[0].cost},
                                     {"rank.merge_by_search", plans[1].cost},
                                     {"rank.merge_in_pairs", plans[2].cost}});
    return chosen == 0 ? sort_by_radix(call, job) : sort_in_tiles(call, job, plans[chosen - 1]);
}

int64_t input_bytes(const row_job &job) {
    return job.rows * job.length * oar_dtype_size(job.dtype);
}

int64_t output_bytes(const row_job &job) {
    return job.rows * (job.last - job.first) *
           ((job.values ? oar_dtype_size(job.dtype) : 0) + (job.indices ? 8 : 0));
}

// Copies strided rows into workspace, if they are many enough to repay the launch.
oar_status straighten_input(const oar_call *call, row_job &job) {
    if (!takes_copy(call, job, job.length, job.in.step))
        return OAR_OK;
    oar_tensor copy;
    OAR_TRY(copy_to_workspace(
        call, view_of(call, job.data, job.dtype, job.rows, job.length, job.in), copy));
    job.data = copy.data;
    job.room -= input_bytes(job);
    job.in = row_layout::dense(job.length);
    return OAR_OK;
}

oar_status rank_rows(const oar_call *call, row_job job) {
    job.room = 2 * (input_bytes(job) + output_bytes(job)) + spare_room;
    if (takes_lanes(call, job))
        return select_by_lanes(call, job);
    if (job.length <= always_sorted || job.last - job.first == job.length)
        return sort_rows(call, job);
    // A small k is promised little workspace, so sorting comes last for it.
    const bool small_k = job.last <= oar_min_i64(always_sorted, job.length / 3);
    const tree_plan plans[] = {plan_block(call, job), plan_minima(call, job),
                               plan_one_rank(call, job)};
    enum { by_radix, by_sort, by_tree };
    const int chosen = choose(call, {{"rank.radix_select", radix_select_cost(call, job)},
                                     {"rank.sort", small_k ? no_plan / 2 : sort_cost(call, job)},
                                     {"rank.block_select", plans[0].cost},
                                     {"rank.minima", plans[1].cost},
                                     {"rank.one_rank", plans[2].cost}});
    if (chosen == by_sort)
        return sort_rows(call, job);
    // Minima read strided rows well, and only once.
    if (chosen == by_radix || plans[chosen - by_tree].levels == 0)
        OAR_TRY(straighten_input(call, job));
    return chosen == by_radix ? select_by_radix(call, job)
                              : select_by_tree(call, job, plans[chosen - by_tree]);
}

} // namespace

int64_t sort_cost(const oar_call *call, row_job job) {
    const bool copies_input = repays_copy(call, job, job.length, job.in.step);
    const bool copies_output = repays_copy(call, job, job.last - job.first, job.out.step);
    job.room -= copies_input * input_bytes(job) + copies_output * output_bytes(job);
    job.out.step = copies_output ? 1 : job.out.step;
    int64_t least = radix_sort_cost(call, job);
    for (const merging merge : {merging::none, merging::by_search, merging::in_pairs})
        least = oar_min_i64(least, plan_tiles(call, job, merge).cost);
    return least;
}

oar_status sort_rows(const oar_call *call, row_job job) {
    // Rows this short share a block: the columns of [1000, 1000] sort 1.25x as fast in place.
    if (job.length <= shortest_piece)
        return sort_in_tiles(call, job, plan_tiles(call, job, merging::none));
    OAR_TRY(straighten_input(call, job));
    const int64_t ranks = job.last - job.first;
    if (!takes_copy(call, job, ranks, job.out.step))
        return sort_as_laid(call, job);

    row_job straight = job;
    straight.out = row_layout::dense(ranks);
    straight.room -= output_bytes(job);
    if (job.values) {
        char *values;
        OAR_WORKSPACE(call, values, job.rows * ranks * oar_dtype_size(job.dtype));
        straight.values = values;
    }
    if (job.indices)
        OAR_WORKSPACE(call, straight.indices, job.rows * ranks);
    OAR_TRY(sort_as_laid(call, straight));
    const auto put_back = [&](const void *from, void *to, oar_dtype dtype) {
        const oar_tensor target = view_of(call, to, dtype, job.rows, ranks, job.out);
        const oar_tensor source = dense_like(target, from);
        return to ? relayout(call, &source, &target) : OAR_OK;
    };
    OAR_TRY(put_back(straight.values, job.values, job.dtype));
    return put_back(straight.indices, job.indices, OAR_I64);
}

bool can_rank(const oar_tensor *x, int64_t axis) {
    return oar_dtype_size(x->dtype) < 4 || oar_row_length(x, axis) <= INT64_C(1) << 32;
}

oar_status run(const oar_call *call, const oar_ranking &ranking) {
    const oar_tensor *x = ranking.x;
    if (ranking.outer * ranking.inner * ranking.count == 0)
        return OAR_OK;
    oar_iteration rows;
    oar_ranking_rows(&ranking, &rows);
    if (rows.rank > 2) {
        oar_tensor copy;
        OAR_TRY(copy_to_workspace(call, *x, copy));
        oar_ranking of_copy = ranking;
        of_copy.x = &copy;
        return run(call, of_copy);
    }
    const oar_axis outer = rows.axes[rows.rank - 1];
    const oar_axis inner = rows.rank == 2 ? rows.axes[0] : oar_axis{1, {0}};
    const int64_t bytes = oar_dtype_size(x->dtype);
    const int64_t step = ranking.length > 1 ? x->strides[ranking.axis] : 1;
    row_job job = {};
    job.dtype = x->dtype;
    job.codec = key_codec(x->dtype, ranking.descending);
    job.length = ranking.length;
    job.first = ranking.first;
    job.last = ranking.first + ranking.count;
    const int64_t slice = oar_max_i64(INT32_MAX / inner.extent, 1);
    for (int64_t done = 0; done < outer.extent; done += slice) {
        const int64_t written = done * outer.strides[1];
        job.data = gpu::data<const char>(x) + done * outer.strides[0] * bytes;
        job.rows = oar_min_i64(slice, outer.extent - done) * inner.extent;
        const auto layout = [&](int64_t along, int operand) {
            return job.rows == inner.extent && inner.extent > 1
                       ? row_layout(along, inner.strides[operand])
                       : row_layout(along, outer.strides[operand], inner.extent,
                                    inner.strides[operand]);
        };
        job.in = layout(step, 0);
        job.out = layout(ranking.inner, 1);
        job.values =
            ranking.values ? static_cast<char *>(ranking.values) + written * bytes : nullptr;
        job.indices = ranking.indices ? ranking.indices + written : nullptr;
        OAR_TRY(rank_rows(call, job));
    }
    return OAR_OK;
}

oar_status rank_dense(const oar_call *call, const void *data, oar_dtype dtype, int64_t rows,
                      int64_t length, int64_t k, bool descending, void *values, int64_t *indices) {
    const oar_tensor x = view_of(call, data, dtype, rows, length, row_layout::dense(length));
    return run(call, {&x, 2, rows, length, 1, 0, k, descending, values, indices});
}

} // namespace gpu::rank
