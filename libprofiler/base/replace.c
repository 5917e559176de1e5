#include "libprofiler/base/replace.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "libprofiler/base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

/* It is written only under the lock, so one name will do, and kills leave no pile of files. */
#define DRAFT_SUFFIX "-saving"

static exectime_status *open_or_make(const char *path, xt_locked_file *file)
{
    file->descriptor = open(path, O_RDWR | O_CLOEXEC);
    file->is_placeholder = file->descriptor < 0 && errno == ENOENT;
    if (file->is_placeholder)
        file->descriptor = open(path, O_RDWR | O_CLOEXEC | O_CREAT, 0666);
    return file->descriptor < 0 ? xt_system_error(errno, "cannot open it for writing") : NULL;
}

static exectime_status *wait_for_lock(int descriptor, xt_wait *wait)
{
    while (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR)
            return xt_system_error(errno, "cannot lock it");
        if (!xt_wait_pause(wait))
            return xt_locked_too_long();
    }
    return NULL;
}

static bool is_still_at(const char *path, xt_locked_file *file)
{
    struct stat now;
    return fstat(file->descriptor, &file->about) == 0 && stat(path, &now) == 0 &&
           now.st_dev == file->about.st_dev && now.st_ino == file->about.st_ino;
}

exectime_status *xt_file_lock(const char *path, int64_t timeout_ns, xt_locked_file *file)
{
    *file = (xt_locked_file){.descriptor = -1};
    for (xt_wait wait = xt_wait_begin(timeout_ns);; xt_file_unlock(file)) {
        XT_TRY(open_or_make(path, file));
        XT_TRY(wait_for_lock(file->descriptor, &wait));
        /* The writer before us may have replaced the file that we waited for. */
        if (is_still_at(path, file))
            break;
        if (xt_now_ns() > wait.deadline_ns)
            return xt_locked_too_long();
    }
    file->is_placeholder &= file->about.st_size == 0;
    file->path = xt_path_follow(path);
    return file->path ? NULL : xt_no_memory();
}

void xt_file_unlock(xt_locked_file *file)
{
    if (file->path && file->is_placeholder)
        unlink(file->path);
    if (file->descriptor >= 0) {
        /* Closing alone would leave the lock with any child that was forked meanwhile. */
        flock(file->descriptor, LOCK_UN);
        close(file->descriptor);
    }
    free(file->path);
    *file = (xt_locked_file){.descriptor = -1};
}

/* As far as we may: only root gives files away, and some file systems keep none of this. */
static void copy_permissions(const xt_locked_file *file, int draft)
{
    const uid_t owners[] = {file->about.st_uid, (uid_t)-1};
    for (size_t i = 0; i < 2 && fchown(draft, owners[i], file->about.st_gid) != 0;)
        i++;
    fchmod(draft, file->about.st_mode & 0777);
    const char *acl_name = "system.posix_acl_access";
    char acl[4096];
    ssize_t size = fgetxattr(file->descriptor, acl_name, acl, sizeof acl);
    if (size > 0)
        fsetxattr(draft, acl_name, acl, (size_t)size, 0);
    else
        fremovexattr(draft, acl_name);
}

static exectime_status *write_draft(const xt_locked_file *file, const char *path,
                                    exectime_status *(*fill)(void *, int), void *user)
{
    unlink(path);
    int draft = open(path, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
    if (draft < 0)
        return xt_system_error(errno, "cannot create %s", path);
    copy_permissions(file, draft);
    exectime_status *status = fill(user, draft);
    if (!status && fsync(draft) != 0)
        status = xt_system_error(errno, "cannot write it");
    if (close(draft) != 0 && !status)
        status = xt_system_error(errno, "cannot write it");
    return status;
}

/* The new file is in place by now, so a failure here must not make anyone save again. */
static void sync_folder(const char *path)
{
    char *folder = xt_path_folder(path);
    int descriptor = folder ? open(folder, O_RDONLY | O_CLOEXEC | O_DIRECTORY) : -1;
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
    free(folder);
}

exectime_status *xt_file_replace(xt_locked_file *file,
                                 exectime_status *(*fill)(void *user, int descriptor), void *user)
{
    char *draft = xt_path_append(file->path, DRAFT_SUFFIX);
    if (!draft)
        return xt_no_memory();
    exectime_status *status = write_draft(file, draft, fill, user);
    if (!status && rename(draft, file->path) != 0)
        status = xt_system_error(errno, "cannot replace it");
    if (status) {
        unlink(draft);
    } else {
        file->is_placeholder = false;
        sync_folder(file->path);
    }
    free(draft);
    return status;
}
