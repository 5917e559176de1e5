/* Asks a store for costs, and plans a small graph with them. */
#include <exectime/plan.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { TENSOR_BYTES = 4096, OP_BYTES = 2 * TENSOR_BYTES };

static void check(exectime_status *status)
{
    if (status) {
        fprintf(stderr, "%s\n", exectime_status_message(status));
        exectime_status_free(status);
        exit(EXIT_FAILURE);
    }
}

static exectime_op op_of(const char *name, uint64_t size)
{
    return EXECTIME_STRUCT(exectime_op, .name = name, .size = size);
}

/* A real program opens the file that its profiler has filled. */
static exectime_store *example_store(void)
{
    static const struct {
        const char *backend, *op;
        uint64_t size;
        int64_t ns;
    } samples[] = {
        {"cpu", "Conv", OP_BYTES, 900000},     {"gpu", "Conv", OP_BYTES, 100000},
        {"gpu", "Conv", OP_BYTES * 3, 200000}, {"cpu", "Relu", OP_BYTES, 5000},
        {"gpu", "Relu", OP_BYTES, 20000},      {"cpu", "Softmax", OP_BYTES, 10000},
    };
    exectime_store *store;
    check(exectime_store_open(NULL, NULL, &store));
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        exectime_op op = op_of(samples[i].op, samples[i].size);
        check(exectime_store_record(store, samples[i].backend, &op, samples[i].ns));
    }
    check(exectime_store_record_transfer(store, "cpu", "gpu", OP_BYTES, false, 30000));
    check(exectime_store_record_transfer(store, "gpu", "cpu", OP_BYTES, false, 40000));
    return store;
}

static void ask(exectime_store *store)
{
    exectime_op conv = op_of("Conv", OP_BYTES);
    exectime_estimate estimate = EXECTIME_STRUCT(exectime_estimate, );
    check(exectime_store_expect(store, "cpu", &conv, &estimate));
    printf("Conv on cpu: %" PRId64 " ns, %s\n", estimate.ns, exectime_basis_name(estimate.basis));

    /* A curve looks the op up once, for many sizes. */
    exectime_curve *curve;
    check(exectime_curve_new(store, "gpu", &conv, &curve));
    for (uint64_t size = OP_BYTES; size <= 4 * OP_BYTES; size *= 2) {
        check(exectime_curve_expect(curve, size, &estimate));
        printf("Conv of %" PRIu64 " bytes on gpu: %" PRId64 " ns, %s\n", size, estimate.ns,
               exectime_basis_name(estimate.basis));
    }
    exectime_curve_free(curve);
}

static size_t add_value(exectime_graph *graph, const char *name, bool output)
{
    exectime_value value =
        EXECTIME_STRUCT(exectime_value, .name = name, .size = TENSOR_BYTES, .output = output);
    size_t number;
    check(exectime_graph_add_value(graph, &value, &number));
    return number;
}

static void add_node(exectime_graph *graph, const char *name, size_t input, size_t output)
{
    exectime_op op = op_of(name, OP_BYTES);
    exectime_node node = EXECTIME_STRUCT(exectime_node, .op = &op, .reads = &input, .read_count = 1,
                                         .writes = &output, .write_count = 1);
    check(exectime_graph_add_node(graph, &node, NULL));
}

static exectime_graph *example_graph(void)
{
    exectime_graph *graph;
    check(exectime_graph_new(&graph));
    size_t image = add_value(graph, "image", false);
    size_t features = add_value(graph, "features", false);
    size_t logits = add_value(graph, "logits", false);
    size_t scores = add_value(graph, "scores", true);
    add_node(graph, "Conv", image, features);
    add_node(graph, "Relu", features, logits);
    add_node(graph, "Softmax", logits, scores);
    return graph;
}

/* An executor would copy and compute where this prints. */
static void follow(const exectime_plan *plan, const exectime_graph *graph)
{
    for (size_t i = 0; i < exectime_plan_step_count(plan); i++) {
        const exectime_step *step = exectime_plan_step(plan, i);
        const char *backend = exectime_plan_backend(plan, step->backend);
        if (step->kind == EXECTIME_STEP_TRANSFER)
            printf("copy %s to %s\n", exectime_graph_value(graph, step->value)->name, backend);
        else if (step->kind == EXECTIME_STEP_OP)
            printf("run %s on %s\n", exectime_graph_node(graph, step->node)->op->name, backend);
    }
    printf("expected: %" PRId64 " ns\n", exectime_plan_get_summary(plan)->makespan_ns);
}

int main(void)
{
    exectime_store *store = example_store();
    ask(store);

    exectime_graph *graph = example_graph();
    exectime_plan_options options = EXECTIME_STRUCT(exectime_plan_options, .host = "cpu");
    exectime_plan *plan;
    check(exectime_plan_new(store, graph, &options, &plan));
    follow(plan, graph);

    exectime_plan_free(plan);
    exectime_graph_free(graph);
    exectime_store_free(store);
    return EXIT_SUCCESS;
}
