/* An empty zone of the Tracy profiler's C API, as a peer. */
#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"
#include "tools/bench/bench.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>

/* Few, because Tracy keeps every zone until a viewer connects. */
#define ZONES 10000

/* The layouts of Tracy's C ABI. */
typedef struct place {
    const char *name, *function, *file;
    uint32_t line, colour;
} place;

typedef struct zone {
    uint32_t id;
    int32_t active;
} zone;

static zone (*begin_zone)(const place *where, int32_t active);
static void (*end_zone)(zone begun);

exectime_status *bench_tracy_load(const char *library)
{
    /* Tracy announces itself on the local network as soon as it is loaded. */
    if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0)
        return xt_system_error(errno, "Tracy runs only in a network namespace of its own");
    /* Its sampling of the whole system would slow everything. */
    setenv("TRACY_NO_SYS_TRACE", "1", 0);
    void *loaded = dlopen(library, RTLD_NOW);
    if (loaded) {
        *(void **)&begin_zone = dlsym(loaded, "___tracy_emit_zone_begin");
        *(void **)&end_zone = dlsym(loaded, "___tracy_emit_zone_end");
    }
    return begin_zone && end_zone ? NULL : xt_error(EXECTIME_ERROR_IO, "%s", dlerror());
}

exectime_status *bench_tracy_zone(void *unused, double *ns)
{
    (void)unused;
    static const place here = {"op", "bench_tracy_zone", __FILE__, __LINE__, 0};
    zone begun = {0};
    int64_t began_ns = xt_now_ns();
    for (int i = 0; i < ZONES; i++) {
        begun = begin_zone(&here, 1);
        end_zone(begun);
    }
    *ns = (double)(xt_now_ns() - began_ns) / ZONES;
    return begun.active ? NULL
                        : xt_error(EXECTIME_ERROR_UNSUPPORTED, "this Tracy records only on demand");
}
