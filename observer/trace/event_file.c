#include "observer/trace/event_file.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/overwrite.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* Each event comes after its separator, so that a file cut short lacks only ARRAY_END. */
#define ARRAY_BEGIN "[\n"
#define SEPARATOR ",\n"
#define SEPARATOR_LENGTH (sizeof SEPARATOR - 1)
#define ARRAY_END "\n]\n"

/* A timeline first names its process, which tells it from a profile that is an array too. */
#define TIMELINE_START ARRAY_BEGIN "{\"ph\":\"M\",\"name\":\"process_name\""

exectime_status *xt_event_file_check(const char *path)
{
    return xt_check_overwrite(path, "timeline", TIMELINE_START);
}

/* Locks the file before emptying it, so that a second writer spoils nothing. A pipe or a terminal
 * has no content to spoil, and a file system without locks cannot tell. */
static exectime_status *claim(int descriptor, const char *path)
{
    struct stat file;
    if (fstat(descriptor, &file) == 0 && !S_ISREG(file.st_mode))
        return NULL;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return xt_error(EXECTIME_ERROR_IO,
                        "%s: another trace is writing this timeline: give each a path of its own",
                        path);
    if (ftruncate(descriptor, 0) != 0)
        return xt_system_error(errno, "%s: cannot write the timeline", path);
    return NULL;
}

exectime_status *xt_event_file_create(xt_event_file *file, const char *path)
{
    XT_TRY(xt_event_file_check(path));
    *file = (xt_event_file){.path = strdup(path), .fork_count = xt_fork_count(), .empty = true};
    if (!file->path)
        return xt_no_memory();
    file->descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    exectime_status *failure = file->descriptor < 0
                                   ? xt_system_error(errno, "%s: cannot write the timeline", path)
                                   : claim(file->descriptor, path);
    if (failure && file->descriptor >= 0)
        close(file->descriptor);
    if (failure)
        free(file->path);
    return failure;
}

void xt_event_file_fail(xt_event_file *file, exectime_status *failure)
{
    if (file->failure)
        exectime_status_free(failure);
    else
        file->failure = failure;
}

static void fail_to_write(xt_event_file *file)
{
    xt_event_file_fail(file, xt_system_error(errno, "%s: cannot write the timeline", file->path));
}

/* A closed pipe or a limit on files' size raises a signal, which would end the watched program. */
static ssize_t write_unsignalled(int descriptor, const struct iovec *parts, size_t count)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigset_t before = xt_block_signals(&signals);
    ssize_t result = writev(descriptor, parts, (int)count);
    int error = errno;
    if (result < 0 && (error == EPIPE || error == EFBIG))
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    xt_restore_signals(&before);
    errno = error;
    return result;
}

static void append(xt_event_file *file, struct iovec *parts, size_t count)
{
    if (file->failure || xt_event_file_is_inherited(file))
        return;
    for (off_t whole_size = file->size; count;) {
        ssize_t result = write_unsignalled(file->descriptor, parts, count);
        if (result < 0 && errno == EINTR)
            continue;
        if (result < 0) {
            fail_to_write(file);
            /* Takes back half an event. */
            if (ftruncate(file->descriptor, whole_size) != 0)
                fail_to_write(file);
            return;
        }
        file->size += result;
        size_t written = (size_t)result;
        for (; count && written >= parts->iov_len; parts++, count--)
            written -= parts->iov_len;
        if (count)
            *parts = (struct iovec){(char *)parts->iov_base + written, parts->iov_len - written};
    }
}

/* The length of the whole events among the buffer's first `room` bytes. */
static size_t length_that_fits(const xt_event_file *file, size_t room)
{
    const char *newline = memrchr(file->buffer, '\n', room);
    return newline ? (size_t)(newline - file->buffer) - 1 : 0;
}

void xt_event_file_flush(xt_event_file *file)
{
    if (!file->used)
        return;
    /* Spaces move the event that would lie across two pages to the start of the second. */
    size_t room = XT_EVENT_PAGE - (size_t)(file->size % XT_EVENT_PAGE);
    size_t head = file->used <= room ? file->used : length_that_fits(file, room);
    size_t gap = file->used <= room ? 0 : room - head;
    char spaces[XT_EVENT_PAGE];
    memset(spaces, ' ', gap);
    struct iovec parts[] = {
        {file->buffer, head}, {spaces, gap}, {file->buffer + head, file->used - head}};
    append(file, parts, XT_LENGTH(parts));
    file->used = 0;
}

void xt_event_file_add(xt_event_file *file, const char *event, size_t length)
{
    const char *before = file->empty ? ARRAY_BEGIN : SEPARATOR;
    file->empty = false;
    if (file->used + SEPARATOR_LENGTH + length > sizeof file->buffer)
        xt_event_file_flush(file);
    if (SEPARATOR_LENGTH + length > sizeof file->buffer) {
        struct iovec parts[] = {{(char *)before, SEPARATOR_LENGTH}, {(char *)event, length}};
        append(file, parts, XT_LENGTH(parts));
        return;
    }
    memcpy(mempcpy(file->buffer + file->used, before, SEPARATOR_LENGTH), event, length);
    file->used += SEPARATOR_LENGTH + length;
}

exectime_status *xt_event_file_close(xt_event_file *file)
{
    if (!xt_event_file_is_inherited(file)) {
        xt_event_file_flush(file);
        append(file, &(struct iovec){ARRAY_END, sizeof ARRAY_END - 1}, 1);
        /* A forked child shares the lock, and closing alone would leave it with the child. */
        flock(file->descriptor, LOCK_UN);
    }
    if (close(file->descriptor) != 0)
        fail_to_write(file);
    free(file->path);
    return file->failure;
}
