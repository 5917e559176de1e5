/* What the library knows of a graph beyond exectime/graph.h. */
#ifndef XT_GRAPH_H
#define XT_GRAPH_H

#include <exectime/graph.h>

/* A nested graph also lists the ops that run inside other ops, as one read from a profile does. */
void xt_graph_set_nested(exectime_graph *graph);
bool xt_graph_is_nested(const exectime_graph *graph);

#endif
