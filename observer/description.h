/* An op, or a part of one, as a run of words with a hash: what an index finds things by. */
#ifndef XT_DESCRIPTION_H
#define XT_DESCRIPTION_H

#include <exectime/op.h>

#include <stdlib.h>

#define XT_INLINE_WORDS 128 /* a power of two */

/* Not to be copied, as it points into itself. */
typedef struct xt_description {
    uint64_t *words; /* NULL if there was no memory */
    size_t length;
    uint64_t hash;
    uint64_t inline_words[XT_INLINE_WORDS];
} xt_description;

/* Every description has the op's name, and addresses that say where it runs. The third counts only
 * if the second is not NULL. */
typedef enum xt_described { XT_LABEL = 1, XT_SHAPE = 2 } xt_described;
#define XT_DESCRIBED_ADDRESSES 3

/* Whether describing it is safe, which is far quicker to know than whether it is valid. */
bool xt_op_can_be_described(const exectime_op *op);

/* `parts` has bits of xt_described. */
void xt_describe(xt_description *description, const void *const where[XT_DESCRIBED_ADDRESSES],
                 const exectime_op *op, unsigned parts);

static inline void xt_description_release(xt_description *description)
{
    if (description->words != description->inline_words)
        free(description->words);
}

#endif
