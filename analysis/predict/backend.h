/* Which device a prediction is for. */
#ifndef XT_PREDICT_BACKEND_H
#define XT_PREDICT_BACKEND_H

#include "store/store.h"

#include <exectime/graph.h>

/* Sets `chosen` to "id@device". With no `backend`, it is the one that has run the most of the
 * graph's ops. Needs the store's lock. */
exectime_status *xt_choose_backend_to_predict(const exectime_store *store,
                                              const exectime_graph *graph, const char *backend,
                                              char chosen[XT_DEVICE_SIZE]);

/* Adds to `ops` the names of those that the workloads on that device run on the host, each as
 * an id with no device. Needs the store's lock. */
exectime_status *xt_list_ops_left_to_host(const xt_table *table, const char *chosen,
                                          xt_device_index **ops);

#endif
