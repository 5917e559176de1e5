/* The shared memory through which recorded processes send messages to `exectime record`.
 *
 * A message that is in the ring survives its sender's crash, and a sender keeps no file descriptor
 * that the program could close or be confused by. The memory has no name, so nothing is left to
 * clean up. Both sides come from one build. */
#ifndef XT_RECORD_CHANNEL_H
#define XT_RECORD_CHANNEL_H

#include "backends/common/record/message.h"

#include <stdatomic.h>

/* Holds the path that senders open. */
#define RECORD_CHANNEL_VARIABLE "EXECTIME_RECORD_CHANNEL"

#define RECORD_RING_BYTES (16 << 20)
#define RECORD_MAX_NOTES 32
#define RECORD_NOTE_BYTES 492

typedef struct record_channel_note {
    _Atomic uint64_t hash; /* of the text; 0 while the slot is free */
    _Atomic uint64_t count;
    record_note_kind kind;
    char text[RECORD_NOTE_BYTES];
} record_channel_note;

/* What changes often has a cache line of its own.
 * NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding) */
typedef struct record_channel {
    char release[32];
    bool timeline;
    atomic_bool closed; /* nobody reads any more */
    record_channel_note notes[RECORD_MAX_NOTES];
    _Alignas(128) _Atomic uint64_t launches;
    _Alignas(128) _Atomic pid_t sending_thread; /* a lock, whose holder may die */
    _Atomic uint64_t sent_bytes;
    _Alignas(128) _Atomic uint64_t received_bytes;
    _Alignas(128) char ring[RECORD_RING_BYTES];
} record_channel;

/* For the receiver. NULL, with errno set, if it fails. `path` is valid while the process lives. */
record_channel *record_channel_create(char *path, size_t path_size);

/* For senders. NULL if the path is no channel of this release. */
record_channel *record_channel_open(const char *path);

/* Sends message->size bytes from the calling thread. False if there is no room yet. */
bool record_channel_send(record_channel *channel, pid_t thread, const record_message *message);

/* Reads what had been sent when it began, without touching the senders' counters in between. */
typedef struct record_batch {
    record_channel *channel;
    uint64_t position;
    uint64_t end;
} record_batch;

record_batch record_batch_begin(record_channel *channel);

/* False if there is no more. The message is fit for record_unpack, whatever a sender wrote. */
bool record_batch_next(record_batch *batch, record_message_room *room);

/* Gives the senders back the room of what has been read. */
void record_batch_end(const record_batch *batch);

#endif
