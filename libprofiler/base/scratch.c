#include "libprofiler/base/scratch.h"

#include "libprofiler/base/error.h"
#include "libprofiler/base/path.h"
#include "libprofiler/base/system.h"

#include <fcntl.h>
#include <stdlib.h>

static const char *folder(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && chosen[0] ? chosen : "/tmp";
}

static exectime_status *failure(int cause)
{
    return xt_system_error(cause, "cannot use a temporary file in %s (TMPDIR chooses the folder)",
                           folder());
}

static exectime_status *create(int *descriptor)
{
    char *name = xt_path_append(folder(), "/exectime-XXXXXX");
    if (!name)
        return xt_no_memory();
    *descriptor = mkostemp(name, O_CLOEXEC);
    exectime_status *status = *descriptor < 0 ? failure(errno) : NULL;
    if (!status)
        unlink(name);
    free(name);
    return status;
}

exectime_status *xt_scratch_append(xt_scratch *scratch, const void *bytes, size_t length)
{
    if (length && !scratch->size)
        XT_TRY(create(&scratch->descriptor));
    for (size_t done = 0; done < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            write(scratch->descriptor, (const char *)bytes + done, length - done));
        if (count < 0) {
            exectime_status *status = failure(errno);
            if (!scratch->size)
                close(scratch->descriptor);
            return status;
        }
        done += (size_t)count;
        scratch->size += (size_t)count;
    }
    return NULL;
}

exectime_status *xt_scratch_read(const xt_scratch *scratch, uint64_t offset, void *bytes,
                                 size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(scratch->descriptor, (char *)bytes + done,
                                                 length - done, (off_t)(offset + done)));
        if (count <= 0)
            return failure(count ? errno : EIO);
        done += (size_t)count;
    }
    return NULL;
}

void xt_scratch_release(xt_scratch *scratch)
{
    if (scratch->size)
        close(scratch->descriptor);
    *scratch = (xt_scratch){0};
}
