/* The kernels' parameters. This file is compiled as C, and as OpenCL C in front of kernels.cl. */
#ifndef RUN_PARAMETERS_H
#define RUN_PARAMETERS_H

enum { MAX_RANK = 8, DEPTH = 0, HEIGHT = 1, WIDTH = 2 };

/* out = a + b, where a step of 0 repeats an input along that dimension. */
struct broadcast {
    int rank;
    int dims[MAX_RANK];
    int a_steps[MAX_RANK];
    int b_steps[MAX_RANK];
};

/* For a bound that no input gives. */
struct bounds {
    float low, high;
};

/* Row i of the input goes to offset + i * step in the output. */
struct rows {
    int length, step, offset;
};

/* The dimension to reduce, and the distance between its elements. */
struct reduction {
    int length, step;
};

struct window_axis {
    int in, out, size, stride, dilation, pad_before, pad_after;
};

/* Slides over each plane: one channel of one image. Axes that a tensor lacks have length 1. */
struct window {
    struct window_axis axes[3];
    int in_plane, out_plane, taps; /* the products of in, out and size */
    int filters;                   /* depthwise: output channels in all */
    int multiplier;                /* output planes for each input plane */
    int count_padding;             /* average */
};

/* out = alpha * a * b + beta * out, row-major. Product i uses matrix i % groups of a. */
struct product {
    int m, n, k, groups;
    int transpose_a, transpose_b;
    float alpha, beta;
};

#endif
