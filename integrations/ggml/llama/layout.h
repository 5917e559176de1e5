/* The model as a chain of blocks, which are the parts that llama.cpp's flags can place apart. It is
 * read from the graph that llama.cpp builds, so it needs no knowledge of architectures. */
#ifndef LAYOUT_H
#define LAYOUT_H

#include "integrations/ggml/llama/runtime.h"
#include "libprofiler/base/arena.h"

#include <exectime/op.h>

#define MOST_LAYERS 512 /* llama.cpp's own limit */
#define MOST_BLOCKS (2 * MOST_LAYERS + 2)
#define NO_BLOCK SIZE_MAX

/* After "blk.N.", these begin the names of a layer's large feed-forward weights. */
#define FEED_FORWARD_PATTERN "ffn_(up|down|gate|gate_up)\\."
#define EXPERTS_PATTERN "ffn_(up|down|gate|gate_up)_(ch)?exps\\."

typedef enum block_role {
    BLOCK_INPUT,     /* always on the CPU */
    BLOCK_ATTENTION, /* with its cache, and the layer's norms and other small weights */
    BLOCK_FEED_FORWARD,
    BLOCK_EXPERTS,
    BLOCK_OUTPUT
} block_role;

typedef struct weight {
    struct weight *next;
    char name[GGML_MAX_NAME];
    uint64_t bytes;
} weight;

typedef struct block {
    block_role role;
    int layer;
    exectime_op op; /* its key in the store */
    size_t kind;    /* the first block with the same key */
    weight *weights;
    uint64_t weight_bytes;
    uint64_t cache_bytes;
    uint64_t buffer_bytes[2]; /* what it adds to the GPU's compute buffer, by host_cache */
} block;

/* What it needs on the GPU besides its weights. */
static inline uint64_t block_state_bytes(const block *part, bool host_cache)
{
    return (host_cache ? 0 : part->cache_bytes) + part->buffer_bytes[host_cache];
}

typedef struct layout {
    xt_arena arena;
    block blocks[MOST_BLOCKS]; /* in the order that they run */
    size_t block_count;
    int layer_count;
    uint64_t crossing_bytes; /* what a feed-forward block hands on */
} layout;

/* Also gives the request a context size if it has none. Release the arena even after an error. */
exectime_status *layout_read(request *asked, layout *model);

/* The block whose weights a node reads, or NO_BLOCK. `latest` is the block of the nodes before it,
 * which tells whether an embedding that the input and the output share is read as the one or the
 * other. */
size_t layout_find_block(const layout *model, const struct ggml_tensor *node, size_t latest);

#endif
