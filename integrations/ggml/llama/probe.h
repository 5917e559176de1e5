/* Generating tokens with one placement, and telling where their time goes.
 *
 * ggml computes up to a node at which the eval callback asks to stop, and waits for it. A probe
 * stops where a block ends, but between two blocks on the GPU only if it is told to. */
#ifndef PROBE_H
#define PROBE_H

#include "integrations/ggml/llama/generator.h"
#include "integrations/ggml/llama/placement.h"

#include <exectime/backend.h>

typedef struct token_times {
    int64_t blocks[MOST_BLOCKS]; /* blocks with no stop between them count as the last */
    int64_t copies;              /* between the blocks */
    size_t gpu_stops;
} token_times;

typedef struct probe_result {
    token_times tokens[MOST_TIMED_TOKENS];
    size_t count; /* at least 1 */
} probe_result;

/* `whole` is timed as the placement really runs. `parted`, which may be NULL, stops after every
 * block. */
exectime_status *probe_run(const request *asked, layout *model, const placement *where,
                           exectime_backend *clock, deep_state *state, probe_result *whole,
                           probe_result *parted);

#endif
