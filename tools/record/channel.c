#include "tools/record/channel.h"

#include "libprofiler/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define RELEASE "exectime " XT_VERSION
#define LOCK_TIMEOUT_NS (250 * XT_MILLISECOND)

static record_channel *map_channel(int file)
{
    void *memory = mmap(NULL, sizeof(record_channel), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

record_channel *record_channel_create(char *path, size_t path_size)
{
    int file = memfd_create("exectime-record", MFD_CLOEXEC);
    if (file < 0)
        return NULL;
    record_channel *channel = ftruncate(file, sizeof *channel) == 0 ? map_channel(file) : NULL;
    if (!channel) {
        close(file);
        return NULL;
    }
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&channel->sending, &attributes);
    pthread_mutexattr_destroy(&attributes);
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

int record_lock_briefly(pthread_mutex_t *mutex)
{
    int result = pthread_mutex_trylock(mutex);
    if (result != EBUSY)
        return result;
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    int64_t ns = deadline.tv_nsec + LOCK_TIMEOUT_NS;
    deadline.tv_sec += ns / XT_SECOND;
    deadline.tv_nsec = ns % XT_SECOND;
    return pthread_mutex_timedlock(mutex, &deadline);
}

static size_t bytes_before_wrap(uint64_t position, size_t size)
{
    size_t room = RECORD_RING_BYTES - position % RECORD_RING_BYTES;
    return size < room ? size : room;
}

bool record_channel_send(record_channel *channel, const record_sample *sample)
{
    int locked = record_lock_briefly(&channel->sending);
    /* What a dead sender had half written was never published. */
    if (locked == EOWNERDEAD)
        locked = pthread_mutex_consistent(&channel->sending);
    if (locked != 0)
        return false;
    uint64_t position = atomic_load(&channel->sent_bytes);
    uint64_t end = position + sample->size;
    bool fits = end - atomic_load(&channel->received_bytes) <= RECORD_RING_BYTES;
    if (fits) {
        size_t first = bytes_before_wrap(position, sample->size);
        memcpy(channel->ring + position % RECORD_RING_BYTES, sample, first);
        memcpy(channel->ring, (const char *)sample + first, sample->size - first);
        atomic_store_explicit(&channel->sent_bytes, end, memory_order_release);
    }
    pthread_mutex_unlock(&channel->sending);
    return fits;
}

static void copy_out(const record_channel *channel, uint64_t position, void *into, size_t size)
{
    size_t first = bytes_before_wrap(position, size);
    memcpy(into, channel->ring + position % RECORD_RING_BYTES, first);
    memcpy((char *)into + first, channel->ring, size - first);
}

bool record_channel_receive(record_channel *channel, record_message *message)
{
    uint64_t position = atomic_load(&channel->received_bytes);
    uint64_t sent = atomic_load(&channel->sent_bytes);
    if (position == sent)
        return false;
    uint32_t size;
    copy_out(channel, position, &size, sizeof size);
    /* A program that runs wild can write anywhere in its memory, here too. */
    if (size < sizeof(record_sample) || size > sizeof *message - 2 || size > sent - position) {
        atomic_store(&channel->received_bytes, sent);
        return false;
    }
    copy_out(channel, position, message, size);
    memset((char *)message + size, 0, 2);
    message->sample.program[sizeof message->sample.program - 1] = '\0';
    atomic_store_explicit(&channel->received_bytes, position + size, memory_order_release);
    return true;
}
