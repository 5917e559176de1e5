/* Where each block is, and the flags that put it there. */
#ifndef PLACEMENT_H
#define PLACEMENT_H

#include "integrations/ggml/llama/layout.h"

/* llama.cpp gives the GPU the caches of its last layers only, so the attention blocks that are on
 * the GPU must be the last ones. */
typedef struct placement {
    bool on_gpu[MOST_BLOCKS];
    bool host_cache; /* every cache stays in the host's memory */
} placement;

/* The weights and state on the GPU. */
uint64_t placement_bytes(const layout *model, const placement *where);

/* How often one token changes sides. */
size_t placement_crossings(const layout *model, const placement *where);

/* The overrides live in the layout's arena. */
exectime_status *placement_to_flags(const request *asked, layout *model, const placement *where,
                                    llama_flags *flags);

/* The share of a block's weights that flags put on the GPU. --fit may split a block. */
double flags_gpu_share(const layout *model, const llama_flags *flags, const block *part);

#endif
