#include "observer/description.h"

#include "libprofiler/model/op.h"

#include <stdlib.h>

#define MIXER UINT64_C(0x9e3779b97f4a7c15)

/* Words past the room are only counted, so one pass tells how much room is needed. */
typedef struct packer {
    uint64_t *words;
    size_t room;
    size_t length;
    uint64_t hash;
} packer;

static inline void pack(packer *into, uint64_t word)
{
    if (into->length < into->room)
        into->words[into->length] = word;
    into->length++;
    into->hash = ((into->hash << 23 | into->hash >> 41) ^ word) * MIXER;
}

/* The last word has a zero byte, so no text runs into what follows it. */
static inline void pack_text(packer *into, const char *text)
{
    size_t left = text ? strlen(text) : 0;
    uint64_t word;
    for (; left >= sizeof word; left -= sizeof word, text += sizeof word) {
        memcpy(&word, text, sizeof word);
        pack(into, word);
    }
    for (word = 0; left; left--)
        word = word << 8 | (unsigned char)*text++;
    pack(into, word);
}

static inline void pack_shape(packer *into, const exectime_op *op)
{
    pack(into, op->size);
    pack(into, op->work);
    pack(into, (uint64_t)op->input_count << 1 | op->quantized);
    pack_text(into, op->variant);
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        pack(into, tensor->type ? tensor->rank + 1 : 0);
        pack_text(into, tensor->type);
        for (size_t axis = 0; tensor->type && axis < tensor->rank; axis++)
            pack(into, (uint64_t)tensor->dims[axis]);
    }
}

static void pack_all(xt_description *description, size_t room, const void *const *where,
                     const exectime_op *op, unsigned parts)
{
    packer into = {.words = description->words, .room = room};
    for (size_t i = 0; i < XT_DESCRIBED_ADDRESSES; i++)
        pack(&into, (uintptr_t)where[i]);
    pack_text(&into, op->name);
    if (parts & XT_LABEL)
        pack_text(&into, op->label);
    if (parts & XT_SHAPE)
        pack_shape(&into, op);
    description->length = into.length;
    description->hash = (into.hash ^ into.hash >> 32) * MIXER >> 32;
}

bool xt_op_can_be_described(const exectime_op *op)
{
    if (op->struct_size != sizeof *op || !op->name || (op->input_count && !op->inputs) ||
        (op->output_count && !op->outputs))
        return false;
    for (size_t i = 0; i < op->input_count + op->output_count; i++) {
        const exectime_tensor *tensor = xt_op_tensor(op, i);
        if (tensor->type && (tensor->rank > XT_MAX_RANK || (tensor->rank && !tensor->dims)))
            return false;
    }
    return true;
}

void xt_describe(xt_description *description, const void *const where[XT_DESCRIBED_ADDRESSES],
                 const exectime_op *op, unsigned parts)
{
    description->words = description->usual;
    pack_all(description, XT_USUAL_DESCRIPTION_WORDS, where, op, parts);
    if (description->length <= XT_USUAL_DESCRIPTION_WORDS)
        return;
    description->words = calloc(description->length, sizeof(uint64_t));
    if (description->words)
        pack_all(description, description->length, where, op, parts);
}

void xt_description_release(xt_description *description)
{
    if (description->words != description->usual)
        free(description->words);
}
