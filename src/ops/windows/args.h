// What the family's kernels share on every device: the windows that the arguments describe.
#pragma once

#include <string.h>

#include "engines/window/window.h"

#define OAR_FAMILY "ops/windows/operators.def"
#include "ops/structs.h"

// The arguments of any of the operators.
typedef struct oar_pooling {
    bool takes_max, ceil_mode, exclusive;
    const oar_tensor *x;
    const char *data_format, *padding_algorithm;
    const oar_arg *kernel_size, *stride, *padding; // NULL for adaptive windows
    const oar_arg *divisor_override;               // NULL where there is no such parameter
    int64_t output_size[2];                        // of adaptive windows
} oar_pooling;

// `args` may be those of any operator with sliding windows.
#define OAR_SLIDING(args, takes_max, exclusive, divisor_override)                                  \
    {                                                                                              \
        takes_max, (args)->ceil_mode.integer != 0, exclusive, (args)->x.tensor,                    \
            (args)->data_format.text, (args)->padding_algorithm.text, &(args)->kernel_size,        \
            (args)->stride.kind == OAR_ARG_ABSENT ? &(args)->kernel_size : &(args)->stride,        \
            &(args)->padding, divisor_override, {                                                  \
            0, 0                                                                                   \
        }                                                                                          \
    }

// That of the columns follows it.
static inline int oar_row_axis(const char *data_format) { return data_format[1] == 'C' ? 2 : 1; }

// A list of one size has it for both sides: 0 is the rows, and 1 the columns.
static inline int64_t oar_side_size(const oar_arg *sizes, int side) {
    return sizes->integers[sizes->count > 1 ? side : 0];
}

// max_pool2d_with_index begins with the same parameters.
static inline oar_pooling oar_max_pool2d_pooling(const oar_arg *list) {
    const oar_pooling p = OAR_SLIDING((const oar_max_pool2d_args *)list, true, true, NULL);
    return p;
}

static inline oar_pooling oar_avg_pool2d_pooling(const oar_arg *list) {
    const oar_avg_pool2d_args *args = (const oar_avg_pool2d_args *)list;
    const oar_pooling p =
        OAR_SLIDING(args, false, args->exclusive.integer != 0, &args->divisor_override);
    return p;
}

static inline oar_pooling oar_avg_pool2d_grad_pooling(const oar_arg *list) {
    const oar_avg_pool2d_grad_args *args = (const oar_avg_pool2d_grad_args *)list;
    const oar_pooling p =
        OAR_SLIDING(args, false, args->exclusive.integer != 0, &args->divisor_override);
    return p;
}

static inline oar_pooling oar_adaptive_pooling(const oar_tensor *x, const char *data_format,
                                               int64_t height, int64_t width) {
    const oar_pooling p = {false, false, true, x,    data_format,    NULL,
                           NULL,  NULL,  NULL, NULL, {height, width}};
    return p;
}

static inline oar_pooling oar_adaptive_avg_pool2d_pooling(const oar_arg *list) {
    const oar_adaptive_avg_pool2d_args *args = (const oar_adaptive_avg_pool2d_args *)list;
    return oar_adaptive_pooling(args->x.tensor, args->data_format.text,
                                oar_side_size(&args->output_size, 0),
                                oar_side_size(&args->output_size, 1));
}

static inline oar_pooling oar_adaptive_avg_pool2d_grad_pooling(const oar_arg *list) {
    const oar_adaptive_avg_pool2d_grad_args *args = (const oar_adaptive_avg_pool2d_grad_args *)list;
    const int64_t *sides = args->out_grad.tensor->shape + oar_row_axis(args->data_format.text);
    return oar_adaptive_pooling(args->x.tensor, args->data_format.text, sides[0], sides[1]);
}

static inline int64_t oar_pooled_pixels(const oar_pooling *p, int side) {
    return p->x->shape[oar_row_axis(p->data_format) + side];
}

// Before the first pixel of a side, or with `after` past its last.
static inline int64_t oar_pooling_padding(const oar_pooling *p, int side, bool after) {
    if (strcmp(p->padding_algorithm, "EXPLICIT") == 0)
        return p->padding->count == 4 ? p->padding->integers[2 * side + after]
                                      : oar_side_size(p->padding, side);
    const int64_t pixels = oar_pooled_pixels(p, side), stride = oar_side_size(p->stride, side);
    const int64_t reach = (pixels - 1) / stride * stride + oar_side_size(p->kernel_size, side);
    return strcmp(p->padding_algorithm, "SAME") == 0 ? (oar_max_i64(reach - pixels, 0) + after) / 2
                                                     : 0;
}

// It has no outputs if the kernel does not fit. As in Paddle, it may overhang by less than a
// stride.
static inline oar_window_axis oar_sliding_axis(const oar_pooling *p, int side) {
    const int64_t pixels = oar_pooled_pixels(p, side), kernel = oar_side_size(p->kernel_size, side);
    const int64_t stride = oar_side_size(p->stride, side);
    const int64_t before = oar_pooling_padding(p, side, false),
                  after = oar_pooling_padding(p, side, true);
    const int64_t room = before + pixels + after - kernel;
    const int64_t moves = (oar_max_i64(room, 0) + (p->ceil_mode ? stride - 1 : 0)) / stride;
    const oar_intervals taken = {stride, -before, kernel - before, 1, 0, pixels};
    const oar_intervals padded = {stride, -before, kernel - before, 1, -before, pixels + after};
    const oar_window_axis axis = {
        pixels, room <= -stride ? 0 : 1 + oar_min_i64(moves, (before + pixels - 1) / stride), taken,
        p->exclusive ? taken : padded};
    return axis;
}

static inline oar_window_axis oar_adaptive_axis(int64_t pixels, int64_t windows) {
    const oar_intervals uneven = {pixels, 0, pixels + windows - 1, windows, 0, pixels};
    const int64_t size = windows ? pixels / windows : 0;
    const oar_intervals even = {size, 0, size, 1, 0, pixels};
    const oar_intervals taken = size * windows == pixels ? even : uneven;
    const oar_window_axis axis = {pixels, windows, taken, taken};
    return axis;
}

static inline oar_window_axis oar_pooling_axis(const oar_pooling *p, int side) {
    return p->kernel_size ? oar_sliding_axis(p, side)
                          : oar_adaptive_axis(oar_pooled_pixels(p, side), p->output_size[side]);
}

static inline oar_windows oar_pooling_windows(const oar_pooling *p, const void *from, void *to) {
    const int rows = oar_row_axis(p->data_format);
    const bool overrides = p->divisor_override && p->divisor_override->kind == OAR_ARG_FLOAT;
    const oar_windows w = {p->takes_max,
                           p->x->dtype,
                           from,
                           to,
                           NULL,
                           oar_tensor_extent(p->x, 0, rows),
                           oar_tensor_extent(p->x, rows + 2, 4),
                           oar_pooling_axis(p, 0),
                           oar_pooling_axis(p, 1),
                           overrides ? p->divisor_override->real : 0};
    return w;
}
