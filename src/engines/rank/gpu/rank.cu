// Describes a tensor's rows, and chooses how to rank them.
#include "engines/rank/gpu/rows.cuh"

namespace gpu::rank {
namespace {

// Up to this length, sorting a row costs less than a block's selection from it.
constexpr int64_t always_sorted = 256;
// A block holds several rows this short, so it uses whole sectors whichever way they lie.
constexpr int64_t tiled_across = 512;
// Fewer elements than this for each processor are read in place, whatever their strides.
constexpr int64_t worth_copying = 2048;
// Workspace beyond twice the input and outputs, so that small calls need not be done in batches.
constexpr int64_t spare_room = 768 << 10;

// The one stride that walks the axes [first, last) in order, if there is one.
bool merge_axes(const oar_tensor *x, int first, int last, int64_t &stride) {
    int64_t covered = 1;
    stride = 0;
    for (int axis = last - 1; axis >= first; axis--) {
        if (x->shape[axis] == 1)
            continue;
        if (covered == 1)
            stride = x->strides[axis];
        else if (x->strides[axis] != stride * covered)
            return false;
        covered *= x->shape[axis];
    }
    return true;
}

row_layout layout_of(int64_t step, int64_t outer, int64_t outer_stride, int64_t inner,
                     int64_t inner_stride) {
    return outer == 1 ? row_layout(step, inner_stride)
                      : row_layout(step, outer_stride, inner, inner_stride);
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

oar_status sort_as_laid(const oar_call *call, const row_job &job) {
    return tile_sort_cost(call, job) < radix_sort_cost(call, job) ? sort_in_tiles(call, job)
                                                                  : sort_by_radix(call, job);
}

int64_t input_bytes(const row_job &job) {
    return job.rows * job.length * oar_dtype_size(job.dtype);
}

int64_t output_bytes(const row_job &job) {
    return job.rows * (job.last - job.first) *
           ((job.values ? oar_dtype_size(job.dtype) : 0) + (job.indices ? 8 : 0));
}

oar_status rank_rows(const oar_call *call, row_job job) {
    job.room = 2 * (input_bytes(job) + output_bytes(job)) + spare_room;
    if (lanes_suit(job))
        return select_by_lanes(call, job);
    if (job.length <= always_sorted || job.last - job.first == job.length)
        return sort_rows(call, job);
    const tree_plan plan = plan_tree(call, job);
    const int64_t by_radix = radix_select_cost(call, job);
    // A small k is never sorted for, which would take workspace as large as the input.
    if (job.last > oar_min_i64(always_sorted, job.length / 3) &&
        sort_cost(call, job) < oar_min_i64(plan.cost, by_radix))
        return sort_rows(call, job);
    if (by_radix < plan.cost) {
        OAR_TRY(straighten_input(call, job));
        return select_by_radix(call, job);
    }
    if (plan.levels == 0)
        OAR_TRY(straighten_input(call, job));
    return select_by_tree(call, job, plan);
}

} // namespace

oar_status straighten_input(const oar_call *call, row_job &job) {
    if (!repays_copy(call, job, job.length, job.in.step))
        return OAR_OK;
    oar_tensor copy;
    OAR_TRY(copy_to_workspace(
        call, view_of(call, job.data, job.dtype, job.rows, job.length, job.in), copy));
    job.data = copy.data;
    job.room -= input_bytes(job);
    job.in = row_layout::dense(job.length);
    return OAR_OK;
}

int64_t sort_cost(const oar_call *call, row_job job) {
    const bool copies_input = repays_copy(call, job, job.length, job.in.step);
    const bool copies_output = repays_copy(call, job, job.last - job.first, job.out.step);
    job.room -= copies_input * input_bytes(job) + copies_output * output_bytes(job);
    job.out.step = copies_output ? 1 : job.out.step;
    return oar_min_i64(tile_sort_cost(call, job), radix_sort_cost(call, job));
}

oar_status sort_rows(const oar_call *call, row_job job) {
    OAR_TRY(straighten_input(call, job));
    const int64_t ranks = job.last - job.first;
    if (!repays_copy(call, job, ranks, job.out.step))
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
    int64_t outer_stride = 0, inner_stride = 0;
    if (!merge_axes(x, 0, ranking.axis, outer_stride) ||
        !merge_axes(x, ranking.axis + 1, x->rank, inner_stride)) {
        oar_tensor copy;
        OAR_TRY(copy_to_workspace(call, *x, copy));
        oar_ranking of_copy = ranking;
        of_copy.x = &copy;
        return run(call, of_copy);
    }
    const int64_t bytes = oar_dtype_size(x->dtype), inner = ranking.inner;
    const int64_t step = ranking.length > 1 ? x->strides[ranking.axis] : 1;
    const int64_t slice = oar_max_i64(INT32_MAX / inner, 1);
    row_job job = {};
    job.dtype = x->dtype;
    job.codec = key_codec(x->dtype, ranking.descending);
    job.length = ranking.length;
    job.first = ranking.first;
    job.last = ranking.first + ranking.count;
    for (int64_t done = 0; done < ranking.outer; done += slice) {
        const int64_t outer = oar_min_i64(slice, ranking.outer - done);
        const int64_t written = done * ranking.count * inner;
        job.data = gpu::data<const char>(x) + done * outer_stride * bytes;
        job.rows = outer * inner;
        job.in = layout_of(step, outer, outer_stride, inner, inner_stride);
        job.out = layout_of(inner, outer, ranking.count * inner, inner, 1);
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
