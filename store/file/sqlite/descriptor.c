#include "store/file/sqlite/descriptor.h"

#include "libprofiler/base/fork.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define SMALLEST_PAGE_BYTES 512

static xt_mutex mutex = XT_MUTEX_INIT;
static xt_descriptor *descriptors;

static void close_and_remove(xt_descriptor **link)
{
    xt_descriptor *closed = *link;
    *link = closed->next;
    close(closed->number);
    free(closed);
}

/* A child's copy of a descriptor would keep its parent's locks alive. */
static void close_all(void)
{
    while (descriptors)
        close_and_remove(&descriptors);
}

__attribute__((constructor)) static void guard_descriptors(void)
{
    xt_on_fork_in_child(close_all);
}

bool xt_descriptor_lock(const xt_descriptor *descriptor, int kind, off_t start, off_t length)
{
    struct flock lock = {.l_type = (short)kind, .l_start = start, .l_len = length};
    return fcntl(descriptor->number, F_OFD_SETLK, &lock) == 0;
}

int xt_descriptor_others_lock(const xt_descriptor *descriptor, off_t start, off_t length)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = start, .l_len = length};
    return fcntl(descriptor->number, F_OFD_GETLK, &lock) == 0 ? lock.l_type : -1;
}

bool xt_descriptors_can_lock(void)
{
    xt_descriptor any = {.number = open("/dev/null", O_RDONLY | O_CLOEXEC)};
    if (any.number < 0)
        return true;
    bool can = xt_descriptor_others_lock(&any, 0, 0) >= 0 || errno != EINVAL;
    close(any.number);
    return can;
}

/* Our own lock keeps others from taking one until the descriptor is closed. A file that we may
 * not write has no writer in this process, so a look will do for it. */
static bool can_close(const xt_descriptor *descriptor)
{
    if (descriptor->is_writable)
        return xt_descriptor_lock(descriptor, F_WRLCK, 0, 0) ||
               (errno != EAGAIN && errno != EACCES);
    int other = xt_descriptor_others_lock(descriptor, 0, 0);
    return other != F_RDLCK && other != F_WRLCK;
}

void xt_descriptor_close(xt_descriptor *descriptor)
{
    int error = errno;
    xt_descriptor_lock(descriptor, F_UNLCK, 0, 0);
    xt_mutex_lock(&mutex);
    descriptor->in_use = false;
    for (xt_descriptor **link = &descriptors; *link;) {
        if (!(*link)->in_use && can_close(*link))
            close_and_remove(link);
        else
            link = &(*link)->next;
    }
    xt_mutex_unlock(&mutex);
    errno = error;
}

static xt_descriptor *reuse(const struct stat *file, bool must_write)
{
    xt_mutex_lock(&mutex);
    xt_descriptor *found = descriptors;
    while (found && (found->in_use || (must_write && !found->is_writable) ||
                     found->about.st_dev != file->st_dev || found->about.st_ino != file->st_ino))
        found = found->next;
    if (found)
        found->in_use = true;
    xt_mutex_unlock(&mutex);
    return found;
}

/* A program that closed its standard streams may still print to their numbers. */
static int open_above_stderr(const char *path, int flags, mode_t mode)
{
    int fillers[STDERR_FILENO + 1];
    int count = 0;
    int filler;
    while ((filler = open("/", O_PATH | O_CLOEXEC)) >= 0 && filler <= STDERR_FILENO &&
           count <= STDERR_FILENO)
        fillers[count++] = filler;
    if (filler >= 0)
        close(filler);
    int number;
    do
        number = open(path, flags | O_CLOEXEC, mode);
    while (number < 0 && errno == EINTR);
    int error = errno;
    while (count)
        close(fillers[--count]);
    errno = error;
    return number;
}

xt_descriptor *xt_descriptor_open(const char *path, int flags, mode_t mode)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    xt_descriptor *opened = exists ? reuse(&file, flags != O_RDONLY) : NULL;
    if (opened)
        return opened;
    opened = calloc(1, sizeof *opened);
    if (!opened) {
        errno = ENOMEM;
        return NULL;
    }
    /* Even a reader needs a write lock to close safely, if this can be a database. */
    opened->number = -1;
    if (flags != O_RDONLY || (exists && file.st_size % SMALLEST_PAGE_BYTES == 0))
        opened->number = open_above_stderr(path, flags | O_RDWR, mode);
    opened->is_writable = opened->number >= 0;
    if (!opened->is_writable && flags == O_RDONLY)
        opened->number = open_above_stderr(path, O_RDONLY, 0);
    if (opened->number < 0) {
        free(opened);
        return NULL;
    }
    fstat(opened->number, &opened->about);
    opened->in_use = true;
    xt_mutex_lock(&mutex);
    opened->next = descriptors;
    descriptors = opened;
    xt_mutex_unlock(&mutex);
    return opened;
}
