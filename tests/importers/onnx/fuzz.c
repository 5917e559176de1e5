#include <exectime/graph.h>

#include "tests/support/fuzz.h"

static void read_graph(const char *path)
{
    exectime_graph *graph;
    exectime_status *status = exectime_graph_read_onnx(path, &graph);
    if (!status == !graph)
        abort();
    exectime_status_free(status);
    exectime_graph_free(graph);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_as_file(data, size, read_graph);
}
