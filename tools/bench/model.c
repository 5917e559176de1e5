/* What the shape model costs, on a series of made-up convolutions. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "tools/bench/bench.h"

#include <exectime/estimate.h>

#include <math.h>
#include <stdlib.h>

enum { ENTRIES = 10000, SAMPLES_PER_ENTRY = 8, QUERIES = 100 };

typedef struct convolution {
    int64_t dims[3][4];
    exectime_tensor tensors[3];
    exectime_op op;
} convolution;

typedef struct series {
    exectime_store *store;
    unsigned short random[3];
} series;

/* Evenly spread in log space. */
static int64_t draw(series *data, double least, double most)
{
    return (int64_t)(least * pow(most / least, erand48(data->random)));
}

/* Recorded ones have an even number of filters and the rest an odd one, so those are modelled. */
static void draw_convolution(series *data, bool recorded, convolution *made)
{
    static const char *const variants[] = {"", "activation=Relu", "activation=Clip", "winograd"};
    int64_t side = draw(data, 4, 256);
    int64_t channels = draw(data, 8, 2048);
    int64_t filters = draw(data, 4, 1024) * 2 + !recorded;
    int64_t kernel = draw(data, 1, 4) * 2 - 1;
    *made = (convolution){.dims = {{1, channels, side, side},
                                   {filters, channels, kernel, kernel},
                                   {1, filters, side, side}}};
    for (size_t i = 0; i < XT_LENGTH(made->tensors); i++)
        made->tensors[i] = (exectime_tensor){"float", made->dims[i], XT_LENGTH(made->dims[i])};
    made->op = (exectime_op){
        .struct_size = sizeof made->op,
        .name = "Conv",
        .inputs = made->tensors,
        .input_count = 2,
        .outputs = made->tensors + 2,
        .output_count = 1,
        .variant = variants[(size_t)nrand48(data->random) % XT_LENGTH(variants)],
        .work = (uint64_t)(side * side * channels * filters * kernel * kernel),
    };
}

static exectime_status *record_entry(series *data)
{
    convolution made;
    draw_convolution(data, true, &made);
    double ns = (5000 + (double)made.op.work / 30) * (1 + erand48(data->random) / 4);
    for (int i = 0; i < SAMPLES_PER_ENTRY; i++)
        XT_TRY(exectime_store_record(data->store, "cpu", &made.op, draw(data, ns, ns * 1.1)));
    return NULL;
}

static exectime_status *ask(series *data, const convolution *asked)
{
    exectime_estimate estimate = {.struct_size = sizeof estimate};
    XT_TRY(exectime_store_expect(data->store, "cpu", &asked->op, &estimate));
    if (estimate.basis != EXECTIME_BASIS_MODELLED)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "a query was %s, not modelled",
                        exectime_basis_name(estimate.basis));
    return NULL;
}

static exectime_status *query_round(void *data, double *us)
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < QUERIES; i++) {
        convolution asked;
        draw_convolution(data, false, &asked);
        int64_t began_ns = xt_now_ns();
        XT_TRY(ask(data, &asked));
        total_ns += xt_now_ns() - began_ns;
    }
    *us = (double)total_ns / QUERIES / XT_MICROSECOND;
    return NULL;
}

exectime_status *bench_model(bench *results)
{
    series data = {.random = {1, 2, 3}};
    exectime_status *status = exectime_store_open(NULL, NULL, &data.store);
    for (size_t i = 0; !status && i < (results->quick ? ENTRIES / 10 : ENTRIES); i++)
        status = record_entry(&data);
    bench_case query = {"modelled_query_10000_entries_us", query_round, &data, 0};
    if (!status)
        status = bench_interleave(results, &query, 1, 101);
    exectime_store_free(data.store);
    return status;
}
