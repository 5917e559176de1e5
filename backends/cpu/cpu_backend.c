/* The backend for ops that finish before they return, timed by the steady clock. */
#include "libprofiler/measure/steady_timer.h"
#include "libprofiler/model/processor_name.h"

exectime_status *exectime_cpu_backend_new(const char *id, exectime_backend **backend)
{
    exectime_backend_options options = {
        .struct_size = sizeof options,
        .id = id ? id : "cpu",
        .device = xt_this_processor()->name,
        .timer = &xt_steady_timer,
    };
    return exectime_backend_new(&options, backend);
}
