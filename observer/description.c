#include "observer/description.h"

#include "libprofiler/model/op.h"

#define MIXER UINT64_C(0x9e3779b97f4a7c15)
#define LONG_TEXT (UINT64_C(1) << 63)

_Static_assert(XT_MAX_RANK < 127, "a rank shares a word with its type");

/* Words past the room wrap around, so one pass tells how much room is needed. */
typedef struct packer {
    uint64_t *words;
    size_t room_mask;
    size_t length;
    uint64_t hash;
} packer;

static inline void pack(packer *into, uint64_t word)
{
    into->words[into->length++ & into->room_mask] = word;
    into->hash = (into->hash << 23 | into->hash >> 41) + word * MIXER;
}

__attribute__((always_inline)) static inline void pack_long_text(packer *into, const char *text)
{
    size_t length = strlen(text);
    uint64_t word;
    pack(into, LONG_TEXT | length);
    for (size_t at = 0; at < length - sizeof word; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        pack(into, word);
    }
    memcpy(&word, text + length - sizeof word, sizeof word);
    pack(into, word);
}

/* A short text is one word with its top byte clear, and any other gives LONG_TEXT. */
static inline uint64_t short_text(const char *text)
{
    uint64_t word = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < sizeof word; i++) {
        if (!text[i])
            return word;
        word |= (uint64_t)(unsigned char)text[i] << 8 * i;
    }
    return LONG_TEXT;
}

__attribute__((always_inline)) static inline void pack_text(packer *into, const char *text)
{
    uint64_t word = text ? short_text(text) : 0;
    if (word == LONG_TEXT)
        pack_long_text(into, text);
    else
        pack(into, word);
}

/* Most tensors have the type of the one before, by the same pointer. */
typedef struct latest_type {
    const char *text;
    uint64_t word;
} latest_type;

__attribute__((always_inline)) static inline void
pack_tensors(packer *into, const exectime_tensor *tensors, size_t count, latest_type *latest)
{
    for (const exectime_tensor *tensor = tensors; count--; tensor++) {
        if (!tensor->type) {
            pack(into, 0);
            continue;
        }
        if (tensor->type != latest->text)
            *latest = (latest_type){tensor->type, short_text(tensor->type)};
        const int64_t *dims = tensor->dims;
        size_t rank = tensor->rank;
        pack(into, (uint64_t)(rank + 1) << 56 | latest->word);
        if (latest->word == LONG_TEXT)
            pack_long_text(into, tensor->type);
#pragma GCC unroll 4
        for (size_t axis = 0; axis < rank; axis++)
            pack(into, (uint64_t)dims[axis]);
    }
}

__attribute__((always_inline)) static inline void pack_all(xt_description *description, size_t room,
                                                           const void *const *where,
                                                           const exectime_op *op, unsigned parts)
{
    packer into = {.words = description->words, .room_mask = room - 1};
    /* Most have one address. Its lowest bit says whether the others follow. */
    pack(&into, (uintptr_t)where[0] | (where[1] != NULL));
    for (size_t i = 1; where[1] && i < XT_DESCRIBED_ADDRESSES; i++)
        pack(&into, (uintptr_t)where[i]);
    pack_text(&into, op->name);
    if (parts & XT_LABEL)
        pack_text(&into, op->label);
    if (parts & XT_SHAPE) {
        pack(&into, op->size);
        pack(&into, op->work);
        pack(&into, (uint64_t)op->input_count << 1 | op->quantized);
        pack_text(&into, op->variant);
        latest_type latest = {0};
        pack_tensors(&into, op->inputs, op->input_count, &latest);
        pack_tensors(&into, op->outputs, op->output_count, &latest);
        if (op->bytes)
            pack(&into, op->bytes);
    }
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

__attribute__((noinline)) static void describe_long(xt_description *description,
                                                    const void *const *where, const exectime_op *op,
                                                    unsigned parts)
{
    size_t room = XT_INLINE_WORDS;
    while (room < description->length)
        room *= 2;
    description->words = calloc(room, sizeof(uint64_t));
    if (description->words)
        pack_all(description, room, where, op, parts);
}

void xt_describe(xt_description *description, const void *const where[XT_DESCRIBED_ADDRESSES],
                 const exectime_op *op, unsigned parts)
{
    description->words = description->inline_words;
    pack_all(description, XT_INLINE_WORDS, where, op, parts);
    if (description->length > XT_INLINE_WORDS)
        describe_long(description, where, op, parts);
}
