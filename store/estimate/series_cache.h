/* What estimates derive from a series: made when first asked for, and kept up to date from then
 * on. Needs the store's lock. */
#ifndef XT_SERIES_CACHE_H
#define XT_SERIES_CACHE_H

#include "store/estimate/shape_index.h"
#include "store/estimate/size_index.h"

exectime_status *xt_series_size_index(xt_series *series, xt_size_index **index);
exectime_status *xt_series_shape_index(xt_series *series, const xt_shape_index **index);

#endif
