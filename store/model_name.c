#include "store/model_name.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#define SUFFIX_LENGTH (sizeof " #1a2b3c4d" - 1)

uint32_t xt_model_id(const char *identity)
{
    if (!identity || !identity[0])
        return 0;
    uint32_t id = (uint32_t)crc32_z(0, (const Bytef *)identity, strlen(identity));
    return id ? id : 1;
}

static void write_suffix(uint32_t model, char suffix[SUFFIX_LENGTH + 1])
{
    snprintf(suffix, SUFFIX_LENGTH + 1, " #%08" PRIx32, model);
}

size_t xt_model_name_length(const char *name, uint32_t model)
{
    char suffix[SUFFIX_LENGTH + 1];
    write_suffix(model, suffix);
    size_t length = strlen(name);
    bool has_it = length >= SUFFIX_LENGTH && strcmp(name + length - SUFFIX_LENGTH, suffix) == 0;
    return has_it ? length - SUFFIX_LENGTH : length;
}

const char *xt_model_name(const char *name, uint32_t model, xt_model_lookup look_up, void *user,
                          char room[XT_MAX_NAME_BYTES + 1])
{
    int64_t owner = model ? look_up(user, name) : 0;
    size_t length = strlen(name);
    if (owner == model || length > XT_MAX_NAME_BYTES)
        return name;
    /* A model that was second in another store may be the first in this one. */
    if (xt_model_name_length(name, model) < length) {
        *(char *)mempcpy(room, name, length - SUFFIX_LENGTH) = '\0';
        return look_up(user, room) == model ? room : name;
    }
    if (length > XT_MAX_NAME_BYTES - SUFFIX_LENGTH)
        for (length = XT_MAX_NAME_BYTES - SUFFIX_LENGTH; (name[length] & 0xc0) == 0x80;)
            length--;
    write_suffix(model, mempcpy(room, name, length));
    return owner > 0 || look_up(user, room) == model ? room : name;
}
