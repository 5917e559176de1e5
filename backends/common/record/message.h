/* What recorded processes tell `exectime record`. Messages name a backend, and no device API. */
#ifndef XT_RECORD_MESSAGE_H
#define XT_RECORD_MESSAGE_H

#include "backends/common/stamps.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define RECORD_TEXT_BYTES 1024 /* longer texts are cut */
#define RECORD_TEXTS 6

typedef enum record_kind {
    RECORD_KERNEL,
    RECORD_OTHER, /* a copy or fill within the device */
    RECORD_TO_DEVICE,
    RECORD_TO_HOST,
    RECORD_BETWEEN_DEVICES,
    RECORD_RANGE, /* these two are no commands: see recorder.h */
    RECORD_WAIT
} record_kind;

#define RECORD_COMMAND_KINDS RECORD_RANGE

/* What a command is. A NULL text is an empty one. */
typedef struct record_command {
    record_kind kind;
    const char *backend; /* "opencl" */
    const char *device;
    const char *name;  /* the kernel's or the call's; a transfer's is only for the timeline */
    const char *shape; /* such as "global[256,2],local[32,1]-> variant" */
    const char *label; /* its layer, such as "encoder/block.3"; without one, it is its own layer */
    const char *to_device; /* with RECORD_BETWEEN_DEVICES */
    uint64_t bytes;        /* of a kernel's arguments; of a copy, bytes in plus bytes out */
} record_command;

/* When it ran. */
typedef struct record_timing {
    pid_t thread;      /* the gettid() that launched it; 0 if that is not known */
    uint32_t queue;    /* a number of your choice for each queue or stream of the process */
    int64_t before_ns; /* CLOCK_MONOTONIC around the launch; both 0 if that is not known */
    int64_t after_ns;
    xt_stamps stamps;
    uint64_t first_launch, end_launch; /* of a range or a wait: the launches that it covers */
} record_timing;

typedef enum record_note_kind {
    RECORD_UNTIMED,    /* completes "3 commands could not be timed: they ..." */
    RECORD_WARNING,    /* a sentence of its own */
    RECORD_CANNOT_SEE, /* completes "a device went unrecorded: " */
    /* These complete "no kernel was recorded: ". Only the one that came furthest is shown. */
    RECORD_SAW_DEVICE,
    RECORD_SAW_QUEUE
} record_note_kind;

/* The two structs as one run of bytes, with the texts after it. */
typedef struct record_message {
    uint32_t size;
    pid_t process;
    char program[16];
    record_timing timing;
    /* From here to the last text, the label, all messages of one command are equal. */
    uint64_t kind;
    uint64_t bytes;
} record_message;

typedef struct record_message_room {
    record_message message;
    char texts[RECORD_TEXTS * (RECORD_TEXT_BYTES + 2)];
} record_message_room;

void record_pack(const record_command *command, const record_timing *timing,
                 record_message_room *room);

/* The texts point into `room`, where RECORD_TEXTS zeros must follow the message. */
record_command record_unpack(const record_message_room *room);

#endif
