/* What a profile of the same model says of the nodes that have no estimate. */
#ifndef XT_PREDICT_SEEN_H
#define XT_PREDICT_SEEN_H

#include "store/estimate/latency.h"

#include <exectime/predict.h>

/* Gives each node without a shape the time of its layer in the workload of this name on `backend`,
 * which is "id@device". Both calls need the store's lock. */
exectime_status *xt_time_unshaped_nodes(const xt_table *table, const char *workload,
                                        const char *backend, xt_disturbance machine,
                                        exectime_predicted_node *nodes, size_t count);

/* The share of a run that the nodes without a time stand for. */
double xt_left_out_share(const xt_table *table, const char *backend,
                         const exectime_predicted_node *nodes, size_t count);

#endif
