/* Prints the graph of an ONNX file for the tests: a line for each value and node, with tabs.
 * Usage: print-graph FILE [partial] [NAME=N]... */
#include <exectime/graph.h>

#include "libprofiler/model/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_values(const exectime_graph *graph, const size_t *numbers, size_t count)
{
    putchar('\t');
    for (size_t i = 0; i < count; i++)
        printf("%s%s", i ? " " : "", exectime_graph_value(graph, numbers[i])->name);
}

static exectime_status *print_graph(const exectime_graph *graph)
{
    for (size_t i = 0; i < exectime_graph_value_count(graph); i++) {
        const exectime_value *value = exectime_graph_value(graph, i);
        printf("value\t%s\t%" PRIu64 "\t%s%s%s\n", value->name, value->size,
               value->quantized ? "q" : "", value->weight ? "w" : "", value->output ? "o" : "");
    }
    for (size_t i = 0; i < exectime_graph_node_count(graph); i++) {
        const exectime_node *node = exectime_graph_node(graph, i);
        const exectime_op *op = node->op;
        char *shape;
        exectime_status *status = xt_shape_format(op, &shape);
        if (status)
            return status;
        printf("node\t%s\t%s\t%d\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s", op->label, op->name,
               op->quantized, op->size, op->work, shape, op->variant);
        free(shape);
        print_values(graph, node->reads, node->read_count);
        print_values(graph, node->writes, node->write_count);
        printf("\t%s\t%" PRIu64 "\n", node->unshaped ? node->unshaped : "", op->bytes);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    exectime_graph *graph;
    bool partial = argc > 2 && strcmp(argv[2], "partial") == 0;
    exectime_onnx_options options = {sizeof options, partial, (const char **)argv + 2 + partial,
                                     (size_t)argc - 2 - partial};
    exectime_status *status =
        exectime_graph_read_onnx_with(argv[1], argc > 2 ? &options : NULL, &graph);
    if (!status)
        status = print_graph(graph);
    fputs(exectime_status_message(status), stderr);
    int code = (int)exectime_status_code(status);
    exectime_status_free(status);
    exectime_graph_free(graph);
    return code;
}
