#include "backends/cuda/libraries.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CUPTI_VARIABLE "EXECTIME_CUPTI"

/* The majors whose records begin as activity.c reads them. */
#define OLDEST_MAJOR 12
#define NEWEST_MAJOR 13
/* cuptiGetVersion counted releases until 13.0, which is 130000. */
#define OLDEST_CUPTI_VERSION 18
#define CUPTI_VERSIONS_PER_MAJOR 10000

xt_nvidia_functions xt_nvidia;

bool xt_cuda_fail(xt_cuda_failure *failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
    return false;
}

static void find_function(void *library, const char *name, void *pointer, const char **missing)
{
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    if (!address)
        *missing = name;
}

#define FIND(name) find_function(library, #name, &xt_nvidia.name, &missing);

static void *open_under(const char *folder, int folder_length, const char *name)
{
    /* A toolkit's two places, then NVIDIA's wheels as seen from exectime's own: from its lib/, and
     * from bin/record/. */
    static const char *const places[] = {"lib64",
                                         "extras/CUPTI/lib64",
                                         "../../nvidia/cu13/lib",
                                         "../../nvidia/cuda_cupti/lib",
                                         "../../../nvidia/cu13/lib",
                                         "../../../nvidia/cuda_cupti/lib"};
    void *library = NULL;
    for (size_t i = 0; !library && i < sizeof places / sizeof *places; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s/%s", folder_length, folder, places[i], name);
        library = dlopen(path, RTLD_NOW);
    }
    return library;
}

/* A wheel comes before the system's, since the PyTorch beside it will load that one. */
static void *search(const char *name)
{
    Dl_info self;
    const char *slash = dladdr(&xt_nvidia, &self) ? strrchr(self.dli_fname, '/') : NULL;
    void *library = slash ? open_under(self.dli_fname, (int)(slash - self.dli_fname), name) : NULL;
    library = library ? library : dlopen(name, RTLD_NOW);
    const char *toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    for (size_t i = 0; !library && i < sizeof toolkits / sizeof *toolkits; i++)
        if (toolkits[i] && toolkits[i][0])
            library = open_under(toolkits[i], PATH_MAX, name);
    return library;
}

/* One that the program has loaded comes first, since two in a process would fight. */
static void *find_cupti(int driver_major)
{
    void *library = NULL;
    for (int pass = 0; pass < 2; pass++) {
        for (int major = NEWEST_MAJOR; !library && major >= OLDEST_MAJOR; major--) {
            char name[32];
            snprintf(name, sizeof name, "libcupti.so.%d", major);
            if (major <= driver_major)
                library = pass ? search(name) : dlopen(name, RTLD_NOW | RTLD_NOLOAD);
        }
    }
    return library;
}

static bool load_driver(int *major, xt_cuda_failure *failure)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library)
        return xt_cuda_fail(failure,
                            "there is no NVIDIA driver (%s): install it, or start the container "
                            "with access to the GPU",
                            dlerror());
    const char *missing = NULL;
    int version = 0;
    XT_DRIVER_FUNCTIONS(FIND)
    if (missing || xt_nvidia.cuDriverGetVersion(&version) || version / 1000 < OLDEST_MAJOR)
        return xt_cuda_fail(
            failure, "the NVIDIA driver does not offer CUDA %d: install a newer one", OLDEST_MAJOR);
    *major = version / 1000;
    return true;
}

bool xt_cuda_load(xt_cuda_failure *failure)
{
    int major = 0;
    if (xt_nvidia.cupti_version)
        return true;
    if (!load_driver(&major, failure))
        return false;
    const char *named = getenv(CUPTI_VARIABLE);
    named = named && named[0] ? named : NULL;
    void *library = named ? dlopen(named, RTLD_NOW) : find_cupti(major);
    const char *wheel = major > OLDEST_MAJOR ? "nvidia-cuda-cupti" : "nvidia-cuda-cupti-cu12";
    if (!library)
        return xt_cuda_fail(failure,
                            "CUPTI was not found (%s): install the CUDA toolkit or the wheel %s, "
                            "and name its libcupti.so in " CUPTI_VARIABLE
                            " if it is in an unusual place",
                            named ? dlerror() : "libcupti.so.12 or .13", wheel);
    const char *missing = NULL;
    uint32_t version = 0;
    XT_CUPTI_FUNCTIONS(FIND)
    if (missing || xt_nvidia.cuptiGetVersion(&version) || version < OLDEST_CUPTI_VERSION ||
        version / CUPTI_VERSIONS_PER_MAJOR > NEWEST_MAJOR)
        return xt_cuda_fail(failure,
                            "the CUPTI that was found is not that of CUDA %d or %d: install the "
                            "wheel %s, and name its libcupti.so in " CUPTI_VARIABLE,
                            OLDEST_MAJOR, NEWEST_MAJOR, wheel);
    xt_nvidia.cupti_version = version;
    return true;
}
