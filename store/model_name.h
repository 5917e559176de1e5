/* Keeping two models of one name apart: the second becomes "NAME #1a2b3c4d", after its id. */
#ifndef XT_MODEL_NAME_H
#define XT_MODEL_NAME_H

#include "libprofiler/model/names.h"

#include <stdint.h>

/* For any text that tells a model from others. 0, which is not known, for NULL or "". */
uint32_t xt_model_id(const char *identity);

/* The length of a name without that model's suffix. */
size_t xt_model_name_length(const char *name, uint32_t model);

/* The model of the workload of this name, or XT_NO_WORKLOAD. */
#define XT_NO_WORKLOAD (-1)
typedef int64_t (*xt_model_lookup)(void *user, const char *name);

/* Where a model's runs go: under `name`, or under another that is put in `room`. A workload of no
 * known model takes any, and runs of no known model go to any. */
const char *xt_model_name(const char *name, uint32_t model, xt_model_lookup look_up, void *user,
                          char room[XT_MAX_NAME_BYTES + 1]);

#endif
