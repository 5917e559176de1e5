/* An executor with a profiler plugged in. Usage: executor STORE */
#include <exectime/profiler.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ELEMENTS = 4096, NODE_COUNT = 2, RUNS = 100 };

typedef struct node {
    const char *op_name;
    const char *label;
    float (*function)(float);
    exectime_site *site;
} node;

static float values[ELEMENTS];

static void check(exectime_status *status)
{
    if (status) {
        fprintf(stderr, "%s\n", exectime_status_message(status));
        exectime_status_free(status);
        exit(EXIT_FAILURE);
    }
}

static void compute(const node *step)
{
    for (size_t i = 0; i < ELEMENTS; i++)
        values[i] = step->function(values[i]);
}

static void prepare(exectime_observer *observer, exectime_backend *backend, node *step)
{
    exectime_tensor tensor = {"float", (int64_t[]){1, ELEMENTS}, 2};
    exectime_op op =
        EXECTIME_STRUCT(exectime_op, .name = step->op_name, .inputs = &tensor, .input_count = 1,
                        .outputs = &tensor, .output_count = 1, .label = step->label);
    check(exectime_observer_prepare(observer, backend, &op, &step->site));
}

static void infer(exectime_observer *observer, const node *nodes)
{
    exectime_run *run;
    exectime_observer_run_begin(observer, &run);
    for (size_t i = 0; i < NODE_COUNT; i++) {
        exectime_token *token;
        exectime_observer_op_begin(run, nodes[i].site, &token);
        compute(&nodes[i]);
        exectime_observer_op_end(run, token);
    }
    exectime_observer_run_end(run);
}

int main(int argc, char **argv)
{
    exectime_store *store;
    exectime_profiler *profiler;
    exectime_backend *cpu;
    exectime_profiler_options options =
        EXECTIME_STRUCT(exectime_profiler_options, .warmup_runs = 1, .workload = "example");
    check(exectime_store_open(argc > 1 ? argv[1] : "profile.db", NULL, &store));
    check(exectime_profiler_new(store, &options, &profiler));
    check(exectime_cpu_backend_new("cpu", &cpu));
    exectime_observer *observer = exectime_profiler_observer(profiler);

    node nodes[NODE_COUNT] = {{"Exp", "/head/exp", expf, NULL},
                              {"Tanh", "/head/tanh", tanhf, NULL}};
    for (size_t i = 0; i < NODE_COUNT; i++)
        prepare(observer, cpu, &nodes[i]);
    for (int i = 0; i < RUNS; i++)
        infer(observer, nodes);

    /* A failed flush only says that some samples were lost: the others are worth saving. */
    exectime_status *flushed = exectime_profiler_flush(profiler, 1000000000);
    check(exectime_store_save(store));
    exectime_profiler_free(profiler);
    exectime_backend_free(cpu);
    exectime_store_free(store);
    check(flushed);
    return EXIT_SUCCESS;
}
