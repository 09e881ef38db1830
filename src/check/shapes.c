#include "check/shapes.h"

int oar_draw_layout(oar_case *c, int least_rank, int64_t most, int64_t *shape) {
    const int rank = (int)oar_case_int(c, least_rank, oar_case_chance(c, 0.8) ? 4 : 8);
    if (rank < 2 || oar_case_chance(c, 0.5)) {
        oar_case_shape(c, rank, most, shape);
        return rank;
    }
    const int64_t channels = oar_case_int(c, 2, oar_case_chance(c, 0.7) ? 4 : 20);
    const int place = oar_case_chance(c, 0.6) ? rank - 1 : (int)oar_case_int(c, 0, rank - 1);
    oar_case_shape(c, rank - 1, most / channels + 1, shape);
    shape[rank - 1] = place < rank - 1 ? shape[place] : 0;
    shape[place] = channels;
    return rank;
}

int64_t *oar_draw_axes(oar_case *c, int rank) {
    int64_t *axes = oar_case_memory(c, OAR_MAX_RANK * sizeof *axes);
    for (int axis = 0; axis < rank; axis++) {
        const int64_t place = oar_case_int(c, 0, axis);
        axes[axis] = axes[place];
        axes[place] = oar_case_chance(c, 0.3) ? axis - rank : axis;
    }
    return axes;
}

oar_tensor *oar_set_workload_x(oar_case *c, const int64_t *sizes) {
    int rank = 0;
    while (rank < 4 && sizes[1 + rank] > 0)
        rank++;
    oar_tensor *x = oar_case_tensor(c, (oar_dtype)sizes[0], rank, sizes + 1, OAR_FILL_USUAL);
    oar_case_set(c, "x", oar_arg_tensor(x));
    return x;
}

void oar_lay_channels_last(oar_tensor *x) {
    x->strides[1] = 1;
    for (int axis = 2; axis < x->rank; axis++)
        x->strides[axis] *= x->shape[1];
}

void oar_set_workload_axes(oar_case *c, const char *name, int64_t digits) {
    int64_t *axes = oar_case_memory(c, OAR_MAX_RANK * sizeof *axes);
    int first = OAR_MAX_RANK;
    for (; digits > 0; digits /= 10)
        axes[--first] = digits % 10 - 1;
    oar_case_set(c, name, oar_arg_ints(axes + first, OAR_MAX_RANK - first));
}
