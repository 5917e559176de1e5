/* What a module of `exectime record` calls inside the recorded program. It needs only libc, and any
 * thread may call it. */
#ifndef XT_RECORDER_H
#define XT_RECORDER_H

#include "backends/common/record/message.h"

#define RECORD_EXPORT __attribute__((visibility("default")))

/* Whether this process is being recorded. The first call connects it; all below need that. */
bool record_connect(void);

/* False once `exectime record` has stopped reading. */
bool record_is_listening(void);

/* Whether anyone will look at `queued` stamps. */
bool record_wants_timeline(void);

/* The calling thread's gettid(), without a system call. */
pid_t record_this_thread(void);

/* Counts commands as they are launched. Those that are then neither sent nor noted as
 * RECORD_UNTIMED are reported as unfinished. A module that cannot see launches leaves this out. */
void record_count_launches(uint64_t count);

/* A full channel slows the caller down as long as the receiver makes room, and for 2 s, once, if it
 * does not. False if the message could not be sent. */
bool record_send(const record_command *command, const record_timing *timing);
bool record_send_packed(record_message *message);

/* An outermost range of the program has ended, and its commands have been sent. The timing has its
 * start and end, its commands' first and last stamps, and how many launches the process had made
 * before it and by its end. Ranges that repeat are taken for runs. */
bool record_send_range(const char *name, const record_timing *timing);

/* A thread has just waited for the `commands` that it launched since its last
 * wait, which have all been sent. Stretches between waits that repeat are taken for runs. */
bool record_send_wait(pid_t thread, uint64_t commands, int64_t now_ns);

/* For the summary, which shows each text once, with the sum of its counts. It never waits. */
void record_note(record_note_kind kind, uint64_t count, const char *text);

/* Goes on with a hash (FNV-1a) that starts as 0. */
uint64_t record_hash(uint64_t hash, const void *bytes, size_t size);

#endif
