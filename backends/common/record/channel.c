#include "backends/common/record/channel.h"

#include "libprofiler/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define RELEASE "exectime " XT_VERSION
#define MEMFD_CLOSE_ON_EXEC 1U
#define LOCK_TIMEOUT_NS (250 * XT_MILLISECOND)

static record_channel *map_channel(int file)
{
    void *memory = mmap(NULL, sizeof(record_channel), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

record_channel *record_channel_create(char *path, size_t path_size)
{
    /* Android's C library has no function for it before API 30. */
    int file = (int)syscall(SYS_memfd_create, "exectime-record", MEMFD_CLOSE_ON_EXEC);
    if (file < 0)
        return NULL;
    record_channel *channel = ftruncate(file, sizeof *channel) == 0 ? map_channel(file) : NULL;
    if (!channel) {
        close(file);
        return NULL;
    }
    snprintf(channel->release, sizeof channel->release, RELEASE);
    snprintf(path, path_size, "/proc/%d/fd/%d", (int)getpid(), file);
    return channel;
}

record_channel *record_channel_open(const char *path)
{
    /* Once the receiver is gone, the path may lead to any file of another process. */
    struct stat facts;
    if (stat(path, &facts) != 0 || facts.st_size != sizeof(record_channel))
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    record_channel *channel = map_channel(file);
    close(file);
    if (channel && strncmp(channel->release, RELEASE, sizeof channel->release) != 0) {
        munmap(channel, sizeof *channel);
        return NULL;
    }
    return channel;
}

/* A zombie counts as dead, which it would not for kill(). */
static bool has_died(pid_t thread)
{
    char path[32];
    char target;
    snprintf(path, sizeof path, "/proc/%d/exe", (int)thread);
    return readlink(path, &target, 1) < 0 && errno == ENOENT;
}

/* In place of a robust mutex, which neither Android nor qemu has. What a dead sender had half
 * written was never published. */
static bool lock(record_channel *channel, pid_t thread)
{
    int64_t deadline_ns = 0;
    for (pid_t holder = 0;
         !atomic_compare_exchange_strong(&channel->sending_thread, &holder, thread); holder = 0) {
        if (!deadline_ns)
            deadline_ns = xt_now_ns() + LOCK_TIMEOUT_NS;
        else if (xt_now_ns() > deadline_ns)
            return has_died(holder) &&
                   atomic_compare_exchange_strong(&channel->sending_thread, &holder, thread);
        sched_yield();
    }
    return true;
}

static size_t bytes_before_wrap(uint64_t position, size_t size)
{
    size_t room = RECORD_RING_BYTES - (size_t)(position % RECORD_RING_BYTES);
    return size < room ? size : room;
}

bool record_channel_send(record_channel *channel, pid_t thread, const record_message *message)
{
    if (!lock(channel, thread))
        return false;
    uint64_t position = atomic_load(&channel->sent_bytes);
    uint64_t end = position + message->size;
    bool fits = end - atomic_load(&channel->received_bytes) <= RECORD_RING_BYTES;
    if (fits) {
        size_t first = bytes_before_wrap(position, message->size);
        memcpy(channel->ring + position % RECORD_RING_BYTES, message, first);
        memcpy(channel->ring, (const char *)message + first, message->size - first);
        atomic_store_explicit(&channel->sent_bytes, end, memory_order_release);
    }
    atomic_store_explicit(&channel->sending_thread, 0, memory_order_release);
    return fits;
}

static void copy_out(const record_batch *batch, void *into, size_t size)
{
    const char *ring = batch->channel->ring;
    size_t first = bytes_before_wrap(batch->position, size);
    memcpy(into, ring + batch->position % RECORD_RING_BYTES, first);
    memcpy((char *)into + first, ring, size - first);
}

record_batch record_batch_begin(record_channel *channel)
{
    return (record_batch){channel, atomic_load(&channel->received_bytes),
                          atomic_load(&channel->sent_bytes)};
}

bool record_batch_next(record_batch *batch, record_message_room *room)
{
    if (batch->position == batch->end)
        return false;
    uint32_t size;
    copy_out(batch, &size, sizeof size);
    /* A program that runs wild can write anywhere in its memory, here too. */
    if (size < sizeof(record_message) || size > sizeof *room - RECORD_TEXTS ||
        size > batch->end - batch->position) {
        batch->position = batch->end;
        return false;
    }
    copy_out(batch, room, size);
    memset((char *)room + size, 0, RECORD_TEXTS);
    room->message.size = size;
    room->message.program[sizeof room->message.program - 1] = '\0';
    batch->position += size;
    return true;
}

void record_batch_end(const record_batch *batch)
{
    atomic_store_explicit(&batch->channel->received_bytes, batch->position, memory_order_release);
}
