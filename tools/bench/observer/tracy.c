#include "tools/bench/observer/tracy.h"

#include "libprofiler/base/clock.h"
#include "libprofiler/base/error.h"

#include <dlfcn.h>
#include <stdlib.h>

/* Few, because Tracy keeps every zone until a viewer connects. */
#define ZONES 10000

exectime_status *bench_tracy_load(bench_tracy *tracy, const char *library)
{
    /* Its sampling of the whole system would slow its own zones, and all else. */
    setenv("TRACY_NO_SYS_TRACE", "1", 0);
    setenv("TRACY_ONLY_LOCALHOST", "1", 0);
    void *loaded = dlopen(library, RTLD_NOW);
    if (loaded) {
        *(void **)&tracy->begin = dlsym(loaded, "___tracy_emit_zone_begin");
        *(void **)&tracy->end = dlsym(loaded, "___tracy_emit_zone_end");
    }
    return tracy->begin && tracy->end ? NULL : xt_error(EXECTIME_ERROR_IO, "%s", dlerror());
}

exectime_status *bench_tracy_zone(void *tracy, double *ns)
{
    static const tracy_place place = {"op", "bench_tracy_zone", __FILE__, __LINE__, 0};
    const bench_tracy *peer = tracy;
    tracy_zone zone = {0};
    int64_t began_ns = xt_now_ns();
    for (int i = 0; i < ZONES; i++) {
        zone = peer->begin(&place, 1);
        peer->end(zone);
    }
    *ns = (double)(xt_now_ns() - began_ns) / ZONES;
    return zone.active ? NULL
                       : xt_error(EXECTIME_ERROR_UNSUPPORTED,
                                  "this Tracy records only on demand: connect a viewer first");
}
