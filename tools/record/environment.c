#include "tools/record/environment.h"

#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "tools/record/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Relative to this program, so that an installed tree can be moved. */
static exectime_status *find_module(char module[PATH_MAX])
{
    static const char *const places[] = {RECORD_INSTALLED_MODULE, RECORD_BUILT_MODULE};
    char folder[PATH_MAX];
    if (!realpath("/proc/self/exe", folder))
        return xt_system_error(errno, "cannot find this program through /proc/self/exe");
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < XT_LENGTH(places); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, places[i]);
        if (realpath(path, module))
            return NULL;
    }
    return xt_error(EXECTIME_ERROR_IO, "%s/%s is missing: install exectime again", folder,
                    places[0]);
}

/* LD_PRELOAD has no way to quote its separators, so such a path goes through a descriptor. */
static exectime_status *make_preloadable(char module[PATH_MAX])
{
    if (!strpbrk(module, " :$"))
        return NULL;
    int file = open(module, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return xt_system_error(errno, "%s", module);
    snprintf(module, PATH_MAX, "/proc/%d/fd/%d", (int)getpid(), file);
    return NULL;
}

static exectime_status *append_to(const char *variable, const char *item)
{
    const char *before = getenv(variable);
    char *list;
    if (asprintf(&list, "%s%s%s", before ? before : "", before && before[0] ? ":" : "", item) < 0)
        return xt_no_memory();
    int result = setenv(variable, list, 1);
    free(list);
    return result == 0 ? NULL : xt_no_memory();
}

exectime_status *record_prepare_environment(const char *channel_path)
{
    char module[PATH_MAX];
    XT_TRY(find_module(module));
    XT_TRY(make_preloadable(module));
    XT_TRY(append_to("LD_PRELOAD", module));
    /* A program built with AddressSanitizer otherwise refuses to run behind a preloaded library. */
    XT_TRY(append_to("ASAN_OPTIONS", "verify_asan_link_order=0"));
    return setenv(RECORD_CHANNEL_VARIABLE, channel_path, 1) == 0 ? NULL : xt_no_memory();
}
