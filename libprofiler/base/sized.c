#include "libprofiler/base/sized.h"

#include "libprofiler/base/error.h"

#include <string.h>

/* No struct will grow this far, so a larger size is an uninitialised field. */
#define MAX_STRUCT_SIZE 4096

static exectime_status *read_size(const void *theirs, const char *type, size_t *size)
{
    memcpy(size, theirs, sizeof *size);
    if (*size <= sizeof *size || *size > MAX_STRUCT_SIZE)
        return xt_error(EXECTIME_ERROR_ARGUMENT, "%s.struct_size is %zu: set it to sizeof(%s)",
                        type, *size, type);
    return NULL;
}

exectime_status *xt_sized_read(void *ours, size_t our_size, const void *theirs, const char *type)
{
    memset(ours, 0, our_size);
    if (theirs) {
        size_t their_size;
        XT_TRY(read_size(theirs, type, &their_size));
        for (size_t i = our_size; i < their_size; i++)
            if (((const char *)theirs)[i])
                return xt_error(EXECTIME_ERROR_VERSION, "%s sets a field that exectime %s lacks",
                                type, XT_VERSION);
        memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
    }
    memcpy(ours, &our_size, sizeof our_size);
    return NULL;
}

exectime_status *xt_sized_write(void *theirs, const void *ours, size_t our_size, const char *type)
{
    size_t their_size;
    XT_TRY(read_size(theirs, type, &their_size));
    memset(theirs, 0, their_size);
    memcpy(theirs, ours, their_size < our_size ? their_size : our_size);
    memcpy(theirs, &their_size, sizeof their_size);
    return NULL;
}
