/* What the shape model costs, on a series of made-up convolutions. */
#include "libprofiler/base/array.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "tools/bench/bench.h"

#include <exectime/estimate.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SAMPLES_PER_ENTRY 8

typedef struct convolution {
    int64_t dims[3][4];
    exectime_tensor tensors[3];
    exectime_op op;
} convolution;

typedef struct series {
    exectime_store *store;
    unsigned short random[3];
    size_t queries; /* in a round */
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

/* The mean time of new queries in microseconds. If `growing`, an entry is recorded before each. */
static exectime_status *time_queries(series *data, bool growing, double *cost)
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < data->queries; i++) {
        convolution asked;
        draw_convolution(data, false, &asked);
        if (growing)
            XT_TRY(record_entry(data));
        int64_t began_ns = xt_now_ns();
        XT_TRY(ask(data, &asked));
        total_ns += xt_now_ns() - began_ns;
    }
    *cost = (double)total_ns / (double)data->queries / XT_MICROSECOND;
    return NULL;
}

static exectime_status *query_round(void *user, double *cost)
{
    return time_queries(user, false, cost);
}

static exectime_status *measure(bench *results, series *data, size_t entries)
{
    char name[64];
    double cost;
    for (size_t i = 0; i < entries; i++)
        XT_TRY(record_entry(data));

    /* The fit is spread over the first few dozen queries. */
    data->queries = 100;
    XT_TRY(time_queries(data, false, &cost));
    snprintf(name, sizeof name, "fit_and_100_queries_%zu_entries_ms", entries);
    bench_report(results, name, cost * (double)data->queries / 1000);

    snprintf(name, sizeof name, "modelled_query_%zu_entries_us", entries);
    bench_case query = {.name = name, .round = query_round, .user = data};
    XT_TRY(bench_interleave(results, &query, 1, results->quick ? 1 : 101));

    /* Enough for the index to be rebuilt on the way. */
    data->queries = results->quick ? 100 : 5000;
    XT_TRY(time_queries(data, true, &cost));
    snprintf(name, sizeof name, "query_after_new_entry_%zu_entries_us", entries);
    bench_report(results, name, cost);
    return NULL;
}

exectime_status *bench_model(bench *results)
{
    static const size_t sizes[] = {1000, 10000, 100000};
    for (size_t i = 0; i < (results->quick ? 1 : XT_LENGTH(sizes)); i++) {
        series data = {.random = {1, 2, 3}};
        XT_TRY(exectime_store_open(NULL, NULL, &data.store));
        exectime_status *status = measure(results, &data, sizes[i]);
        exectime_store_free(data.store);
        XT_TRY(status);
    }
    return NULL;
}
