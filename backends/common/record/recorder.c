#include "backends/common/record/recorder.h"

#include "backends/common/record/channel.h"
#include "libprofiler/base/clock.h"
#include "libprofiler/base/fork.h"
#include "libprofiler/base/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECEIVER_PATIENCE_NS (2 * XT_SECOND)

static record_channel *channel;
static record_message sender;       /* its process and program */
static _Atomic uint64_t stalled_at; /* 1 + how much a receiver that no longer reads had received */
static _Thread_local pid_t this_thread;

/* Read at load time, since a program may clear its environment later. */
static char channel_path[64];

__attribute__((constructor)) static void note_channel_path(void)
{
    const char *path = getenv(RECORD_CHANNEL_VARIABLE);
    if (path && !channel_path[0])
        strncpy(channel_path, path, sizeof channel_path - 1);
}

static void note_process(void)
{
    sender.process = getpid();
    this_thread = 0;
}

static void note_program(void)
{
    int file = open("/proc/self/comm", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    if (read(file, sender.program, sizeof sender.program - 1) > 0)
        sender.program[strcspn(sender.program, "\n")] = '\0';
    close(file);
}

static void connect_once(void)
{
    note_channel_path(); /* another library's constructor may get here first */
    channel = record_channel_open(channel_path);
    if (!channel)
        return;
    note_process();
    note_program();
    xt_on_fork_in_child(note_process);
}

bool record_connect(void)
{
    XT_ONCE(connect_once);
    return channel && record_is_listening();
}

bool record_is_listening(void)
{
    return !atomic_load_explicit(&channel->closed, memory_order_relaxed);
}

bool record_wants_timeline(void)
{
    return channel->timeline;
}

pid_t record_this_thread(void)
{
    if (!this_thread)
        this_thread = xt_gettid();
    return this_thread;
}

void record_count_launches(uint64_t count)
{
    atomic_fetch_add_explicit(&channel->launches, count, memory_order_relaxed);
}

bool record_send_packed(record_message *message)
{
    message->process = sender.process;
    memcpy(message->program, sender.program, sizeof sender.program);
    uint64_t progress = 0;
    int64_t deadline_ns = 0;
    while (record_is_listening()) {
        if (record_channel_send(channel, record_this_thread(), message))
            return true;
        uint64_t received = 1 + atomic_load(&channel->received_bytes);
        if (received != progress)
            deadline_ns = xt_now_ns() + RECEIVER_PATIENCE_NS;
        else if (xt_now_ns() > deadline_ns)
            atomic_store(&stalled_at, received);
        if (received == atomic_load(&stalled_at))
            break;
        progress = received;
        nanosleep(&(struct timespec){.tv_nsec = XT_MILLISECOND}, NULL);
    }
    return false;
}

bool record_send(const record_command *command, const record_timing *timing)
{
    record_message_room room;
    record_pack(command, timing, &room);
    return record_send_packed(&room.message);
}

bool record_send_range(const char *name, const record_timing *timing)
{
    return record_send(&(record_command){.kind = RECORD_RANGE, .name = name}, timing);
}

bool record_send_wait(pid_t thread, uint64_t commands, int64_t now_ns)
{
    return record_send(
        &(record_command){.kind = RECORD_WAIT},
        &(record_timing){.thread = thread, .after_ns = now_ns, .end_launch = commands});
}

uint64_t record_hash(uint64_t hash, const void *bytes, size_t size)
{
    static const uint64_t basis = UINT64_C(0xcbf29ce484222325);
    hash ^= basis;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash ^ basis;
}

void record_note(record_note_kind kind, uint64_t count, const char *text)
{
    uint64_t hash = record_hash(0, text, strlen(text)) | 1;
    for (record_channel_note *note = channel->notes; note < channel->notes + RECORD_MAX_NOTES;
         note++) {
        uint64_t held = 0;
        if (atomic_compare_exchange_strong(&note->hash, &held, hash)) {
            note->kind = kind;
            strncpy(note->text, text, sizeof note->text - 1);
        } else if (held != hash) {
            continue;
        }
        atomic_fetch_add(&note->count, count);
        return;
    }
}
