#include "libprofiler/base/sized.h"

#include "libprofiler/base/error.h"

#include <string.h>

exectime_status *xt_sized_check(const void *theirs, size_t our_size, const char *type)
{
    size_t size;
    memcpy(&size, theirs, sizeof size);
    if (size == our_size)
        return NULL;
    return xt_error(EXECTIME_ERROR_ARGUMENT,
                    "%s.struct_size is %zu: set it to sizeof(%s), with the headers of exectime %s",
                    type, size, type, XT_VERSION);
}

exectime_status *xt_sized_read(void *ours, size_t our_size, const void *theirs, const char *type)
{
    if (!theirs) {
        memset(ours, 0, our_size);
        memcpy(ours, &our_size, sizeof our_size);
        return NULL;
    }
    XT_TRY(xt_sized_check(theirs, our_size, type));
    memcpy(ours, theirs, our_size);
    return NULL;
}
