#include "backends/common/record/message.h"

#include <string.h>

void record_pack(const record_command *command, const record_timing *timing,
                 record_message_room *room)
{
    const char *texts[RECORD_TEXTS] = {command->backend, command->device,    command->name,
                                       command->shape,   command->to_device, command->label};
    char *end = room->texts;
    for (size_t i = 0; i < RECORD_TEXTS; i++) {
        if (texts[i])
            end = mempcpy(end, texts[i], strnlen(texts[i], RECORD_TEXT_BYTES));
        *end++ = '\0';
    }
    room->message = (record_message){.size = (uint32_t)(end - (char *)room),
                                     .timing = *timing,
                                     .kind = command->kind,
                                     .bytes = command->bytes};
}

record_command record_unpack(const record_message_room *room)
{
    const char *texts[RECORD_TEXTS] = {room->texts};
    for (size_t i = 1; i < RECORD_TEXTS; i++)
        texts[i] = texts[i - 1] + strlen(texts[i - 1]) + 1;
    return (record_command){.kind = (record_kind)room->message.kind,
                            .backend = texts[0],
                            .device = texts[1],
                            .name = texts[2],
                            .shape = texts[3],
                            .to_device = texts[4],
                            .label = texts[5],
                            .bytes = room->message.bytes};
}
