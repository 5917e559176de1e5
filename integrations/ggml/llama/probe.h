/* Generating tokens with one placement, and telling where their time goes.
 *
 * ggml computes up to a node at which the eval callback asks to stop, and waits for it. A probe
 * stops only where a block ends, and not inside a stretch on the GPU unless it is told to. */
#ifndef PROBE_H
#define PROBE_H

#include "integrations/ggml/llama/placement.h"

#include <exectime/backend.h>

#define PROBE_MOST_TOKENS 16

/* A context's state, with as many tokens as the depth asked for. Start from all zero, and free
 * `bytes`. */
typedef struct deep_state {
    uint8_t *bytes;
    size_t size;
} deep_state;

typedef struct token_times {
    int64_t blocks[MOST_BLOCKS]; /* a stretch with no stop inside counts for its last block */
    int64_t copies;              /* between the blocks */
    size_t gpu_stops;
} token_times;

typedef struct probe_result {
    token_times tokens[PROBE_MOST_TOKENS];
    size_t count; /* at least 1 */
} probe_result;

/* `whole` is timed as the placement really runs. `parted`, which may be NULL, stops after every
 * block. */
exectime_status *probe_run(const request *asked, layout *model, const placement *where,
                           exectime_backend *clock, deep_state *state, probe_result *whole,
                           probe_result *parted);

#endif
