/* Neighbours for a query from among a device's other ops, where its own op has none near. */
#ifndef XT_OTHER_OPS_H
#define XT_OTHER_OPS_H

#include "store/estimate/device_law.h"

/* `work` is the query's, or 0 if it is not to be used. */
void xt_offer_other_ops(const xt_device_law *device, const exectime_op *op, uint64_t work,
                        const xt_features *query, xt_neighbours *nearest);

#endif
