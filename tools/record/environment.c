#include "tools/record/environment.h"

#include "backends/common/record/channel.h"
#include "libprofiler/base/array.h"
#include "libprofiler/base/error.h"
#include "tools/cli/cli.h"
#include "tools/record/record_modules.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct device_module {
    const char *file;
    const char *variables[4]; /* ends in NULL */
    const char *silence;
} device_module;

/* A row for each of `record_modules`, which backends/common/meson.build describes. */
static const device_module modules[] = {RECORD_MODULE_ROWS{0}};

/* Relative to this program, so that an installed tree can be moved. */
static exectime_status *find_module(const char *file, char module[PATH_MAX])
{
    static const char *const places[] = {RECORD_INSTALLED_FOLDER, "record"};
    char folder[PATH_MAX];
    if (!realpath("/proc/self/exe", folder))
        return xt_system_error(errno, "cannot find this program through /proc/self/exe");
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < XT_LENGTH(places); i++) {
        char path[2 * PATH_MAX];
        snprintf(path, sizeof path, "%s/%s/%s", folder, places[i], file);
        if (realpath(path, module))
            return NULL;
    }
    return xt_error(EXECTIME_ERROR_IO, "%s/%s/%s is missing: install exectime again", folder,
                    places[0], file);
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

static bool any_is_installed(void)
{
    for (const device_module *module = modules; module->file; module++) {
        char path[PATH_MAX];
        exectime_status *missing = find_module(module->file, path);
        if (!missing)
            return true;
        exectime_status_free(missing);
    }
    return false;
}

static exectime_status *announce(const char *variable, char module[PATH_MAX])
{
    if (strcmp(variable, "LD_PRELOAD") == 0) {
        XT_TRY(make_preloadable(module));
        XT_TRY(append_to(variable, module));
        /* A program built with AddressSanitizer otherwise refuses to run behind such a library. */
        return append_to("ASAN_OPTIONS", "verify_asan_link_order=0");
    }
    const char *before = getenv(variable);
    if (before && before[0] && strcmp(before, module) != 0) {
        cli_warn("%s already names %s and is left so: what it leads to goes unrecorded", variable,
                 before);
        return NULL;
    }
    return setenv(variable, module, 1) == 0 ? NULL : xt_no_memory();
}

exectime_status *record_prepare_environment(const char *channel_path)
{
    if (!modules[0].file)
        return xt_error(EXECTIME_ERROR_UNSUPPORTED,
                        "this build can record no device: configure it with -Dopencl=enabled or "
                        "-Dcuda=enabled");
    char path[PATH_MAX];
    if (!any_is_installed())
        return find_module(modules[0].file, path);
    for (const device_module *module = modules; module->file; module++) {
        exectime_status *missing = find_module(module->file, path);
        if (missing) {
            cli_warn("%s", exectime_status_message(missing));
            exectime_status_free(missing);
            continue;
        }
        for (const char *const *variable = module->variables; *variable; variable++)
            XT_TRY(announce(*variable, path));
    }
    return setenv(RECORD_CHANNEL_VARIABLE, channel_path, 1) == 0 ? NULL : xt_no_memory();
}

void record_explain_silence(void)
{
    for (const device_module *module = modules; module->file; module++)
        cli_warn("no kernel was recorded: %s", module->silence);
}
